"""Tables that polars reads: its frames, Parquet files, and large blocks of regular CSV."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import polars as pl

from stream_lism.baskets.numbering import Column
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.outcome import Report
from stream_lism.ingest.files.tables.table import Body, Row, RowBatch, Table
from stream_lism.model.errors import InputError

_FIRST_ROWS = 1_000


class PolarsTable(Table):
    def __init__(self, frame: pl.DataFrame | pl.LazyFrame, report: Report) -> None:
        super().__init__(report)
        self._frame = frame.lazy()
        with _polars_errors():
            self.header = self._frame.collect_schema().names()

    def rows(self) -> Iterator[Row]:
        # The first rows come apart, so that taking a sample does not load the rest.
        yield from enumerate(_collected(self._frame.head(_FIRST_ROWS)).iter_rows(), 1)
        yield from enumerate(
            _collected(self._frame.slice(_FIRST_ROWS)).iter_rows(), _FIRST_ROWS + 1
        )

    def blocks(self, wanted: Sequence[int], body: Body) -> Iterator[RowBatch]:
        # Wide tables load at once; long ones a column at a time, which needs less memory.
        groups = [wanted] if len(wanted) > 10 else [[at] for at in wanted]
        columns = {
            at: column_from(cells)
            for group in groups
            for at, cells in zip(group, _collected(self._frame.select(pl.nth(group))), strict=True)
        }
        yield RowBatch(np.arange(len(columns[wanted[0]].codes)) + 1, columns)


class FastCsv:
    """A parser of regular CSV. It gathers many blocks, so a value becomes a Python object once."""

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


def column_from(cells: pl.Series) -> Column:
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        return coded_column(cells.cast(pl.String).cast(new_dictionary()))
    if cells.dtype == pl.Boolean:
        return Column([False, True, None], cells.cast(pl.Int8).fill_null(2).to_numpy())
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Null):
        return Column(cells.to_list(), np.arange(len(cells), dtype=np.int32))
    distinct = cells.unique()
    numbered = pl.int_range(len(distinct), dtype=pl.Int32, eager=True)
    return Column(distinct.to_list(), cells.replace_strict(distinct, numbered).to_numpy())


def new_dictionary() -> pl.Categorical:
    """A type whose codes count from 0, apart from those of any other column."""
    return pl.Categorical(pl.Categories.random())


def coded_column(cells: pl.Series) -> Column:
    """From a series that is the only user of its dictionary."""
    numbers = cells.to_physical()
    used = numbers.drop_nulls().to_numpy()
    size = int(used.max()) + 1 if len(used) else 0
    texts = pl.int_range(size, dtype=pl.UInt32, eager=True).cat.to(cells.dtype).cast(pl.String)
    if not cells.has_nulls():
        return Column(texts.to_list(), used.view(np.int32))
    return Column([*texts.to_list(), None], numbers.fill_null(size).to_numpy().view(np.int32))


def parquet_table(file: BinaryIO, report: Report) -> PolarsTable:
    return PolarsTable(pl.scan_parquet(file), report)


@contextmanager
def _polars_errors() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"the data is damaged ({cause})") from None


def _collected(frame: pl.LazyFrame) -> pl.DataFrame:
    with _polars_errors():
        return frame.collect()
