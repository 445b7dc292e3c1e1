"""The first stage of `auto`: the pairs that chance does not explain."""

import numpy as np

from stream_lism.baskets.batch import Floats
from stream_lism.baskets.ragged import Integers
from stream_lism.mining.links import chance
from stream_lism.mining.links.edges import Edges, joined
from stream_lism.mining.links.pair_statistics import PairStatistics

FALSE_DISCOVERY_RATE = 0.05
# The later stages slow down with the links, and a feed that repeats itself proves every pair.
MOST_LINKS = 1_000_000


def proven_pairs(source: PairStatistics, min_count: float) -> tuple[Edges, float, bool]:
    """The pairs that pass, the least surprise that does, and whether `MOST_LINKS` raised it."""
    parts, surprises = [], [np.empty(0)]
    for edges in source.pairs(min_count):
        surprise = surprise_of(source, edges)
        possible = surprise >= -np.log(FALSE_DISCOVERY_RATE)
        parts.append(edges.where(possible))
        surprises.append(surprise[possible])
    surprise, items = np.concatenate(surprises), int(np.count_nonzero(source.marginals))
    least = benjamini_hochberg(surprise, max(1, items * (items - 1) // 2))
    last_in = np.partition(surprise, -MOST_LINKS)[-MOST_LINKS] if len(surprise) > MOST_LINKS else 0
    crowded = bool(((least <= surprise) & (surprise < last_in)).any())
    least = float(last_in) if crowded else least
    return joined(parts, source.size).where(surprise >= least), least, crowded


def benjamini_hochberg(surprise: Floats, tests: int) -> float:
    """The least surprise at which false links are expected to be the allowed share of all.

    `tests` counts every pair that might have been seen, not only those that were.
    """
    needed = np.log(tests / FALSE_DISCOVERY_RATE / np.arange(1, len(surprise) + 2))
    passing = np.flatnonzero(np.sort(surprise)[::-1] >= needed[:-1])
    return float(needed[passing[-1] if len(passing) else 0])


def surprise_of(source: PairStatistics, edges: Edges, *, graded: bool = False) -> Floats:
    """Minus the log of each pair's chance, or 0 where its lift is too low to matter.

    If `graded`, the surprise fades out around the least lift, over the count's own uncertainty.
    """
    counts, expected = edges.counts, source.expected(edges)
    at = np.flatnonzero(counts > expected if graded else counts >= chance.LEAST_LIFT * expected)
    counts, expected = counts[at], expected[at]
    surprise = np.zeros(len(edges))
    surprise[at] = np.maximum(chance.surprise(counts, expected, np.log), 0)
    if graded:
        deviations = (counts - chance.LEAST_LIFT * expected) / np.sqrt(counts)
        surprise[at] *= (1 + np.tanh(1.5 * deviations)) / 2
    close, correlated = _correlated(source, edges)
    surprise[close] = np.maximum(surprise[close], correlated)
    return surprise


def _correlated(source: PairStatistics, edges: Edges) -> tuple[Integers, Floats]:
    """The positions and surprise of the pairs whose items are seldom apart."""
    baskets, occurrences = source.counts.baskets, source.occurrences
    at = np.flatnonzero(edges.counts >= chance.least_count_to_correlate(baskets))
    ends = occurrences[edges.first[at]], occurrences[edges.second[at]]
    phi = chance.correlation(edges.counts[at], ends, baskets)
    if np.allclose(occurrences[occurrences > 0], baskets):
        phi = np.ones(len(at))  # All baskets are the same, and that basket is the one intent.
    tied = phi >= chance.LEAST_CORRELATION
    return at[tied], chance.correlation_surprise(phi[tied], baskets, np.log)
