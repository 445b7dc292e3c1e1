"""The latest state of an order counts, once: the one rule for feeds, files and imports.

A basket with a version is one state of the order that its id names. The highest version stands,
and every other basket with that id falls, whether it has a version or not. Equal versions are
ranked by content, so the outcome depends on neither the order of arrival nor the batching.
"""

import sys
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.batch import Baskets, Floats, Mask, concatenate
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.numbering import coded
from stream_lism.baskets.order_lines import join_lines
from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.baskets.repeats import digests_of

# The version of a state that gives none, and of a cancellation that gives none.
EARLIEST, FINAL = -np.inf, np.inf
# A tombstone's. It ends an order, but does not say that its key names one: see `_ended`.
TOMBSTONE = sys.float_info.max


class Settled(NamedTuple):
    """What arriving baskets change: the stored rows that are `replaced`, and those `added`.

    Added row `i` is due to the arriving row `sources[i]`. An order that is cancelled or emptied is
    an empty row, which keeps older states out. `repeats` left their order's items as they were.
    `oversized` orders were put together from too many lines, and are empty too.
    """

    replaced: Mask
    added: Baskets
    sources: Integers
    repeats: int = 0
    oversized: int = 0


def versions_of(given: Floats, is_order: Mask, cancelled: Mask) -> Floats:
    """The given versions, and one for each row that says it is an order but gives none."""
    implied = np.where(cancelled, FINAL, np.where(is_order, EARLIEST, np.nan))
    return np.where(np.isnan(given), implied, given)


def settled(baskets: Baskets) -> Settled:
    """`settle` with nothing stored, as for a file."""
    return settle(concatenate([]), baskets)


def settle(stored: Baskets, arriving: Baskets) -> Settled:
    """Bring arriving baskets together with the stored ones that have their ids.

    A basket whose id names no order is added as it is, and may still be a repeated delivery.
    """
    held = len(stored)
    if stored.versions is None and arriving.versions is None and arriving.cancelled is None:
        return Settled(np.zeros(held, bool), arriving, np.arange(len(arriving)))
    rows = concatenate([stored, arriving]) if held else arriving
    orders = coded(rows.ids.tolist())[1]
    rows = _ended(rows, orders, held)
    versions = np.asarray(rows.versions)

    named = _in_any(orders, ~np.isnan(versions) & (versions != TOMBSTONE))
    ruled = (named | (versions == TOMBSTONE)) & _in_any(orders, np.arange(len(rows)) >= held)
    # Lines are joined, unless something speaks for their whole order.
    is_line = np.zeros(len(rows), bool)
    if rows.line_states is not None:
        is_line = rows.line_states.astype(bool) & (versions != FINAL)
    joined = ruled & _in_any(orders, is_line) & ~_in_any(orders, ~is_line & ~np.isnan(versions))
    whole = ruled & ~joined
    rivals = np.flatnonzero(whole & (np.bincount(orders, whole)[orders] > 1))

    standing, repeats = ~joined, 0
    if len(rivals):
        standing[rivals], repeated = _latest(rows.select(rivals), orders[rivals])
        repeats = int(repeated[rivals >= held].sum())
    replaced, sources = ~standing[:held], np.flatnonzero(standing[held:])
    standing[:held] = False
    if not joined.any():
        return Settled(replaced, rows.keep(standing), sources, repeats)
    lines = np.flatnonzero(joined & is_line)
    made = join_lines(rows.select(lines), int((lines < held).sum()))
    return Settled(
        replaced,
        concatenate([rows.keep(standing), made.baskets]),
        np.concatenate([sources, lines[made.sources] - held]),
        repeats + made.repeats,
        made.oversized,
    )


def _ended(rows: Baskets, orders: Integers, held: int) -> Baskets:
    """The rows, each with a version or NaN, and with no items where the order has ended.

    Once an order has both a tombstone and a version, the tombstone becomes a cancellation. Until
    then it leaves baskets with no version alone, since tills reuse receipt numbers.
    """
    none = np.zeros(len(rows), bool)
    cancelled = none if rows.cancelled is None else rows.cancelled
    given = np.full(len(rows), np.nan) if rows.versions is None else rows.versions
    versions = np.where(rows.ids == np.array(None), np.nan, versions_of(given, none, cancelled))
    if (tombstones := versions == TOMBSTONE).any():
        versioned = ~np.isnan(versions)
        ending = _in_any(orders, tombstones) & _in_any(orders, versioned & ~tombstones) & versioned
        ending[:held] = False
        versions[ending], cancelled = FINAL, cancelled | ending | tombstones
    rows = replace(rows, versions=versions)
    if not rows.sizes[cancelled].any():
        return rows
    kept = rows.select(~cancelled)
    starts = starts_of(rows.sizes * ~cancelled)
    return replace(
        rows, items=kept.items, starts=starts, members=kept.members, amounts=kept.amounts
    )


def _latest(rivals: Baskets, orders: Integers) -> tuple[Mask, Mask]:
    """Which row is each order's latest state, and which left its items as they were on arrival."""
    versions, places = np.asarray(rivals.versions), np.arange(len(rivals))
    contents = digests_of(replace(rivals, times=np.zeros(len(rivals))))
    labels = [rivals.shoppers, *(rivals.attributes[name] for name in sorted(rivals.attributes))]
    paid: NDArray[Any] = np.zeros(len(rivals))
    if rivals.amounts is not None:
        amounts = np.nan_to_num(rivals.amounts.astype(np.float32))
        paid = np.bincount(places.repeat(rivals.sizes), amounts, len(rivals))
    criteria: list[NDArray[Any]] = [
        orders,
        ~np.isnan(versions),
        np.fmax(versions, EARLIEST),
        rivals.sizes == 0,
        np.fmax(rivals.times, -1),
        contents,
        paid,
        *(_ranks(own) for own in labels if own is not None),
        -places,
    ]
    ranked = np.lexsort(criteria[::-1])
    ranks = np.empty_like(ranked)
    ranks[ranked] = places

    # Ranks ascend with the order's number, so a running maximum starts afresh at each order.
    arrival = np.argsort(orders, kind="stable")
    best = ranked[np.maximum.accumulate(ranks[arrival])]
    same_order = orders[arrival[1:]] == orders[arrival[:-1]]
    latest, repeated = np.zeros((2, len(rivals)), bool)
    latest[best[np.append(~same_order, True)]] = True
    repeated[arrival[1:]] = same_order & (contents[best[1:]] == contents[best[:-1]])
    # An empty state with no version only says that its id names an order.
    return latest, repeated & ((rivals.sizes > 0) | (versions != EARLIEST))


def _ranks(labels: Labels) -> Integers:
    """Each row's place in the sorted values, and -1 for no label."""
    return np.append(np.argsort(np.argsort(labels.values)), -1)[labels.codes]


def _in_any(orders: Integers, rows: Mask) -> Mask:
    """Which rows belong to an order that has one of these rows."""
    found = np.zeros(len(orders), bool)
    found[orders[rows]] = True
    return found[orders]
