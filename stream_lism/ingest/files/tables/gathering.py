"""Gathering rows, in any order, into baskets."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.baskets.numbering import Column
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.outcome import PART_BITS, Report, counted
from stream_lism.ingest.files.tables import keys
from stream_lism.ingest.files.tables.plan import Plan
from stream_lism.ingest.files.tables.rows import KeptRows
from stream_lism.ingest.files.tables.times import Times, read_times
from stream_lism.settings.files import DayOrder

# Lines of one number further apart than this belong to different receipts. It is longer than a
# meal and shorter than a shop's night.
RECEIPT_GAP_HOURS = 4


class Gathered(NamedTuple):
    """Each row's basket, in order of appearance; and each basket's first row, id and time."""

    owners: Integers
    firsts: Integers
    ids: NDArray[np.object_]
    times: Floats


def gather_orders(rows: KeptRows, plan: Plan, order: DayOrder | None) -> Gathered:
    """For rows that each came from one whole order. One with no usable id is still a basket."""
    opens = keys.changes(rows.numbers)
    firsts = np.flatnonzero(opens)
    ids, seconds = np.full(len(firsts), None), np.full(len(firsts), np.nan)
    if plan.times:
        dated = [rows.columns[at].take(firsts) for at in plan.times]
        seconds = read_times(dated, order, rows.report).seconds
    if plan.ids:
        key = [keys.as_text(rows.columns[at]).take(firsts) for at in plan.ids]
        ids, codes = keys.ids_of_rows(key), key[-1].codes
        faults = keys.id_faults(key[-1], rows.sample.name(plan.ids[-1]))
        ids[np.isin(codes, list(faults))] = None
        not_data = {code: why for code, why in faults.items() if why in keys.NOT_DATA}
        rows.refuse(codes.repeat(np.diff(firsts, append=len(opens))), not_data)
    return Gathered(opens.cumsum(dtype=np.int32) - 1, firsts, ids, seconds)


def gather_lines(rows: KeptRows, plan: Plan, order: DayOrder | None) -> Gathered:
    """For line items, which belong together if they have one key and are close in time."""
    report = rows.report
    # Lines mostly come basket by basket, so the work is done on runs with one key and time.
    labels = [*plan.labels, *([] if plan.version is None else [plan.version])]
    several_parts = rows.numbers[0] >> PART_BITS != rows.numbers[-1] >> PART_BITS
    parts = [rows.numbers >> PART_BITS] if several_parts else []
    heads = np.flatnonzero(keys.changes(*(rows.columns[at].codes for at in labels), *parts))
    lengths = np.diff(heads, append=len(rows.numbers))
    runs = {at: rows.columns[at].take(heads) for at in labels}
    times = read_times([runs[at] for at in plan.times], order, report) if plan.times else None

    key = [runs[at] for at in plan.ids]
    if plan.splits:
        whole = [*(runs[at] for at in plan.splits), *key]
        if plan.by_visit or _count(whole) > _count(key):
            key = whole
            across = " and ".join(map(rows.sample.label, plan.splits))
            report.note(f"Ids are used again across {across}, so those are part of the key.")
    if plan.version is None:
        owners, firsts, seconds = _gathered(
            keys.combined(key), times, report, noted=not plan.by_visit
        )
    else:
        # A state of an order may have been written at any time.
        versions = keys.as_text(runs[plan.version])
        written = np.where(
            versions.map(bool, bool) | keys.changes(key[-1].codes), np.arange(len(heads)), 0
        )
        states = keys.combined([*key, versions.take(np.maximum.accumulate(written))])
        owners, firsts, seconds = _gathered(states, times and times.unparted(), report)
    if parts and _ids_start_again(rows, parts[0], owners.repeat(lengths), times, heads):
        key = [Column([own.name for own in report.parts], parts[0][heads]), *key]
        owners, firsts, seconds = _gathered(keys.combined(key), times, report)

    ids = keys.ids_of_rows([column.take(firsts) for column in key])
    return Gathered(owners.repeat(lengths), heads[firsts], ids, seconds)


def _count(key: list[Column]) -> int:
    return int(np.count_nonzero(keys.changes(np.sort(keys.combined(key)))))


def _gathered(
    key: Integers, times: Times | None, report: Report, *, noted: bool = True
) -> tuple[Integers, Integers, Floats]:
    """Each run's basket, in order of appearance, and each basket's first run and time."""
    order: Integers = np.sort(key.astype(np.int64) << 32 | np.arange(len(key)))
    order = order.astype(np.int32)  # The low half: the runs in order of key.
    opens = keys.changes(key[order])
    if times is not None and times.readings:
        before = np.count_nonzero(opens)
        order, opens = _part_reused_numbers(order, opens, times)
        if noted and (reused := int(np.count_nonzero(opens) - before)):
            report.note(
                f"Found {counted(reused, 'basket')} under an id used before, "
                f"more than {RECEIPT_GAP_HOURS} hours apart."
            )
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


def _part_reused_numbers(order: Integers, opens: Mask, times: Times) -> tuple[Integers, Mask]:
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
    return order[by_time], parted


def _ids_start_again(
    rows: KeptRows, parts: Integers, owners: Integers, times: Times | None, heads: Integers
) -> bool:
    """Whether each file numbers its own baskets. If files overlap instead, drop the repeats.

    Files can also share a few baskets, where one was cut in two, or all of them, where a program
    dealt the rows out among numbered shards.
    """
    report, size = rows.report, int(owners.max()) + 1
    earliest = np.full(size, len(report.parts))
    np.minimum.at(earliest, owners, parts)
    later = parts > earliest[owners]
    if not later.any() or report.parts[parts[0]].is_shard:
        return False
    shared = np.zeros(size, bool)
    shared[owners[later]] = True
    among = np.flatnonzero(shared[owners])
    lines = owners[among].astype(np.int64) << 32 | rows.columns[keys.ITEMS].codes[among]
    _, first, same = np.unique(lines, return_index=True, return_inverse=True)
    again = np.zeros(len(owners), bool)
    again[among] = parts[among] > parts[among[first[same]]]

    new = np.unique(owners[later & ~again])
    cut = np.intersect1d(owners[:-1][np.diff(parts) != 0], owners[1:][np.diff(parts) != 0])
    differ = len(np.setdiff1d(new, cut)) > np.count_nonzero(shared) / 2
    if differ and times is not None:
        moments, baskets = times.readings[0] if times.readings else times.seconds, owners[heads]
        latest, soonest = np.full((2, size), np.nan)
        np.fmax.at(latest, baskets, moments)
        np.fmin.at(soonest, baskets, moments)
        differ = np.mean(((latest == soonest) & (latest % 86_400 > 0))[new]) < 0.5
    if differ:
        report.note(
            "The files use the same ids for different baskets, so each file's baskets are its own. "
            "To join the lines of one id, put them in one file."
        )
    else:
        rows.leave_out(again, "that an earlier file has too")
    return bool(differ)
