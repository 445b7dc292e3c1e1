"""The time of each row, from dates in the spellings that exports use."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from stream_lism.baskets.batch import Floats
from stream_lism.baskets.days import SECONDS_PER_DAY
from stream_lism.baskets.numbering import Column
from stream_lism.ingest.files.outcome import Report
from stream_lism.ingest.files.tables.cells import quoted, text_of
from stream_lism.ingest.rules.ids import is_stand_in
from stream_lism.ingest.rules.times import seconds_of
from stream_lism.settings.files import DayOrder

if TYPE_CHECKING:
    import polars as pl

_SPREADSHEET_EPOCH_DAYS = 25_569
_CLOCK = (
    r"(?:^|[ t,]+)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)? ?"
    r"(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?$"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d:[\d.]+(Z| UTC| ?[-+][\d:]+|)")
# For fewer times, loading polars takes longer than it saves.
_MANY_TIMES = 50_000
_ANY_CLOCK = re.compile(r"\d\d?[:h]\d\d\S*( ?[AaPp][Mm])?| \d\d?\.\d\d\S*$")
_DATE_PARTS = r"\d{1,4}|:|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"


@dataclass(frozen=True)
class Times:
    """`seconds` is NaN where unknown.

    `readings` has a row for each way to read the dates, to tell receipts apart even when the
    dates themselves are in doubt.
    """

    seconds: Floats
    readings: list[Floats]

    def unparted(self) -> "Times":
        """The same times, which tell no receipts apart."""
        return Times(self.seconds, [])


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
            clock = _times_of_day(other.values)[other.codes]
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
        if not is_stand_in(text_of(column.values[at]))
    ]
    if unread:
        example = quoted(column.values[unread[0]])
        report.note(f"Some rows have no time: {example} is not a date.")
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
    if (uniform := _all_in_one_form(column.values)) is not None:
        return np.column_stack([uniform, uniform])
    texts = [text_of(value)[:100].removesuffix(" UTC") for value in column.values]
    # Blanks borrow another value for a moment, since times all of one kind are read far faster.
    stand_in = next(filter(None, texts), "")
    seconds, faults = seconds_of([text or stand_in for text in texts])
    seconds[[at for at, text in enumerate(texts) if not text]] = np.nan
    both = np.column_stack([seconds, seconds])
    # What is no message's time, or would be an unlikely one, may be a local spelling.
    if others := list({*faults, *np.flatnonzero((seconds < 1e8) | (seconds > 1e10)).tolist()}):
        both[others] = _local_seconds([texts[at] for at in others])
    return both


def _all_in_one_form(values: Any) -> Floats | None:
    """Real times, counts from the epoch, or many ISO texts, with no Python step for each."""
    kind = values.dtype.kind if isinstance(values, np.ndarray) else None
    if kind == "M":
        return np.asarray((values - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if kind in ("i", "u") and len(values) and values.min() > 1e8:
        seconds, faults = seconds_of(values.tolist())
        return None if faults else seconds
    if len(values) < _MANY_TIMES or not (form := _ISO.fullmatch(str(values[0]))):
        return None
    import polars as pl

    zone = {"": "", " UTC": " UTC"}.get(form[2], " %#z" if form[2][:1] == " " else "%#z")
    texts = pl.Series(list(values), dtype=pl.String, strict=False)
    parsed = texts.str.to_datetime(f"%F{form[1]}%T%.f{zone}", time_unit="us", strict=False)
    if (parsed.is_null() & (texts != "")).any() or parsed.dt.year().max() > 2200:  # type: ignore[operator]
        return None
    return np.asarray(parsed.dt.epoch("us").to_numpy() / 1e6)


def _local_seconds(texts: list[str]) -> Floats:
    """Both readings of spellings such as 1/2/24 9:30 PM, 31 Jan 2024 or a spreadsheet's 45322."""
    import polars as pl

    text = pl.col("text")
    parts = text.str.replace(_CLOCK, "").str.extract_all(_DATE_PARTS).list.join(" ")
    frame = pl.DataFrame({"text": texts}).select(text.str.to_lowercase())
    frame = frame.with_columns(day=parts, clock=_clock_seconds(text).fill_null(0))
    day, serial = pl.col("day"), text.str.replace(",", ".").cast(pl.Float64, strict=False)
    spreadsheet = ((serial - _SPREADSHEET_EPOCH_DAYS) * SECONDS_PER_DAY).round()

    def seconds(order: str) -> pl.Expr:
        def date(*formats: str) -> pl.Expr:
            return pl.coalesce(day.str.to_date(format, strict=False) for format in formats)

        forms = (f"{own} {year}" for year in ("%y", "%Y") for own in (order, "%d %b", "%b %d"))
        year_first = day.str.contains(r"^\d{4} ")
        midnight = pl.when(year_first).then(date("%Y %m %d", "%Y %b %d")).otherwise(date(*forms))
        spelled = midnight.dt.epoch("s") + pl.col("clock")
        return pl.when(serial.is_between(30_000, 70_000)).then(spreadsheet).otherwise(spelled)

    return frame.select(day_first=seconds("%d %m"), month_first=seconds("%m %d")).to_numpy()


def _clock_seconds(text: "pl.Expr") -> "pl.Expr":
    """Seconds from midnight UTC to a time such as 9:30 pm or 21:30:05+01:00, or null."""
    import polars as pl

    found = text.str.extract_groups(_CLOCK).struct
    hours, minutes, seconds, zone_hours, zone_minutes = (
        found[at].cast(pl.Float64, strict=False) for at in (0, 1, 2, 5, 6)
    )
    hours = (hours % 12 + 12 * (found[3] == "p")).fill_null(hours)
    zone = (zone_hours * 60 + zone_minutes.fill_null(0)) * pl.when(found[4] == "-").then(
        -1
    ).otherwise(1)
    since = (hours * 60 + minutes - zone.fill_null(0)) * 60 + seconds.fill_null(0)
    return pl.when(hours <= 24, minutes < 60).then(since).when(hours >= 0).then(math.nan)


def _times_of_day(cells: Sequence[object]) -> Floats:
    """Seconds from midnight, or 0. A spreadsheet keeps a time as a fraction of a day."""
    import polars as pl

    texts = pl.DataFrame({"text": [text_of(cell)[:100].lower() for cell in cells]}, {"text": str})
    seconds = texts.select(_clock_seconds(pl.col("text"))).to_series().to_numpy()
    fractions = [cell if isinstance(cell, float) and 0 <= cell < 1 else 0 for cell in cells]
    return np.where(np.isnan(seconds), np.round(np.array(fractions) * SECONDS_PER_DAY), seconds)
