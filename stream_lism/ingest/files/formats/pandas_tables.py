"""Pandas frames. Pandas is not imported: whoever has a frame has loaded it."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from stream_lism.baskets.numbering import Column, coded_numbers
from stream_lism.ingest.files.outcome import Report
from stream_lism.ingest.files.tables.cells import text_of
from stream_lism.ingest.files.tables.table import Body, Row, RowBatch, Table
from stream_lism.ingest.rules.ids import id_text

_FIRST_ROWS = 1_000


class PandasTable(Table):
    """A named index, as a pivot or a groupby leaves, counts as a column."""

    def __init__(self, frame: Any, report: Report) -> None:
        super().__init__(report)
        if frame.columns.nlevels > 1:
            frame = frame.set_axis(frame.columns.get_level_values(-1), axis="columns")
        named = [name for name in frame.index.names if name and name not in frame.columns]
        self._frame = frame.reset_index(named) if named else frame
        self.header = list(map(text_of, self._frame.columns))

    def rows(self) -> Iterator[Row]:
        step = max(50, min(_FIRST_ROWS, 100_000 // max(self._frame.shape[1], 1)))
        for first in range(0, len(self._frame), step):
            part = self._frame.iloc[first : first + step]
            yield from enumerate(_plain_values(part), first + 1)

    def blocks(self, wanted: Sequence[int], body: Body) -> Iterator[RowBatch]:
        step = body.cells_per_block // len(wanted)
        for first in range(0, len(self._frame), step):
            part = self._frame.iloc[first : first + step]
            columns = {at: _column_from(part.iloc[:, at]) for at in wanted}
            yield RowBatch(np.arange(len(part)) + first + 1, columns)


def _plain_values(cells: Any) -> Any:
    """Python values in lists, with None for each of the ways in which pandas marks a gap."""
    values = cells.to_numpy(object, copy=True)
    values[cells.isna().to_numpy(bool)] = None
    return values.tolist()


def _column_from(cells: Any) -> Column:
    if cells.dtype == bool:
        return Column([False, True], cells.to_numpy().view(np.int8))
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iufM":
        return coded_numbers(cells.to_numpy())
    try:
        codes, values = cells.factorize()
    except (TypeError, NotImplementedError):  # A column of lists.
        return Column(_plain_values(cells), np.arange(len(cells)))
    gaps = codes < 0
    listed = [id_text(own) if isinstance(own, Decimal) else own for own in values.tolist()]
    listed += [None] * bool(gaps.any())
    return Column(listed, np.where(gaps, len(values), codes).astype(np.int32))
