"""The first stage of `auto`: the pairs that chance does not explain."""

from dataclasses import dataclass

import numpy as np

from stream_lism.baskets.batch import Floats
from stream_lism.mining import chance
from stream_lism.mining.edges import Edges, joined
from stream_lism.mining.source import Source

FALSE_DISCOVERY_RATE = 0.05

# Two baskets prove nothing: one may be the other's repeat.
LEAST_COUNT = 2.5


@dataclass(frozen=True)
class Evidence:
    """The pairs above chance, how surprising each is, and the surprise that proves a link."""

    edges: Edges
    surprise: Floats
    min_surprise: float

    @property
    def proven(self) -> Edges:
        return self.edges.where(self.surprise >= self.min_surprise)


def weigh(source: Source, min_count: float) -> Evidence:
    parts, surprises = [], [np.empty(0)]
    for edges in source.pairs(min_count):
        surprise = _surprise(source, edges)
        notable = surprise > 2
        parts.append(edges.where(notable))
        surprises.append(surprise[notable])
    surprise = np.concatenate(surprises)
    items = int(np.count_nonzero(source.marginals))
    least = _benjamini_hochberg(surprise, max(1, items * (items - 1) // 2))
    return Evidence(joined(parts, source.size), surprise, least)


def _surprise(source: Source, edges: Edges) -> Floats:
    expected, baskets = source.expected(edges), source.counts.baskets
    surprise = np.zeros(len(edges))
    above = np.flatnonzero(edges.counts >= chance.LEAST_LIFT * expected)
    surprise[above] = chance.surprise(edges.counts[above], expected[above], np.log)
    common = np.flatnonzero(
        np.logical_and(*edges.ends(source.occurrences >= chance.COMMON_SHARE * baskets))
    )
    ends = source.occurrences[edges.first[common]], source.occurrences[edges.second[common]]
    phi = chance.correlation(edges.counts[common], ends, baskets)
    tied = phi >= chance.LEAST_CORRELATION
    surprise[common[tied]] = np.maximum(
        surprise[common[tied]], chance.correlation_surprise(phi[tied], baskets, np.log)
    )
    return surprise


def _benjamini_hochberg(surprise: Floats, tests: int) -> float:
    """The least surprise at which false links are expected to be the allowed share of all."""
    ordered = -np.sort(-surprise)
    needed = np.log(tests / FALSE_DISCOVERY_RATE / np.arange(1, len(ordered) + 2))
    passing = np.flatnonzero(ordered >= needed[:-1])
    return float(needed[passing[-1] if len(passing) else 0])
