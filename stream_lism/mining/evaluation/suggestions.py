"""How often suggestions find an item that was taken out of a basket."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from stream_lism.baskets.batch import Baskets
from stream_lism.model.items import LARGEST_ORDINARY_BASKET

MOST_CARTS = 3_000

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
