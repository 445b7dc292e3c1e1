"""Parsing regular CSV with polars, straight into dictionary-coded columns."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.formats.polars_tables import coded_column, new_dictionary
from stream_lism.ingest.files.tables.table import RowBatch


class FastCsv:
    """Gathers many blocks of text, so that a value becomes a Python object only once."""

    def __init__(self, separator: str, width: int, wanted: Sequence[int]) -> None:
        self._separator = separator
        self._schema = {str(at): pl.String() for at in range(width)}
        self._wanted = [at for at in wanted if at < width]
        self._reset()

    def _reset(self) -> None:
        self.cells = 0
        self._numbers: list[Integers] = []
        self._frames: list[pl.DataFrame] = []
        self._coded = {str(at): new_dictionary() for at in self._wanted}

    def add(self, block: bytes, numbers: Integers) -> None:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=self._separator,
            schema=self._schema,
            columns=self._wanted,
            empty_string_is_null=False,
        )
        self._frames.append(pl.DataFrame([cells.cast(self._coded[cells.name]) for cells in frame]))
        self._numbers.append(numbers)
        self.cells += frame.height * frame.width

    def flush(self) -> Iterator[RowBatch]:
        if self._frames:
            frame = pl.concat(self._frames)
            columns = {int(cells.name): coded_column(cells) for cells in frame}
            numbers = np.concatenate(self._numbers)
            del frame
            self._reset()
            yield RowBatch(numbers, columns)
