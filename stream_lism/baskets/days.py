"""Which UTC day a basket belongs to."""

from collections.abc import Iterator

import numpy as np

from stream_lism.baskets.batch import Floats
from stream_lism.baskets.ragged import Integers

SECONDS_PER_DAY = 86_400


def days_of(times: Floats, arrivals: Floats | float, newest_day: int = 0) -> Integers:
    """Each basket's day, counted from 1970.

    A basket with no time takes the time of its arrival. One dated more than a day after its
    arrival joins the newest day seen before it, so a wrong clock cannot move the window.
    """
    times = np.where(np.isnan(times), arrivals, times)
    believable = times <= arrivals + SECONDS_PER_DAY
    days = (np.where(believable, times, 0).clip(min=0) // SECONDS_PER_DAY).astype(np.int64)
    return np.where(believable, days, np.maximum.accumulate(days.clip(min=newest_day)))


def days_in_file(times: Floats, now: float) -> Integers:
    """A file has no time of arrival, so a basket with no time goes the way of a future one."""
    return days_of(np.nan_to_num(times, nan=1e18), min(now, 1e17))


def groups_of(labels: Integers) -> Iterator[tuple[int, Integers]]:
    """Each distinct label, ascending, with the positions that carry it."""
    order = np.argsort(labels, kind="stable")
    distinct, firsts = np.unique(labels[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, firsts[1:]), strict=False)
