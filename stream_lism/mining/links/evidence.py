"""The first stage of `auto`: the pairs that chance does not explain."""

from dataclasses import dataclass

import numpy as np

from stream_lism.baskets.batch import Floats
from stream_lism.mining.links import chance
from stream_lism.mining.links.edges import Edges, joined
from stream_lism.mining.links.pair_statistics import PairStatistics

FALSE_DISCOVERY_RATE = 0.05
# The later stages slow down with the links, and a feed that repeats itself proves every pair.
MOST_LINKS = 1_000_000
# Luck gives a pair this surprise about once in a thousand.
NEAR_SURPRISE = 7.0


@dataclass(frozen=True)
class Proven:
    """The pairs that pass, the least surprise that does, and whether `MOST_LINKS` raised it.

    `near` holds them too, with the pairs that nearly pass.
    """

    edges: Edges
    near: Edges
    min_surprise: float
    crowded: bool


def proven_pairs(statistics: PairStatistics, min_count: float) -> Proven:
    """One pass over the pairs, which keeps at most a few million at a time."""
    items = int(np.count_nonzero(statistics.marginals))
    tests, room = max(1, items * (items - 1) // 2), 2 * MOST_LINKS
    # A pair under this floor is not near, and could pass only among more than there is room for.
    floor = min(NEAR_SURPRISE, np.log(max(1, tests / room) / FALSE_DISCOVERY_RATE))
    parts, surprise = [], np.empty(0)
    for edges in statistics.pairs(min_count):
        own = surprise_of(statistics, edges)
        parts.append(edges.where(own >= floor))
        surprise = np.r_[surprise, own[own >= floor]]
        if len(surprise) > 2 * room:
            floor = np.partition(surprise, -room)[-room]
            parts = [joined(parts, statistics.size).where(surprise >= floor)]
            surprise = surprise[surprise >= floor]
    least = benjamini_hochberg(surprise, tests)
    last_in = np.partition(surprise, -MOST_LINKS)[-MOST_LINKS] if len(surprise) > MOST_LINKS else 0
    crowded = bool(((least <= surprise) & (surprise < last_in)).any())
    least = float(last_in) if crowded else least
    kept, near = joined(parts, statistics.size), least if crowded else min(least, NEAR_SURPRISE)
    return Proven(kept.where(surprise >= least), kept.where(surprise >= near), least, crowded)


def benjamini_hochberg(surprise: Floats, tests: int) -> float:
    """The least surprise at which false links are expected to be the allowed share of all.

    `tests` counts every pair that might have been seen, not only those that were.
    """
    needed = np.log(tests / FALSE_DISCOVERY_RATE / np.arange(1, len(surprise) + 2))
    passing = np.flatnonzero(np.sort(surprise)[::-1] >= needed[:-1])
    return float(needed[passing[-1] if len(passing) else 0])


def surprise_of(statistics: PairStatistics, edges: Edges) -> Floats:
    """Minus the log of each pair's chance, or 0 where its lift is too low to matter."""
    expected, correlated = statistics.expected(edges), correlations(statistics, edges)
    return np.asarray(chance.evidence(edges.counts, expected, *correlated, np.log))


def correlations(statistics: PairStatistics, edges: Edges) -> tuple[Floats, Floats]:
    """Each pair's phi over the baskets, and how many independent baskets that is worth."""
    baskets = statistics.baskets
    phi = chance.correlation(edges.baskets, edges.ends(statistics.occurrences), baskets)
    return np.ones(len(edges)) if statistics.all_alike else phi, baskets * edges.shoppers_per_basket
