"""From tables to baskets: sample them, choose a plan, say so, and read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, filterfalse, islice
from unicodedata import normalize

import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.numbering import Column
from stream_lism.baskets.packing import rolled_up
from stream_lism.ingest.files.outcome import Report, counted
from stream_lism.ingest.files.tables.cells import list_separator, quoted, split_list, text_of
from stream_lism.ingest.files.tables.filters import find_filters, in_force, purchases_among
from stream_lism.ingest.files.tables.items import respellings
from stream_lism.ingest.files.tables.lines import read_lines
from stream_lism.ingest.files.tables.nested import unnested
from stream_lism.ingest.files.tables.plan import Plan
from stream_lism.ingest.files.tables.recognition import recognise
from stream_lism.ingest.files.tables.roles import ColumnRole, has_role, plain
from stream_lism.ingest.files.tables.sample import SAMPLE_ROWS, TableSample, sample_of, top_rows
from stream_lism.ingest.files.tables.shapes import is_unique
from stream_lism.ingest.files.tables.table import Body, Row, RowBatch, Table
from stream_lism.ingest.files.tables.whole_rows import read_whole_rows
from stream_lism.settings.files import FileSettings

# How far a log of events is searched for enough purchases to judge its columns by.
_MOST_ROWS_SEARCHED = 200_000


@dataclass(frozen=True)
class SampledTable:
    """One file's or sheet's table. `constants` are further columns, from its folders' names."""

    table: Table
    sample: TableSample
    constants: Mapping[str, str] = field(default_factory=dict)

    @property
    def header(self) -> list[str]:
        return list(map(plain, self.sample.names))


def sampled(
    table: Table, settings: FileSettings, constants: Mapping[str, str] = {}
) -> SampledTable:
    """Find the header, and open any cells that hold whole rows or nested lines."""
    top = top_rows(table.rows())
    one_column = sum(any(cells[1:]) for _, cells in top) <= len(top) // 20
    if one_column and table.header is None and settings.layout != "list":
        separator = settings.item_separator or list_separator(cells[0] for _, cells in top)
        if separator and not top[-1][1][0].startswith(("[{", '{"', "{'")):
            table.report.note(f"Each row is one cell, which was split at {separator!r}.")
            table = _Unwrapped(table, separator)
            top = top_rows(table.rows())
    sample = sample_of(table, top, settings)
    if (flat := unnested(table, sample, settings)) is not table:
        table, sample = flat, sample_of(flat, top_rows(flat.rows()), settings)
    known = set(map(plain, sample.names))
    added = {name: value for name, value in constants.items() if known and plain(name) not in known}
    return SampledTable(table, sample, added)


class _Unwrapped(Table):
    """A table of one column, in which each cell is a whole row."""

    def __init__(self, table: Table, separator: str) -> None:
        super().__init__(table.report)
        self._table = table
        self._separator = separator

    def rows(self) -> Iterator[Row]:
        for number, cells in self._table.rows():
            if any(map(text_of, cells[1:])):
                yield number, cells
            elif cells:
                yield number, split_list(cells[0], self._separator)


class StackedTables(Table):
    """The bodies of tables that have the same columns, in any order, as one table with a plan."""

    def __init__(
        self, parts: Sequence[SampledTable], settings: FileSettings, report: Report
    ) -> None:
        super().__init__(report)
        self._parts, first = parts, parts[0]
        self._settings = settings.updated(layout=settings.layout or first.table.layout)
        self._constants = list(first.constants)
        self.sample = first.sample
        if len(parts) > 1 or self._constants:
            rows = (
                self._aligned(own, zip(own.sample.numbers, own.sample.rows, strict=True))
                for own in parts
            )
            self.sample = self._resampled(top_rows(islice(chain.from_iterable(rows), SAMPLE_ROWS)))
        filters = find_filters(self.sample, settings)
        sampled_rows, rules = list(enumerate(self.sample.rows)), in_force(filters, settings)
        if len(list(purchases_among(sampled_rows, rules))) < len(sampled_rows):
            top = top_rows(purchases_among(islice(self.rows(), _MOST_ROWS_SEARCHED), rules))
            self.sample = self._resampled(top) if top else self.sample
        self.plan = recognise(self.sample, self._settings, filters)

    @property
    def certainty(self) -> int:
        """How plainly this holds baskets: 2 by its headers, 1 by its values, 0 as any text does."""
        sample, plan = self.sample, self.plan
        if plan.layout == "one-hot":
            return 1
        header = sample.profiles[plan.items[0]].header
        if plan.layout == "baskets":
            return 2 * has_role(header.rstrip("0123456789"))
        if plan.layout == "list":
            return 1 + (ColumnRole.LIST in sample.profiles[plan.items[0]].roles)
        if sample.line_keys:
            return 1 + has_role(header)
        receipts = sample.profiles[plan.ids[-1]]
        named = bool(receipts.roles or receipts.meanings == {"name"}) and has_role(header)
        if receipts.repeats or receipts.filled < 1:
            return 1 + named
        return 2 * (named and "basket" in receipts.meanings)

    def baskets(self) -> Baskets:
        sample, plan, report = self.sample, self.plan, self.report
        for part in self._parts:
            report.absorb(part.table.report)
        report.note(plan.describe(sample, self._parts[0].table.report.unit))
        read = read_lines if plan.layout == "lines" else read_whole_rows
        baskets = read(self, sample, plan, self._settings)
        if len(baskets) > 1 and baskets.sizes.max() == 1 and not self._settings.layout:
            _refuse_singles(sample, plan)
        if plan.layout == "lines":
            _note_unused_tills(report, sample, plan)
        elif plan.layout != "one-hot":
            changes = respellings(baskets.items, report, with_counts=True)
            baskets = rolled_up(baskets, changes) if changes else baskets
        _note_near_twins(baskets.items, report)
        return baskets

    def rows(self) -> Iterator[Row]:
        for part in self._parts:
            rows = part.table.rows()
            yield from self._aligned(part, (row for row in rows if row[0] >= part.sample.start))
            self.report.absorb(part.table.report)

    def blocks(self, wanted: Sequence[int], body: Body) -> Iterator[RowBatch]:
        for part in self._parts:
            places, offset = self._places(part), part.table.report.offset
            own = {at: places[at] if at < len(places) else at for at in wanted}
            constant = {
                at: value for at, value in enumerate(self._values(part), len(places)) if at in own
            }
            asked = sorted(place for at, place in own.items() if at not in constant)
            own_body = replace(part.sample.body, cells_per_block=body.cells_per_block)
            for numbers, columns in part.table.blocks(asked, own_body):
                zeros = np.zeros(len(numbers), np.int8)
                found = {
                    at: Column([constant[at]], zeros) if at in constant else columns[place]
                    for at, place in own.items()
                }
                yield RowBatch(numbers.astype(np.int64) + offset if offset else numbers, found)
            self.report.absorb(part.table.report)

    def _places(self, part: SampledTable) -> Sequence[int]:
        """Where the part has each of the first part's columns."""
        first = self._parts[0]
        if part is first or not part.header or part.header == first.header:
            return range(first.sample.width)
        return list(map(part.header.index, first.header))

    def _values(self, part: SampledTable) -> list[str]:
        return [part.constants.get(name, "") for name in self._constants]

    def _aligned(self, part: SampledTable, rows: Iterator[Row]) -> Iterator[Row]:
        places, values, offset = self._places(part), self._values(part), part.table.report.offset
        if isinstance(places, range) and not values:
            return ((number + offset, cells) for number, cells in rows) if offset else rows
        return (
            (number + offset, [*(cells[at] if at < len(cells) else "" for at in places), *values])
            for number, cells in rows
        )

    def _resampled(self, top: list[tuple[int, list[str]]]) -> TableSample:
        first = self._parts[0].sample
        names = (
            first.names + [""] * (first.width - len(first.names))
            if self._constants
            else first.names
        )
        numbers, rows = [number for number, _ in top], [texts for _, texts in top]
        return replace(first, names=names + self._constants, rows=rows, numbers=numbers)


def _refuse_singles(sample: TableSample, plan: Plan) -> None:
    """When no basket has two items, the likely cause is a wrong id or separator."""
    anyway = f"--layout {plan.layout} reads it as it is"
    if plan.layout == "lines" and not sample.line_keys and is_unique(sample.columns[plan.ids[-1]]):
        problem = f"no two rows share a value of {sample.label(plan.ids[-1])}"
        raise sample.unclear(problem, f"Give --id-column or --item-separator; {anyway}")
    if plan.layout in ("baskets", "list"):
        fix = f"Give --separator or --item-separator (such as space); {anyway}"
        raise sample.unclear("no row holds two items", fix)


def _note_near_twins(items: Sequence[str], report: Report) -> None:
    """Ids are never merged on a hunch, but a user should hear of Milk beside milk."""
    first_of: dict[str, str] = {}
    twins = []
    for item in filterfalse(str.isdigit, items):
        loose = " ".join(normalize("NFKC", item).casefold().split()).rstrip(".")
        if (
            first := first_of.setdefault(
                loose.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"), item
            )
        ) != item:
            twins.append(f"{quoted(first)} and {quoted(item)}")
    if twins:
        report.note(
            f"Counted apart {counted(len(twins), 'pair')} of items that differ only in letter "
            f"case, spacing or punctuation, such as {twins[0]}."
        )


def _note_unused_tills(report: Report, sample: TableSample, plan: Plan) -> None:
    places = (
        own for own in sample.profiles if own.roles.keys() & {ColumnRole.STORE, ColumnRole.TILL}
    )
    tills = [own.at for own in places if own.distinct > 1 and own.at not in plan.ids]
    if tills and not (plan.by_visit or sample.line_keys):
        unused = " and ".join(map(sample.label, tills))
        report.note(f"If ids are reused across {unused}, add that with --id-column.")
