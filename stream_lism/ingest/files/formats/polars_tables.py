"""Tables that polars reads: its frames, Parquet files, and large blocks of regular CSV."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import reduce
from operator import ne
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from stream_lism.baskets.numbering import Column, coded, coded_numbers, joined_columns
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.outcome import Report
from stream_lism.ingest.files.tables.table import Body, KeyPath, Lists, Row, RowBatch, Table
from stream_lism.model.errors import InputError

_FIRST_ROWS, _MOST_ROWS_AT_ONCE = 1_000, 256_000
_FEW_COLUMNS = 20
_MOST_SERIES = 4_000
_PLAIN_TYPES = {
    frozenset({str}): pl.String,
    frozenset({int}): pl.Int64,
    frozenset({float}): pl.Float64,
}


class PolarsTable(Table):
    """A lazy frame. If it is `numbered`, its last column has the rows' numbers."""

    def __init__(
        self, frame: pl.DataFrame | pl.LazyFrame, report: Report, *, numbered: bool = False
    ) -> None:
        super().__init__(report)
        self._frame, self._numbered = frame.lazy(), numbered
        with _polars_errors():
            self._schema = self._frame.collect_schema()
        self.header = self._schema.names()

    def rows(self) -> Iterator[Row]:
        # In growing slices, so that taking a sample does not load the rest.
        first, size = 0, _FIRST_ROWS
        while rows := _collected(self._frame.slice(first, size)).rows():
            yield from (
                ((row[-1], row[:-1]) for row in rows)
                if self._numbered
                else enumerate(rows, first + 1)
            )
            first, size = first + size, min(size * 4, _MOST_ROWS_AT_ONCE)

    def blocks(self, wanted: Sequence[int], body: Body) -> Iterator[RowBatch]:
        # Wide tables load at once; long ones a column at a time, which needs less memory.
        groups = [wanted] if len(wanted) > _FEW_COLUMNS else [[at] for at in wanted]
        columns = {
            at: column_from(cells)
            for group in groups
            for at, cells in zip(group, _collected(self._frame.select(pl.nth(group))), strict=True)
        }
        numbers: Integers = np.arange(1, len(columns[wanted[0]].codes) + 1, dtype=np.uint32)
        if self._numbered:
            numbers = _collected(self._frame.select(pl.last())).to_series().to_numpy()
        yield RowBatch(numbers, columns)

    def flattened(
        self, outer: Sequence[KeyPath], lines: KeyPath, inner: Sequence[KeyPath]
    ) -> Table | None:
        def at(start: pl.Expr, keys: KeyPath) -> pl.Expr:
            return reduce(lambda held, key: held.struct.field(key), keys, start)

        kinds = self._schema.dtypes()
        if not all(
            kinds[path[0]].is_nested() for path in (lines, *outer) if len(path) > 1 or path is lines
        ):
            return None
        kept = {f"o{place}": at(pl.nth(path[0]), path[1:]) for place, path in enumerate(outer)}
        frame = self._frame.select(**kept, line=at(pl.nth(lines[0]), lines[1:]))
        if not isinstance(frame.collect_schema()["line"], pl.List):
            return None
        frame = (
            frame.with_row_index("number", 1).filter(pl.col("line").list.len() > 0).explode("line")
        )
        fields = (at(pl.col("line"), path).alias(f"i{place}") for place, path in enumerate(inner))
        return PolarsTable(frame.select(*kept, *fields, "number"), self.report, numbered=True)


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
        self._columns = {at: _TextColumn() for at in self._wanted}

    def add(self, block: bytes, numbers: Integers) -> None:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=self._separator,
            schema=self._schema,
            columns=self._wanted,
            empty_string_is_null=False,
        )
        for cells in frame:
            self._columns[int(cells.name)].add(cells)
        self._numbers.append(numbers)
        self.cells += frame.height * frame.width

    def flush(self) -> Iterator[RowBatch]:
        if self._numbers:
            columns = {at: texts.column() for at, texts in self._columns.items()}
            numbers = np.concatenate(self._numbers)
            self._reset()
            yield RowBatch(numbers, columns)


class LongColumn:
    """Gathers Python values as series while they have one plain type, to number many at once."""

    def __init__(self) -> None:
        self._parts: list[Column] = []
        self._waiting: list[pl.Series] = []

    def add(self, cells: list[Any]) -> None:
        kinds = set(map(type, cells)) - {type(None)}
        dtype = _PLAIN_TYPES.get(frozenset(kinds))
        if self._waiting and (dtype != self._waiting[0].dtype or len(self._waiting) > _MOST_SERIES):
            self._code()
        with suppress(TypeError, OverflowError, UnicodeError):
            if dtype is not None:
                self._waiting.append(pl.Series(cells, dtype=dtype))
                return
        self._code()
        self._parts.append(coded(cells))

    def column(self) -> Column:
        self._code()
        return joined_columns(self._parts)

    def _code(self) -> None:
        if self._waiting:
            self._parts.append(column_from(pl.concat(self._waiting)))
        self._waiting = []


class _TextColumn:
    """Numbers the texts of one column, which come in series, through a dictionary of its own."""

    def __init__(self) -> None:
        self._dictionary = pl.Categorical(pl.Categories.random())
        self._codes: list[Integers] = []
        # Polars forgets a dictionary that no series uses.
        self._user = pl.Series(dtype=self._dictionary)

    def add(self, cells: pl.Series) -> None:
        """An order's id, time or store is the same on all its lines, and is looked up once."""
        top = cells.head(200).to_list()
        in_runs = len(set(top)) > 10 and sum(map(ne, top, top[1:])) < len(top) / 3
        if in_runs:
            opens = cells.ne_missing(cells.shift()).scatter(0, True)
            cells = cells.filter(opens)
        numbers = cells.cast(self._dictionary).to_physical()
        codes = (numbers.cast(pl.Int32).fill_null(-1) if cells.has_nulls() else numbers).to_numpy()
        codes = codes.view(np.int32)
        self._codes.append(codes[opens.to_numpy().cumsum(dtype=np.int32) - 1] if in_runs else codes)

    def column(self) -> Column:
        codes = np.concatenate(self._codes)
        size = int(codes.max(initial=-1)) + 1
        numbers = pl.Series(np.arange(size, dtype=np.uint32))
        texts = numbers.cat.to(self._dictionary).cast(pl.String).to_list()
        if codes.min(initial=0) < 0:
            texts.append(None)
            codes[codes < 0] = size
        return Column(texts, codes)


def column_from(cells: pl.Series) -> Column:
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        texts = _TextColumn()
        texts.add(cells.cast(pl.String))
        return texts.column()
    if cells.dtype == pl.Boolean:
        return Column([False, True, None], cells.cast(pl.Int8).fill_null(2).to_numpy())
    if isinstance(cells.dtype, pl.List) and not cells.dtype.inner.is_nested():
        sizes = cells.list.len().fill_null(0)
        lists = Lists(sizes.to_numpy(), column_from(cells.filter(sizes > 0).explode()))
        return Column(lists, np.arange(len(cells), dtype=np.int32))
    if isinstance(cells.dtype, pl.Decimal):
        # Warehouses write whole numbers so too, and an id may have more digits than a float holds.
        whole = cells.cast(pl.Int64, strict=False)
        if (whole.cast(cells.dtype, strict=False).eq_missing(cells)).all():
            return column_from(whole)
        return column_from(cells.cast(pl.String).str.replace(r"\.0*$", ""))
    if cells.dtype in (pl.Datetime, pl.Date) or cells.dtype.is_float():
        return coded_numbers(cells.to_numpy())
    if cells.dtype.is_integer() and cells.dtype not in (pl.Int128, pl.UInt128):
        if not cells.has_nulls():
            return coded_numbers(cells.to_numpy())
        values, known = coded_numbers(cells.drop_nulls().to_numpy())
        codes = np.full(len(cells), len(values), np.int32)
        codes[cells.is_not_null().to_numpy()] = known
        return Column([*np.asarray(values).tolist(), None], codes)
    return coded(cells.to_list())


def parquet_table(file: Path | BinaryIO, report: Report) -> PolarsTable:
    return PolarsTable(pl.scan_parquet(file, glob=False, hive_partitioning=False), report)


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
