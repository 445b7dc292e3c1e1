"""From files of any supported format to baskets.

Each format's module is loaded when a file needs it, so JSON Lines pays for no table library.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from stream_lism.baskets.batch import Baskets
from stream_lism.ingest.files.formats.fimi import looks_like_fimi, read_fimi
from stream_lism.ingest.files.formats.json_files import json_content
from stream_lism.ingest.files.formats.text import Text, opening_text
from stream_lism.ingest.files.input_file import InputFile, Progress
from stream_lism.ingest.files.outcome import Reading, Report
from stream_lism.ingest.files.parts import Part, names_of, read_parts, with_baskets
from stream_lism.ingest.files.sources import FoundFile, files_in
from stream_lism.model.errors import InputError
from stream_lism.settings.feed import FeedSettings
from stream_lism.settings.files import FileSettings, Format

if TYPE_CHECKING:
    from stream_lism.ingest.files.tables.table import Table

Sources = str | Path | Sequence[str | Path]

_SIGNATURES: dict[bytes, Format] = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "xlsx",
    b"\xd0\xcf\x11\xe0": "xlsx",
}
_UNSUPPORTED = {
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\xfd7zXZ": "xz",
    b"BZh91AY": "bzip2",
    b"7z\xbc\xaf": "7-Zip",
    b"\x1f\x8b": "gzip inside gzip",
    b"%PDF-": "PDF",
    b"ARROW1": "Arrow",
    b"Obj\x01": "Avro",
    b"SQLite format 3": "SQLite",
    b"<?xml": "XML",
}
_JSON_START = re.compile(r'\{\s*("[^"]*"\s*:|\})|\[\s*[\[{"\]]|\[[\d, ]+\]\s*$', re.MULTILINE)


def read_file(
    source: Sources,
    settings: FileSettings,
    feed: FeedSettings | None = None,
    progress: Progress | None = None,
) -> Reading:
    """Read files, folders or archives as one input; "-" is standard input.

    `feed` says how to read JSON messages.
    """
    sources = [source] if isinstance(source, str | Path) else list(source)
    report, parts = Report(), list[Part]()
    with ExitStack() as cleanup:
        for position, own in enumerate(sources):
            with _naming([own], parts):
                files = files_in(own, cleanup)
                if len(sources) > 1:
                    alone = len(files) == 1 and Path(own).is_file()
                    files = [
                        file._replace(name=str(own) if alone else f"{own}/{file.name}")
                        for file in files
                    ]
                share = progress and _share(progress, position, len(sources))
                found = _parts(
                    files, settings, feed or FeedSettings(), share, report, several=len(sources) > 1
                )
                asked = settings.sheet and all(part.kind is None for part in found)
                parts += found if asked else with_baskets(found, settings, report)
        with _naming(sources, parts):
            return read_parts(parts, settings, report)


def read_cells(source: str | Path, settings: FileSettings) -> tuple[list[str], list[list[str]]]:
    """A table's column names, and its rows as text of the same width. A bad row is an error."""
    from stream_lism.ingest.files.tables.sample import text_rows

    parts: list[Part] = []
    with _naming([source], parts), ExitStack() as cleanup:
        parts += _parts(files_in(source, cleanup), settings, None, None, Report())
        if len(parts) > 1:
            fix = "choose a sheet with --sheet" if parts[0].kind is None else "name one file"
            raise InputError(f"{fix}; there are {names_of(parts)}")
        table, report = parts[0].content, parts[0].report
        assert not callable(table)
        cells = text_rows(table, settings)
        for number, reason in sorted(report.faults.items()):
            raise InputError(f"{report.unit} {number}: {reason}")
        return cells


@contextmanager
def _naming(sources: Sequence[str | Path], parts: list[Part]) -> Iterator[None]:
    """Say in an error what was read, and any guess at its encoding, which may be the cause."""
    first = "standard input" if str(sources[0]) == "-" else sources[0]
    name = f"{first} and {len(sources) - 1:,} more" if len(sources) > 1 else first
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None
    except InputError as error:
        guesses = [note for part in parts for note in part.report.notes if "--encoding" in note]
        guess = "" if "--encoding" in str(error) else "".join(guesses[:1])
        raise InputError(f"cannot read {name}: {error} {guess}".rstrip()) from None


def _share(progress: Progress, position: int, among: int) -> Progress:
    return lambda done: progress((position + done) / among)


def _parts(
    files: list[FoundFile],
    settings: FileSettings,
    feed: FeedSettings | None,
    progress: Progress | None,
    report: Report,
    *,
    several: bool = False,
) -> list[Part]:
    """A file of a foreign kind among others is passed over, but a damaged one is an error."""
    parts: list[Part] = []
    unread: list[tuple[FoundFile, InputError]] = []
    for position, file in enumerate(files):
        try:
            source = InputFile(
                file.path, file.name, progress and _share(progress, position, len(files))
            )
            parts += _parts_of(source, file, settings, feed, named=several or len(files) > 1)
        except InputError as error:
            unread.append((file, error))
    read = {Path(file.name).suffix for file in set(files) - {file for file, _ in unread}}
    for file, fault in unread:
        if not parts or Path(file.name).suffix in read:
            raise fault if len(files) == 1 else InputError(f"{file.name}: {fault}")
        report.note(f"Skipped {file.name[-80:]!r}: {fault}.")
    return parts


def _parts_of(
    source: InputFile,
    file: FoundFile,
    settings: FileSettings,
    feed: FeedSettings | None,
    *,
    named: bool,
) -> list[Part]:
    """The file's table, or its sheets. With a `feed`, it may also hold baskets in another form."""
    format, report = _format_of(source, settings), Report(file.name)
    content: Table | Callable[[], Baskets]
    if format == "xlsx":
        from stream_lism.ingest.files.formats.workbook import sheets_of

        sheets = sheets_of(source.seekable(), settings.sheet, f"{file.name}/" if named else "")
        return [Part(sheet.report, sheet, None, file.partition) for sheet in sheets]
    if format == "parquet":
        from stream_lism.ingest.files.formats.polars_tables import parquet_table

        content = parquet_table(source.seekable(), report)
    elif format in ("json", "jsonl"):
        content = json_content(source, settings, feed, report)
    else:
        content = _text_content(
            Text(source, settings.encoding, report), settings, report, baskets=feed is not None
        )
    return [Part(report, content, source.suffix, file.partition)]


def _text_content(
    text: Text, settings: FileSettings, report: Report, *, baskets: bool
) -> "Table | Callable[[], Baskets]":
    from stream_lism.ingest.files.formats.arff import Arff, looks_like_arff
    from stream_lism.ingest.files.formats.delimited import Delimited

    if settings.format == "arff" or (not settings.format and looks_like_arff(text.top())):
        return Arff(text, report)
    undescribed = not (settings.format or settings.separator or settings.describes_table)
    if baskets and (settings.format == "fimi" or (undescribed and looks_like_fimi(text.top()))):
        return partial(read_fimi, text, report)
    return Delimited(text, settings.separator, report)


def _format_of(source: InputFile, settings: FileSettings) -> Format:
    """The content decides, since standard input has no name and names can be wrong."""
    if settings.format:
        return settings.format
    for signature, format in _SIGNATURES.items():
        if source.head.startswith(signature):
            return format
    for signature, name in _UNSUPPORTED.items():
        if source.head.startswith(signature):
            raise InputError(f"{name} is not supported; unpack it, or export it as CSV")
    opening = opening_text(source, settings.encoding)
    if not opening:
        return "csv"
    if source.suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(opening):
        return "json"
    if source.suffix in (".parquet", ".xlsx") or opening.count("\0") > len(opening) // 10:
        raise InputError("its content is not Parquet, a workbook or text")
    return "csv"
