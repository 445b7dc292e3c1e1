"""What the baskets that show an itemset hold: each member's leading products, and other items."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stream_lism.analysis.levels import Level
from stream_lism.analysis.showing import (
    FETCHED_AT_ONCE,
    FEWEST_SHOPPERS,
    MOST_STEPS_INTERPRETED,
    Lines,
    SecondPass,
    Shown,
)
from stream_lism.baskets.batch import Baskets, Floats, Mask
from stream_lism.baskets.ragged import Integers, batches
from stream_lism.counts.compiling import compiled
from stream_lism.model.results import Share

MOST_LISTED = 3
# Another item is listed if those baskets hold it this many times as often as others of their size.
LEAST_LIFT = 2
_STEPS_IN_A_TASK = 4_000_000

Shares = tuple[Share, ...]


class _Tally(NamedTuple):
    """The items that enough shoppers have in each itemset's baskets, and those baskets' lines."""

    itemsets: Integers
    items: Integers
    baskets: Floats
    shoppers: Floats
    lines: Floats


def other_items(second: SecondPass, shown: Shown, excluded: Mask) -> list[Shares]:
    """For each itemset, the other items that its baskets hold far more often than usual.

    Large baskets hold more of everything, so "usual" is an item's share of all lines, applied to
    the lines of these baskets.
    """
    baskets, starts = second.baskets, second.starts[shown.span.start : shown.span.stop + 1]
    slot_of = _Slots(second, shown)
    weight = 1 if second.weights is None else second.weights.mean()
    occurrences = second.occurrences * weight
    own_lines = np.add.reduceat(occurrences[second.members[starts[0] : starts[-1]]], slot_of.firsts)
    other_lines = np.maximum(occurrences.sum() - own_lines, 1)
    held = np.add.reduceat(shown.held, slot_of.firsts)
    found: list[Shares] = [()] * len(shown.reach)
    for tally in _tallies(second, second.lines, shown):
        rows = tally.itemsets
        expected = occurrences[tally.items] * (tally.lines - held[rows]) / other_lines[rows]
        lift = tally.baskets / np.maximum(expected, 1e-9)
        # The log-likelihood of a Poisson count of shoppers, which must beat the best of all items.
        evidence = tally.shoppers * (np.log(lift) - 1 + 1 / lift)
        kept = np.flatnonzero((lift >= LEAST_LIFT) & (evidence > np.log(20 * len(occurrences))))
        kept = kept[(slot_of(rows[kept], tally.items[kept]) < 0) & ~excluded[tally.items[kept]]]
        kept = kept[_best(rows[kept], evidence[kept], tally.items[kept])]
        shares = _shares(baskets, tally, kept, shown, lift[kept].round(1).tolist())
        for row, share in zip(rows[kept].tolist(), shares, strict=True):
            found[row] += (share,)
    return found


def leading_products(
    second: SecondPass, shown: Shown, leaves: Baskets, level: Level, excluded: Mask
) -> list[Shares]:
    """For each member, with the itemsets end to end, its products that the most baskets hold."""
    slot_of = _Slots(second, shown)
    found: list[Shares] = [()] * len(shown.held)
    for tally in _tallies(second, second.lines_of(leaves), shown):
        slots = slot_of(tally.itemsets, level.parents[tally.items])
        kept = np.flatnonzero((slots >= 0) & ~excluded[tally.items])
        kept = kept[_best(slots[kept], tally.baskets[kept], tally.items[kept])]
        shares = _shares(leaves, tally, kept, shown, [None] * len(kept))
        for slot, share in zip(slots[kept].tolist(), shares, strict=True):
            found[slot] += (share,)
    return found


class _Slots:
    """Finds an item among the members of a batch of itemsets, which lie end to end."""

    def __init__(self, second: SecondPass, shown: Shown) -> None:
        starts = second.starts[shown.span.start : shown.span.stop + 1]
        self.firsts = starts[:-1] - starts[0]
        owners = np.repeat(np.arange(len(self.firsts)), np.diff(starts))
        keys = owners << 32 | second.members[starts[0] : starts[-1]]
        self._order = np.argsort(keys)
        self._keys = keys[self._order]

    def __call__(self, itemsets: Integers, items: Integers) -> Integers:
        """Each item's place, or -1 if it is not a member of that itemset."""
        keys = itemsets.astype(np.int64) << 32 | items
        at = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[at] == keys, self._order[at], -1)


def _best(groups: Integers, scores: Floats, items: Integers) -> Integers:
    """The positions of each group's few highest scores, in order. Ties go to the first item."""
    order = np.lexsort((items, -scores, groups))
    ranks = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return order[ranks < MOST_LISTED]


def _shares(
    baskets: Baskets, tally: _Tally, kept: Integers, shown: Shown, lifts: Sequence[float | None]
) -> Iterator[Share]:
    names: Mapping[str, str] = baskets.names
    shares = (tally.baskets[kept] / shown.reach[tally.itemsets[kept]]).round(3).tolist()
    for number, share, lift in zip(tally.items[kept].tolist(), shares, lifts, strict=True):
        item = baskets.items[number]
        yield Share(item, names.get(item) or item, share, lift)


def _tallies(second: SecondPass, lines: Lines, shown: Shown) -> Iterator[_Tally]:
    starts, baskets = shown.matrix.indptr.astype(np.int64), shown.matrix.indices
    steps = np.diff(starts) * (2 * len(lines.members) // max(len(lines.spans), 1))
    shared = lines, starts, baskets, steps.sum() > MOST_STEPS_INTERPRETED
    return second.executor.map(_tally_range, shared, list(batches(steps, _STEPS_IN_A_TASK)))


def _tally_range(shared: tuple[Lines, Integers, Integers, bool], span: tuple[int, int]) -> _Tally:
    lines, starts, baskets, large = shared
    rows = (compiled(_tally) if large else _tally)(lines, starts, baskets, span[0], span[1])
    return _Tally(rows[:, 0].astype(np.int64), rows[:, 1].astype(np.int64), *rows[:, 2:].T)


def _tally(lines: Lines, starts: Integers, baskets: Integers, first: int, last: int) -> Floats:
    """A row of the fields of `_Tally` for each item. One itemset at a time fills a dense row."""
    spans, members, _, weights, item_count = lines
    # For each item: its last shopper, counted from 1, then its baskets and its shoppers.
    row, touched = np.zeros((item_count, 3)), np.empty(item_count + 1, np.int32)
    fetched = np.empty((FETCHED_AT_ONCE, 4), np.int64)
    found, filled = np.empty((1024, 5)), 0
    for itemset in range(first, last):
        used, size = 0, 0.0
        for begun in range(starts[itemset], starts[itemset + 1], FETCHED_AT_ONCE):
            some = baskets[begun : min(begun + FETCHED_AT_ONCE, starts[itemset + 1])]
            for at, basket in enumerate(some):
                fetched[at, 0], fetched[at, 1] = spans[basket, 0], spans[basket, 1]
                fetched[at, 2] = spans[basket, 2] + 1
            for at in range(len(some)):
                fetched[at, 3] = members[fetched[at, 0]]
            for at, basket in enumerate(some):
                start, end, shopper = fetched[at, 0], fetched[at, 1], fetched[at, 2]
                weight = weights[basket] if len(weights) else 1.0
                size += weight * (end - start)
                for line in range(start, end):
                    item = np.uint32(members[line])
                    touched[used] = item
                    used += int(row[item, 0] == 0)
                    row[item, 1] += weight
                    row[item, 2] += row[item, 0] != shopper
                    row[item, 0] = shopper
        if filled + used > len(found):
            found = np.concatenate((found, np.empty((filled + used, 5))))
        for other in touched[:used]:
            if row[other, 2] >= FEWEST_SHOPPERS:
                found[filled, 0], found[filled, 1], found[filled, 4] = itemset, other, size
                found[filled, 2], found[filled, 3] = row[other, 1], row[other, 2]
                filled += 1
            row[other, 0] = row[other, 1] = row[other, 2] = 0
    return found[:filled].copy()
