"""Which UTC day a basket belongs to, and which day a window ends on."""

import math
from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np

from stream_lism.baskets.batch import Floats
from stream_lism.baskets.ragged import Integers

SECONDS_PER_DAY = 86_400

# Baskets that are fewer than this share of what came before them may all have wrong clocks.
_STRAY_SHARE = 0.1
_MOST_STRAYS_AFTER_A_GAP = 20


def days_of(times: Floats, arrivals: Floats | float, newest_day: int = 0) -> Integers:
    """Each basket's day, counted from 1970.

    A basket with no time takes the time of its arrival. One dated more than a day after its
    arrival joins the newest day seen before it, or the day of its arrival if there is none.
    """
    times = np.where(np.isnan(times), arrivals, times)
    believable = times <= arrivals + SECONDS_PER_DAY
    days = _day_numbers(np.where(believable, times, arrivals))
    if believable.all():
        return days
    newest = np.maximum.accumulate(np.where(believable, days, 0).clip(min=newest_day))
    return np.where(believable | (newest == 0), days, newest)


def days_in_file(times: Floats, now: float) -> Integers:
    """A file has no time of arrival, so its undated and future baskets join its newest day."""
    dated = times <= now + SECONDS_PER_DAY
    days = _day_numbers(np.where(dated, times, 0))
    if not dated.all():
        days[~dated] = newest_day(*np.unique(days[dated], return_counts=True))
    return days


def newest_day(
    days: Sequence[int] | Integers,
    baskets_on_each: Sequence[float] | Integers,
    today: float = math.inf,
) -> int:
    """The last of the ascending `days` that is more than a few wrong clocks; 0 if there are none.

    Time moves on to a day once the baskets from that day on are a tenth of a usual day's. A jump
    over many days also needs a tenth of the baskets in as many days before it, up to 20 baskets.

    >>> newest_day([1, 2, 3], [500, 500, 80]), newest_day([1, 2, 3, 400], [5, 5, 5, 1])
    (3, 3)
    """
    days, counts = np.asarray(days), np.asarray(baskets_on_each)
    if not len(days):
        return 0
    before = np.concatenate([[0], counts.cumsum()])
    after = before[-1] - before[1:-1]
    # Most days have so many baskets after them that there is nothing to weigh.
    doubtful = (after < _STRAY_SHARE * before[1:-1]) | (days[1:] > today)
    for at in np.flatnonzero(doubtful).tolist():
        usual = median(counts[max(0, at - 6) : at + 1].tolist())
        passed = before[at + 1] - before[days.searchsorted(2 * days[at] - days[at + 1], "right")]
        needed = max(_STRAY_SHARE * usual, min(_STRAY_SHARE * passed, _MOST_STRAYS_AFTER_A_GAP))
        if after[at] < needed or days[at + 1] > today:
            return int(days[at])
    return int(days[-1])


def _day_numbers(times: Floats) -> Integers:
    return np.asarray(times.clip(min=0) / SECONDS_PER_DAY, np.int64)


def groups_of(labels: Integers) -> Iterator[tuple[int, Integers]]:
    """Each distinct label, ascending, with the positions that carry it."""
    order = np.argsort(labels, kind="stable")
    distinct, firsts = np.unique(labels[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, firsts[1:]), strict=False)
