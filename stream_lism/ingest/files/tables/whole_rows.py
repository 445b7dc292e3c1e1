"""The layouts in which each row is a whole basket."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from stream_lism.baskets.batch import Baskets, concatenate
from stream_lism.baskets.packing import Packed, emptied, pack_batches, pack_lines
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.tables.cells import flag_bought, quoted, split_list, text_of
from stream_lism.ingest.files.tables.details import with_order_details
from stream_lism.ingest.files.tables.filters import leave_out_events, leave_out_orders
from stream_lism.ingest.files.tables.gathering import gather_orders
from stream_lism.ingest.files.tables.plan import Plan
from stream_lism.ingest.files.tables.rows import KeptRows
from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.ingest.files.tables.table import (
    BlockBuilder,
    Lists,
    Row,
    RowBatch,
    Table,
    batches,
    joined,
)
from stream_lism.settings.files import FileSettings

# Rows with their label columns, and a basket for each.
Parts = Iterator[tuple[RowBatch, Packed]]


def read_whole_rows(
    table: Table, sample: TableSample, plan: Plan, settings: FileSettings
) -> Baskets:
    """Rows that are left out come back as empty baskets."""
    readers = {"baskets": _cells, "one-hot": _flags, "list": _lists}
    blocks, parts = [], []
    for block, packed in readers[plan.layout](table, sample, plan):
        for row, reason in packed.rejected.items():
            table.report.reject(int(block.numbers[row]), reason)
        blocks.append(RowBatch(block.numbers, {at: block.columns[at] for at in plan.besides_items}))
        parts.append(packed.baskets)
    baskets = concatenate(parts)
    if not (len(baskets) and plan.besides_items):
        return baskets
    rows = KeptRows(joined(blocks, plan.besides_items), sample, table.report)
    owners, firsts, ids, times = gather_orders(rows, plan, settings.day_order)
    leave_out_events(rows, plan.filters)
    cancelled = leave_out_orders(rows, plan.filters, owners, firsts)
    baskets = replace(emptied(baskets, ~rows.kept), ids=ids, times=times)
    return with_order_details(baskets, rows, plan, owners, firsts, cancelled, settings.day_order)


def _cells(table: Table, sample: TableSample, plan: Plan) -> Parts:
    first, last = plan.items[0], plan.items[-1]
    # A row may be longer than any in the sample.
    span = slice(first, None if last + 1 >= sample.width else last + 1)
    holes = [at - first for at in sorted(set(range(first, last)) - set(plan.items))]
    body = (row for row in table.rows() if row[0] >= sample.start)
    labels = BlockBuilder(plan.besides_items)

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
        if isinstance(cells, Lists):
            owners = np.repeat(np.arange(len(cells), dtype=np.int32), cells.sizes)
            yield block, pack_lines(*cells.entries, owners, len(cells))
            continue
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
            flags = list(map(flag_bought, column.values))
            rows = np.flatnonzero(
                np.array([flag is not False for flag in flags], bool)[column.codes]
            )
            owners.append(rows)
            faulty = [code for code, flag in enumerate(flags) if flag is None]
            for row in rows[np.isin(column.codes[rows], faulty)].tolist() if faulty else ():
                cell = quoted(column.values[column.codes[row]])
                unread.setdefault(row, f"{cell} under {sample.label(at)} is not a flag or a number")
        codes = np.repeat(np.arange(len(names)), list(map(len, owners)))
        lines = np.concatenate(owners)
        sound = ~np.isin(lines, list(unread))
        packed = pack_lines(names, codes[sound], lines[sound], len(block.numbers))
        yield block, Packed(packed.baskets, packed.rejected | unread)
