"""What every tabular format offers: numbered rows, and blocks of dictionary-coded columns."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stream_lism.baskets.batch import Integers
from stream_lism.files.outcome import Report, counted
from stream_lism.files.tables.cells import text_of

Row = tuple[int, Sequence[object]]

CELLS_PER_BATCH = 500_000


class Column(NamedTuple):
    """Row `i` holds `values[codes[i]]`, so that a rule runs once for each distinct value."""

    values: Sequence[object]
    codes: Integers

    def map(self, rule: Callable[[Any], object], dtype: DTypeLike) -> NDArray[Any]:
        """The rule's result for each row."""
        return np.fromiter(map(rule, self.values), dtype, len(self.values))[self.codes]


class Block(NamedTuple):
    """Some rows' numbers, as the user would look them up, and their cells by column position."""

    numbers: Integers
    columns: dict[int, Column]


@dataclass(frozen=True)
class Body:
    """The data starts at row `start`, and a sound row has from `fewest` to `most` cells."""

    start: int
    fewest: int
    most: int


class Table(ABC):
    """`header` is set by formats that keep their column names apart from the rows."""

    header: Sequence[str] | None = None

    def __init__(self, report: Report) -> None:
        self.report = report

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Every row from the top."""

    def blocks(self, wanted: Sequence[int], body: Body) -> Iterator[Block]:
        """The wanted columns of the body."""
        return self.blocks_from(self.rows(), wanted, body)

    def blocks_from(
        self, rows: Iterable[Row], wanted: Sequence[int], body: Body
    ) -> Iterator[Block]:
        sound = (row for row in rows if row[0] >= body.start and self._is_sound(row, body))
        return (block_of(batch, wanted) for batch in batches(sound, body.most))

    def _is_sound(self, row: Row, body: Body) -> bool:
        number, cells = row
        if body.fewest <= len(cells) <= body.most:
            return True
        if len(cells) > body.most and not any(map(text_of, cells[body.most :])):
            return True
        if any(map(text_of, cells)):
            self.report.reject(number, f"it has {counted(len(cells), 'cell')}, not {body.most:,}")
        return False


def batches(rows: Iterable[Row], width: int) -> Iterator[list[Row]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, CELLS_PER_BATCH // width + 1)):
        yield batch


def block_of(rows: Sequence[Row], wanted: Iterable[int]) -> Block:
    columns = {
        at: column_of([cells[at] if at < len(cells) else None for _, cells in rows])
        for at in wanted
    }
    return Block(np.array([number for number, _ in rows], np.int64), columns)


def column_of(cells: Sequence[object]) -> Column:
    code_of: defaultdict[object, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
    except TypeError:  # Lists cannot be hashed, and seldom repeat.
        return Column(cells, np.arange(len(cells), dtype=np.int32))
    return Column(list(code_of), codes)


def joined(blocks: Sequence[Block], wanted: Iterable[int]) -> Block:
    """One block with the rows of all."""
    if len(blocks) == 1:
        return blocks[0]
    numbers = np.concatenate([np.empty(0, np.int64), *(block.numbers for block in blocks)])
    return Block(numbers, {at: _joined([block.columns[at] for block in blocks]) for at in wanted})


def _joined(parts: Sequence[Column]) -> Column:
    values, merged = column_of([value for part in parts for value in part.values])
    codes: list[Integers] = [np.empty(0, np.int32)]
    first = 0
    for part in parts:
        codes.append(merged[first:][part.codes])
        first += len(part.values)
    return Column(values, np.concatenate(codes))
