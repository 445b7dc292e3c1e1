"""Days in the shop's own time zone."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from stream_lism.baskets.batch import Floats

_EPOCH = date(1970, 1, 1)
_SECONDS_PER_DAY = 86_400
# No zone's offset changes other than on a quarter of an hour.
_SECONDS_PER_STEP = 900


def local_days(times: Floats, time_zone: str) -> Floats:
    """Each time's day in the zone, counted from 1970; NaN stays NaN.

    >>> local_days(np.array([3_600.0, np.nan]), "America/Chicago").tolist()
    [-1.0, nan]
    """
    if time_zone != "UTC":
        known, zone = ~np.isnan(times), ZoneInfo(time_zone)
        steps, places = np.unique(times[known] // _SECONDS_PER_STEP, return_inverse=True)
        moments = (steps * _SECONDS_PER_STEP).clip(0, 2e11).tolist()
        offsets = [datetime.fromtimestamp(at, zone).utcoffset() or timedelta() for at in moments]
        times = times.copy()
        times[known] += np.array([offset.total_seconds() for offset in offsets])[places]
    return np.floor(times / _SECONDS_PER_DAY)


def date_of(day: float) -> date:
    return _EPOCH + timedelta(days=day)


def day_of(day: date) -> int:
    return (day - _EPOCH).days


def start_of(day: date, time_zone: str) -> float:
    """The day's first second in the zone, since the epoch."""
    return datetime.combine(day, time(), ZoneInfo(time_zone)).timestamp()
