"""The company that each item keeps, as a row whose product with another is their likeness."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from stream_lism.mining.links.edges import joined, values_at
from stream_lism.mining.links.evidence import surprise_of
from stream_lism.mining.links.explanation import Calibration
from stream_lism.mining.links.pair_statistics import PairStatistics

# An item in no more baskets than this has had little chance to prove its links.
RARE_BASKETS = 30

# A hint has this many baskets, and this share of the surprise that proves a link.
LEAST_HINT_COUNT = 2
LEAST_HINT_SHARE = 2 / 3

# The entry that lengthens a row with hints is no weaker than this share of the mean squared link.
LEAST_EXTRA = 0.5


def company_of(source: PairStatistics, graph: csr_array, calibration: Calibration) -> csr_array:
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
