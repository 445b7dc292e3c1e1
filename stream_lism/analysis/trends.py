"""Which itemsets are rising or falling, against the period before and against a year earlier."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from stream_lism.analysis.calendar import date_of, local_days
from stream_lism.analysis.columns import whole
from stream_lism.analysis.comparison import FALSE_CALLS, BasketGroups, Contrast
from stream_lism.analysis.showing import SecondPass
from stream_lism.baskets.batch import Baskets, Floats, Mask
from stream_lism.baskets.days import SECONDS_PER_DAY
from stream_lism.model.analysis import Direction, Trend
from stream_lism.model.errors import InputError
from stream_lism.model.results import Itemset

PERIOD_DAYS = 28
# 52 weeks, so that weekdays line up.
YEAR_DAYS = 364
# With enough baskets every change is beyond chance. One under this ratio is still not news.
LEAST_RATIO = 1.1
# An itemset is new if all earlier days together have at most this share of its reach in the period.
_MOST_BEFORE_NEW = 0.05


class Period(NamedTuple):
    """Some consecutive days, counted from 1970. Both ends are included."""

    first: int
    last: int

    def __str__(self) -> str:
        return f"{date_of(self.first)} to {date_of(self.last)}"

    def earlier(self, days: int) -> "Period":
        return Period(self.first - days, self.last - days)

    def holds(self, days: Floats) -> Mask:
        return (days >= self.first) & (days <= self.last)


@dataclass(frozen=True)
class _Move:
    """Every itemset in one period against another. `strength` is 0 for a change within chance."""

    reach: Floats
    baskets: Floats
    ratio: Floats
    strength: Floats
    new: Mask

    def direction(self, at: int) -> Direction | None:
        if not self.strength[at]:
            return None
        return "falling" if self.ratio[at] < 1 else "new" if self.new[at] else "rising"


def periods(
    baskets: Baskets, first_day: date | None, last_day: date | None, time_zone: str, now: float
) -> list[Period]:
    """The period asked about, the one before it and, if the baskets reach it, a year earlier.

    It ends on the newest day by default, and is 28 days long, or half of a shorter history.
    """
    times = baskets.times[baskets.times <= now + SECONDS_PER_DAY]
    if not len(times):
        raise InputError("a trend needs times, and these baskets have none")
    oldest, newest = map(int, local_days(np.array([times.min(), times.max()]), time_zone))
    epoch = date_of(0)
    last = (last_day - epoch).days if last_day else newest
    length = min(PERIOD_DAYS, max(1, (last - oldest + 1) // 2))
    # Whole weeks hold each weekday equally often.
    first = (first_day - epoch).days if first_day else last + 1 - (length // 7 * 7 or length)
    if first > newest or last < oldest:
        raise InputError(
            f"no basket is in that period: they run from {date_of(oldest)} to {date_of(newest)}"
        )
    period = Period(max(first, oldest), min(last, newest))
    length = period.last - period.first + 1
    if epoch + timedelta(period.first) < date.min + timedelta(length):
        raise InputError("that period is too long to have one before it")
    year = period.earlier(YEAR_DAYS)
    has_year = length <= YEAR_DAYS and year.first >= oldest
    return [period, period.earlier(length), *([year] if has_year else [])]


def trends(
    second: SecondPass, itemsets: Sequence[Itemset], spans: Sequence[Period], time_zone: str
) -> tuple[list[Trend], list[str]]:
    """The itemsets that moved, the surest first, and notes. `spans` come from `periods`."""
    days = local_days(second.baskets.times, time_zone)
    period, *earlier = spans
    for span in spans[:2]:
        if not span.holds(days).any():
            return [], [f"No basket is from {span}, so there is nothing to compare."]
    earlier = [span for span in earlier if span.holds(days).any()]
    notes = [f"{period}, against {' and '.join(map(str, earlier))}."]
    if not itemsets:
        return [], notes
    before, *years = (_move(second, days, period, span) for span in earlier)
    year = years[0] if years else None
    order = np.lexsort((-(year or before).strength, -before.strength))
    baskets, reach = whole(before.baskets), whole(before.reach)
    rows = [
        Trend(
            itemsets[at].id,
            itemsets[at].name,
            before.direction(at),
            round(before.ratio[at].item() - 1, 3),
            reach[at][0],
            baskets[0],
            reach[at][1],
            baskets[1],
            year.direction(at) if year else None,
            round(year.ratio[at].item() - 1, 3) if year else None,
        )
        for at in order.tolist()
        if before.strength[at] or (year and year.strength[at])
    ]
    return rows, notes if rows else [*notes, "No itemset has moved by more than chance."]


def _move(second: SecondPass, days: Floats, period: Period, other: Period) -> _Move:
    codes = np.where(period.holds(days), 0, np.where(other.holds(days), 1, -1))
    groups, parts, ever_before = BasketGroups(second, codes, 2, by_size=False), list[Contrast](), []
    is_earlier = (days < period.first)[second.order].astype(np.int32)
    for shown in second.with_baskets():
        parts += groups.contrasts(shown)
        ever_before.append(shown.matrix @ is_earlier)
    reach = np.concatenate([own.reach for own in parts])
    p_values = np.concatenate([own.p_values()[:, 0] for own in parts])
    deviations = np.concatenate(
        [(abs(own.observed - own.expected) * np.sqrt(own.trials))[:, 0] for own in parts]
    )
    ratio = reach[:, 0] / groups.baskets[0] / (reach[:, 1].clip(min=1) / groups.baskets[1])
    # Benjamini-Hochberg, so that a long list of itemsets brings no long list of false trends.
    ranked = np.sort(p_values)
    passing = ranked[ranked <= FALSE_CALLS * np.arange(1, len(ranked) + 1) / len(ranked)]
    notable = (ratio >= LEAST_RATIO) | (ratio <= 1 / LEAST_RATIO)
    strength = deviations * notable * (p_values <= passing.max(initial=-1))
    new = np.concatenate(ever_before) <= _MOST_BEFORE_NEW * reach[:, 0]
    return _Move(reach, groups.baskets, ratio, strength, new)
