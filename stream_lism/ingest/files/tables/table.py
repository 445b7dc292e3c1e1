"""What every tabular format offers: numbered rows, and blocks of dictionary-coded columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.coding import Coder
from stream_lism.ingest.files.outcome import Report, counted
from stream_lism.ingest.files.tables.cells import text_of

Row = tuple[int, Sequence[object]]

ROWS_PER_BATCH = 500


class Column(NamedTuple):
    """Row `i` holds `values[codes[i]]`, so that a rule runs once for each distinct value."""

    values: Sequence[object]
    codes: Integers

    def map(self, rule: Callable[[Any], object], dtype: DTypeLike) -> NDArray[Any]:
        """The rule's result for each row."""
        return np.fromiter(map(rule, self.values), dtype, len(self.values))[self.codes]


class RowBatch(NamedTuple):
    """Some rows' numbers, as the user would look them up, and their cells by column position."""

    numbers: Integers
    columns: dict[int, Column]


@dataclass(frozen=True)
class Body:
    """The data starts at row `start`, and a sound row has from `fewest` to `most` cells."""

    start: int
    fewest: int
    most: int
    # A wide table is handed over in blocks of about this size, to bound memory.
    cells_per_block: int = 15_000_000


class Table(ABC):
    """`header` is set by formats that keep their column names apart from the rows."""

    header: Sequence[str] | None = None

    def __init__(self, report: Report) -> None:
        self.report = report

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Every row from the top."""

    def blocks(self, wanted: Sequence[int], body: Body) -> Iterator[RowBatch]:
        """The wanted columns of the body."""
        return self.blocks_from(self.rows(), wanted, body)

    def blocks_from(
        self, rows: Iterable[Row], wanted: Sequence[int], body: Body
    ) -> Iterator[RowBatch]:
        sound = (row for row in rows if row[0] >= body.start and self._is_sound(row, body))
        builder = BlockBuilder(wanted)
        for batch in batches(sound):
            builder.add_rows(batch)
            if builder.cells > body.cells_per_block:
                yield builder.block()
                builder = BlockBuilder(wanted)
        if builder.cells:
            yield builder.block()

    def _is_sound(self, row: Row, body: Body) -> bool:
        number, cells = row
        if body.fewest <= len(cells) <= body.most:
            return True
        if len(cells) > body.most and not any(map(text_of, cells[body.most :])):
            return True
        if any(map(text_of, cells)):
            self.report.reject(number, f"it has {counted(len(cells), 'cell')}, not {body.most:,}")
        return False


class BlockBuilder:
    """Codes a few rows at a time, while their cells are still in the processor's cache."""

    def __init__(self, wanted: Sequence[int], coder: type[Coder] = Coder) -> None:
        self.cells = 0
        self._wanted = wanted
        self._numbers: list[Integers] = [np.empty(0, np.int64)]
        self._coders = [coder() for _ in wanted]

    def add(self, numbers: Sequence[int], columns: Sequence[Sequence[object]]) -> None:
        self.cells += len(numbers) * len(columns)
        self._numbers.append(np.array(numbers, np.int64))
        for coder, cells in zip(self._coders, columns, strict=True):
            coder.add(cells)

    def add_rows(self, rows: Sequence[Row]) -> None:
        numbers, cells = zip(*rows, strict=True)
        width = max(self._wanted, default=-1) + 1
        if min(map(len, cells)) < width:
            cells = tuple([*row, *[None] * (width - len(row))] for row in cells)
        self.add(numbers, [list(map(itemgetter(at), cells)) for at in self._wanted])

    def block(self) -> RowBatch:
        columns = (Column(coder.values(), coder.codes()) for coder in self._coders)
        return RowBatch(
            np.concatenate(self._numbers), dict(zip(self._wanted, columns, strict=True))
        )


def batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, ROWS_PER_BATCH)):
        yield batch


def column_of(cells: Sequence[object]) -> Column:
    coder = Coder()
    coder.add(cells)
    return Column(coder.values(), coder.codes())


def joined(blocks: Sequence[RowBatch], wanted: Iterable[int]) -> RowBatch:
    """One block with the rows of all."""
    if len(blocks) == 1:
        return blocks[0]
    numbers = np.concatenate([np.empty(0, np.int64), *(block.numbers for block in blocks)])
    return RowBatch(
        numbers, {at: _joined([block.columns[at] for block in blocks]) for at in wanted}
    )


def _joined(parts: Sequence[Column]) -> Column:
    coder = Coder()
    for part in parts:
        coder.add_coded(*part)
    return Column(coder.values(), coder.codes())
