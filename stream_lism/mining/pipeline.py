"""From a view of the counts to described itemsets, by either method."""

from collections.abc import Callable, Sequence
from time import monotonic

from stream_lism.counts.window import WindowCounts
from stream_lism.mining.auto import run_auto
from stream_lism.mining.itemsets.describing import describe
from stream_lism.mining.links.measures import Scale
from stream_lism.mining.links.pair_statistics import pair_statistics
from stream_lism.mining.mined import Mined
from stream_lism.mining.notes import notes_on
from stream_lism.mining.paper import run_paper
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Found, Itemset
from stream_lism.settings.mining import MiningSettings

NOTHING_EXCLUDED = Exclusions()


def mine_counts(
    view: WindowCounts,
    settings: MiningSettings,
    *,
    exclusions: Exclusions = NOTHING_EXCLUDED,
    previous: Sequence[Itemset] = (),
    clock: Callable[[], float] = monotonic,
) -> Mined:
    """Find the logical itemsets of a view, starting from the `previous` ones.

    Only the paper's search for cliques reads the `clock`, to keep to its budget.
    """
    source = pair_statistics(view, settings.method, exclusions)
    scale = Scale(settings.measure, settings.smoothing, source.size - int(source.excluded.sum()))
    if settings.method == "paper":
        stages = run_paper(source, scale, settings, clock)
    else:
        stages = run_auto(source, scale, settings, previous)
    itemsets = describe(stages.groups, stages.graph, source, view, previous)
    notes = notes_on(len(itemsets), stages, source, view, settings)
    return Mined(
        Found(itemsets[: settings.max_itemsets], notes),
        stages.cut_short or len(itemsets) > settings.max_itemsets,
        stages.denoised.quality,
        stages.calibration,
        view,
        source,
        stages.graph,
        stages.marginals,
    )
