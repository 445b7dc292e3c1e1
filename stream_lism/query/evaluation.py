"""Our itemsets and suggestions beside the usual methods, on the user's own baskets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.packing import rolled_up
from stream_lism.counts.window import count_window
from stream_lism.mining.evaluation.itemsets import (
    JUDGED_ITEMSETS,
    ItemsetJudge,
    ItemsetScore,
    maximal_itemsets,
)
from stream_lism.mining.evaluation.split import Split, split_baskets
from stream_lism.mining.evaluation.suggestions import (
    BestSellers,
    ItemNeighbours,
    Suggester,
    SuggestionScore,
    score_suggester,
    trials_of,
)
from stream_lism.mining.frequent.itemsets import frequent_itemsets
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.frequent import FrequentItemset
from stream_lism.model.results import Itemset
from stream_lism.model.tables import Found
from stream_lism.query.local_client import LocalClient
from stream_lism.settings.mining import MiningSettings


@dataclass(frozen=True)
class Evaluation:
    """One score for each method, ours first. `notes` tell of the split and the thresholds."""

    itemsets: list[ItemsetScore]
    suggestions: list[SuggestionScore]
    notes: list[str]


def evaluate(
    baskets: Baskets,
    settings: MiningSettings | None = None,
    *,
    holdout: float = 0.25,
    by_time: bool = False,
    top: int = 10,
    min_support: float | None = None,
    exclusions: Exclusions | None = None,
) -> Evaluation:
    """Judge every method on the share `holdout`: other shoppers' baskets, or else later ones.

    `settings` apply to both of our methods, but for the thresholds, which are the paper's alone.
    `min_support` is for the maximal frequent itemsets; unset, it gives about as many as we find.
    """
    settings = settings or MiningSettings()
    split = split_baskets(
        _without(baskets, exclusions) if exclusions else baskets, holdout, by_time=by_time
    )
    options = settings.updated(method="paper").model_dump()
    paper = LocalClient(split.learning, **options)
    options.update(method="auto", min_count=None, min_consistency=None)
    auto = LocalClient(split.learning, **options)
    mined, notes = {"auto": auto.itemsets(), "paper": paper.itemsets()}, [split.description]
    notes += [f"{method}: {note}" for method, found in mined.items() for note in found.notes]
    itemsets = _score_itemsets(split, mined, min_support)
    suggestions = _score_suggestions(auto, split, top)
    return Evaluation(itemsets[:], suggestions[:], notes + itemsets.notes + suggestions.notes)


def _without(baskets: Baskets, exclusions: Exclusions) -> Baskets:
    blanks = {
        item: "" for item in baskets.items if exclusions.covers(item, baskets.names.get(item))
    }
    kept = rolled_up(baskets, blanks)
    return kept.keep(kept.sizes > 0)


def _score_itemsets(
    split: Split, mined: Mapping[str, Sequence[Itemset]], min_support: float | None
) -> Found[ItemsetScore]:
    if min_support is None:
        wanted = max(len(mined["auto"]), 1)
        maximal, min_support = maximal_itemsets(split.learning, wanted)
    else:
        maximal = frequent_itemsets(split.learning, min_support, kind="maximal", min_size=2)
    judge = ItemsetJudge(split.judging)
    methods: dict[str, Sequence[Itemset | FrequentItemset]] = {**mined, "maximal frequent": maximal}
    scores = [
        judge.score(method, len(found), [row.items for row in found[:JUDGED_ITEMSETS]])
        for method, found in methods.items()
    ]
    return Found(scores, [f"Maximal frequent itemsets have a minimum support of {min_support:,g}."])


def _score_suggestions(ours: LocalClient, split: Split, top: int) -> Found[SuggestionScore]:
    if not (trials := trials_of(split.judging)):
        return Found([], ["No held-out basket has 2 to 100 items, so suggestions are not judged."])
    window = count_window(split.learning)
    counts = window.everything if window.with_bulk else window.ordinary
    suggesters: dict[str, Suggester] = {
        "stream-lism": lambda cart, top: [found.item for found in ours.suggest(cart, top)],
        "item-kNN": ItemNeighbours(counts),
        "best-sellers": BestSellers(counts),
    }
    return Found(score_suggester(name, each, trials, top) for name, each in suggesters.items())
