"""How firmly two items belong in one itemset, from 0 to 1.

A link must stand out among all possible pairs. Between two items that already share a neighbour,
less evidence is telling, so these pairs are weighed again on a sliding scale. A tie of a half is
even odds that as many other baskets would show the pair too.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, triu

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.mining.links.edges import Edges, joined, values_at
from stream_lism.mining.links.evidence import surprise_of
from stream_lism.mining.links.pair_statistics import PairStatistics
from stream_lism.mining.links.two_hop import product_slices, strongest

EVEN = 0.5

# The odds are even at this share of the surprise that proves a link, and rise with this power.
EVEN_SHARE = 0.75
STEEPNESS = 1.5

# However rare two items are, a few baskets may be one shopper's habit.
MOST_SURPRISE_PER_BASKET = 3.75

# Two items with this share of their neighbours in common fill one place in an intent.
TWIN_SHARE = 0.9

NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class Ties:
    """The symmetric matrix of ties, and the links to grow itemsets from, most promising first.

    The seeds' counts are the numbers of neighbours that their two items share.
    """

    matrix: csr_array
    seeds: Edges


def ties_of(
    statistics: PairStatistics,
    graph: csr_array,
    held: csr_array,
    min_surprise: float,
    allowed: Callable[[Edges], Mask],
) -> Ties:
    """Weigh the pairs that are linked, share a neighbour, or are `held` by a previous itemset.

    A pair that is not `allowed` counts as never seen.
    """
    degrees = np.diff(graph.indptr)
    parts, ties, promises = [], [np.empty(0)], [np.empty(0)]
    for edges, shared in _candidates(statistics, graph, held):
        seen = edges.counts > NEGLIGIBLE
        seen[seen] = allowed(edges.where(seen))
        tie = np.zeros(len(edges))
        tie[seen] = _tie(statistics, edges.where(seen), min_surprise)
        twins = (shared >= 2) & (shared >= TWIN_SHARE * np.maximum(*edges.ends(degrees)))
        tie[twins] = np.maximum(tie[twins], EVEN)
        kept = tie > NEGLIGIBLE
        parts.append(edges.where(kept))
        ties.append(tie[kept])
        promises.append(shared[kept] + tie[kept])
    edges, tie, promise = (
        joined(parts, statistics.size),
        np.concatenate(ties),
        np.concatenate(promises),
    )
    firm = np.flatnonzero(tie > EVEN)
    seeds = firm[values_at(graph, edges.first[firm], edges.second[firm]) > 0]
    seeds = seeds[np.argsort(-promise[seeds], kind="stable")]
    shared = np.floor(promise[seeds])
    found = Edges(statistics.size, edges.first[seeds], edges.second[seeds], shared, shared)
    return Ties(edges.matrix(tie), found)


def _candidates(
    statistics: PairStatistics, graph: csr_array, held: csr_array
) -> Iterator[tuple[Edges, Floats]]:
    """Slices of the pairs worth weighing, and how many neighbours each pair shares."""
    steps = strongest(graph).astype(bool).astype(np.float32)
    # Half a path marks a pair as wanted without adding to its whole number of paths.
    wanted = (graph + held).astype(bool).astype(np.float32) / 2
    for start, end, paths in product_slices(steps.T.tocsr(), steps):
        upper = triu(paths + wanted[start:end], start + 1, "csr").tocoo()
        yield statistics.look_up(upper.row + start, upper.col), np.floor(upper.data).astype(float)


def _tie(statistics: PairStatistics, edges: Edges, min_surprise: float) -> Floats:
    surprise = surprise_of(statistics, edges, graded=True)
    surprise = np.minimum(surprise, MOST_SURPRISE_PER_BASKET * edges.counts)
    odds = (surprise / (EVEN_SHARE * min_surprise)) ** STEEPNESS
    # Rounded, so that the order in which decayed counts were summed cannot tip a decision.
    return np.asarray((odds / (1 + odds)).round(6))
