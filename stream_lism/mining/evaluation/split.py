"""Setting baskets aside to judge by."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.model.errors import InputError

FEWEST_BASKETS = 20
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Split:
    """The baskets to learn from, those to judge by, and a sentence on how they were parted."""

    learning: Baskets
    judging: Baskets
    description: str


def split_baskets(baskets: Baskets, holdout: float) -> Split:
    """Hold out the latest share, or a fixed random one if times cannot part the baskets."""
    if not 0 < holdout < 1:
        raise InputError(f"the share to hold out must be between 0 and 1, not {holdout}")
    wanted = round(holdout * len(baskets))
    if len(baskets) < FEWEST_BASKETS or not 0 < wanted < len(baskets):
        raise InputError(
            f"cannot hold out {holdout:.0%} of {len(baskets):,} baskets: it takes"
            f" {FEWEST_BASKETS} or more, and some on each side"
        )
    cut = _cut(baskets, wanted)
    if cut is None:
        held = np.random.default_rng(0).permutation(len(baskets)) < wanted
        how = "others, drawn at random since their times are missing or too alike"
    else:
        held = baskets.times >= cut
        how = f"from {EPOCH + timedelta(seconds=cut):%Y-%m-%d %H:%M} UTC on"
    description = f"Learnt from {(~held).sum():,} baskets and judged on {held.sum():,} {how}."
    return Split(baskets.select(~held), baskets.select(held), description)


def _cut(baskets: Baskets, wanted: int) -> float | None:
    """The time from which about `wanted` baskets date. Those with no time count as earlier."""
    times, counts = np.unique(baskets.times[~np.isnan(baskets.times)], return_counts=True)
    later = counts.sum() - np.cumsum(counts)[:-1]
    if not len(later):
        return None
    best = np.argmin(abs(later - wanted))
    return float(times[best + 1]) if wanted / 2 <= later[best] <= 2 * wanted else None
