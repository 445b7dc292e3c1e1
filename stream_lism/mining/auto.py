"""The default method: the paper's stages, with thresholds that come from the counts."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.ragged import starts_of
from stream_lism.mining.itemsets.soft_cliques import soft_cliques
from stream_lism.mining.itemsets.ties import ties_of
from stream_lism.mining.links.denoising import denoise
from stream_lism.mining.links.edges import Edges
from stream_lism.mining.links.evidence import proven_pairs
from stream_lism.mining.links.explanation import Calibration
from stream_lism.mining.links.measures import Scale
from stream_lism.mining.links.pair_statistics import PairStatistics
from stream_lism.mining.stages import Stages
from stream_lism.model.results import Itemset
from stream_lism.settings.mining import MiningSettings

# Two baskets prove nothing: the second may be the first one bought again. And a pair of fewer
# shoppers than this would publish what they bought.
MIN_COUNT = 3


def run_auto(
    statistics: PairStatistics, scale: Scale, settings: MiningSettings, previous: Sequence[Itemset]
) -> Stages:
    min_count = MIN_COUNT if settings.min_count is None else settings.min_count
    if statistics.has_shoppers:
        min_count = max(min_count, MIN_COUNT)
    min_consistency = settings.min_consistency or 0.0
    edges, min_surprise, crowded = proven_pairs(statistics, min_count)
    # Over ordered pairs, item probabilities sum to 1. The total stays fixed because, taken from
    # the links alone, it would erase an intent for being most of what is left.
    total = 2 * statistics.total
    denoised = denoise(edges, scale, min_consistency, (statistics.marginals, total))
    graph = denoised.edges.matrix(denoised.consistency)

    def allowed(pairs: Edges) -> Mask:
        consistency = scale.consistency(
            pairs.counts, *pairs.ends(statistics.marginals), total, np.log
        )
        return np.asarray(
            (pairs.counts >= (settings.min_count or 0)) & (consistency > min_consistency)
        )

    old = _numbered(previous, statistics)
    ties = ties_of(statistics, graph, _pairs_within(old, statistics.size), min_surprise, allowed)
    calibration = Calibration(
        "auto", scale, statistics.with_bulk, min_count, min_surprise, min_consistency, total,
        statistics.hidden_total,
    )  # fmt: skip
    groups = soft_cliques(ties, old, settings.min_size)
    return Stages(calibration, edges.marginals(), denoised, graph, groups, cut_short=crowded)


def _numbered(previous: Sequence[Itemset], statistics: PairStatistics) -> dict[str, list[int]]:
    """Each previous itemset's members that are still on sale, if there are two or more."""
    numbered = {}
    for itemset in previous:
        numbers = map(statistics.number, itemset.items)
        members = sorted(n for n in numbers if n is not None and statistics.occurrences[n] > 0)
        if len(members) >= 2:
            numbered[itemset.id] = members
    return numbered


def _pairs_within(groups: dict[str, list[int]], size: int) -> csr_array:
    members = np.fromiter(chain.from_iterable(groups.values()), np.int32)
    starts = starts_of(np.fromiter(map(len, groups.values()), np.int64))
    holds = csr_array((np.ones(len(members)), members, starts), (len(groups), size))
    return csr_array(holds.T @ holds)
