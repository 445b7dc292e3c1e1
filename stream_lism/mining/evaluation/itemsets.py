"""How well itemsets hold on other baskets."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array
from scipy.special import pdtrc

from stream_lism.baskets.batch import Baskets
from stream_lism.counts.window import count_window
from stream_lism.mining.frequent.itemsets import frequent_itemsets
from stream_lism.mining.frequent.results import FrequentItemsets
from stream_lism.mining.links.pair_statistics import pair_statistics
from stream_lism.model.errors import InputError
from stream_lism.model.exclusions import Exclusions

JUDGED_ITEMSETS = 200
LEAST_LIFT = 2
SIGNIFICANCE = 0.01


class ItemsetScore(Struct, frozen=True, tag="itemsets", tag_field="subject"):
    """A method's number of `itemsets`. The other fields are about the first `judged` of them.

    `pairs` counts the distinct pairs that they claim, and `pairs_held` those that held. `recurring`
    counts the itemsets that some held-out basket has in full.
    """

    method: str
    itemsets: int
    judged: int
    mean_size: float
    items: int
    pairs: int
    pairs_held: int
    recurring: int


class ItemsetJudge:
    """Tests itemsets against held-out baskets. Pairs count by distinct shoppers, where known."""

    def __init__(self, baskets: Baskets) -> None:
        self._statistics = pair_statistics(count_window(baskets), "auto", Exclusions())
        self._numbers = {item: number for number, item in enumerate(baskets.items)}
        lines = np.ones(len(baskets.members), bool), baskets.members, baskets.starts
        self._holders = csr_array(lines, (len(baskets), len(baskets.items))).tocsc()

    def score(self, method: str, total: int, best: Sequence[Sequence[str]]) -> ItemsetScore:
        """Judge the `best` of a method's `total` itemsets."""
        pairs = {pair for items in best for pair in combinations(sorted(items), 2)}
        return ItemsetScore(
            method,
            itemsets=total,
            judged=len(best),
            mean_size=sum(map(len, best)) / max(len(best), 1),
            items=len({item for items in best for item in items}),
            pairs=len(pairs),
            pairs_held=self._held(pairs),
            recurring=sum(map(self._recurs, best)),
        )

    def _held(self, pairs: set[tuple[str, str]]) -> int:
        """How many pairs meet again, at least twice as often as chance and significantly so."""
        source = self._statistics
        numbered = [(source.number(a), source.number(b)) for a, b in pairs]
        known = np.array([pair for pair in numbered if None not in pair], np.int32)
        if not len(known) or not source.total:
            return 0
        seen = source.look_up(known[:, 0], known[:, 1]).counts
        # Marginals, unlike basket counts, allow for large baskets pairing everything.
        chance = source.marginals[known].prod(axis=1, dtype=float) / (2 * source.total)
        strong = seen >= np.maximum(2, LEAST_LIFT * chance)
        return int((pdtrc(seen[strong] - 1, chance[strong]) < SIGNIFICANCE).sum())

    def _recurs(self, items: Sequence[str]) -> bool:
        if not all(item in self._numbers for item in items):
            return False
        holders = self._holders[:, [self._numbers[item] for item in items]].indices
        return bool(np.bincount(holders).max() == len(items))


def maximal_itemsets(baskets: Baskets, wanted: int) -> tuple[FrequentItemsets, int]:
    """Lower the support by steps until `wanted` maximal sets have two items or more.

    Returns them with that support. It stops early at 2, or where the next step would explode.
    """
    support = max(len(baskets), 2)
    found = frequent_itemsets(baskets, support, kind="maximal", min_size=2)
    while len(found) < wanted and support > 2:
        lower = max(2, support * 2 // 3)
        try:
            found, support = frequent_itemsets(baskets, lower, kind="maximal", min_size=2), lower
        except InputError:
            break
    return found, support
