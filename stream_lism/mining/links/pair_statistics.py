"""The counts that a method reads, as they would be had the excluded items never been sold.

The default method counts a pair's distinct shoppers, and a basket with no shopper is its own. The
pairs of a large feed are never all held: each question walks the baskets again.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats, Mask, shared_vocabulary
from stream_lism.baskets.ragged import Integers, batches, starts_of
from stream_lism.counts.basket_index import (
    BasketIndex,
    SparseRows,
    count_rows,
    index_baskets,
    repeats,
)
from stream_lism.counts.executor import Executor
from stream_lism.counts.pairs import Counts, sum_counts
from stream_lism.counts.window import WindowCounts
from stream_lism.mining.links import chance
from stream_lism.mining.links.edges import Edges, slices, values_at
from stream_lism.model.exclusions import Exclusions

# This many pairs of anonymous baskets are counted, and held, in about the time that numba loads.
MOST_PAIRS_HELD = 30_000_000
# One task walks about this many lines, which bounds the pairs that it returns.
STEPS_IN_A_TASK = 1 << 22


@dataclass(frozen=True)
class PairStatistics:
    """The counts of a window's pairs: those that are `held` ready, plus those of an `index`.

    `occurrences` and `baskets` count baskets. `marginals` sum the pairs' counts, which are of
    shoppers if there are any `shoppers`. `hidden` is what exclusions took from the marginals, and
    `repeats` what is gone because a shopper counts once.
    """

    items: Sequence[str]
    names: Mapping[str, str]
    with_bulk: bool
    shoppers: float
    excluded: Mask
    baskets: float
    occurrences: Floats
    marginals: Floats
    hidden: Floats
    repeats: Floats
    held: csr_array
    index: BasketIndex | None
    executor: Executor

    @property
    def size(self) -> int:
        return len(self.items)

    @cached_property
    def total(self) -> float:
        """The sum of all pair counts."""
        return float(self.marginals.sum()) / 2

    @property
    def has_shoppers(self) -> bool:
        return self.shoppers > 0

    @property
    def hidden_total(self) -> float:
        return float(self.hidden.sum()) / 2

    @cached_property
    def all_alike(self) -> bool:
        """Whether all baskets are the same, which makes that basket the one intent."""
        return bool(np.allclose(self.occurrences[self.occurrences > 0], self.baskets))

    @cached_property
    def labels(self) -> list[str]:
        """Each item's display name."""
        return list(map(self.names.get, self.items, self.items)) if self.names else list(self.items)

    def number(self, item: str) -> int | None:
        """The item's position in the vocabulary, if it has one."""
        at = bisect_left(self.items, item)
        return at if at < self.size and self.items[at] == item else None

    def pairs(self, min_count: float) -> Iterator[Edges]:
        """Slices of the pairs with a count of `min_count` or more, in order."""
        if self.index is None:
            for edges in slices(self.held, min_count):
                yield edges.where(~edges.touch(self.excluded)) if self.excluded.any() else edges
            return
        tasks = [(*span, min_count) for span in batches(self.index.steps, STEPS_IN_A_TASK)]
        found = self.executor.map(_frequent_pairs, (self.index, self.held), tasks)
        yield from map(self._unsaturated, found)

    def look_up(self, one: Integers, other: Integers) -> Edges:
        """The given pairs, each in either order, with their counts."""
        first, second = np.minimum(one, other), np.maximum(one, other)
        counts = values_at(self.held, first, second).astype(float)
        if self.index is None or not len(counts):
            return Edges(self.size, first, second, counts, counts)
        # Either item's baskets would do, and the rarer item's are fewer.
        flip = self.index.steps[first] > self.index.steps[second]
        rows, columns = np.where(flip, second, first), np.where(flip, first, second)
        order = np.argsort(rows)
        items, lengths = np.unique(rows[order], return_counts=True)
        starts, columns = starts_of(lengths), columns[order].astype(np.int32)
        tasks = [
            (items[a:z], starts[a : z + 1] - starts[a], columns[starts[a] : starts[z]])
            for a, z in batches(self.index.steps[items], STEPS_IN_A_TASK)
        ]
        walked = np.empty((2, len(order)))
        walked[:, order] = np.hstack(list(self.executor.map(_named_pairs, self.index, tasks)))
        return self._unsaturated(Edges(self.size, first, second, *(counts + walked)))

    def expected(self, edges: Edges) -> Floats:
        """The count that chance predicts for each pair."""
        marginals, occurrences = edges.ends(self.marginals), edges.ends(self.occurrences)
        return np.asarray(
            chance.expected_count(
                marginals, self.total, occurrences, self.baskets, edges.shoppers_per_basket
            )
        )

    def _unsaturated(self, edges: Edges) -> Edges:
        popular = edges.counts > chance.SATURATING_SHARES[0] * self.shoppers
        if not (self.has_shoppers and popular.any()):
            return edges
        some, in_baskets = edges.where(popular), self.marginals + self.repeats
        by_shoppers = chance.by_marginals(some.ends(self.marginals), self.total)
        by_baskets = chance.by_marginals(some.ends(in_baskets), in_baskets.sum() / 2)
        counts = edges.counts.copy()
        counts[popular] = chance.unsaturated(
            some.counts, some.baskets, by_shoppers, by_baskets, self.shoppers
        )
        return replace(edges, counts=counts)


def pair_statistics(window: WindowCounts, method: str, exclusions: Exclusions) -> PairStatistics:
    """Index a window. It takes time in proportion to its lines and its shoppers' repeated pairs."""
    whole, with_bulk = window.whole, method == "paper" or window.with_bulk
    chosen = ~window.is_bulk | with_bulk
    known = whole.shoppers is not None and bool((whole.shoppers.codes >= 0).any())
    by_shopper = known and method != "paper"
    if not by_shopper and (whole.sizes[chosen] ** 2).sum() <= 2 * MOST_PAIRS_HELD:
        counts = window.everything if with_bulk else window.ordinary
        return _of_counts(counts, window, with_bulk, exclusions)

    days = [day.counts for day in window.thinned if with_bulk or not day.bulk]
    if days:
        items, (numbers, *_) = shared_vocabulary([whole.items, *(day.items for day in days)])
        whole = replace(whole, items=items, members=numbers[whole.members])
    held = _of_counts(sum_counts(days).among(whole.items), window, with_bulk, exclusions)
    index, totals = index_baskets(
        whole, chosen, window.weights, ~held.excluded, by_shopper, window.executor
    )
    repeated, shoppers = held.repeats, 0.0
    if by_shopper:
        spans = list(batches(index.steps, STEPS_IN_A_TASK))
        repeated = np.concatenate(list(window.executor.map(repeats, index, spans)))
        shoppers = index.shoppers + held.baskets
    return replace(
        held,
        shoppers=shoppers,
        baskets=window.size if with_bulk else window.amount(bulk=False)[0],
        occurrences=held.occurrences + totals.occurrences,
        marginals=held.marginals + totals.counted_marginals - repeated,
        hidden=held.hidden + totals.marginals - totals.counted_marginals,
        repeats=repeated,
        index=index,
    )


def _of_counts(
    counts: Counts, window: WindowCounts, with_bulk: bool, exclusions: Exclusions
) -> PairStatistics:
    items, hidden = list(counts.items), np.zeros(len(counts.items))
    excluded = np.zeros(len(items), bool)
    if exclusions:
        excluded[:] = [exclusions.covers(item, window.names.get(item)) for item in items]
    if excluded.any():
        for edges in slices(counts.pairs):
            hidden += edges.where(edges.touch(excluded)).marginals()
    return PairStatistics(
        items=items,
        names=window.names,
        with_bulk=with_bulk,
        shoppers=0,
        excluded=excluded,
        baskets=counts.baskets,
        occurrences=np.where(excluded, 0, counts.occurrences.astype(float)),
        marginals=np.where(excluded, 0, np.maximum(counts.marginals - hidden, 0)),
        hidden=hidden,
        repeats=np.zeros(len(items)),
        held=counts.pairs,
        index=None,
        executor=window.executor,
    )


def _frequent_pairs(counts: tuple[BasketIndex, csr_array], task: tuple[int, int, float]) -> Edges:
    (index, held), (first, last, min_count) = counts, task
    items, own = np.arange(first, last, dtype=np.int32), held[first:last]
    added = SparseRows(
        own.indptr.astype(np.int64), own.indices.astype(np.int32), own.data.astype(float)
    )
    lengths, columns, shoppers, baskets = count_rows(index, items, added, float(min_count))
    return Edges(len(index.counted), np.repeat(items, lengths), columns, shoppers, baskets)


def _named_pairs(index: BasketIndex, task: tuple[Integers, Integers, Integers]) -> Floats:
    items, starts, columns = task
    named = SparseRows(starts, columns, np.empty(0))
    return np.stack(count_rows(index, items.astype(np.int32), named, None)[2:])
