"""Each item's baskets, grouped by shopper, and the loops that count pairs by walking them.

Counting goes one item at a time: walk the item's baskets, and add their other members into a dense
row. Each column remembers the last shopper to touch it, so one walk gives baskets and distinct
shoppers with no sort, and only the pairs that are wanted outlive the row.

The loops call no other function, so that a small input can run them without loading numba.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stream_lism.baskets.batch import Baskets, Floats, Mask
from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.counts.compiling import compiled
from stream_lism.counts.executor import THREADS, Executor
from stream_lism.counts.triangle import count_type

Loop = TypeVar("Loop", bound=Callable[..., Any])

# The interpreter walks this many pairs in less time than numba takes to load.
MOST_PAIRS_INTERPRETED = 50_000

# Baskets lie all over memory. Fetching this many before walking them lets their loads overlap.
_FETCHED_AT_ONCE = 64


class BasketIndex(NamedTuple):
    """Baskets in order of shopper, and then of falling weight, with the ones that hold each item.

    Basket `i` has `spans[i] = start, end, shopper`, and holds `members[start:end]`. `weights` is
    empty if all are 1. Item `a` is in the baskets `holders[starts[a]:starts[a + 1]]`, which ascend;
    an item that is not `counted` is in none. Walking them takes `steps[a]` steps.
    """

    members: Integers
    spans: Integers
    weights: Floats
    counted: Mask
    starts: Integers
    holders: Integers
    steps: Integers

    @property
    def shoppers(self) -> float:
        """How many shoppers there are, each by the weight of their newest basket."""
        codes = self.spans[:, 2]
        firsts = np.r_[True, codes[1:] != codes[:-1]][: len(codes)]
        return float(self.weights[firsts].sum() if len(self.weights) else firsts.sum())


class SparseRows(NamedTuple):
    """Some rows of a sparse matrix.

    Row `i` has the entries `starts[i]` to `starts[i + 1]`.
    """

    starts: Integers
    columns: Integers
    values: Floats


class ItemTotals(NamedTuple):
    """Each item's baskets and marginal, by weight; and that marginal without uncounted items."""

    occurrences: Floats
    marginals: Floats
    counted_marginals: Floats


def index_baskets(
    baskets: Baskets,
    chosen: Mask,
    weights: Floats | None,
    counted: Mask,
    by_shopper: bool,
    executor: Executor = THREADS,
) -> tuple[BasketIndex, ItemTotals]:
    """Index the chosen baskets, in 4 bytes a line and 12 a basket. The members are not copied."""
    order = np.flatnonzero(chosen)
    spans = np.empty((len(order), 3), count_type(len(baskets.members)))
    spans[:, 2] = np.arange(len(order))
    if by_shopper and baskets.shoppers is not None:
        codes = baskets.shoppers.codes
        if weights is not None:
            order = order[np.argsort(-weights[order])]
        keys = codes[order].astype(np.int64) << 32 | spans[:, 2]
        keys.sort()
        order = order[keys & 0xFFFFFFFF]
        # Those with no shopper come first, and each keeps a number of its own.
        anonymous = np.searchsorted(keys, 0)
        spans[anonymous:, 2] = (keys[anonymous:] >> 32) + anonymous
        del keys
    spans[:, 0] = baskets.starts[order]
    spans[:, 1] = baskets.starts[1:][order]
    own = np.empty(0) if weights is None else weights[order]
    del order
    members, sizes = baskets.members.astype(np.int32, copy=False), spans[:, 1] - spans[:, 0]
    pairs = int(np.einsum("i,i", sizes, sizes, dtype=np.int64))
    totals = _sized(_item_totals, pairs)(members, spans, own, counted).T
    starts, steps = starts_of(totals[0].astype(np.int64)), totals[1].astype(np.int64)
    index = BasketIndex(members, spans, own, counted, starts, np.empty(0, np.int32), steps)
    holders = executor.derive(_holders_of, index)
    return index._replace(holders=holders), ItemTotals(*totals[2:].copy())


def repeats(index: BasketIndex, items: tuple[int, int]) -> Floats:
    """How much of the marginal of each of a range of items is a shopper buying a pair again."""
    return _sized(_repeats, index.steps.sum())(index, *items)


def count_rows(
    index: BasketIndex, items: Integers, added: SparseRows, min_count: float | None
) -> tuple[Integers, Integers, Floats, Floats]:
    """The pairs of these items: how many each has, then their columns, shoppers and baskets.

    Given a `min_count`, these are the pairs with a later item that reach it, with the counts
    `added` to each row. Given none, they are the pairs that `added` names, in its order.
    """
    loop = _sized(_count_rows, index.steps.sum())
    return loop(index, items, added, min_count or 0.0, min_count is None)


def _sized(loop: Loop, pairs: int) -> Loop:
    return loop if pairs <= 2 * MOST_PAIRS_INTERPRETED else compiled(loop)


def _item_totals(members: Integers, spans: Integers, weights: Floats, counted: Mask) -> Floats:
    """A row for each item: its lines and its steps, and then the fields of `ItemTotals`."""
    totals = np.zeros((len(counted), 5))
    for basket in range(len(spans)):
        start, end = spans[basket, 0], spans[basket, 1]
        weight, size = weights[basket] if len(weights) else 1.0, 0
        for line in range(start, end):
            size += int(counted[members[line]])
        for line in range(start, end):
            item = members[line]
            totals[item, 3] += weight * (end - start - 1)
            if counted[item]:
                totals[item, 0] += 1
                totals[item, 1] += end - start
                totals[item, 2] += weight
                totals[item, 4] += weight * (size - 1)
    return totals


def _holders_of(index: BasketIndex) -> Integers:
    loop = _sized(_holders, index.steps.sum())
    return loop(index.members, index.spans, index.counted, index.starts)


def _holders(members: Integers, spans: Integers, counted: Mask, starts: Integers) -> Integers:
    holders, filled = np.empty(starts[-1], np.int32), starts.copy()
    for basket in range(len(spans)):
        for line in range(spans[basket, 0], spans[basket, 1]):
            item = members[line]
            if counted[item]:
                holders[filled[item]] = basket
                filled[item] += 1
    return holders


def _repeats(index: BasketIndex, first: int, last: int) -> Floats:
    """Only a shopper who has an item in several baskets can repeat one of its pairs."""
    members, spans, weights, counted, starts, holders, _ = index
    repeated, last_visit = np.zeros(last - first), np.full(len(counted), -1, np.int64)
    for item in range(first, last):
        own = holders[starts[item] : starts[item + 1]]
        shoppers = np.full(len(own) + 1, -1, np.int64)
        for at in range(len(own)):
            shoppers[at] = spans[own[at], 2]
        visit = -1
        for at in range(len(own)):
            if shoppers[at] != shoppers[at - 1]:
                if shoppers[at] != shoppers[at + 1]:
                    continue
                visit = starts[item] + at
            basket, again = own[at], 0
            for line in range(spans[basket, 0], spans[basket, 1]):
                other = members[line]
                again += int(last_visit[other] == visit) * int(other != item)
                last_visit[other] = visit if counted[other] else -1
            repeated[item - first] += again * (weights[basket] if len(weights) else 1.0)
    return repeated


def _count_rows(
    index: BasketIndex, items: Integers, added: SparseRows, min_count: float, named: bool
) -> tuple[Integers, Integers, Floats, Floats]:
    members, spans, weights, counted, starts, holders, steps = index
    # For each column: its last shopper, counted from 1, then its shoppers and its baskets.
    row, touched = np.zeros((len(counted), 3)), np.empty(len(counted) + 1, np.int32)
    room = len(added.columns) + (0 if named else np.minimum(steps[items], len(counted)).sum())
    columns, shoppers, baskets = np.empty(room, np.int32), np.empty(room), np.empty(room)
    lengths, fetched = np.zeros(len(items), np.int64), np.empty((_FETCHED_AT_ONCE, 4), np.int64)
    found = 0
    for number, item in enumerate(items):
        used, after = 0, -1 if named else item
        for first in range(starts[item], starts[item + 1], _FETCHED_AT_ONCE):
            some = holders[first : min(first + _FETCHED_AT_ONCE, starts[item + 1])]
            for at, basket in enumerate(some):
                fetched[at, 0], fetched[at, 1] = spans[basket, 0], spans[basket, 1] - 1
                fetched[at, 2] = spans[basket, 2] + 1
            for at in range(len(some)):
                fetched[at, 3] = members[fetched[at, 1]]
            for at, basket in enumerate(some):
                start, line, shopper = fetched[at, 0], fetched[at, 1], fetched[at, 2]
                weight, other = weights[basket] if len(weights) else 1.0, fetched[at, 3]
                while other > after:
                    column = np.uint32(other)
                    touched[used] = other
                    used += int(row[column, 0] == 0)
                    # A shopper's first basket is the heaviest, and gives the shopper's weight.
                    row[column, 1] += weight * (row[column, 0] != shopper)
                    row[column, 2] += weight
                    row[column, 0] = shopper
                    line -= 1
                    other = members[line] if line >= start else -1

        entries, begun = range(added.starts[number], added.starts[number + 1]), found
        if named:
            for entry in entries:
                columns[found] = added.columns[entry]
                found += 1
        else:
            for entry in entries:
                other = added.columns[entry]
                touched[used] = other
                used += int(row[other, 0] == 0)
                row[other, 1] += added.values[entry]
                row[other, 2] += added.values[entry]
            # Most pairs are not wanted, and are cleared while their memory is at hand.
            for other in touched[:used]:
                count = row[other, 1]
                if count >= min_count and count > 0 and counted[item] and counted[other]:
                    columns[found] = other
                    found += 1
                else:
                    row[other, 0] = row[other, 1] = row[other, 2] = 0
            columns[begun:found].sort()
        for at in range(begun, found):
            shoppers[at], baskets[at] = row[columns[at], 1], row[columns[at], 2]
        for other in touched[:used] if named else columns[begun:found]:
            row[other, 0] = row[other, 1] = row[other, 2] = 0
        lengths[number] = found - begun
    return lengths, columns[:found].copy(), shoppers[:found].copy(), baskets[:found].copy()
