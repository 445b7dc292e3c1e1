"""From the counts of a window to described itemsets, by either method."""

from collections.abc import Callable, Sequence
from time import monotonic

from stream_lism.baskets.categories import main_categories
from stream_lism.counts.window import WindowCounts
from stream_lism.mining.auto import run_auto
from stream_lism.mining.itemsets.describing import describe
from stream_lism.mining.links.measures import Scale
from stream_lism.mining.links.pair_statistics import pair_statistics
from stream_lism.mining.mined import Mined
from stream_lism.mining.paper import run_paper
from stream_lism.mining.stages import notes_on
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Itemset
from stream_lism.model.tables import Found
from stream_lism.settings.mining import MiningSettings

NOTHING_EXCLUDED = Exclusions()


def mine_counts(
    window: WindowCounts,
    settings: MiningSettings,
    *,
    exclusions: Exclusions = NOTHING_EXCLUDED,
    previous: Sequence[Itemset] = (),
    clock: Callable[[], float] = monotonic,
) -> Mined:
    """Find the logical itemsets of a window, starting from the `previous` ones.

    Only the paper's search for cliques reads the `clock`, to keep to its budget.
    """
    statistics = pair_statistics(window, settings.method, exclusions)
    scale = Scale(
        settings.measure, settings.smoothing, statistics.size - int(statistics.excluded.sum())
    )
    if settings.method == "paper":
        stages = run_paper(statistics, scale, settings, clock)
    else:
        stages = run_auto(
            statistics, scale, settings, previous, main_categories(window.whole.categories)
        )
    itemsets = describe(stages.groups, stages.graph, statistics, window, previous)
    notes = notes_on(len(itemsets), stages, statistics, window, settings)
    return Mined(
        Found(itemsets[: settings.max_itemsets], notes),
        stages.cut_short or len(itemsets) > settings.max_itemsets,
        stages.denoised.quality,
        stages.calibration,
        window,
        statistics,
        stages.graph,
        stages.denoised.edges,
        stages.marginals,
    )
