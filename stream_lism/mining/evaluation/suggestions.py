"""How often suggestions, ours or the usual methods', find an item taken out of a basket."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from msgspec import Struct

from stream_lism.baskets.batch import Baskets, Floats
from stream_lism.baskets.ragged import Integers
from stream_lism.counts.pairs import Counts
from stream_lism.model.items import LARGEST_ORDINARY_BASKET

MOST_CARTS = 3_000
NEIGHBOURS = 100
# Added to basket counts, so that two items seen once, together, do not look identical.
SHRINKAGE = 10

# Given a cart and a number, that many items at most, best first.
Suggester = Callable[[list[str], int], Sequence[str]]


class SuggestionScore(Struct, frozen=True, tag="suggestions", tag_field="subject"):
    """The share of `carts` whose hidden item was in the `top`, give or take `margin` at 95%."""

    method: str
    carts: int
    top: int
    hit_rate: float
    margin: float
    mean_reciprocal_rank: float


@dataclass(frozen=True)
class Trial:
    """A basket split into a cart and the one item that was taken out."""

    cart: list[str]
    hidden: str


def trials_of(baskets: Baskets) -> list[Trial]:
    """A fixed random choice of ordinary baskets, each short of one random item."""
    rng = np.random.default_rng(0)
    suitable = np.flatnonzero((baskets.sizes >= 2) & (baskets.sizes <= LARGEST_ORDINARY_BASKET))
    carts = baskets.select(rng.permutation(suitable)[:MOST_CARTS])
    return [Trial(cart, cart.pop(rng.integers(len(cart)))) for cart in carts]


def score_suggester(
    method: str, suggest: Suggester, trials: Sequence[Trial], top: int
) -> SuggestionScore:
    offers = ((trial.hidden, suggest(trial.cart, top)) for trial in trials)
    ranks = [offered.index(hidden) + 1 for hidden, offered in offers if hidden in offered]
    carts = len(trials)
    # Agresti and Coull's interval, which stays honest with few carts or no hits.
    centre = (len(ranks) + 2) / (carts + 4)
    margin = 1.96 * math.sqrt(centre * (1 - centre) / (carts + 4))
    reciprocal = sum(1 / rank for rank in ranks) / carts
    return SuggestionScore(method, carts, top, len(ranks) / carts, margin, reciprocal)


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
