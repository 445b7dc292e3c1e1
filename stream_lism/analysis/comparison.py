"""How often groups of baskets, such as stores or weekdays, show each itemset.

A group is set against all the others. What it is expected to show comes from the sizes of its
baskets, and the test allows for shoppers who come again and again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betainc, betaincinv

from stream_lism.analysis.calendar import date_of, local_days
from stream_lism.analysis.columns import dense_codes, one_hot, rounded, whole
from stream_lism.analysis.scope import attribute_named, numbers_in_order
from stream_lism.analysis.seasons import DAYS_SINCE_MONDAY
from stream_lism.analysis.showing import SecondPass, Shown
from stream_lism.baskets.batch import Baskets, Floats
from stream_lism.baskets.ragged import Integers
from stream_lism.model.analysis import Comparison
from stream_lism.model.errors import InputError
from stream_lism.model.results import Itemset

PERIODS = ("week", "month", "weekday")
FALSE_CALLS = 0.05
MOST_ROWS = 2_000_000
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# Baskets count as of one size within this ratio, which keeps the sizes up to six apart.
_SIZE_STEP = 1.2
_CELLS_AT_ONCE = 2_000_000
_TINY = 1e-9


@dataclass(frozen=True)
class Contrast:
    """Each group against the rest, with a row for each itemset and a column for each group.

    Of the baskets that show an itemset, the share `observed` is in the group, where the share
    `expected` would be if groups did not matter. They weigh as `trials` independent baskets.
    """

    reach: Floats
    observed: Floats
    expected: Floats
    trials: Floats

    def index(self, share: Floats) -> Floats:
        """The group's rate over the rest's, if it had this share of the showing baskets."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return share / (1 - share) * (1 - self.expected) / self.expected

    def interval(self) -> tuple[Floats, Floats]:
        """The Clopper-Pearson interval of the index."""
        hits, misses = self._outcomes()
        low = betaincinv(np.maximum(hits, _TINY), misses + 1, FALSE_CALLS / 2)
        high = betaincinv(hits + 1, np.maximum(misses, _TINY), 1 - FALSE_CALLS / 2)
        return self.index(np.where(hits > 0, low, 0)), self.index(np.where(misses > 0, high, 1))

    def p_values(self) -> Floats:
        """Two-sided, and under `FALSE_CALLS` exactly where the interval leaves out 1."""
        hits, misses = self._outcomes()
        as_many = betainc(np.maximum(hits, _TINY), misses + 1, self.expected)
        as_few = betainc(np.maximum(misses, _TINY), hits + 1, 1 - self.expected)
        return np.asarray((2 * np.minimum(as_many, as_few)).clip(max=1))

    def _outcomes(self) -> tuple[Floats, Floats]:
        return self.trials * self.observed, self.trials * (1 - self.observed)


class BasketGroups:
    """A second pass's baskets, parted into groups, and within them by size and by shopper.

    `codes` has each basket's group, or -1 to leave it out. A cell is one shopper in one group.
    """

    def __init__(self, second: SecondPass, codes: Integers, count: int, *, by_size: bool) -> None:
        codes, self._count = codes[second.order], count
        sizes = (
            np.maximum(second.baskets.sizes[second.order], 1) if by_size else np.ones(len(codes))
        )
        strata, stratum = dense_codes(np.floor(np.log(sizes) / np.log(_SIZE_STEP)))
        self._strata, chosen = len(strata), codes >= 0
        keys = np.where(chosen, codes * self._strata + stratum, -1)
        self._by_stratum = one_hot(keys, count * self._strata, second.weights)
        self._sizes = self._by_stratum.sum(0).reshape(count, self._strata)
        self.baskets: Floats = self._sizes.sum(1)

        cell = np.full(len(codes), -1)
        cells, cell[chosen] = np.unique(
            (second.shoppers * np.int64(count) + codes)[chosen], return_inverse=True
        )
        self._by_cell = one_hot(cell, len(cells), second.weights)
        self._cell_groups = one_hot(cells % max(count, 1), count, None)
        self._cell_sizes = (one_hot(cell, len(cells), None).T @ self._by_stratum).tocsr()
        # For each group, the products of its cells' baskets in each two strata.
        products = (self._cell_sizes.T @ self._cell_sizes).tocoo()
        self._products = np.zeros((count * self._strata, self._strata))
        self._products[products.row, products.col % max(self._strata, 1)] = products.data

    def contrasts(self, shown: Shown) -> Iterator[Contrast]:
        """Of consecutive itemsets, few enough at a time for their tables to stay small."""
        step = max(1, _CELLS_AT_ONCE // max(self._sizes.size, 1))
        for first in range(0, len(shown.reach), step):
            yield self._contrast(shown.matrix[first : first + step])

    def _contrast(self, matrix: csr_array) -> Contrast:
        shape = matrix.shape[0], self._count, self._strata
        counts = (matrix @ self._by_stratum).toarray().reshape(shape)
        rates = counts.sum(1) / np.maximum(self._sizes.sum(0), _TINY)
        reach, expected = counts.sum(2), rates @ self._sizes.T
        total = reach.sum(1, keepdims=True)

        # Each group's sum over its cells of (observed - expected)², multiplied out so that only
        # the cells that show an itemset are visited.
        cells = matrix @ self._by_cell
        crossed = (cells @ self._cell_sizes).toarray().reshape(shape)
        squared = (rates @ self._products.T).reshape(shape)
        squares = (cells.power(2) @ self._cell_groups).toarray()
        squares += np.einsum("sgk,sk->sg", squared - 2 * crossed, rates)

        # The design effect: how many baskets weigh as one independent one. A group with one
        # devoted shopper shows it in its own cells, and a group that lacks one only in everyone's.
        share = expected / np.maximum(total, _TINY)
        every = squares.sum(1, keepdims=True)
        own = squares / np.maximum(reach, expected).clip(min=1)
        rest = (every - squares) / (total - np.minimum(reach, expected)).clip(min=1)
        effect = np.maximum(every / total.clip(min=1), (1 - share) * own + share * rest).clip(min=1)
        return Contrast(reach, reach / np.maximum(total, _TINY), share, total / effect)


def compare(
    second: SecondPass, itemsets: Sequence[Itemset], by: str, time_zone: str
) -> tuple[list[Comparison], list[str]]:
    """A row for each itemset and group, and notes."""
    labels, codes = _grouped(second.baskets, by, time_zone)
    if len(itemsets) * len(labels) > MOST_ROWS:
        raise InputError(
            f"{len(itemsets):,} itemsets by {len(labels):,} groups is more than {MOST_ROWS:,} rows:"
            " ask for the top few"
        )
    notes = []
    if left_out := np.count_nonzero(codes < 0):
        missing = "time" if by.casefold() in PERIODS else by
        notes.append(f"Baskets with no {missing} ({left_out:,}) are left out.")
    if len(labels) == 1:
        notes.append(f"Every basket has the same {by}, so there is nothing to compare it with.")
    if not labels:
        return [], notes
    groups = BasketGroups(second, codes, len(labels), by_size=True)
    baskets, rows, remaining = whole(groups.baskets), [], iter(itemsets)
    for shown in second.with_baskets():
        for contrast in groups.contrasts(shown):
            low, high = contrast.interval()
            verdicts = np.array([None, "higher", "lower"])[(low > 1) + 2 * (high < 1)]
            tables = (
                whole(contrast.reach),
                (contrast.reach / groups.baskets).round(6).tolist(),
                rounded(contrast.index(contrast.observed), 3),
                np.nan_to_num(low).round(3).tolist(),
                rounded(high, 3),
                verdicts.tolist(),
            )
            for (reach, *figures), own in zip(zip(*tables, strict=True), remaining, strict=False):
                cells = zip(labels, reach, baskets, *figures, strict=True)
                rows += [Comparison(own.id, own.name, *cell) for cell in cells]
    return rows, notes


def _grouped(baskets: Baskets, by: str, time_zone: str) -> tuple[list[str], Integers]:
    """The groups that have baskets, in their natural order, and each basket's place among them."""
    period = by.casefold()
    if period in PERIODS and not np.isnan(baskets.times).all():
        days = local_days(baskets.times, time_zone)
        if period == "weekday":
            numbers, codes = dense_codes((days + DAYS_SINCE_MONDAY) % 7)
            return [_WEEKDAYS[number] for number in numbers], codes
        if period == "week":
            numbers, codes = dense_codes(days - (days + DAYS_SINCE_MONDAY) % 7)
            return [date_of(day).isoformat() for day in numbers.tolist()], codes
        numbers, codes = dense_codes(days)
        months, places = np.unique(numbers.astype("M8[D]").astype("M8[M]"), return_inverse=True)
        return months.astype(str).tolist(), np.append(places, -1)[codes]
    if not len(baskets):
        return [], np.empty(0, np.int64)
    if period in PERIODS and period not in map(str.casefold, baskets.attributes):
        raise InputError(f"comparing by {period} needs times, and these baskets have none")
    try:
        column = attribute_named(baskets.attributes, by)
    except InputError as error:
        raise InputError(
            f"{error}. You can also compare by {', '.join(PERIODS)}, or by a file's column that"
            " --attribute-column names."
        ) from None
    used = np.flatnonzero(column.counts()).tolist()
    used.sort(key=lambda code: numbers_in_order(column.values[code]))
    places = np.full(len(column.values) + 1, -1)
    places[used] = np.arange(len(used))
    return column.values[used].tolist(), places[column.codes]
