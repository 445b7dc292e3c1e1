"""From a view of the counts to described itemsets, by either method."""

from collections.abc import Callable, Sequence
from time import monotonic

from stream_lism.counting.view import View
from stream_lism.exclusions import Exclusions
from stream_lism.mining.auto import run_auto
from stream_lism.mining.describing import describe
from stream_lism.mining.measures import Scale
from stream_lism.mining.mined import Mined
from stream_lism.mining.paper import run_paper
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
    if settings.method == "paper":
        stages = run_paper(source, scale, settings, clock)
    else:
        stages = run_auto(source, scale, settings, previous)
    itemsets = [
        s
        for s in describe(stages.groups, stages.graph, source, view, previous)
        if len(s.items) >= settings.min_size
    ]
    truncated = stages.out_of_time
    notes = ["The result is truncated."] * truncated + ["No pair was kept."] * (not itemsets)
    return Mined(
        Found(itemsets, notes),
        truncated,
        stages.denoised.quality,
        stages.calibration,
        view,
        source,
        stages.graph,
        stages.marginals,
    )
