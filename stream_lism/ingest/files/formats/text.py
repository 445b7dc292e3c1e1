"""A text file as blocks of whole lines in UTF-8."""

import codecs
import json
from collections.abc import Iterator
from contextlib import suppress

from stream_lism.ingest.files.input_file import InputFile
from stream_lism.ingest.files.outcome import Report
from stream_lism.model.errors import InputError

SMALL_BLOCK_BYTES = 256 << 10

_EVIDENCE_BYTES = 1 << 20
_LEGACY_ENCODINGS = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp874", "cp932", "cp949"),
    *("koi8-r", "cp866", "gb18030", "big5hkscs", "euc_jis_2004"),
)


class Text:
    """Lines end in a line feed, whatever ended them in the file."""

    def __init__(self, source: InputFile, encoding: str | None, report: Report) -> None:
        report.unit = "line"
        self._source = source
        self._encoding = encoding or _detect_encoding(source)
        if not encoding and not self._encoding.startswith("utf"):
            report.note(f"Read the text as {self._encoding}; if names look wrong, give --encoding.")

    def blocks(self, size: int = SMALL_BLOCK_BYTES) -> Iterator[bytes]:
        return checked_blocks(self._source, self._encoding, size)

    def top(self) -> list[str]:
        """The first lines, for telling how the rest is written."""
        return next(self.blocks(), b"").decode().split("\n")[:1000]


def checked_blocks(source: InputFile, encoding: str | None, size: int) -> Iterator[bytes]:
    try:
        for position, block in enumerate(source.blocks(encoding, size)):
            yield block if position else block.removeprefix(codecs.BOM_UTF8)
    except UnicodeError as error:
        raise InputError(f"it is not {encoding} text ({error}); give --encoding") from None


def opening_text(source: InputFile, encoding: str | None) -> str:
    """Enough of the start to tell JSON from other text."""
    return source.head.decode(encoding or json.detect_encoding(source.head), "replace").lstrip(
        "\ufeff \t\r\n"
    )


def _detect_encoding(source: InputFile) -> str:
    """UTF-8 if the first stretch that is not ASCII is that, or else the library's guess."""
    if (unicode := json.detect_encoding(source.head)) != "utf-8":
        return unicode
    stream = source.open()
    while (evidence := stream.read(_EVIDENCE_BYTES)).isascii():
        if not evidence:
            return "utf-8"
    evidence += stream.readline(_EVIDENCE_BYTES)
    with suppress(UnicodeError):
        codecs.utf_8_decode(evidence)
        return "utf-8"
    import chardet

    telling = b"\n".join(line for line in evidence.split(b"\n") if not line.isascii())
    found = chardet.detect(telling, include_encodings=_LEGACY_ENCODINGS)["encoding"]
    return codecs.lookup(found or "cp1252").name
