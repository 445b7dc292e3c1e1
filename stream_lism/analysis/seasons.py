"""Each itemset's reach week by week, and whether it has a season."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from stream_lism.analysis.calendar import date_of, local_days
from stream_lism.analysis.columns import dense_codes, whole
from stream_lism.analysis.showing import FEWEST_SHOPPERS, SecondPass, Shown
from stream_lism.baskets.batch import Floats, Mask
from stream_lism.baskets.ragged import Integers
from stream_lism.model.analysis import Series
from stream_lism.model.results import Itemset

# A season is a stretch of one of these lengths, in weeks, with this many times the usual share.
SEASON_LENGTHS = (4, 13)
SEASON_LIFT = 2
FEWEST_WEEKS = 26
# The same weeks of other years need only this lift, since holidays and the weather move.
_REPEAT_LIFT = 1.3
# A log-likelihood ratio that chance reaches, in the best of a year's stretches, once in thousands.
_LEAST_EVIDENCE = 12
_BASKETS_AT_ONCE = 1 << 22
_WEEKS_IN_A_YEAR = 365.25 / 7
# 1 January 1970, which is day 0, was a Thursday.
DAYS_SINCE_MONDAY = 3


class Weeks:
    """The weeks that a second pass's baskets fall in, in the shop's time zone."""

    def __init__(self, second: SecondPass, time_zone: str) -> None:
        weeks, times = np.empty(len(second.order), np.float32), second.baskets.times
        for first in range(0, len(weeks), _BASKETS_AT_ONCE):
            some = slice(first, first + _BASKETS_AT_ONCE)
            days = local_days(times[second.order[some]], time_zone)
            weeks[some] = np.floor((days + DAYS_SINCE_MONDAY) / 7)
        self.numbers, places = dense_codes(weeks)
        # Column 0 takes the baskets with no time.
        self._columns = (places + 1).astype(np.min_scalar_type(len(self.numbers)))
        self._weights = second.weights

    @cached_property
    def baskets(self) -> Floats:
        return np.bincount(self._columns, self._weights, len(self.numbers) + 1)[1:].astype(float)

    def reach(self, shown: Shown) -> Floats:
        """A row for each itemset, and a column for each week."""
        starts, baskets = shown.matrix.indptr, shown.matrix.indices
        weights = (
            np.ones(len(baskets), np.int32) if self._weights is None else self._weights[baskets]
        )
        shape = len(shown.reach), len(self.numbers) + 1
        # Entries of one row and column add up.
        table = csr_array((weights, self._columns[baskets], starts), shape).toarray()
        return table[:, 1:].astype(float)

    def peaks(self, shown: Shown, reach: Floats | None = None) -> Integers:
        """Each itemset's best week in its season, as a column of `reach`; -1 if it has none."""
        if len(self.numbers) < FEWEST_WEEKS:
            return np.full(len(shown.reach), -1)
        reach = self.reach(shown) if reach is None else reach
        # A shopper's repeats are not independent evidence.
        repeats = shown.reach / np.maximum(shown.shoppers, 1)
        peaks = season_peaks(reach, self.baskets, self.numbers, np.maximum(repeats, 1))
        return np.where(shown.shoppers >= FEWEST_SHOPPERS, peaks, -1)


def weekly_series(second: SecondPass, itemsets: Sequence[Itemset], time_zone: str) -> list[Series]:
    weeks, rows = Weeks(second, time_zone), []
    mondays = tuple(date_of(7 * week - DAYS_SINCE_MONDAY) for week in weeks.numbers.tolist())
    baskets = tuple(whole(weeks.baskets))
    for shown in second.with_baskets():
        reach = weeks.reach(shown)
        peaks = weeks.peaks(shown, reach).tolist()
        for itemset, own, peak in zip(itemsets[shown.span], whole(reach), peaks, strict=True):
            best = mondays[peak] if peak >= 0 else None
            rows.append(
                Series(itemset.id, itemset.name, mondays, tuple(own), baskets, bool(best), best)
            )
    return rows


def season_peaks(reach: Floats, baskets: Floats, numbers: Integers, repeats: Floats) -> Integers:
    """For each row of weekly reach, the best week of its season, or -1.

    The stretch that stands out most must have twice the share of the other weeks. If the baskets
    cover the same weeks in another year, it must stand out there too. If they do not, it must be
    seen to come and go, since a launch or a delisting is no season.
    """
    # A week that the baskets cover only a day or two of says little.
    full = np.flatnonzero(baskets >= np.median(baskets) / 3)
    if len(full) < FEWEST_WEEKS:
        return np.full(len(reach), -1)
    reach, baskets, numbers = reach[:, full], baskets[full], numbers[full]
    places = np.arange(len(full))
    stretches = np.array(
        [
            (places >= first) & (places < first + length)
            for length in SEASON_LENGTHS
            for first in range(len(full) - length + 1)
        ]
    )
    total, inside = reach.sum(1, keepdims=True), reach @ stretches.T
    expected = np.maximum(total, 1) * (stretches @ baskets) / baskets.sum()
    rest = np.maximum(total, 1) - expected
    evidence = xlogy(inside, inside / expected) + xlogy(total - inside, (total - inside) / rest)
    evidence = np.where(inside > expected, np.nan_to_num(evidence), 0)
    season = stretches[evidence.argmax(1)]

    years = (numbers[:, None] - numbers) / _WEEKS_IN_A_YEAR
    years_apart = (abs(years - years.round()) * _WEEKS_IN_A_YEAR <= 0.5) & (years.round() != 0)
    again = season @ years_apart.astype(float) > 0

    def share(weeks: Mask) -> Floats:
        return np.asarray((reach * weeks).sum(1) / np.maximum(weeks @ baskets, 1))

    high, usual, weekly = share(season), share(~season & ~again), reach / baskets
    first_high, last_high = (high + usual) / 2 < weekly[:, [0, -1]].T
    confirmed = np.where(
        2 * again.sum(1) >= season.sum(1),
        share(again) > _REPEAT_LIFT * usual,
        first_high == last_high,
    )
    clear = (high >= SEASON_LIFT * usual) & (evidence.max(1) >= _LEAST_EVIDENCE * repeats)
    return np.where(clear & confirmed, full[(weekly * season).argmax(1)], -1)
