"""What every tabular format offers: numbered rows, and blocks of dictionary-coded columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stream_lism.baskets.numbering import Column, coded, joined_columns
from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.ingest.files.outcome import Report, counted
from stream_lism.ingest.files.tables.cells import text_of
from stream_lism.settings.files import Layout

Row = tuple[int, Sequence[object]]
# A column's position or a key, and then the keys that lead into its objects.
KeyPath = tuple[Any, ...]
Entry = TypeVar("Entry")

ROWS_PER_BATCH = 500
_CELLS_CODED_AT_ONCE = 500_000


class Lists(Sequence[list[Any]]):
    """A column's lists with their entries end to end, as a columnar format keeps them."""

    def __init__(self, sizes: Integers, entries: Column) -> None:
        self.sizes, self.entries = sizes, entries
        self._starts = starts_of(sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, at: Any) -> Any:
        values, codes = self.entries
        return [values[code] for code in codes[self._starts[at] : self._starts[at + 1]]]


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
    """Rows of cells, from a file or a frame.

    `header` is set by formats that keep their column names apart from the rows. Where rows are
    made from the lines nested in orders, `line_keys` gives the key of each column of the lines, and
    the rows of an order have one number. `layout` is set by a format that declares it.
    """

    header: Sequence[str] | None = None
    line_keys: Mapping[int, str] = {}
    layout: Layout | None = None

    def __init__(self, report: Report) -> None:
        self.report = report

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Every row from the top."""

    def blocks(self, wanted: Sequence[int], body: Body) -> Iterator[RowBatch]:
        """The wanted columns of the body."""
        return self.blocks_from(self.rows(), wanted, body)

    def flattened(
        self, outer: Sequence[KeyPath], lines: KeyPath, inner: Sequence[KeyPath]
    ) -> "Table | None":
        """A row for each nested line, if the format can make that faster than row by row."""
        return None

    def blocks_from(
        self, rows: Iterable[Row], wanted: Sequence[int], body: Body
    ) -> Iterator[RowBatch]:
        sound = (row for row in rows if row[0] >= body.start and self.is_sound(row, body))
        builder = BlockBuilder(wanted)
        for batch in batches(sound):
            builder.add_rows(batch)
            if builder.cells > body.cells_per_block:
                yield builder.block()
                builder = BlockBuilder(wanted)
        if builder.cells:
            yield builder.block()

    def is_sound(self, row: Row, body: Body) -> bool:
        number, cells = row
        if body.fewest <= len(cells) <= body.most:
            return True
        if len(cells) > body.most and not any(map(text_of, cells[body.most :])):
            return True
        if any(map(text_of, cells)):
            self.report.reject(number, f"it has {counted(len(cells), 'cell')}, not {body.most:,}")
        return False


class BlockBuilder:
    """Gathers rows into a block, coding their cells as they come so that few stay in memory."""

    def __init__(self, wanted: Sequence[int]) -> None:
        self.cells = 0
        self._wanted = wanted
        self._numbers: list[Integers] = [np.empty(0, np.int64)]
        self._waiting: list[list[object]] = [[] for _ in wanted]
        self._coded: list[list[Column]] = [[] for _ in wanted]

    def add(self, numbers: Sequence[int], columns: Iterable[Iterable[object]]) -> None:
        self.cells += len(numbers) * len(self._wanted)
        self._numbers.append(np.array(numbers, np.int64))
        for waiting, cells in zip(self._waiting, columns, strict=True):
            waiting.extend(cells)
        if sum(map(len, self._waiting)) > _CELLS_CODED_AT_ONCE:
            self._code()

    def add_rows(self, rows: Sequence[Row]) -> None:
        numbers, cells = zip(*rows, strict=True)
        width = max(self._wanted, default=-1) + 1
        if min(map(len, cells)) < width:
            cells = tuple([*row, *[None] * (width - len(row))] for row in cells)
        self.add(numbers, [map(itemgetter(at), cells) for at in self._wanted])

    def block(self) -> RowBatch:
        self._code()
        columns = dict(zip(self._wanted, map(joined_columns, self._coded), strict=True))
        return RowBatch(np.concatenate(self._numbers), columns)

    def _code(self) -> None:
        for waiting, parts in zip(self._waiting, self._coded, strict=True):
            parts.append(coded(waiting))
            waiting.clear()


def batches(rows: Iterable[Entry]) -> Iterator[list[Entry]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, ROWS_PER_BATCH)):
        yield batch


def joined(blocks: Sequence[RowBatch], wanted: Iterable[int]) -> RowBatch:
    """One block with the rows of all."""
    if len(blocks) == 1:
        return blocks[0]
    numbers = np.concatenate([np.empty(0, np.int64), *(block.numbers for block in blocks)])
    return RowBatch(
        numbers, {at: joined_columns([block.columns[at] for block in blocks]) for at in wanted}
    )
