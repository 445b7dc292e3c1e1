"""How firmly two items belong in one itemset, from 0 to 1.

A link must stand out among all possible pairs. Between two items that share a neighbour, less
evidence is telling, so these pairs are weighed again on a sliding scale. A *tie* estimates the
chance that as many other shoppers would show the pair clearly, at twice what chance predicts.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, triu

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.mining.links import chance
from stream_lism.mining.links.edges import Edges, joined, values_at
from stream_lism.mining.links.evidence import Proven, correlations
from stream_lism.mining.links.pair_statistics import PairStatistics
from stream_lism.mining.links.two_hop import MOST_NEIGHBOURS, product_slices, strongest

EVEN = 0.5

# The odds that a pair shows again are even at this surprise, and rise with this power of it. In a
# small feed, where less proves a link, they are even at a share of what does.
EVEN_SURPRISE = 8.5
EVEN_SHARE = 0.9
STEEPNESS = 1.6
# Their log rises by this much when the two items have all their neighbours in common.
SHARED_NEIGHBOURS = 1.5
# The log odds that its lift is truly two or more, for each standard deviation that it is above.
LIFT_SLOPE = 1.3

# However rare two items are, a shopper is only so much evidence. An anonymous basket is less, as
# several may be one shopper's habit.
MOST_SURPRISE_PER_SHOPPER = 3.75
MOST_SURPRISE_PER_BASKET = 3.0
# The most for a pair of too few shoppers. Being below even, it cannot hold a member by itself.
FEW_SHOPPERS_TIE = 0.45

# Two items with this share of their neighbours in common fill one place in an intent.
TWIN_SHARE = 0.9

NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class Ties:
    """The symmetric matrix of ties, and the links to grow itemsets from, most promising first.

    For each entry, `importance` is its count's excess over chance, less as its tie is in doubt.
    For each seed, `shared` is how many neighbours its two items share.
    """

    matrix: csr_array
    importance: Floats
    seeds: Edges
    shared: Floats


def ties_of(
    statistics: PairStatistics,
    proven: Proven,
    graph: csr_array,
    held: csr_array,
    allowed: Callable[[Edges], Mask],
) -> Ties:
    """Weigh the pairs that are linked, share a neighbour, or are `held` by a previous itemset.

    Nearly proven pairs count as neighbours here. One that is not `allowed` counts as never seen.
    """
    near = proven.near.where(allowed(proven.near))
    near = near.where(near.touch(np.diff(graph.indptr) > 0))
    neighbours = near.matrix(near.counts / np.sqrt(np.multiply(*near.ends(statistics.marginals))))
    degrees = np.diff(neighbours.indptr)
    parts, columns = [], [np.empty((2, 0))]
    for edges, shared in _candidates(statistics, neighbours, held):
        seen = edges.counts > NEGLIGIBLE
        seen[seen] = allowed(edges.where(seen))
        lengths = np.multiply(*edges.ends(degrees.clip(1, MOST_NEIGHBOURS)))
        overlap = np.minimum(shared / np.sqrt(lengths), 1)
        tie = np.zeros(len(edges))
        tie[seen] = _tie(statistics, edges.where(seen), overlap[seen], proven.min_surprise)
        twins = (shared >= 2) & (shared >= TWIN_SHARE * np.maximum(*edges.ends(degrees)))
        tie[twins] = np.maximum(tie[twins], EVEN)
        parts.append(edges.where(kept := tie > NEGLIGIBLE))
        columns.append(np.stack([tie[kept], shared[kept]]))
    edges, (tie, shared) = joined(parts, statistics.size), np.hstack(columns)

    # Items that are seldom apart may be most of a feed, and so most of what chance predicts.
    excess = np.maximum(edges.counts - statistics.expected(edges), np.sqrt(edges.counts))
    importance = (excess * np.maximum(2 * tie - 1, NEGLIGIBLE) ** 2).round(6)
    firm = np.flatnonzero((tie > EVEN) & (values_at(graph, edges.first, edges.second) > 0))
    promise = np.sqrt(excess[firm].round(6)) * (1 + shared[firm])
    seeds = firm[np.argsort(-promise, kind="stable")]
    return Ties(edges.matrix(tie), edges.matrix(importance).data, edges.take(seeds), shared[seeds])


def _candidates(
    statistics: PairStatistics, neighbours: csr_array, held: csr_array
) -> Iterator[tuple[Edges, Floats]]:
    """Slices of the pairs worth weighing, and how many neighbours each pair shares."""
    steps = strongest(neighbours).astype(bool).astype(np.float32)
    # Half a path marks a pair as wanted without adding to its whole number of paths.
    wanted = (neighbours + held).astype(bool).astype(np.float32) / 2
    for start, end, paths in product_slices(steps.T.tocsr(), steps):
        upper = triu(paths + wanted[start:end], start + 1, "csr").tocoo()
        yield statistics.look_up(upper.row + start, upper.col), np.floor(upper.data).astype(float)


def _tie(statistics: PairStatistics, edges: Edges, overlap: Floats, min_surprise: float) -> Floats:
    counts, expected = edges.counts, statistics.expected(edges)
    each = MOST_SURPRISE_PER_SHOPPER if statistics.has_shoppers else MOST_SURPRISE_PER_BASKET
    even = min(EVEN_SURPRISE, EVEN_SHARE * min_surprise)

    def shows_again(surprise: Floats) -> Floats:
        odds = (surprise.clip(0, each * counts) / even) ** STEEPNESS
        odds *= np.exp(SHARED_NEIGHBOURS * overlap)
        return np.asarray(odds / (1 + odds))

    lifted = chance.surprise(np.maximum(counts, expected), expected, np.log) * (counts > expected)
    # The count is binomial among the rarer item's baskets, so it varies less as it nears them all.
    apart = 1 - edges.baskets / (np.minimum(*edges.ends(statistics.occurrences)) + 2)
    deviations = (counts - chance.LEAST_LIFT * expected) / np.sqrt(counts * apart)
    high_enough = (1 + np.tanh(LIFT_SLOPE * deviations / 2)) / 2
    correlated = chance.correlation_surprise(counts, *correlations(statistics, edges), np.log)
    tie = np.maximum(shows_again(lifted) * high_enough, shows_again(correlated))
    if statistics.has_shoppers:
        tie = np.where(counts < chance.LEAST_SHOPPERS, np.minimum(tie, FEW_SHOPPERS_TIE), tie)
    # Rounded, so that the order in which decayed counts were summed cannot tip a decision.
    return np.asarray(tie.round(6))
