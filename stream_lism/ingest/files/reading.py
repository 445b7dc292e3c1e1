"""From a file of any supported format to baskets.

Each format's module is loaded when a file needs it, so JSON Lines pays for no table library.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from stream_lism.baskets.batch import Baskets
from stream_lism.ingest.files.formats.fimi import looks_like_fimi, read_fimi
from stream_lism.ingest.files.formats.json_files import Entries, read_json
from stream_lism.ingest.files.formats.text import Text, opening_text
from stream_lism.ingest.files.input_file import InputFile, Progress, open_source
from stream_lism.ingest.files.outcome import Reading, Report
from stream_lism.model.errors import InputError
from stream_lism.settings.feed import FeedSettings
from stream_lism.settings.files import FileSettings, Format

if TYPE_CHECKING:
    from stream_lism.ingest.files.tables.table import Table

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
    source: str | Path,
    settings: FileSettings,
    feed: FeedSettings | None = None,
    progress: Progress | None = None,
) -> Reading:
    """Read a path, or standard input for "-". `feed` says how to read JSON messages."""
    report = Report()
    with _naming(source), open_source(source, progress) as opened:
        return report.reading(_read(opened, settings, feed or FeedSettings(), report))


def read_cells(source: str | Path, settings: FileSettings) -> tuple[list[str], list[list[str]]]:
    """A table's column names, and its rows as text of the same width. A bad row is an error."""
    from stream_lism.ingest.files.tables.sample import text_rows

    report = Report()
    with _naming(source), open_source(source) as opened:
        table = _table(opened, _format_of(opened, settings), settings, report)
        cells = text_rows(table, settings)
        for number, reason in sorted(report.faults.items()):
            raise InputError(f"{report.unit} {number}: {reason}")
        return cells


@contextmanager
def _naming(source: str | Path) -> Iterator[None]:
    name = "standard input" if str(source) == "-" else source
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"cannot read {name}: {error}") from None


def _read(source: InputFile, settings: FileSettings, feed: FeedSettings, report: Report) -> Baskets:
    format = _format_of(source, settings)
    if format in ("json", "jsonl"):
        return read_json(source, settings, feed, report)
    text = Text(source, settings.encoding, report) if format in ("csv", "fimi") else None
    undescribed = not (settings.format or settings.separator or settings.describes_table)
    if text and (format == "fimi" or (undescribed and looks_like_fimi(text.top()))):
        return read_fimi(text, report)
    from stream_lism.ingest.files.tables.baskets import read_table

    return read_table(_table(source, format, settings, report, text), settings)


def _table(
    source: InputFile,
    format: Format,
    settings: FileSettings,
    report: Report,
    text: Text | None = None,
) -> "Table":
    if format == "parquet":
        from stream_lism.ingest.files.formats.polars_tables import parquet_table

        return parquet_table(source.seekable(), report)
    if format == "xlsx":
        from stream_lism.ingest.files.formats.workbook import Sheet

        return Sheet(source.seekable(), settings.sheet, report)
    if format in ("json", "jsonl"):
        from stream_lism.ingest.files.formats.json_records import Records

        entries = Entries(source, settings, report)
        records = [entry for entry in entries.sample() if isinstance(entry, dict)]
        return Records(entries.batches, records, report)
    from stream_lism.ingest.files.formats.delimited import Delimited

    return Delimited(text or Text(source, settings.encoding, report), settings.separator, report)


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
