"""A basket's time as seconds since the epoch: from ISO 8601, 20260301 or a count from the epoch."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import repeat
from math import nan
from operator import sub
from typing import Any

import numpy as np

from stream_lism.baskets.batch import Floats

EPOCH = datetime(1970, 1, 1)
ZONED_EPOCH = EPOCH.replace(tzinfo=UTC)
END_OF_TIME = (datetime.max - EPOCH).total_seconds()

# Counts from these on are milli-, micro- and nanoseconds: in the next larger unit they would
# lie past the year 5000.
UNIT_STARTS = [1e11, 1e14, 1e17]
PER_SECOND = [1, 1e3, 1e6, 1e9]


def seconds_of(values: Sequence[str | float | None]) -> tuple[Floats, dict[int, str]]:
    """Seconds since the epoch, NaN where there is no time, and what is wrong with the bad ones.

    >>> seconds_of(["1970-01-02T01:00:00+01:00", 19700102, 86400, 1.7e12])[0].tolist()
    [86400.0, 86400.0, 86400.0, 1700000000.0]
    """
    faults: dict[int, str] = {}
    seconds = _all_alike(values)
    if seconds is None:
        seconds, counts = np.full((2, len(values)), nan)
        for at, value in enumerate(values):
            text = value.strip() if isinstance(value, str) else None
            try:
                if text and not text.replace(".", "", 1).isdigit():
                    seconds[at] = _iso_seconds(text)
                elif value is not None and text != "":
                    counts[at] = float(value)
            except ValueError:
                faults[at] = "the time is neither ISO 8601 nor a count from the epoch"
        seconds = np.fmax(seconds, _numeric_seconds(counts))
    for at in np.flatnonzero((seconds < 0) | (seconds > END_OF_TIME)).tolist():
        faults[at] = "the time is outside the years 1970 to 9999"
    return seconds, faults


def _all_alike(values: Sequence[Any]) -> Floats | None:
    """The usual batch, whose times are all written one way, with no Python step for each."""
    kinds = set(map(type, values))
    if str not in kinds:
        return _numeric_seconds(np.array(values, np.float64))
    if len(kinds) == 1 and not any(map(str.isdigit, values)):
        with suppress(ValueError, TypeError):
            moments = list(map(datetime.fromisoformat, values))
            spans = map(sub, moments, repeat(ZONED_EPOCH if moments[0].tzinfo else EPOCH))
            return np.fromiter(map(timedelta.total_seconds, spans), np.float64, len(values))
    return None


def _iso_seconds(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return (moment - (ZONED_EPOCH if moment.tzinfo else EPOCH)).total_seconds()


def _numeric_seconds(numbers: Floats) -> Floats:
    """Digits that spell a date, as 20260301 and 20260301093000 do, are that date."""
    seconds: Floats = numbers / np.take(PER_SECOND, np.searchsorted(UNIT_STARTS, numbers, "right"))
    days = np.where(numbers < 1e8, numbers, numbers / 1e6)
    for at in np.flatnonzero((days > 1970_00_00) & (days < 2100_00_00)).tolist():
        digits = f"{numbers[at]:.0f}"
        with suppress(ValueError):
            seconds[at] = _iso_seconds(f"{digits[:8]}T{digits[8:] or '00'}")
    return seconds
