"""Results as JSON Lines, CSV, Excel or Parquet."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

import msgspec

from stream_lism.model.errors import InputError
from stream_lism.model.tables import ResultTable, plain_text

SUFFIXES = (".jsonl", ".csv", ".xlsx", ".parquet")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_MOST_SHEET_ROWS, _MOST_CELL_CHARACTERS = 1_048_575, 32_767


def write_rows(
    rows: Iterable[object],
    path: Path,
    *,
    row_type: type | None = None,
    per_member: bool = False,
    notes: Sequence[str] = (),
) -> None:
    """Write structs or dicts in the format that the path's suffix names.

    JSON Lines are the rows as they are; the other formats are a `ResultTable`. Only a workbook
    has a place for `notes`.
    """
    check_output(path)
    suffix = path.suffix.lower()
    try:
        if suffix == ".jsonl":
            _write_json_lines(ResultTable(rows, per_member=True).rows if per_member else rows, path)
            return
        table = ResultTable(rows, row_type, per_member=per_member)
        if suffix == ".csv":
            # Excel reads UTF-8 only after a byte-order mark.
            with path.open("w", encoding="utf-8-sig", newline="") as text:
                _write_csv(table, text)
        elif suffix == ".xlsx":
            _write_workbook(table, path, notes)
        else:
            with path.open("wb") as stream:
                table.to_polars().write_parquet(stream)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def check_output(path: Path) -> None:
    """Refuse a path that `write_rows` would refuse, before any long work is done."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"cannot write {path}: the name must end in {', '.join(SUFFIXES)}")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")


def write_csv(rows: Iterable[object], stream: TextIO, row_type: type | None = None) -> None:
    """Text that a spreadsheet would run gets a leading '."""
    _write_csv(ResultTable(rows, row_type), stream)


def _write_csv(table: ResultTable, stream: TextIO) -> None:
    writer = csv.writer(stream)
    if table.columns:
        writer.writerow(map(_csv_cell, table.columns))
    writer.writerows([_csv_cell(row.get(name)) for name in table.columns] for row in table.rows)


def _csv_cell(value: object) -> object:
    if isinstance(value, int | float):
        return value
    text = plain_text(value)
    runs = text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if runs else text


def _write_json_lines(rows: Iterable[object], path: Path) -> None:
    encode = msgspec.json.Encoder().encode
    with path.open("wb") as stream:
        stream.writelines(encode(row) + b"\n" for row in rows)


def _write_workbook(table: ResultTable, path: Path, notes: Sequence[str]) -> None:
    from xlsxwriter import Workbook

    rows = [
        [own if isinstance(own, int | float) else plain_text(own) for own in cells]
        for cells in (map(row.get, table.columns) for row in table.rows)
    ]
    longest = max((len(own) for row in rows for own in row if isinstance(own, str)), default=0)
    if len(rows) > _MOST_SHEET_ROWS or longest > _MOST_CELL_CHARACTERS:
        raise InputError(f"cannot write {path}: the result is too large for Excel; write a .csv")
    with path.open("wb") as stream, Workbook(stream, {"nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet("Results")
        sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
        for number, row in enumerate(rows, 1):
            for column, value in enumerate(row):
                # `write` would take some texts for formulas or links.
                write = sheet.write_string if isinstance(value, str) else sheet.write
                write(number, column, value)
        sheet.freeze_panes(1, 0)
        sheet.autofit(400)
        if notes:
            about = book.add_worksheet("About")
            for number, note in enumerate(notes):
                about.write_string(number, 0, note)
