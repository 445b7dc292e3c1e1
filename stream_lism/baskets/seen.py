"""Remembering the baskets of each day, to know a repeat when it comes."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.days import groups_of
from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.repeats import ANONYMOUS, Digests, first_deliveries

# Past this many digests, the days that were used longest ago are forgotten, to be loaded again.
_DIGESTS_HELD = 2_000_000


class Seen:
    """One partition's digests by day. `load` gives the stored ones of the days asked for."""

    def __init__(self, load: Callable[[Collection[int]], Mapping[int, Digests]]) -> None:
        self._load = load
        self._days: dict[int, Digests] = {}

    def admit(self, digests: Digests, days: Integers, undated: Mask) -> Mask:
        """Which baskets are new; those are remembered.

        A repeat has its original's time, and so its day. One whose day comes from its arrival
        may have crossed midnight, so it is looked for in the day before too.
        """
        new = first_deliveries(digests ^ np.where(digests == ANONYMOUS, 0, days).astype(np.uint64))
        identified = np.flatnonzero(new & (digests != ANONYMOUS))
        self._hold(
            {*days[identified].tolist(), *(days[identified][undated[identified]] - 1).tolist()}
        )
        for day, among in groups_of(days[identified]):
            positions = identified[among]
            own = digests[positions]
            repeat = _among(own, self._days[day])
            if undated[positions].any():
                repeat |= undated[positions] & _among(own, self._days[day - 1])
            new[positions[repeat]] = False
            added = np.sort(own[~repeat])
            self._days[day] = np.sort(np.concatenate([self._days[day], added]), kind="stable")
        return new

    def forget_before(self, day: int) -> None:
        self._days = {own: digests for own, digests in self._days.items() if own >= day}

    def _hold(self, days: set[int]) -> None:
        """Have these days at hand, as the most recently used."""
        wanted = {day: self._days.pop(day) for day in days & self._days.keys()}
        if missing := days - wanted.keys():
            stored, none = self._load(missing), np.empty(0, np.uint64)
            wanted |= {day: np.sort(stored.get(day, none)) for day in missing}
        excess = sum(map(len, self._days.values())) - _DIGESTS_HELD
        while excess > 0:
            excess -= len(self._days.pop(next(iter(self._days))))
        self._days |= wanted


def _among(digests: Digests, ordered: Digests) -> Mask:
    if not len(ordered):
        return np.zeros(len(digests), bool)
    found: Mask = ordered.take(np.searchsorted(ordered, digests), mode="clip") == digests
    return found
