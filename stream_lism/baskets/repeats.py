"""Telling a repeated delivery from a new basket: the same id, time and items."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.batch import Baskets, Floats, Mask
from stream_lism.baskets.days import SECONDS_PER_DAY, groups_of
from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.texts import Texts

Digests = NDArray[np.uint64]

# The digest of a basket with no id, which is never a repeat.
ANONYMOUS = 0
# Past this many digests, the days that were used longest ago are forgotten, to be loaded again.
_DIGESTS_HELD = 2_000_000


def id_digests(baskets: Baskets) -> Digests:
    """A 64-bit digest of each basket's id. Like the two below it is stored, so it never changes."""
    identified = baskets.ids != np.array(None)
    digests = np.full(len(baskets), ANONYMOUS, np.uint64)
    if identified.any():
        digests[identified] = _hashes(baskets.ids[identified].tolist())
    return digests


def content_digests(baskets: Baskets, times: Floats) -> Digests:
    """A digest of each basket's items and the time given for it."""
    contents = _sums(_hashes(baskets.items)[baskets.members], baskets.starts)
    milliseconds = np.nan_to_num(times * 1000, nan=-1).round()
    return scrambled(contents ^ scrambled(milliseconds.astype(np.int64).view(np.uint64)))


def digests_of(baskets: Baskets, ids: Digests | None = None) -> Digests:
    """A digest of each basket's id, time and items. `ids` are the ids' digests, if at hand."""
    ids = id_digests(baskets) if ids is None else ids
    if not ids.any():
        return ids
    return np.where(ids == ANONYMOUS, ids, ids ^ content_digests(baskets, baskets.times))


def first_deliveries(digests: Digests) -> Mask:
    """Which baskets repeat none that comes before them."""
    first: Mask = digests == ANONYMOUS
    ordered = np.sort(digests[~first])
    # Finding which came first takes a far slower sort, and there is seldom a repeat.
    if (ordered[1:] != ordered[:-1]).all():
        return np.ones(len(digests), bool)
    first[np.unique(digests, return_index=True)[1]] = True
    return first


def turns_of(digests: Digests, first: Mask | None = None) -> Integers:
    """Each one's place among those that equal it, from 0. Those marked `first` lead."""
    order = digests.argsort(kind="stable") if first is None else np.lexsort([~first, digests])
    turns = np.empty(len(digests), np.int64)
    turns[order] = np.arange(len(digests)) - digests[order].searchsorted(digests[order])
    return turns


def grain_of(times: Floats) -> int:
    """The seconds to which the times are exact: a day, a minute or a second."""
    known = times[~np.isnan(times)]
    return next((grain for grain in (SECONDS_PER_DAY, 60) if not (known % grain).any()), 1)


def made_up_ids(baskets: Baskets, grain: int) -> Digests:
    """Ids for a file's baskets that have none, which follow from their times and items alone.

    Each is a turn among the baskets with its time and items, so that exports which overlap agree.
    Without times of day such baskets recur by chance, so the rest of its day must agree too.
    """
    contents = content_digests(baskets, baskets.times)
    marks = turns_of(contents).astype(np.uint64)
    if grain == SECONDS_PER_DAY:
        dates, places = np.unique(baskets.times, return_inverse=True)
        whole_days = np.zeros(len(dates), np.uint64)
        np.add.at(whole_days, places, contents)
        marks += whole_days[places]
    return scrambled(contents ^ scrambled(marks))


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
        for day, places in groups_of(days[identified]):
            positions = identified[places]
            own = digests[positions]
            repeat = among(own, self._days[day])
            if undated[positions].any():
                repeat |= undated[positions] & among(own, self._days[day - 1])
            new[positions[repeat]] = False
            added = np.sort(own[~repeat])
            self._days[day] = np.sort(np.concatenate([self._days[day], added]), kind="stable")
        return new

    def knows(self, digests: Digests, days: Integers) -> Mask:
        """Which of these were admitted on their day. None is remembered."""
        self._hold(set(days.tolist()))
        known = np.zeros(len(digests), bool)
        for day, positions in groups_of(days):
            known[positions] = among(digests[positions], self._days[day])
        return known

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


def among(digests: Integers, ordered: Integers) -> Mask:
    """Which of the digests are in the sorted array `ordered`."""
    if not len(ordered):
        return np.zeros(len(digests), bool)
    found: Mask = ordered.take(np.searchsorted(ordered, digests), mode="clip") == digests
    return found


def scrambled(values: Digests) -> Digests:
    """SplitMix64's finaliser: a one-to-one mix in which every bit affects every other."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        values = (values ^ values >> np.uint64(shift)) * np.uint64(factor)
    return values


def _hashes(given: Sequence[str]) -> Digests:
    texts = Texts.of(given)
    depths = np.arange(len(texts.words)) - texts.starts[:-1].repeat(np.diff(texts.starts))
    words = scrambled(texts.words ^ scrambled(depths.view(np.uint64) + np.uint64(1)))
    return scrambled(_sums(words, texts.starts))


def _sums(values: Digests, starts: Integers) -> Digests:
    running = np.zeros(len(values) + 1, np.uint64)
    np.cumsum(values, out=running[1:])
    return np.diff(running[starts])
