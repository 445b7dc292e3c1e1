"""The time of each row, from dates in the spellings that exports use."""

import math
import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np

from stream_lism.baskets.batch import Floats
from stream_lism.baskets.days import SECONDS_PER_DAY
from stream_lism.ingest.files.outcome import Report, counted
from stream_lism.ingest.files.tables.cells import quoted, text_of
from stream_lism.ingest.files.tables.table import Column
from stream_lism.ingest.rules.times import EPOCH, seconds_of
from stream_lism.settings.files import DayOrder

_SPREADSHEET_EPOCH_DAYS = 25_569
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_CLOCK = re.compile(
    r"(?:^|[ T,]+)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)? ?"
    r"(?:Z|UTC|GMT)?(?:([+-])(\d\d):?(\d\d)?)?$",
    re.IGNORECASE,
)
_ANY_CLOCK = re.compile(r"\d\d?[:h]\d\d\S*( ?[AaPp][Mm])?| \d\d?\.\d\d\S*$")
_DATE_PARTS = re.compile(r"\d{1,4}|[a-z]{3,}")
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
_UNKNOWN = (math.nan, math.nan)


@dataclass(frozen=True)
class Times:
    """`seconds` is NaN where unknown.

    `readings` has a row for each way to read the dates, to tell receipts apart even when the
    dates themselves are in doubt.
    """

    seconds: Floats
    readings: list[Floats]


def read_times(columns: list[Column], order: DayOrder | None, report: Report) -> Times:
    """From a column of dates or times and, if there is one, a column of times of day."""
    dated = [(column, _seconds_both_ways(column)) for column in columns]
    # A column of full times says all that a column of dates beside it does.
    column, both = max(
        dated, key=lambda pair: (_is_read(pair[1]), np.any(pair[1] % SECONDS_PER_DAY > 0))
    )
    if not _is_read(both):
        return _unread(columns[0], report)
    failures = np.isnan(both).sum(axis=0)
    ways = [0, 1] if order is None else [int(order == "month-first")]
    if order is None and failures.min() == np.isnan(both).all(axis=1).sum():
        ways = [way for way in ways if failures[way] == failures.min()]
    doubtful = np.flatnonzero(np.abs(both[:, ways[0]] - both[:, ways[-1]]) > 0).tolist()
    mixed = len(ways) == 2 and np.any(np.isnan(both[:, 0]) != np.isnan(both[:, 1]))
    if mixed:
        both = np.where(np.isnan(both), both[:, ::-1], both)
    readings = [both[:, way][column.codes] for way in (ways if len(doubtful) else ways[:1])]
    for other in columns:
        if other is not column and not np.any(both % SECONDS_PER_DAY > 0):
            clock = np.nan_to_num(other.map(_time_of_day, np.float64))
            readings = [reading + clock for reading in readings]

    if len(doubtful):
        report.lack_times(
            f"a date such as {quoted(column.values[doubtful[0]])} can be read two ways; "
            "give --day-order day-first or month-first"
        )
        return Times(np.full(len(column.codes), np.nan), readings)
    unread = [
        at
        for at in np.flatnonzero(np.isnan(both[:, ways[0]])).tolist()
        if text_of(column.values[at])
    ]
    if unread:
        rows = np.flatnonzero(np.isin(column.codes, unread))
        example = quoted(column.values[unread[0]])
        report.note(f"Kept {counted(len(rows), 'row')} with no time: {example} is not a date.")
    return Times(readings[0], readings)


def _is_read(both: Floats) -> bool:
    return not np.isnan(both).all()


def _unread(column: Column, report: Report) -> Times:
    """Dates that cannot be read still tell receipts apart: other text is another day."""
    texts = list(map(text_of, column.values))
    example = quoted(next(filter(None, texts), ""))
    report.lack_times(f"{example} is not a date; write dates as 2024-01-31 or give --time-column")
    days: dict[str, float] = {"": math.nan}
    marks = [days.setdefault(_ANY_CLOCK.sub("", text[:100]), len(days)) for text in texts]
    reading = np.array(marks, np.float64)[column.codes] * SECONDS_PER_DAY
    return Times(np.full(len(column.codes), np.nan), [reading])


def _seconds_both_ways(column: Column) -> Floats:
    """For each distinct value, its time if the day comes first and if the month does."""
    texts = [text_of(value)[:100] for value in column.values]
    # Blanks borrow another value for a moment, since times all of one kind are read far faster.
    stand_in = next(filter(None, texts), "")
    seconds, faults = seconds_of([text or stand_in for text in texts])
    seconds[[at for at, text in enumerate(texts) if not text]] = np.nan
    both = np.column_stack([seconds, seconds])
    # What is no message's time, or would be an unlikely one, may be a local spelling.
    others = list({*faults, *np.flatnonzero((seconds < 1e8) | (seconds > 1e10)).tolist()})
    both[others] = np.fromiter((_spelled(texts[at]) for at in others), (np.float64, 2), len(others))
    return both


def _spelled(text: str) -> tuple[float, float]:
    if _NUMBER.fullmatch(text):
        return (_numeric(float(text.replace(",", "."))),) * 2
    clock = _CLOCK.search(text)
    day_first, month_first = _midnights(text[: clock.start()] if clock else text)
    since = _clock_seconds(clock[0]) if clock else 0
    return day_first + since, month_first + since


def _numeric(number: float) -> float:
    """A spreadsheet's day number, or 20240131 with or without a time of day."""
    if 30_000 <= number < 70_000:
        return round((number - _SPREADSHEET_EPOCH_DAYS) * SECONDS_PER_DAY)
    if 1970_00_00 < number < 2100_00_00:
        return _midnight(int(number) // 10_000, int(number) // 100 % 100, int(number) % 100)
    if 1970e10 < number < 2100e10:
        day, clock = divmod(int(number), 1_000_000)
        return _numeric(day) + clock // 10_000 * 3600 + clock // 100 % 100 * 60 + clock % 100
    return math.nan


@lru_cache(maxsize=1 << 14)
def _midnights(text: str) -> tuple[float, float]:
    if ":" in text:
        return _UNKNOWN
    parts = _DATE_PARTS.findall(text.lower())
    numbers = [part for part in parts if part.isdigit()]
    months = [_MONTHS.index(part[:3]) + 1 for part in parts if part[:3] in _MONTHS]
    if len(months) == 1 and len(numbers) == 2:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        return (_midnight(int(year), months[0], int(day)),) * 2
    if len(numbers) != 3:
        return _UNKNOWN
    first, second, third = map(int, numbers)
    if len(numbers[0]) == 4:
        return (_midnight(first, second, third),) * 2
    return _midnight(third, second, first), _midnight(third, first, second)


def _midnight(year: int, month: int, day: int) -> float:
    if year < 100:
        year += 2000 if year < 70 else 1900
    try:
        return (date(year, month, day) - EPOCH.date()).days * SECONDS_PER_DAY
    except ValueError:
        return math.nan


@lru_cache(maxsize=1 << 17)
def _clock_seconds(text: str) -> float:
    """Seconds from midnight UTC to a time such as 9:30 PM or 21:30:05+01:00."""
    if not (match := _CLOCK.search(text)):
        return math.nan
    hours, minutes, seconds, half, sign, zone_hours, zone_minutes = match.groups(default="")
    hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
    if hour > 24 or int(minutes) > 59:
        return math.nan
    zone = int(f"{sign}1") * (int(zone_hours or 0) * 60 + int(zone_minutes or 0))
    return (hour * 60 + int(minutes) - zone) * 60 + float(seconds or 0)


def _time_of_day(cell: object) -> float:
    if isinstance(cell, float) and 0 <= cell < 1:
        return round(cell * SECONDS_PER_DAY)
    return _clock_seconds(text_of(cell)[:100])
