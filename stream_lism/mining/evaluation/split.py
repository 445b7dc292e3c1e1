"""Setting baskets aside to judge by."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import blake2b

import numpy as np

from stream_lism.baskets.batch import Baskets, Mask
from stream_lism.model.errors import InputError

FEWEST_BASKETS = 20
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Split:
    """The baskets to learn from, those to judge by, and a sentence on how they were parted."""

    learning: Baskets
    judging: Baskets
    description: str


def split_baskets(baskets: Baskets, holdout: float, *, by_time: bool = False) -> Split:
    """Hold out some shoppers, so that no habit can confirm itself.

    Failing that, or `by_time`, hold out the latest baskets; and failing that, a fixed random share.
    """
    if not 0 < holdout < 1:
        raise InputError(f"the share to hold out must be between 0 and 1, not {holdout}")
    wanted = round(holdout * len(baskets))
    if len(baskets) < FEWEST_BASKETS or not 0 < wanted < len(baskets):
        raise InputError(
            f"cannot hold out {holdout:.0%} of {len(baskets):,} baskets: it takes"
            f" {FEWEST_BASKETS} or more, and some on each side"
        )
    if not by_time and (other := _of_other_shoppers(baskets, wanted)):
        held, how = other[0], f"of {other[1]:,} other shoppers"
    elif (cut := _cut(baskets, wanted)) is None:
        held = np.random.default_rng(0).permutation(len(baskets)) < wanted
        how = "others, drawn at random since their times are missing or too alike"
    else:
        held = baskets.times >= cut
        how = f"from {EPOCH + timedelta(seconds=cut):%Y-%m-%d %H:%M} UTC on"
    description = f"Learnt from {(~held).sum():,} baskets and judged on {held.sum():,} {how}."
    return Split(baskets.select(~held), baskets.select(held), description)


def _of_other_shoppers(baskets: Baskets, wanted: int) -> tuple[Mask, int] | None:
    """About `wanted` baskets, which are all that a fixed choice of shoppers have; and how many.

    A basket with no shopper is its own.
    """
    shoppers = baskets.shoppers
    if shoppers is None or not (shoppers.counts() > 1).any():
        return None
    digests = [blake2b(str(own).encode(), digest_size=7).digest() for own in shoppers.values]
    draws = np.array([*map(int.from_bytes, digests), 0])[shoppers.codes]
    anonymous = shoppers.codes < 0
    draws[anonymous] = np.random.default_rng(0).integers(1 << 56, size=anonymous.sum())
    held = draws <= np.partition(draws, wanted - 1)[wanted - 1]
    if held.sum() > 2 * wanted or held.all():
        return None
    return held, len(np.unique(draws[held]))


def _cut(baskets: Baskets, wanted: int) -> float | None:
    """The time from which about `wanted` baskets date. Those with no time count as earlier."""
    times, counts = np.unique(baskets.times[~np.isnan(baskets.times)], return_counts=True)
    later = counts.sum() - np.cumsum(counts)[:-1]
    if not len(later):
        return None
    best = np.argmin(abs(later - wanted))
    return float(times[best + 1]) if wanted / 2 <= later[best] <= 2 * wanted else None
