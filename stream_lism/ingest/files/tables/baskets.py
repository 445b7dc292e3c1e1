"""From a table to baskets: sample it, choose a plan, say so, and read."""

from collections.abc import Iterator, Sequence
from unicodedata import normalize

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.packing import rolled_up
from stream_lism.ingest.files.outcome import Report, counted
from stream_lism.ingest.files.tables.cells import list_separator, quoted, split_list, text_of
from stream_lism.ingest.files.tables.lines import read_lines
from stream_lism.ingest.files.tables.plan import Plan
from stream_lism.ingest.files.tables.recognition import recognise
from stream_lism.ingest.files.tables.roles import ColumnRole, columns_for
from stream_lism.ingest.files.tables.sample import TableSample, sample_of, top_rows
from stream_lism.ingest.files.tables.shapes import is_unique
from stream_lism.ingest.files.tables.spellings import respellings
from stream_lism.ingest.files.tables.table import Row, Table
from stream_lism.ingest.files.tables.whole_rows import read_whole_rows
from stream_lism.settings.files import FileSettings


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


def read_table(table: Table, settings: FileSettings) -> Baskets:
    top = top_rows(table)
    one_column = sum(any(cells[1:]) for _, cells in top) <= len(top) // 20
    if one_column and table.header is None and settings.layout != "list":
        separator = settings.item_separator or list_separator(cells[0] for _, cells in top)
        if separator:
            table.report.note(f"Each row is one cell, which was split at {separator!r}.")
            table = _Unwrapped(table, separator)
            top = top_rows(table)
    sample = sample_of(table, top, settings)
    plan = recognise(sample, settings)
    table.report.note(plan.describe(sample))
    read = read_lines if plan.layout == "lines" else read_whole_rows
    baskets = read(table, sample, plan, settings.day_order)
    if len(baskets) > 1 and baskets.sizes.max() == 1 and not settings.layout:
        _refuse_singles(sample, plan)
    if plan.layout == "lines":
        _note_unused_tills(table.report, sample, plan)
    elif plan.layout != "one-hot":
        changes = respellings(baskets.items, table.report, with_counts=True)
        baskets = rolled_up(baskets, changes) if changes else baskets
    _note_near_twins(baskets.items, table.report)
    return baskets


def _refuse_singles(sample: TableSample, plan: Plan) -> None:
    """When no basket has two items, the likely cause is a wrong id or separator."""
    anyway = f"--layout {plan.layout} reads it as it is"
    if plan.layout == "lines" and is_unique(sample.columns[plan.ids[-1]]):
        problem = f"no two rows share a value of {sample.label(plan.ids[-1])}"
        raise sample.unclear(problem, f"Give --id-column or --item-separator; {anyway}")
    if plan.layout in ("baskets", "list"):
        fix = f"Give --separator or --item-separator (such as space); {anyway}"
        raise sample.unclear("no row holds two items", fix)


def _note_near_twins(items: Sequence[str], report: Report) -> None:
    """Ids are never merged on a hunch, but a user should hear of Milk beside milk."""
    first_of: dict[str, str] = {}
    twins = []
    for item in items:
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
    if tills := [at for at in columns_for(ColumnRole.TILL, sample.names) if at not in plan.ids]:
        unused = " and ".join(map(sample.label, tills))
        report.note(f"If ids are reused across {unused}, add that with --id-column.")
