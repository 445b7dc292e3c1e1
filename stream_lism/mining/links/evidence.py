"""The first stage of `auto`: the pairs that chance does not explain."""

import numpy as np

from stream_lism.baskets.batch import Floats
from stream_lism.mining.links import chance
from stream_lism.mining.links.edges import Edges, joined
from stream_lism.mining.links.pair_statistics import PairStatistics

FALSE_DISCOVERY_RATE = 0.05
# The later stages slow down with the links, and a feed that repeats itself proves every pair.
MOST_LINKS = 1_000_000


def proven_pairs(statistics: PairStatistics, min_count: float) -> tuple[Edges, float, bool]:
    """The pairs that pass, the least surprise that does, and whether `MOST_LINKS` raised it."""
    items = int(np.count_nonzero(statistics.marginals))
    tests, room = max(1, items * (items - 1) // 2), 2 * MOST_LINKS
    # A pair under this floor could pass only along with more pairs than there is room for.
    floor = np.log(max(1, tests / room) / FALSE_DISCOVERY_RATE)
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
    return joined(parts, statistics.size).where(surprise >= least), least, crowded


def benjamini_hochberg(surprise: Floats, tests: int) -> float:
    """The least surprise at which false links are expected to be the allowed share of all.

    `tests` counts every pair that might have been seen, not only those that were.
    """
    needed = np.log(tests / FALSE_DISCOVERY_RATE / np.arange(1, len(surprise) + 2))
    passing = np.flatnonzero(np.sort(surprise)[::-1] >= needed[:-1])
    return float(needed[passing[-1] if len(passing) else 0])


def surprise_of(statistics: PairStatistics, edges: Edges, *, graded: bool = False) -> Floats:
    """Minus the log of each pair's chance, or 0 where its lift is too low to matter.

    If `graded`, the surprise fades out around the least lift, over the count's own uncertainty.
    """
    counts, expected = edges.counts, statistics.expected(edges)
    occurrences, baskets = statistics.occurrences, statistics.baskets
    phi = chance.correlation(edges.baskets, edges.ends(occurrences), baskets)
    if statistics.all_alike:
        phi = np.ones(len(edges))
    independent = baskets * edges.shoppers_per_basket
    if not graded:
        return np.asarray(chance.evidence(counts, expected, phi, independent, np.log))
    fade = (1 + np.tanh(1.5 * ((counts - chance.LEAST_LIFT * expected) / np.sqrt(counts)))) / 2
    lifted = chance.surprise(np.maximum(counts, expected), expected, np.log) * (counts > expected)
    correlated = chance.correlation_surprise(counts, phi, independent, np.log)
    return np.asarray(np.maximum(lifted * fade, correlated))
