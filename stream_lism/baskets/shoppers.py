"""Telling a shopper from a card that stands in for many, such as one that cashiers scan."""

from dataclasses import replace

import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.labels import NO_LABEL, Labels
from stream_lism.baskets.ragged import Integers, ranges

# A card is suspect with this many trips, and this many times the median shopper's...
_FEWEST_TRIPS, _TIMES_THE_MEDIAN = 30, 10
# ...if they are this share of all trips, or this many on each day that it is used.
_IMPLAUSIBLE_SHARE, _IMPLAUSIBLE_TRIPS_A_DAY = 0.02, 8
# A household's lines repeat each other far more than the whole shop's do. A shared card's do not.
_HABITUAL = 2.5
_SECONDS_PER_DAY = 86_400


def without_shared_cards(baskets: Baskets) -> tuple[Baskets, list[str]]:
    """The baskets with no shopper where theirs is a shared card, and a note if there is one.

    A busy household is not one: were its trips anonymous, its list would pass for many people's.
    """
    if (shoppers := baskets.shoppers) is None:
        return baskets, []
    trips = shoppers.counts()
    known = trips[trips > 0]
    least = max(_FEWEST_TRIPS, _TIMES_THE_MEDIAN * np.median(known) if len(known) > 2 else 0)
    suspects = trips >= least
    if not suspects.any():
        return baskets, []

    theirs = np.flatnonzero(shoppers.among(suspects))
    theirs = theirs[np.argsort(shoppers.codes[theirs], kind="stable")]
    shared, sold = np.zeros(len(trips), bool), np.bincount(baskets.members)
    groups = np.split(theirs, np.cumsum(trips[suspects])[:-1])
    for card, own in zip(np.flatnonzero(suspects), groups, strict=True):
        if _is_implausibly_busy(baskets, own):
            lines = ranges(baskets.starts[own], baskets.starts[own + 1] - baskets.starts[own])
            bought = np.bincount(baskets.members[lines], minlength=len(sold))
            others = sold - bought if len(baskets) - len(own) >= _FEWEST_TRIPS else sold
            shared[card] = _repetition(bought) <= _HABITUAL * _repetition(others)
    if not shared.any():
        return baskets, []
    anonymous = shoppers.among(shared)
    note = (
        f"{int(anonymous.sum()):,} baskets count as having no shopper: their card "
        f"({int(shared.sum()):,} in all) makes too many trips to be one household's."
    )
    codes = np.where(anonymous, NO_LABEL, shoppers.codes).astype(np.int32)
    return replace(baskets, shoppers=Labels(shoppers.values, codes)), [note]


def digests_lost(before: Baskets, after: Baskets) -> tuple[int, ...]:
    """The cards that `without_shared_cards` took away, if they are digests and so may be shown."""
    old, new = before.shoppers, after.shoppers
    if old is new or old is None or new is None or old.values.dtype == object:
        return ()
    return tuple(sorted(old.values[old.counts() != new.counts()].tolist()))


def _is_implausibly_busy(baskets: Baskets, own: Integers) -> bool:
    times = baskets.times[own]
    dated = times[~np.isnan(times)]
    days = len(np.unique(dated // _SECONDS_PER_DAY))
    return len(own) >= _IMPLAUSIBLE_SHARE * len(baskets) or (
        days > 0 and len(dated) >= _IMPLAUSIBLE_TRIPS_A_DAY * days
    )


def _repetition(lines_by_item: Integers) -> float:
    """The chance that two different lines are of one item: Simpson's index."""
    lines = lines_by_item.astype(float)
    return float(lines @ (lines - 1) / max(lines.sum() * (lines.sum() - 1), 1))
