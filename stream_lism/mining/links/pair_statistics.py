"""The counts that a method reads, as they would be had the excluded items never been sold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.baskets.ragged import Integers
from stream_lism.counts.pairs import Counts
from stream_lism.counts.window import WindowCounts
from stream_lism.mining.links import chance
from stream_lism.mining.links.edges import Edges, slices, values_at
from stream_lism.model.exclusions import Exclusions

# Past this share of the baskets, bulk orders are the feed's business rather than its noise.
MOST_BULK_TO_IGNORE = 0.25


@dataclass(frozen=True)
class PairStatistics:
    """Pair counts with the excluded items taken out.

    `hidden` is the part of each item's marginal that comes from pairs with an excluded item.
    """

    counts: Counts
    with_bulk: bool
    names: Mapping[str, str]
    excluded: Mask
    hidden: Floats

    @property
    def size(self) -> int:
        return len(self.counts.items)

    @cached_property
    def labels(self) -> list[str]:
        """Each item's display name."""
        items = self.counts.items
        return list(map(self.names.get, items, items)) if self.names else list(items)

    @cached_property
    def marginals(self) -> Floats:
        return np.where(self.excluded, 0, np.maximum(self.counts.marginals - self.hidden, 0))

    @cached_property
    def occurrences(self) -> Floats:
        return np.where(self.excluded, 0, self.counts.occurrences.astype(float))

    @cached_property
    def total(self) -> float:
        return float(self.marginals.sum()) / 2

    @property
    def hidden_total(self) -> float:
        """The sum of the counts of the pairs that hold an excluded item."""
        return float(self.hidden.sum()) / 2

    def pairs(self, min_count: float) -> Iterator[Edges]:
        """Slices of the pairs that were seen `min_count` times or more."""
        for edges in slices(self.counts, min_count):
            yield edges.where(~_touching(edges, self.excluded)) if self.excluded.any() else edges

    def look_up(self, one: Integers, other: Integers) -> Edges:
        """The given pairs, each in either order, with their counts."""
        first, second = np.minimum(one, other), np.maximum(one, other)
        together = values_at(self.counts.pairs, first, second)
        return Edges(self.size, first, second, together.astype(float))

    def expected(self, edges: Edges) -> Floats:
        """How many baskets each pair would share by chance."""
        marginals, occurrences = edges.ends(self.marginals), edges.ends(self.occurrences)
        return np.asarray(
            chance.expected_count(marginals, self.total, occurrences, self.counts.baskets)
        )


def pair_statistics(window: WindowCounts, method: str, exclusions: Exclusions) -> PairStatistics:
    baskets = window.ordinary.baskets + window.bulk.baskets
    with_bulk = method == "paper" or window.bulk.baskets > MOST_BULK_TO_IGNORE * baskets
    counts = window.everything if with_bulk else window.ordinary
    excluded, hidden = np.zeros(len(counts.items), bool), np.zeros(len(counts.items))
    if exclusions:
        excluded[:] = [exclusions.covers(item, window.names.get(item)) for item in counts.items]
    if excluded.any():
        for edges in slices(counts):
            hidden += edges.where(_touching(edges, excluded)).marginals()
    return PairStatistics(counts, with_bulk, window.names, excluded, hidden)


def _touching(edges: Edges, items: Mask) -> Mask:
    return items[edges.first] | items[edges.second]
