"""Numbering a long column of Python strings with polars, which is quicker than a dict."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.coding import Coder

if TYPE_CHECKING:
    import polars as pl

# In fewer rows, loading polars takes longer than it saves.
FIRST_FAST_ROW = 200_000
ROWS_AT_ONCE = 1_000_000


class TextCoder(Coder):
    """Sets batches of text aside, to number many at once."""

    def __init__(self) -> None:
        super().__init__()
        self._waiting: list[pl.Series] = []
        self._rows = self._rows_done = 0

    def add(self, cells: Sequence[object]) -> None:
        if self._rows >= FIRST_FAST_ROW and _is_text(cells):
            import polars as pl

            self._waiting.append(pl.Series(cells, dtype=pl.String))
        else:
            self._catch_up()
            super().add(cells)
        self._rows += len(cells)
        if self._rows - self._rows_done >= ROWS_AT_ONCE:
            self._catch_up()

    def values(self) -> list[object]:
        self._catch_up()
        return super().values()

    def codes(self) -> Integers:
        self._catch_up()
        return super().codes()

    def _catch_up(self) -> None:
        if self._waiting:
            import polars as pl

            from stream_lism.ingest.files.formats.polars_tables import column_from

            self.add_coded(*column_from(pl.concat(self._waiting)))
        self._waiting, self._rows_done = [], self._rows


def _is_text(cells: Sequence[object]) -> bool:
    try:
        msgspec.convert(cells, list[str | None])
    except msgspec.ValidationError:
        return False
    return True
