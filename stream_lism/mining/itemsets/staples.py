"""The best-sellers that complete a mission, as mince and cheese do taco night.

A best-seller is bought for so many reasons that no one mission can double its chance with every
member, so it fails the test for a soft clique. It joins on the pooled evidence of all the members
instead. Only a mission takes staples, and it takes categories to tell a mission from a range.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import chain

import numpy as np

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.ragged import Integers
from stream_lism.mining.links import chance
from stream_lism.mining.links.edges import Edges
from stream_lism.mining.links.pair_statistics import PairStatistics

BEST_SELLERS = 100
LEAST_CATEGORIES = 3
# So that staples never outweigh the mission, it takes one for each this many members.
MEMBERS_PER_STAPLE = 3

# A staple has this lift with the members together, and the second with one of them.
POOLED_LIFT = 1.4
BEST_LIFT = 1.75
# Its excess over chance with the members is this many standard deviations.
DEVIATIONS = 9.0
# A published staple keeps its place with this share of each margin.
SHARE_TO_STAY = 0.8


class Staples:
    """Finds the staples of groups of items. `categories` numbers each item's category."""

    def __init__(
        self, statistics: PairStatistics, categories: Integers, allowed: Callable[[Edges], Mask]
    ) -> None:
        self._statistics, self._categories, self._allowed = statistics, categories, allowed
        best = np.argsort(-statistics.occurrences, kind="stable")[:BEST_SELLERS]
        self.candidates = best[statistics.marginals[best] > 0]

    def of(
        self, groups: Sequence[Sequence[int]], published: Sequence[Collection[int]]
    ) -> list[list[int]]:
        """Each group's staples, from categories that it lacks: the published, then the best."""
        statistics, categories, candidates = self._statistics, self._categories, self.candidates
        missions = [len(set(categories[list(group)])) >= LEAST_CATEGORIES for group in groups]
        chosen = (group for group, mission in zip(groups, missions, strict=True) if mission)
        items = np.unique(np.fromiter(chain.from_iterable(chosen), np.int32))
        pairs = statistics.look_up(items.repeat(len(candidates)), np.tile(candidates, len(items)))
        shape = len(items), len(candidates)
        counts, expected = pairs.counts.reshape(shape), statistics.expected(pairs).reshape(shape)
        usable = pairs.counts >= chance.LEAST_SHOPPERS
        usable[usable] = self._allowed(pairs.where(usable))
        # The lift less one standard deviation, so that a rare member's luck admits nothing.
        lifts = usable.reshape(shape) * (counts - np.sqrt(counts)) / expected

        found: list[list[int]] = [[] for _ in groups]
        for at in np.flatnonzero(missions).tolist():
            rows = np.searchsorted(items, groups[at])
            seen, predicted = counts[rows].sum(0), expected[rows].sum(0)
            margins = (
                (seen / predicted - 1) / (POOLED_LIFT - 1),
                (lifts[rows].max(0) - 1) / (BEST_LIFT - 1),
                (seen - predicted) / np.sqrt(predicted) / DEVIATIONS,
            )
            old = np.isin(candidates, list(published[at]))
            fits = np.flatnonzero(np.min(margins, axis=0) >= np.where(old, SHARE_TO_STAY, 1))
            taken = set(categories[list(groups[at])].tolist())
            fits = fits[np.lexsort(((predicted - seen)[fits], ~old[fits]))]
            for item in candidates[fits].tolist():
                if categories[item] not in taken and len(found[at]) * MEMBERS_PER_STAPLE < len(
                    rows
                ):
                    taken.add(categories[item])
                    found[at].append(item)
        return found
