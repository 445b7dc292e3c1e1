"""What the stages of a method yield, and the notes on why a result is empty or incomplete."""

from dataclasses import dataclass

from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats
from stream_lism.counts.window import WindowCounts
from stream_lism.mining.itemsets.describing import Groups
from stream_lism.mining.links.denoising import Denoised
from stream_lism.mining.links.evidence import MOST_LINKS
from stream_lism.mining.links.explanation import Calibration
from stream_lism.mining.links.pair_statistics import PairStatistics
from stream_lism.model.items import LARGEST_ORDINARY_BASKET
from stream_lism.settings.mining import MiningSettings


@dataclass(frozen=True)
class Stages:
    """The outcome of a method. `marginals` are those of the pairs that passed its first stage."""

    calibration: Calibration
    marginals: Floats
    denoised: Denoised
    graph: csr_array
    groups: Groups
    cut_short: bool = False


def notes_on(
    found: int,
    stages: Stages,
    statistics: PairStatistics,
    window: WindowCounts,
    settings: MiningSettings,
) -> list[str]:
    """`found` counts the itemsets before any were cut for being too many."""
    notes = []
    if stages.cut_short and settings.method == "auto":
        notes.append(
            f"The result is truncated: only the {MOST_LINKS:,} pairs with the most evidence are "
            "linked. Does the feed repeat its baskets?"
        )
    elif stages.cut_short:
        notes.append(
            f"The result is truncated: the search for cliques ran out of time or room after "
            f"{found:,}. Raise min_count or min_consistency, or use the auto method."
        )
    elif found > settings.max_itemsets:
        notes.append(
            f"The result is truncated to the best {settings.max_itemsets:,} of {found:,} itemsets, "
            "by max_itemsets."
        )
    elif not found:
        notes.append(f"No itemsets: {_why_empty(stages, statistics, settings)}")
    orders, lines = window.amount(bulk=True)
    if orders and not statistics.with_bulk:
        share = lines / (lines + window.amount(bulk=False)[1])
        notes.append(
            f"Baskets of more than {LARGEST_ORDINARY_BASKET} items ({orders:,.0f}, with "
            f"{share:.{0 if share >= 0.1 else 1}%} of the lines) are taken as restocking orders: "
            "they count towards an itemset's size, but not as evidence."
        )
    if found and window.sample < 1:
        notes.append(f"Support is estimated from {window.sample:.2%} of the baskets.")
    return notes


def _why_empty(stages: Stages, statistics: PairStatistics, settings: MiningSettings) -> str:
    """The stage that removed the last pair, and its reason."""
    calibration, left = stages.calibration, stages.denoised.left
    measure, least = settings.measure, calibration.min_consistency
    if not statistics.baskets:
        return "there are no baskets to mine."
    if not statistics.total + statistics.hidden_total:
        return "no basket holds two items."
    if statistics.total < 1e-9:
        return "every pair holds an excluded item."
    if not any(map(len, statistics.pairs(calibration.min_count))):
        unit = "shoppers" if statistics.has_shoppers else "baskets"
        return (
            f"counting dropped every pair, as none has {calibration.min_count:g} {unit} or more "
            "(min_count)."
        )
    if not left:
        return (
            "the test of evidence dropped every pair, as none is seen clearly more often than "
            "chance predicts. More baskets may change that."
        )
    if not left[0]:
        return (
            f"the consistency stage dropped every pair, as none has {measure} above {least:g} "
            "(min_consistency). Items that make up most of the baskets cannot beat chance."
        )
    if not left[-1]:
        return (
            f"denoising dropped every pair. Measured against each other alone, none of the "
            f"{left[0]:,} consistent pairs kept its {measure} above {least:g} (min_consistency)."
        )
    if settings.min_size > 2:
        return f"discovery found no group of {settings.min_size} or more items (min_size)."
    return f"discovery found none of the {left[-1]:,} links firm enough yet. More baskets may do."
