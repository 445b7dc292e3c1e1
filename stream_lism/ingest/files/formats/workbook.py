"""A sheet of an Excel workbook."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from stream_lism.ingest.files.input_file import MAX_SHEET_CELLS, check_expansion
from stream_lism.ingest.files.outcome import Report
from stream_lism.ingest.files.tables.cells import quoted
from stream_lism.ingest.files.tables.table import Row, Table
from stream_lism.model.errors import InputError

# zipfile raises RuntimeError for a password or a feature that it lacks.
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError)
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')


class Sheet(Table):
    def __init__(self, file: BinaryIO, name: str | None, report: Report) -> None:
        super().__init__(report)
        try:
            _check_size(file)
            book = CalamineWorkbook.from_filelike(file)
            visible = SheetVisibleEnum.Visible
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
            if name is not None:
                names = [own for own in book.sheet_names if own.casefold() == name.casefold()]
            loaded = (book.get_sheet_by_name(own, load_merged_cells=True) for own in names)
            sheets = [sheet for sheet in loaded if sheet.height]
        except _DAMAGE as error:
            raise InputError(f"it is not a sound Excel workbook ({error})") from None
        # A short single column is a page of remarks.
        sheets = [sheet for sheet in sheets if sheet.width > 1 or sheet.height > 10] or sheets
        listed = ", ".join(map(quoted, book.sheet_names))
        if len(sheets) != 1:
            raise InputError(f"choose a sheet that has data with --sheet; there are {listed}")
        if len(book.sheet_names) > 1:
            report.note(f"Read the sheet {quoted(sheets[0].name)}, of {listed}.")
        self._rows = sheets[0].to_python()
        top, left = sheets[0].start or (0, 0)
        self._first = top + 1
        for (first, column), (last, _) in sheets[0].merged_cell_ranges:
            if first >= top and 0 <= column - left < sheets[0].width:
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
            _refuse_other_archives(archive.namelist())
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


def _refuse_other_archives(names: list[str]) -> None:
    """A workbook is a zip archive too, of Excel's parts or of OpenDocument's."""
    if not any(name.lower().startswith(("xl/", "xl\\", "content.xml")) for name in names):
        held = ", ".join(map(quoted, names[:3])) + (", …" if len(names) > 3 else "")
        raise InputError(f"it is a zip archive (of {held}), not a workbook; unzip it first")


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """The size of the rectangle from A1 that holds these cells."""
    width = 0
    for letter in max((column for column, _ in cells), key=lambda c: (len(c), c), default=b""):
        width = width * 26 + letter - ord("A") + 1
    return width * max((int(row) for _, row in cells), default=0)
