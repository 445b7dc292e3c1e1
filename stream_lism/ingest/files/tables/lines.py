"""Gathering line items, in any order, into baskets."""

import sys
from dataclasses import replace

import numpy as np

from stream_lism.baskets.batch import Baskets, Floats, Mask
from stream_lism.baskets.numbering import Column, coded
from stream_lism.baskets.packing import pack_lines
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.outcome import Report, counted
from stream_lism.ingest.files.tables import keys
from stream_lism.ingest.files.tables.cells import quoted, text_of
from stream_lism.ingest.files.tables.continuation import first_lines
from stream_lism.ingest.files.tables.line_items import line_items
from stream_lism.ingest.files.tables.plan import Plan
from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.ingest.files.tables.table import RowBatch, Table, joined
from stream_lism.ingest.files.tables.times import Times, read_times
from stream_lism.ingest.rules.names import usual_labels
from stream_lism.ingest.rules.quantities import purchases
from stream_lism.settings.files import DayOrder

# Lines of one number further apart than this belong to different receipts. It is longer than a
# meal and shorter than a shop's night.
RECEIPT_GAP_HOURS = 4


def read_lines(table: Table, sample: TableSample, plan: Plan, order: DayOrder | None) -> Baskets:
    report = table.report
    # Every line is needed at once, and joining blocks means numbering their values again.
    body = replace(sample.body, cells_per_block=sys.maxsize)
    numbers, columns = joined(list(table.blocks(plan.columns, body)), plan.columns)
    stand_ins = columns[plan.name] if plan.name is not None and plan.name_stands_in else None
    items, item_faults = line_items(
        columns[plan.items[0]], stand_ins, report, with_counts=plan.quantity is None
    )
    if not all(map(text_of, columns[plan.ids[-1]].values)):
        _fill_down(RowBatch(numbers, columns), items, sample, plan, report)
    key = [keys.as_text(columns[at]) for at in plan.ids]

    def refuse(codes: Integers, faults: dict[int, str]) -> None:
        if faults:
            rows = np.flatnonzero(kept & np.isin(codes, list(faults)))
            for number, code in zip(numbers[rows].tolist(), codes[rows].tolist(), strict=True):
                report.reject(number, faults[code])
            kept[rows] = False

    def leave_out(rows: Mask, what: str) -> None:
        if left := int(np.count_nonzero(kept & rows)):
            report.note(f"Left out {counted(left, 'row')} with {what}.")
            kept[rows] = False

    receipts, receipt_codes = key[-1]
    no_item = items.map(lambda item: not item, bool)
    kept: Mask = ~(no_item & Column(receipts, receipt_codes).map(lambda text: not text, bool))
    refuse(items.codes, item_faults)
    refuse(receipt_codes, keys.id_faults(receipts, sample.name(plan.ids[-1])))
    leave_out(no_item, "no item")
    if plan.quantity is not None:
        quantities, codes = columns[plan.quantity]
        bought, unreadable = purchases(quantities)
        unread = np.flatnonzero(unreadable).tolist()
        refuse(codes, {at: f"{quoted(quantities[at])} is not a quantity" for at in unread})
        leave_out(~bought[codes], "a quantity of zero or less")

    rows = np.flatnonzero(kept).astype(np.int32)
    if not len(rows):
        return Baskets.anonymous([], rows, rows)
    dated = [columns[at].take(rows) for at in plan.times]
    times = read_times(dated, order, report) if dated else None
    owners, firsts, seconds = _gather(keys.combined(key)[rows], times, report)
    items = items.take(rows)
    distinct, merged = coded(items.values)  # Spellings of one id share their names.
    items = Column(distinct, merged[items.codes])
    del dated, times
    packed = pack_lines(items.values, items.codes, owners, len(firsts))
    for basket, reason in packed.rejected.items():
        report.reject(int(numbers[rows[firsts[basket]]]), reason)
    names = {} if plan.name is None else usual_labels(*items, *columns[plan.name].take(rows))
    return replace(packed.baskets, ids=keys.ids_at(key, rows[firsts]), times=seconds, names=names)


def _fill_down(
    block: RowBatch, items: Column, sample: TableSample, plan: Plan, report: Report
) -> None:
    """Give the lines under an order's first line its id, and its date and till with it."""
    numbers, columns = block
    receipt = plan.ids[-1]
    firsts = first_lines(columns[receipt], [columns[at] for at in plan.labels if at != receipt])
    if firsts is None:
        return
    texts, codes = keys.as_text(columns[receipt])
    usable = ~np.isin(codes[firsts], list(keys.id_faults(texts, sample.name(receipt))))
    # A row that could not be read may have opened another order.
    unread_above = np.searchsorted(sorted(report.faults), numbers)
    usable &= unread_above == unread_above[firsts]
    usable &= items.map(lambda item: item and not keys.is_total(item), bool)
    own = np.arange(len(firsts))
    if filled := int(np.count_nonzero(usable & (firsts != own))):
        columns.update({at: columns[at].take(np.where(usable, firsts, own)) for at in plan.labels})
        report.note(
            f"{sample.label(receipt)} is written only on a basket's first line, "
            f"so it was filled down into {counted(filled, 'row')}."
        )


def _gather(
    key: Integers, times: Times | None, report: Report
) -> tuple[Integers, Integers, Floats]:
    """Each line's basket, in order of appearance, and each basket's first line and time."""
    order: Integers = np.sort(key.astype(np.int64) << 32 | np.arange(len(key)))
    order = order.astype(np.int32)  # The low half: the lines in order of key.
    opens = np.ones(len(key), bool)
    opens[1:] = np.diff(key[order]) != 0
    if times is not None:
        order, opens = _part_reused_numbers(order, opens, times, report)
    starts = np.flatnonzero(opens)
    firsts = np.minimum.reduceat(order, starts)
    seconds = np.full(len(starts), np.nan)
    if times is not None:
        seconds = np.fmin.reduceat(times.seconds[order], starts)
    by_appearance = np.argsort(firsts)
    ranks = np.empty(len(starts), np.int32)
    ranks[by_appearance] = np.arange(len(starts))
    owners = np.empty(len(key), np.int32)
    owners[order] = np.repeat(ranks, np.diff(starts, append=len(key)))
    return owners, firsts[by_appearance], seconds[by_appearance]


def _part_reused_numbers(
    order: Integers, opens: Mask, times: Times, report: Report
) -> tuple[Integers, Mask]:
    """Open a new basket at each long gap among a key's lines, however the dates are read."""
    starts = np.flatnonzero(opens)
    gap = RECEIPT_GAP_HOURS * 3600
    moments = times.readings[0][order]
    if not np.any(np.fmax.reduceat(moments, starts) - np.fmin.reduceat(moments, starts) > gap):
        return order, opens
    # A line with no time takes that of the line before it under the same key.
    timed = np.maximum.accumulate(np.where(opens | ~np.isnan(moments), np.arange(len(order)), 0))
    by_time = np.lexsort((np.nan_to_num(moments[timed], nan=-np.inf), np.cumsum(opens)))
    lines = order[timed[by_time]]
    gaps = [np.abs(np.diff(reading[lines])) > gap for reading in times.readings]
    parted = opens.copy()
    parted[1:] |= np.logical_and.reduce(gaps)
    if reused := int(parted.sum()) - len(starts):
        report.note(
            f"Found {counted(reused, 'basket')} under an id used before, "
            f"more than {RECEIPT_GAP_HOURS} hours apart."
        )
    return order[by_time], parted
