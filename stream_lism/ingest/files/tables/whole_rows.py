"""The layouts in which each row is a whole basket."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from stream_lism.baskets.batch import Baskets, concatenate
from stream_lism.baskets.packing import Packed, pack_batches, pack_lines
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.outcome import Report
from stream_lism.ingest.files.tables import keys
from stream_lism.ingest.files.tables.cells import flag_bought, quoted, split_list, text_of
from stream_lism.ingest.files.tables.plan import Plan
from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.ingest.files.tables.table import (
    BlockBuilder,
    Row,
    RowBatch,
    Table,
    batches,
    joined,
)
from stream_lism.ingest.files.tables.times import read_times
from stream_lism.settings.files import DayOrder

# Rows with their label columns, and a basket for each.
Parts = Iterator[tuple[RowBatch, Packed]]


def read_whole_rows(
    table: Table, sample: TableSample, plan: Plan, order: DayOrder | None
) -> Baskets:
    readers = {"baskets": _cells, "one-hot": _flags, "list": _lists}
    blocks, parts = [], []
    for block, packed in readers[plan.layout](table, sample, plan):
        for row, reason in packed.rejected.items():
            table.report.reject(int(block.numbers[row]), reason)
        blocks.append(RowBatch(block.numbers, {at: block.columns[at] for at in plan.labels}))
        parts.append(packed.baskets)
    baskets = concatenate(parts)
    labels = joined(blocks, plan.labels)
    if plan.times and len(baskets):
        times = read_times([labels.columns[at] for at in plan.times], order, table.report)
        baskets = replace(baskets, times=times.seconds)
    return _identified(baskets, labels, sample, plan, table.report) if plan.ids else baskets


def _identified(
    baskets: Baskets, labels: RowBatch, sample: TableSample, plan: Plan, report: Report
) -> Baskets:
    """Add the ids. A row with no usable id is still a basket, unless it is no data at all."""
    key = [keys.as_text(labels.columns[at]) for at in plan.ids]
    ids = keys.ids_at(key, np.arange(len(baskets)))
    texts, codes = key[-1]
    faults = keys.id_faults(texts, sample.name(plan.ids[-1]))
    kept = np.ones(len(baskets), bool)
    for row in np.flatnonzero(np.isin(codes, list(faults))).tolist():
        ids[row] = None
        if faults[codes[row]] in keys.NOT_DATA:
            report.reject(int(labels.numbers[row]), faults[codes[row]])
            kept[row] = False
    return replace(baskets, ids=ids).keep(kept)


def _cells(table: Table, sample: TableSample, plan: Plan) -> Parts:
    first, last = plan.items[0], plan.items[-1]
    # A row may be longer than any in the sample.
    span = slice(first, None if last + 1 >= sample.width else last + 1)
    holes = [at - first for at in sorted(set(range(first, last)) - set(plan.items))]
    body = (row for row in table.rows() if row[0] >= sample.start)
    labels = BlockBuilder(plan.labels)

    def items_of(batch: list[Row]) -> list[Sequence[object]]:
        labels.add_rows(batch)
        rows = [cells[span] for _, cells in batch]
        if not (holes or plan.padding):
            return rows
        return [
            [own for at, own in enumerate(row) if at not in holes and text_of(own) != plan.padding]
            for row in rows
        ]

    packed = pack_batches(map(items_of, batches(body)))
    yield labels.block(), packed


def _lists(table: Table, sample: TableSample, plan: Plan) -> Parts:
    for block in table.blocks(plan.columns, sample.body):
        cells, codes = block.columns[plan.items[0]]
        distinct = pack_batches(batches(split_list(cell, plan.item_separator) for cell in cells))
        rows = np.flatnonzero(np.isin(codes, list(distinct.rejected))).tolist()
        rejected = {row: distinct.rejected[codes[row]] for row in rows}
        yield block, Packed(distinct.baskets.select(codes), rejected)


def _flags(table: Table, sample: TableSample, plan: Plan) -> Parts:
    names = [sample.name(at) for at in plan.items]
    for block in table.blocks(plan.columns, sample.body):
        owners: list[Integers] = []
        unread: dict[int, str] = {}
        for at in plan.items:
            column = block.columns[at]
            bought = column.map(flag_bought, np.float16)
            rows = np.flatnonzero(bought)
            owners.append(rows)
            for row in rows[np.isnan(bought[rows])].tolist():
                cell = quoted(column.values[column.codes[row]])
                unread.setdefault(row, f"{cell} under {sample.label(at)} is not a flag or a number")
        codes = np.repeat(np.arange(len(names)), list(map(len, owners)))
        lines = np.concatenate(owners)
        sound = ~np.isin(lines, list(unread))
        packed = pack_lines(names, codes[sound], lines[sound], len(block.numbers))
        yield block, Packed(packed.baskets, packed.rejected | unread)
