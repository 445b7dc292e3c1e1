"""The sheets of an Excel workbook."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from stream_lism.ingest.files.input_file import MAX_SHEET_CELLS, check_expansion
from stream_lism.ingest.files.outcome import Report
from stream_lism.ingest.files.sources import ZIP_DAMAGE
from stream_lism.ingest.files.tables.cells import quoted
from stream_lism.ingest.files.tables.table import Row, Table
from stream_lism.model.errors import InputError

_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')


def sheets_of(file: Path | BinaryIO, wanted: Sequence[str], prefix: str) -> list["Sheet"]:
    """The sheets that are `wanted`, or else the visible ones that hold a table."""
    try:
        with file.open("rb") if isinstance(file, Path) else file as stream:
            _check_size(stream)
            book = CalamineWorkbook.from_filelike(stream)
        names = [
            own.name for own in book.sheets_metadata if own.visible == SheetVisibleEnum.Visible
        ]
        if wanted:
            by_folded = {own.casefold(): own for own in book.sheet_names}
            names = list(dict.fromkeys(by_folded.get(own.casefold(), "") for own in wanted))
        loaded = [book.get_sheet_by_name(own, load_merged_cells=True) for own in names if own]
    except (CalamineError, *ZIP_DAMAGE) as error:
        raise InputError(f"it is not a sound Excel workbook ({error})") from None
    sheets = [sheet for sheet in loaded if sheet.height]
    if not sheets or "" in names:
        listed = ", ".join(map(quoted, book.sheet_names))
        raise InputError(f"choose a sheet that has data with --sheet; there are {listed}")
    # A short single column is a page of remarks.
    tables = [sheet for sheet in sheets if wanted or sheet.width > 1 or sheet.height > 10] or sheets
    found = [Sheet(sheet, Report(prefix + sheet.name)) for sheet in tables]
    if len(found) == 1 < len(book.sheet_names):
        found[0].report.note(f"Read the sheet {quoted(tables[0].name)}.")
    return found


class Sheet(Table):
    """One sheet's cells."""

    def __init__(self, sheet: CalamineSheet, report: Report) -> None:
        super().__init__(report)
        self._rows = sheet.to_python()
        top, left = sheet.start or (0, 0)
        self._first = top + 1
        for (first, column), (last, _) in sheet.merged_cell_ranges:
            if first >= top and 0 <= column - left < sheet.width:
                self._fill_down(first - top, last - top, column - left)

    def _fill_down(self, first: int, last: int, column: int) -> None:
        """A cell merged over several rows, as an order's number often is, belongs to each."""
        for row in range(first + 1, min(last + 1, len(self._rows))):
            if self._rows[row][column] != "" or self._rows[first][column] == "":
                break
            self._rows[row][column] = self._rows[first][column]

    def rows(self) -> Iterator[Row]:
        return enumerate(self._rows, self._first)


def _check_size(file: BinaryIO) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell can take all memory."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            parts = archive.infolist()
            packed = sum(part.compress_size for part in parts)
            check_expansion(packed, sum(part.file_size for part in parts))
            for part in parts:
                with archive.open(part) as stream:
                    start = stream.read(4096)
                    claimed = _LAST_CELL.findall(start)
                    if claimed and _area(claimed) <= MAX_SHEET_CELLS:
                        continue
                    if _area(_FILLED_CELL.findall(start + stream.read())) > MAX_SHEET_CELLS:
                        raise InputError(f"a sheet spans over {MAX_SHEET_CELLS:,} cells, the limit")
    file.seek(0)


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """The size of the rectangle from A1 that holds these cells."""
    width = 0
    for letter in max((column for column, _ in cells), key=lambda c: (len(c), c), default=b""):
        width = width * 26 + letter - ord("A") + 1
    return width * max((int(row) for _, row in cells), default=0)
