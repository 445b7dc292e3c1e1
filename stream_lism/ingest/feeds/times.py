"""A message's time, ISO 8601 or since the epoch, as seconds."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import repeat
from math import nan
from operator import sub
from typing import Any

import numpy as np

from stream_lism.baskets.batch import Floats
from stream_lism.ingest.feeds.faults import map_past_errors

EPOCH = datetime(1970, 1, 1)
ZONED_EPOCH = EPOCH.replace(tzinfo=UTC)
END_OF_TIME = (datetime.max - EPOCH).total_seconds()

# Counts from these on are milli-, micro- and nanoseconds: in the next larger unit they would
# lie past the year 5000.
UNIT_STARTS = [1e11, 1e14, 1e17]
PER_SECOND = [1, 1e3, 1e6, 1e9]


def seconds_of(values: Sequence[str | float | None]) -> tuple[Floats, dict[int, str]]:
    """Seconds since the epoch, NaN where there is no time, and what is wrong with the bad ones.

    >>> seconds_of(["1970-01-02T01:00:00+01:00", "1970-01-02", 86400, 1.7e12])[0].tolist()
    [86400.0, 86400.0, 86400.0, 1700000000.0]
    """
    seconds = _all_alike(values)
    faults: dict[int, str] = {}
    if seconds is None:
        each, failures = map_past_errors(_one_time, values, (ValueError,), nan)
        seconds = np.array(each)
        faults = dict.fromkeys(failures, "the time is neither ISO 8601 nor a count from the epoch")
    for at in np.flatnonzero((seconds < 0) | (seconds > END_OF_TIME)).tolist():
        faults[at] = "the time is outside the years 1970 to 9999"
    return seconds, faults


def _all_alike(values: Sequence[Any]) -> Floats | None:
    """The usual batch, whose times are all written one way, with no Python step for each."""
    kinds = set(map(type, values))
    if str not in kinds:
        counts = np.array(values, np.float64)
        counts /= np.take(PER_SECOND, np.searchsorted(UNIT_STARTS, counts, side="right"))
        return counts
    if len(kinds) == 1 and not any(map(str.isdigit, values)):
        with suppress(ValueError, TypeError):
            moments = list(map(datetime.fromisoformat, values))
            spans = map(sub, moments, repeat(ZONED_EPOCH if moments[0].tzinfo else EPOCH))
            return np.fromiter(map(timedelta.total_seconds, spans), np.float64, len(values))
    return None


def _one_time(value: str | float | None) -> float:
    if isinstance(value, str):
        value = value.strip()
        # Eight digits are a date, as in 20260301.
        if value and (len(value) == 8 or not value.replace(".", "", 1).isdigit()):
            moment = datetime.fromisoformat(value)
            return (moment - (ZONED_EPOCH if moment.tzinfo else EPOCH)).total_seconds()
    if value is None or value == "":
        return nan
    return float(value) / PER_SECOND[bisect_right(UNIT_STARTS, float(value))]
