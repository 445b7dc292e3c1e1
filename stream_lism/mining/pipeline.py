"""The stages in order, for both methods."""

from collections.abc import Callable, Sequence
from time import monotonic

from stream_lism.counting.view import View
from stream_lism.exclusions import Exclusions
from stream_lism.mining.denoising import denoise
from stream_lism.mining.describing import Groups, describe
from stream_lism.mining.edges import joined
from stream_lism.mining.evidence import LEAST_COUNT, weigh
from stream_lism.mining.explanation import Calibration
from stream_lism.mining.measures import Scale
from stream_lism.mining.mined import Mined
from stream_lism.mining.soft_cliques import soft_cliques
from stream_lism.mining.source import source_of
from stream_lism.results import Found, Itemset
from stream_lism.settings.mining import MiningSettings

NOTHING_EXCLUDED = Exclusions()


def mine_view(
    view: View,
    settings: MiningSettings,
    *,
    exclusions: Exclusions = NOTHING_EXCLUDED,
    previous: Sequence[Itemset] = (),
    clock: Callable[[], float] = monotonic,
) -> Mined:
    """Find the logical itemsets of a view, starting from the `previous` ones."""
    source = source_of(view, settings.method, exclusions)
    scale = Scale(settings.measure, settings.smoothing, source.size - int(source.excluded.sum()))
    paper, truncated, min_surprise = settings.method == "paper", False, 0.0
    min_count = (
        settings.min_count if settings.min_count is not None else 5 if paper else LEAST_COUNT
    )
    least = settings.min_consistency if settings.min_consistency is not None else 0.1 * paper
    if paper:
        from stream_lism.mining.cliques import maximal_cliques

        edges = joined(source.pairs(min_count), source.size)
        denoised = denoise(edges, scale, least)
        graph = denoised.edges.matrix(denoised.consistency)
        end = clock() + settings.max_seconds
        cliques, truncated = maximal_cliques(
            denoised.edges, settings.min_size, settings.max_itemsets, lambda: clock() > end
        )
        groups = Groups(cliques)
    else:
        evidence = weigh(source, min_count)
        edges, min_surprise = evidence.proven, evidence.min_surprise
        denoised = denoise(edges, scale, least, (source.marginals, 2 * source.total))
        graph = denoised.edges.matrix(denoised.consistency)
        groups = soft_cliques(graph)
    itemsets = [
        s
        for s in describe(groups, graph, source, view, previous)
        if len(s.items) >= settings.min_size
    ]
    notes = ["The result is truncated."] * truncated + ["No pair was kept."] * (not itemsets)
    total, hidden = edges.counts.sum().item(), source.counts.total - source.total
    calibration = Calibration(
        settings.method, scale, source.with_bulk, min_count, min_surprise, least, total, hidden
    )
    return Mined(
        Found(itemsets, notes),
        truncated,
        denoised.quality,
        calibration,
        source,
        graph,
        edges.marginals(),
    )
