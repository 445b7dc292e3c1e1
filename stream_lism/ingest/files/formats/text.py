"""A text file as blocks of whole lines in UTF-8."""

import codecs
import json
import logging
from collections.abc import Iterator

from stream_lism.ingest.files.input_file import InputFile
from stream_lism.ingest.files.outcome import Report
from stream_lism.model.errors import InputError

SMALL_BLOCK_BYTES = 256 << 10

_EVIDENCE_BYTES = 1 << 20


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
    """Let the library judge the first stretch that is not ASCII, however late that comes."""
    stream = source.open()
    while (evidence := stream.read(_EVIDENCE_BYTES)).isascii():
        if not evidence:
            return "utf-8"
    # Do not end inside a character, of UTF-8 or of UTF-16.
    for _ in range(_EVIDENCE_BYTES >> 10):
        if not evidence[-2:].isascii():
            evidence += stream.read(2)
    from bs4.dammit import UnicodeDammit

    # Its warning about replaced characters is wrong here: reading is strict, and says what failed.
    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)
    return UnicodeDammit(evidence, user_encodings=["utf-8", "cp1252"]).original_encoding or "utf-8"
