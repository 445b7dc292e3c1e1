"""What the graph of links tells of each item: what it is bought with, and what is like it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.baskets.ragged import Integers, batches, ranges, starts_of
from stream_lism.mining.itemsets.describing import DIGITS
from stream_lism.mining.links.edges import Edges, values_at
from stream_lism.mining.links.explanation import ItemProfile
from stream_lism.mining.links.pair_statistics import PairStatistics
from stream_lism.mining.links.two_hop import best_first, product_slices, strongest
from stream_lism.model.recommending import Related

MOST_RELATED = 100
LEAST_LIKENESS = 0.3
MOST_ALIKE = 20

# Alternatives are at least this alike, which takes more than one common neighbour. In the baskets
# of some common neighbour, chance would have them meet this often; and they meet a share of that.
LEAST_EXCLUSIVE_LIKENESS = 0.55
LEAST_MISSED_MEETINGS = 1.0
MOST_MEETING_SHARE = 0.25

_LINKS_AT_ONCE = 1 << 17


class Alike(NamedTuple):
    """Pairs, in both orders, that have much the same links. `exclusive` ones avoid each other."""

    items: Integers
    others: Integers
    likeness: Floats
    exclusive: Mask


class Neighbourhoods:
    """The consistency graph, read by item."""

    def __init__(
        self, source: PairStatistics, graph: csr_array, links: Edges, marginals: Floats
    ) -> None:
        self.source, self.graph, self._marginals = source, graph, marginals
        # The baskets of each link, entry for entry as the graph has them.
        self._together = links.matrix(links.baskets)
        self._items = np.array(source.items, object)
        self._labels = np.array(source.labels, object)

    def profiles(self, numbers: Integers) -> Iterator[tuple[str, ItemProfile]]:
        source, degrees = self.source, np.diff(self.graph.indptr)
        for first, last in batches(degrees[numbers] + 1, _LINKS_AT_ONCE):
            some = numbers[first:last]
            at = ranges(self.graph.indptr[some], degrees[some])
            rows = np.repeat(np.arange(len(some)), degrees[some])
            scores = np.maximum(self.graph.data[at].round(DIGITS), 10.0**-DIGITS)
            order = best_first(rows, self.graph.indices[at], scores)
            others = self.graph.indices[at[order]]
            attach = self._together.data[at[order]] / source.occurrences[some[rows]]
            lift = attach * source.baskets / source.occurrences[others]
            columns = self._items[others], self._labels[others], scores[order]
            listed = [own.tolist() for own in (*columns, attach.round(4), lift.round(2))]
            spans = pairwise(starts_of(degrees[some]).tolist())
            for number, (start, end) in zip(some.tolist(), spans, strict=True):
                best = slice(start, min(end, start + MOST_RELATED))
                profile = ItemProfile(
                    name=source.labels[number],
                    related=tuple(map(Related, *(own[best] for own in listed))),
                    links=dict(zip(listed[0][start:end], listed[2][start:end], strict=True)),
                    marginal=self._marginals.item(number),
                    hidden=source.hidden.item(number),
                    repeats=source.repeats.item(number),
                    excluded=source.excluded.item(number),
                )
                yield self._items[number], profile

    @cached_property
    def alike(self) -> Alike:
        """Likeness, the paper's higher-order consistency, is the cosine of two rows of the graph.

        Each row is lengthened by one more entry that no other shares, so that a single common
        neighbour counts for less than many.
        """
        graph, none = self.graph, np.empty(0, np.int32)
        squares = (graph * graph).sum(1)
        lengths = np.sqrt(squares * (1 + 1 / np.maximum(np.diff(graph.indptr), 1)))
        vectors = csr_array(diags_array(1 / (lengths + np.finfo(float).eps)) @ graph)
        parts = [(none, none, np.empty(0))]
        for start, _, product in product_slices(vectors, strongest(vectors.T.tocsr())):
            pairs = product.tocoo()
            close = (pairs.data >= LEAST_LIKENESS) & (pairs.row + start != pairs.col)
            rows, others, likeness = pairs.row[close], pairs.col[close], pairs.data[close]
            best = best_first(rows, others, likeness)
            best = best[np.arange(len(rows)) - np.searchsorted(rows, rows) < MOST_ALIKE]
            parts.append((rows[best] + start, others[best], likeness[best]))
        items, others, likeness = map(np.concatenate, zip(*parts, strict=True))
        exclusive = (likeness >= LEAST_EXCLUSIVE_LIKENESS) & (values_at(graph, items, others) == 0)
        exclusive[exclusive] = self._avoid_each_other(items[exclusive], others[exclusive])
        return Alike(items, others, likeness, exclusive)

    @cached_property
    def alternatives(self) -> dict[str, list[str]]:
        """For each item that has any, the items that are bought in its place and not with it."""
        alike, found = self.alike, dict[str, list[str]]()
        for item, other in zip(
            *(self._items[own[alike.exclusive]] for own in alike[:2]), strict=True
        ):
            found.setdefault(item, []).append(other)
        return found

    def _avoid_each_other(self, items: Integers, others: Integers) -> Mask:
        if not len(items):
            return np.zeros(0, bool)
        together, occurrences = self._together, self.source.occurrences
        missed = np.zeros(len(items))
        degrees = np.diff(together.indptr)
        for first, last in batches(degrees[items] + degrees[others], 8 * _LINKS_AT_ONCE):
            common = together[items[first:last]] * together[others[first:last]]
            common.data /= occurrences[common.indices]
            missed[first:last] = common.max(axis=1).toarray()
        avoiding = missed >= LEAST_MISSED_MEETINGS
        met = self.source.look_up(items[avoiding], others[avoiding]).baskets
        avoiding[avoiding] = met <= MOST_MEETING_SHARE * missed[avoiding]
        return avoiding
