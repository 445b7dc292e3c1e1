"""The usual methods that ours are compared with."""

from itertools import chain, islice

import numpy as np

from stream_lism.baskets.batch import Baskets, Floats
from stream_lism.baskets.ragged import Integers
from stream_lism.counts.pairs import Counts
from stream_lism.mining.frequent.itemsets import frequent_itemsets
from stream_lism.mining.frequent.results import FrequentItemsets
from stream_lism.model.errors import InputError

NEIGHBOURS = 100
# Added to basket counts, so that two items seen once, together, do not look identical.
SHRINKAGE = 10


class BestSellers:
    """Suggests the items in the most baskets."""

    def __init__(self, counts: Counts) -> None:
        self._ranked = [counts.items[n] for n in np.argsort(-counts.occurrences, kind="stable")]

    def __call__(self, cart: list[str], top: int) -> list[str]:
        return list(islice((item for item in self._ranked if item not in cart), top))


class ItemNeighbours:
    """Item-kNN: sums the cosines of the cart's nearest neighbours. Best-sellers fill the rest."""

    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self._pairs = (counts.pairs + counts.pairs.T).tocsr()
        self._scales = (counts.occurrences + SHRINKAGE) ** -0.5
        self._best_sellers = BestSellers(counts)
        self._nearest: dict[int, tuple[Integers, Floats]] = {}

    def __call__(self, cart: list[str], top: int) -> list[str]:
        held = [number for number in map(self._counts.number, cart) if number is not None]
        ranked = []
        if held:
            others, cosines = map(np.concatenate, zip(*map(self._neighbours, held), strict=True))
            distinct, positions = np.unique(others, return_inverse=True)
            best = distinct[np.argsort(-np.bincount(positions, cosines), kind="stable")]
            ranked = [self._counts.items[number] for number in best[: top + len(held)]]
        offered = dict.fromkeys(chain(ranked, self._best_sellers(cart, top)))
        return [item for item in offered if item not in cart][:top]

    def _neighbours(self, item: int) -> tuple[Integers, Floats]:
        if item not in self._nearest:
            span = slice(*self._pairs.indptr[item : item + 2])
            others = self._pairs.indices[span]
            cosines = self._pairs.data[span] * self._scales[others] * self._scales[item]
            best = np.argsort(-cosines, kind="stable")[:NEIGHBOURS]
            self._nearest[item] = others[best], cosines[best]
        return self._nearest[item]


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
