"""The method of Kumar, Chandrashekar and Jawahar's "Logical Itemset Mining", to the letter."""

from collections.abc import Callable

from stream_lism.mining.itemsets.describing import Groups
from stream_lism.mining.itemsets.maximal_cliques import maximal_cliques
from stream_lism.mining.links.denoising import denoise
from stream_lism.mining.links.edges import joined
from stream_lism.mining.links.explanation import Calibration
from stream_lism.mining.links.measures import Scale
from stream_lism.mining.links.pair_statistics import PairStatistics
from stream_lism.mining.stages import Stages
from stream_lism.settings.mining import MiningSettings

MIN_COUNT = 5
MIN_CONSISTENCY = 0.1

# However few itemsets are wanted, they are the best of this many.
CLIQUES_TO_CHOOSE_FROM = 200_000


def run_paper(
    statistics: PairStatistics, scale: Scale, settings: MiningSettings, clock: Callable[[], float]
) -> Stages:
    min_count = MIN_COUNT if settings.min_count is None else settings.min_count
    least = MIN_CONSISTENCY if settings.min_consistency is None else settings.min_consistency
    edges = joined(statistics.pairs(min_count), statistics.size)
    denoised = denoise(edges, scale, least)
    most = max(settings.max_itemsets, CLIQUES_TO_CHOOSE_FROM)
    end = clock() + settings.max_seconds
    sizes = range(settings.min_size, (settings.max_size or statistics.size) + 1)
    cliques, cut_short = maximal_cliques(denoised.edges, sizes, most, lambda: clock() > end)
    total = edges.counts.sum().item()
    calibration = Calibration(
        "paper", scale, True, min_count, 0, least, total, statistics.hidden_total
    )
    graph = denoised.edges.matrix(denoised.consistency)
    return Stages(calibration, edges.marginals(), denoised, graph, Groups(cliques), cut_short)
