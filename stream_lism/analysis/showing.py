"""The second pass: which baskets show which itemsets.

A basket shows an itemset when it holds two of its members, or three if it has more than five.
Each basket is walked once, counting for each of its items the itemsets that have it. Baskets go in
order of shopper, so an itemset counts distinct shoppers by remembering the last one, and ranges of
shoppers can be walked apart and added up.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Baskets, Floats
from stream_lism.baskets.ragged import Integers, batches, starts_of
from stream_lism.counts.compiling import compiled
from stream_lism.counts.executor import THREADS, Executor
from stream_lism.counts.triangle import count_type

# Nothing that names products is published on the word of fewer shoppers.
FEWEST_SHOPPERS = 3
# An itemset of more members than this takes three to show.
_LARGEST_SHOWN_BY_TWO = 5
# Amounts are added as whole numbers of this fraction, so that their order cannot change the sum.
AMOUNT_STEPS = 10_000
# Bounds memory: a batch of itemsets is shown at most this many times.
_SHOWINGS_AT_ONCE = 40_000_000
_LINES_IN_A_TASK = 4_000_000
_FEWEST_TASKS = 4
# Baskets lie all over memory. Fetching this many before walking them lets their loads overlap.
FETCHED_AT_ONCE = 64
# The interpreter takes this many steps in less time than numba takes to load.
MOST_STEPS_INTERPRETED = 100_000


class Lines(NamedTuple):
    """Baskets in order of shopper. Basket `i` holds `members[spans[i, 0]:spans[i, 1]]`.

    `spans[i, 2]` is its shopper's number. `weights` and `amounts` are empty if there are none.
    """

    spans: Integers
    members: Integers
    amounts: NDArray[np.floating]
    weights: Floats
    item_count: int


class _ItemsetsByItem(NamedTuple):
    """Item `a` is in the itemsets `itemsets[starts[a]:starts[a + 1]]`, each of which is an entry.

    An itemset that two members show has a head start of 1 on the way to three.
    """

    starts: Integers
    itemsets: Integers
    head_starts: Integers
    itemset_count: int


@dataclass(frozen=True)
class Shown:
    """What the baskets show of the consecutive itemsets in `span`.

    `held` counts the showing baskets that hold each member, with the itemsets end to end.
    `revenue` is NaN where no amount is known. `matrix` has a row for each itemset and a column
    for each basket, in order of shopper; it is empty unless it was asked for.
    """

    span: slice
    reach: Floats
    shoppers: Floats
    revenue: Floats
    held: Floats
    matrix: csr_array


class SecondPass:
    """Some baskets and a list of itemsets, ready to be matched.

    A basket with no shopper is a shopper of its own. `weights` tell how many baskets each one
    stands for, where they are a sample.
    """

    def __init__(
        self,
        baskets: Baskets,
        itemsets: Sequence[Sequence[str]],
        weights: Floats | None = None,
        executor: Executor = THREADS,
    ) -> None:
        self.baskets, self.executor = baskets, executor
        self.order, self.shoppers = by_shopper(baskets)
        self.weights = None if weights is None else weights[self.order]
        self.sizes = np.fromiter(map(len, itemsets), np.int64, len(itemsets))
        self.starts = starts_of(self.sizes)
        # A member that no basket holds gets the number after the last item's.
        number = dict(zip(baskets.items, range(len(baskets.items)), strict=True)).get
        numbers = map(number, chain.from_iterable(itemsets), repeat(len(baskets.items)))
        self.members = np.fromiter(numbers, np.int32, self.starts[-1])

    @cached_property
    def occurrences(self) -> Integers:
        """How many of the baskets hold each item."""
        return occurrences_in(self.baskets)

    @cached_property
    def lines(self) -> Lines:
        return self.lines_of(self.baskets)

    def lines_of(self, baskets: Baskets) -> Lines:
        """The same baskets at any level, in this pass's order."""
        spans = np.empty((len(baskets), 3), count_type(len(baskets.members)))
        spans[:, 0] = baskets.starts[self.order]
        spans[:, 1] = baskets.starts[1:][self.order]
        spans[:, 2] = self.shoppers
        amounts = np.empty(0) if baskets.amounts is None else baskets.amounts
        weights = np.empty(0) if self.weights is None else self.weights
        members = baskets.members.astype(np.int32, copy=False)
        return Lines(spans, members, amounts, weights, len(baskets.items) + 1)

    def with_baskets(self, end: int | None = None) -> Iterator[Shown]:
        """The itemsets before `end`, in batches whose matrices fit in memory."""
        most = self._steps[:end] // members_needed(self.sizes[:end])
        for first, last in batches(most, _SHOWINGS_AT_ONCE):
            yield self._shown(first, last, record=True)

    def totals(self, first: int = 0) -> Shown:
        """The itemsets from `first` on, with no matrix."""
        return self._shown(first, len(self.sizes), record=False)

    @cached_property
    def _steps(self) -> Integers:
        """For each itemset, the lines that hold one of its members."""
        return np.diff(starts_of(self.occurrences[self.members])[self.starts])

    @cached_property
    def _tasks(self) -> list[tuple[int, int]]:
        """Ranges of baskets that share no shopper."""
        count = max(_FEWEST_TASKS, len(self.baskets.members) // _LINES_IN_A_TASK)
        firsts = self.shoppers[:: len(self.shoppers) // count + 1]
        cuts = np.searchsorted(self.shoppers, firsts).tolist()
        return list(pairwise(sorted({0, *cuts, len(self.shoppers)})))

    def _shown(self, first: int, last: int, *, record: bool) -> Shown:
        starts = self.starts[first : last + 1] - self.starts[first]
        items = self.members[self.starts[first] : self.starts[last]]
        shape = last - first, self.lines.item_count
        by_item = csr_array((np.arange(len(items)), items, starts), shape).tocsc()
        head_starts = (3 - members_needed(self.sizes[first:last])).astype(np.int8)
        entries = by_item.indptr.astype(np.uint32), by_item.indices.astype(np.uint32)
        index = _ItemsetsByItem(*entries, head_starts, last - first)
        steps = self._steps[first:last].sum() + len(self.baskets.members)
        shared = self.lines, index, record, steps > MOST_STEPS_INTERPRETED
        totals, held = np.zeros((last - first, 4)), np.zeros(len(items))
        counts: list[Integers] = []
        itemsets: list[Integers] = [np.empty(0, np.int32)]
        for part in self.executor.map(_walk_range, shared, self._tasks if last > first else []):
            totals += part[0]
            held[by_item.data] += part[1]
            counts.append(part[2])
            itemsets.append(part[3])
        columns = np.concatenate(itemsets)
        matrix = csr_array((last - first, len(self.baskets)), dtype=bool)
        if len(columns):
            rows = starts_of(np.concatenate(counts)).astype(count_type(len(columns)))
            by_basket = csr_array((np.ones(len(columns), bool), columns, rows), matrix.shape[::-1])
            matrix = by_basket.T.tocsr()
        reach, shoppers, paid, priced = totals.T
        revenue = np.where(priced > 0, paid / AMOUNT_STEPS, np.nan)
        return Shown(slice(first, last), reach, shoppers, revenue, held, matrix)


def members_needed(sizes: Integers) -> Integers:
    """How many members a basket must hold to show an itemset of each size."""
    return np.where(sizes > _LARGEST_SHOWN_BY_TWO, 3, 2)


def occurrences_in(baskets: Baskets) -> Integers:
    """How many baskets hold each item, and then a 0 for any item that they lack."""
    counts = np.zeros(len(baskets.items) + 1, np.int64)
    # In pieces, since bincount copies its input to 64 bits.
    for first in range(0, len(baskets.members), _LINES_IN_A_TASK):
        piece = baskets.members[first : first + _LINES_IN_A_TASK]
        counts += np.bincount(piece, minlength=len(counts))
    return counts


def by_shopper(baskets: Baskets) -> tuple[Integers, Integers]:
    """The baskets' positions in order of shopper, and an ascending number for each one's."""
    positions = np.arange(len(baskets), dtype=np.int32)
    if baskets.shoppers is None:
        return positions, positions
    # In place, and in 32 bits, since these arrays are the peak of a large worker's memory.
    keys = baskets.shoppers.codes.astype(np.int64)
    keys <<= 32
    keys |= positions
    keys.sort()
    positions[:], codes = keys.view(np.int32).reshape(-1, 2).T
    opens = codes < 0
    opens[:1], opens[1:] = True, opens[1:] | (codes[1:] != codes[:-1])
    return positions, opens.cumsum(dtype=np.int32)


def _walk_range(
    shared: tuple[Lines, _ItemsetsByItem, bool, bool], span: tuple[int, int]
) -> tuple[Floats, Floats, Integers, Integers]:
    lines, index, record, large = shared
    return (compiled(_walk) if large else _walk)(lines, index, span[0], span[1], record)


def _walk(
    lines: Lines, index: _ItemsetsByItem, first: int, last: int, record: bool
) -> tuple[Floats, Floats, Integers, Integers]:
    """Returns each itemset's reach, shoppers, amount and priced lines, and each entry's baskets.

    If `record`, also how many itemsets each basket shows, and which, end to end.
    """
    spans, members, amounts, weights, _ = lines
    starts, itemsets, head_starts, count = index
    totals, held = np.zeros((count, 4)), np.zeros(len(itemsets))
    last_shopper, shown = np.full(count, -1, np.int32), np.empty(count, np.uint32)
    # An itemset's members in this basket are counted up to three from the basket's own `base`,
    # which is above all earlier counts, so that nothing needs clearing between baskets.
    progress = np.zeros(count, np.int64)
    counts, recorded, filled = np.zeros(last - first, np.int32), np.empty(1024, np.int32), 0
    fetched, entries = np.empty((FETCHED_AT_ONCE, 2)), np.empty((1024, 3), np.uint32)
    for begun in range(first, last, FETCHED_AT_ONCE):
        some, room = spans[begun : min(begun + FETCHED_AT_ONCE, last)], 1
        for at in range(len(some)):
            if some[at, 0] < some[at, 1]:
                fetched[at, 0] = members[some[at, 0]] + members[some[at, 1] - 1]
                fetched[at, 1] = amounts[some[at, 0]] if len(amounts) else 0
            room += some[at, 1] - some[at, 0]
        if room > len(entries):
            entries = np.empty((2 * room, 3), np.uint32)
        # The lines whose items are in some itemset, each with its range of entries.
        ends, used = np.zeros(len(some) + 1, np.int64), 0
        for at in range(len(some)):
            for line in range(some[at, 0], some[at, 1]):
                item = np.uint32(members[line])
                low, high = starts[item], starts[item + 1]
                entries[used, 0], entries[used, 1], entries[used, 2] = low, high, line - some[at, 0]
                used += int(low < high)
            ends[at + 1] = used

        for at in range(len(some)):
            if ends[at + 1] - ends[at] < 2:
                continue
            base, found = 4 * (begun + at + 1), 0
            for own in range(ends[at], ends[at + 1]):
                for entry in range(entries[own, 0], entries[own, 1]):
                    itemset = itemsets[np.uint64(entry)]
                    before = max(progress[itemset], base + int(head_starts[itemset]))
                    progress[itemset] = min(before + 1, base + 3)
                    if before == base + 2:
                        shown[found] = itemset
                        found += 1
            if not found:
                continue
            weight, shopper = weights[begun + at] if len(weights) else 1.0, some[at, 2]
            for number in range(found):
                itemset = shown[number]
                totals[itemset, 0] += weight
                totals[itemset, 1] += weight * (last_shopper[itemset] != shopper)
                last_shopper[itemset] = shopper
            for own in range(ends[at], ends[at + 1]):
                paid = amounts[some[at, 0] + entries[own, 2]] if len(amounts) else np.nan
                priced, steps = np.isfinite(paid), weight * np.rint(np.float64(paid) * AMOUNT_STEPS)
                for entry in range(entries[own, 0], entries[own, 1]):
                    itemset = itemsets[np.uint64(entry)]
                    if progress[itemset] == base + 3:
                        held[entry] += weight
                        if priced:
                            totals[itemset, 2] += steps
                            totals[itemset, 3] += 1
            if record:
                if filled + found > len(recorded):
                    recorded = np.concatenate((recorded, np.empty(filled + found, np.int32)))
                for number in range(found):
                    recorded[filled + number] = shown[number]
                counts[begun + at - first], filled = found, filled + found
    return totals, held, counts, recorded[:filled].copy()
