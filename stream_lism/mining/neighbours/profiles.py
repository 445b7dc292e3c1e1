"""An item's most consistent neighbours, and the items that can stand in for it."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, diags_array

from stream_lism.baskets.batch import Floats
from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.mining.itemsets.describing import DIGITS
from stream_lism.mining.links.edges import joined, values_at
from stream_lism.mining.links.evidence import surprise_of
from stream_lism.mining.links.explanation import Calibration, ItemProfile
from stream_lism.mining.links.pair_statistics import PairStatistics
from stream_lism.mining.links.two_hop import best_first, product_slices, strongest
from stream_lism.model.results import Neighbour

MOST_RELATED = 100
MOST_SUBSTITUTES = 10
LEAST_LIKENESS = 0.3

# An item in no more baskets than this has had little chance to prove its links.
RARE_BASKETS = 30

# A hint is a rare item's pair that falls short of a link: it has at least this many baskets, and
# this share of the surprise that a link needs.
LEAST_HINT_COUNT = 2
LEAST_HINT_SHARE = 2 / 3

# The entry that lengthens a row with hints is no weaker than this share of the mean squared link.
LEAST_EXTRA = 0.5

Ranked = tuple[list[str], list[str], list[float]]  # items, their names and their scores


class Neighbourhoods:
    """Builds profiles from the consistency graph, for one item or for all of them.

    Two items' likeness, the paper's higher-order consistency, is the cosine between their rows
    of `vectors`.
    """

    def __init__(
        self, source: PairStatistics, graph: csr_array, vectors: csr_array, marginals: Floats
    ) -> None:
        self._source, self._graph, self._marginals = source, graph, marginals
        self._items = np.array(source.items, object)
        self._labels = np.array(source.labels, object)
        self._vectors, self._onward = vectors, strongest(vectors.T.tocsr())

    def profiles(self, numbers: Integers) -> Iterator[tuple[str, ItemProfile]]:
        source = self._source
        for start, end, likeness in product_slices(self._vectors[numbers], self._onward):
            some = numbers[start:end]
            near = self._graph[some].tocoo()
            related = self._ranked(len(some), near.row, near.col, near.data)
            alike = self._ranked(len(some), *self._interchangeable(some, likeness))
            for number, links, others in zip(some.tolist(), related, alike, strict=True):
                profile = ItemProfile(
                    name=source.labels[number],
                    related=_neighbours(links, MOST_RELATED),
                    substitutes=_neighbours(others, MOST_SUBSTITUTES),
                    links=dict(zip(links[0], links[2], strict=True)),
                    marginal=self._marginals.item(number),
                    hidden=source.hidden.item(number),
                    excluded=source.excluded.item(number),
                )
                yield self._items[number], profile

    def _interchangeable(
        self, numbers: Integers, likeness: csr_array
    ) -> tuple[Integers, Integers, Floats]:
        """The entries of the items that are alike and meet no more often than chance explains."""
        entries = likeness.tocoo()
        close = (entries.data >= LEAST_LIKENESS) & (numbers[entries.row] != entries.col)
        rows, others, scores = entries.row[close], entries.col[close], entries.data[close]
        pairs = self._source.look_up(numbers[rows], others)
        expected = self._source.expected(pairs)
        apart = pairs.counts <= expected + 2 * np.sqrt(expected)
        apart &= values_at(self._graph, pairs.first, pairs.second) == 0
        return rows[apart], others[apart], scores[apart]

    def _ranked(
        self, size: int, rows: Integers, others: Integers, scores: Floats
    ) -> Iterator[Ranked]:
        """Each row's entries, best first."""
        scores = np.maximum(scores.round(DIGITS), 10.0**-DIGITS)
        order = best_first(rows, others, scores)
        items, labels = self._items[others[order]].tolist(), self._labels[others[order]].tolist()
        values = scores[order].tolist()
        for start, end in pairwise(starts_of(np.bincount(rows, minlength=size)).tolist()):
            yield items[start:end], labels[start:end], values[start:end]


def _neighbours(ranked: Ranked, most: int) -> tuple[Neighbour, ...]:
    items, labels, scores = ranked
    return tuple(map(Neighbour, items[:most], labels, scores))


def link_vectors(source: PairStatistics, graph: csr_array, calibration: Calibration) -> csr_array:
    """The graph's rows, with hints under the default method, scaled to give cosines.

    Each row is lengthened by one more of its entries that no other row shares, so that a single
    common neighbour counts for less than many.
    """
    rows, least = graph, np.zeros(source.size)
    if calibration.method == "auto" and graph.nnz:
        hints = _hints(source, graph, calibration)
        rows = graph + hints
        least[np.diff(hints.indptr) > 0] = LEAST_EXTRA * np.mean(graph.data**2)
    squares = (rows * rows).sum(1)
    extra = np.maximum(squares / np.maximum(np.diff(rows.indptr), 1), least)
    lengths = np.sqrt(squares + extra) + np.finfo(float).eps
    return csr_array(diags_array(1 / lengths) @ rows)


def _hints(source: PairStatistics, graph: csr_array, calibration: Calibration) -> csr_array:
    """The consistency of rare items' nearly proven pairs, scaled by how nearly.

    One item of each pair must have a link, so a feed with no links has no hints.
    """
    rare, linked = source.occurrences <= RARE_BASKETS, np.diff(graph.indptr) > 0
    parts = (
        seen.where(np.logical_or(*seen.ends(rare)) & np.logical_or(*seen.ends(linked)))
        for seen in source.pairs(LEAST_HINT_COUNT)
    )
    pairs = joined(parts, source.size)
    share = np.minimum(surprise_of(source, pairs) / calibration.min_surprise, 1)
    near = share >= LEAST_HINT_SHARE
    pairs, share = pairs.where(near), share[near]
    consistency = calibration.scale.consistency(
        pairs.counts, *pairs.ends(source.marginals), calibration.total, np.log
    )
    kept = consistency > calibration.min_consistency
    kept &= values_at(graph, pairs.first, pairs.second) == 0
    return pairs.where(kept).matrix((share * consistency)[kept])
