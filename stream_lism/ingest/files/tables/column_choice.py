"""Choosing the column for each part of a line item, by scoring its header and its values.

A header that names the role is worth 30 to 100 points, and values that do not fit take points
away. A column with an unknown header can earn up to about 30 from its values alone. The best
score above zero wins, unless a rival that would give other baskets comes close.
"""

import re
from collections.abc import Callable
from functools import cached_property

from stream_lism.ingest.files.tables.cells import Kind
from stream_lism.ingest.files.tables.profiles import (
    TELLING_ROWS,
    Cells,
    ColumnProfile,
    determines,
    runs_in,
    variety_within,
)
from stream_lism.ingest.files.tables.roles import ColumnRole
from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.ingest.rules.words import folded, spellings
from stream_lism.settings.files import FileSettings

Score = Callable[[ColumnProfile], float]

# The points for the most telling header of each role that can give the item.
_ITEM_POINTS = {
    ColumnRole.ITEM: 100,
    ColumnRole.NAME: 64,
    ColumnRole.ITEM_NUMBER: 48,
    ColumnRole.LIST: 44,
}
_CLOSE = 3
_ID_WORDS = frozenset({"id", "number", "code"})
# A header with only these meanings leaves the column's role to its values.
_VAGUE = _ID_WORDS | {"other", "digit", "name", "description", "list"}
_BARE_CLOCK = re.compile(r"\d{1,4}|\d{6}|\d\d?\.\d\d")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d.*|0\.\d+")
_TIME_IN_DATE = re.compile(r"[ T]\d\d?:.*|(?<=^\d{5})\d{5,}$")
_MOST_COLUMNS_JUDGED = 100
_LARGEST_MEAN_BASKET = 60


class ColumnScores:
    """The best column of a sample for each role. A column that the user named always wins."""

    def __init__(self, sample: TableSample, settings: FileSettings, taken: set[int]) -> None:
        self._sample, self._settings = sample, settings
        self._given = set(map(sample.find, settings.line_columns))
        free = [own for own in sample.profiles if own.at not in taken | self._given]
        self.of_orders = [own for own in free if own.at not in sample.line_keys]
        self.of_lines = [own for own in free if own.at in sample.line_keys or not sample.line_keys]

    def best(self, columns: list[ColumnProfile], score: Score, flag: str = "") -> int | None:
        """With a `flag`, a close rival that reads differently is an error that names the flag."""
        scored = sorted(((score(own), own) for own in columns), key=lambda pair: -pair[0])
        if not scored or scored[0][0] <= 0:
            return None
        points, best = scored[0]
        rivals = [
            own.at
            for score, own in scored[1:]
            if flag and score > max(points - _CLOSE, 0) and not _reads_alike(best, own)
        ]
        if rivals:
            labels = " and ".join(map(self._sample.label, sorted([best.at, *rivals])))
            raise self._sample.unclear(f"{labels} fit equally well", f"Choose with {flag}")
        return best.at

    def named(self, columns: list[ColumnProfile], role: ColumnRole, flag: str = "") -> int | None:
        return self.best(columns, lambda own: header_points(own, role), flag)

    @cached_property
    def named_id(self) -> int | None:
        """The column whose header says that it identifies a basket, even if each row is one."""
        return self.best(self.of_orders, self._id_points, "--id-column")

    def grouping_id(self, flag: str = "") -> int | None:
        """The column that gathers rows into baskets, unless that is known without one."""

        def score(column: ColumnProfile) -> float:
            if points := self._id_points(column):
                return points - (0 if column.repeats or column.filled < 1 else 45)
            return self._grouping_points(column)

        known = self._settings.id_column or self._sample.line_keys
        return None if known else self.best(self.of_orders, score, flag)

    @cached_property
    def _likely_id(self) -> int | None:
        return self.grouping_id()

    @cached_property
    def baskets(self) -> Cells | None:
        """Each sampled row's basket, as far as it is known."""
        sample = self._sample
        if sample.line_keys:
            return sample.numbers
        key = list(map(sample.find, self._settings.id_column))
        if not key and self._likely_id is not None:
            key = [self._likely_id]
        if not key and self.customer is not None and self.times:
            key = [self.customer, self.times[0]]
        cells = [sample.profiles[at].cells for at in key]
        return _filled_down(list(zip(*cells, strict=True))) if key else None

    @cached_property
    def customer(self) -> int | None:
        def score(column: ColumnProfile) -> float:
            points = header_points(column, ColumnRole.CUSTOMER)
            return 0 if not points or column.is_flag else points

        return self.best(self.of_orders, score)

    @cached_property
    def named_item(self) -> int | None:
        if self._settings.item_column:
            return self._sample.find(self._settings.item_column)
        if not any(_ITEM_POINTS.keys() & own.roles.keys() for own in self.of_lines):
            return None
        return self.best(self.of_lines, self._item_points, "--item-column")

    @cached_property
    def likely_item(self) -> int | None:
        """The item's column where no header names one."""
        columns = [own for own in self.of_lines if own.at != self._likely_id]
        return self.best(columns, self._unnamed_item_points, "--item-column")

    def name(self, item: int) -> int | None:
        if self._settings.name_column:
            return self._sample.find(self._settings.name_column)
        items = self._sample.profiles[item]

        def score(column: ColumnProfile) -> float:
            if ColumnRole.NAME in column.roles:
                return (
                    0
                    if self._is_about_the_order(column)
                    else header_points(column, ColumnRole.NAME)
                )
            if column.meanings == {"name"} and column.at in self._sample.line_keys:
                return 30
            if not self._is_vague(column) or column.kind is not Kind.TEXT:
                return 0
            if not (items.repeats or "name" in column.meanings):
                return 0
            varies = self.baskets is None or variety_within(self.baskets, column.cells) != 0
            own = determines(items.cells, column.cells) and column.distinct > items.distinct * 0.6
            return 10 + 5 * ("name" in column.meanings) if own and varies else 0

        return self.best([own for own in self.of_lines if own.at != item], score)

    def quantity(self, besides: set[int | None], *, by_values: bool) -> int | None:
        if self._settings.quantity_column:
            return self._sample.find(self._settings.quantity_column)

        def score(column: ColumnProfile) -> float:
            if ColumnRole.QUANTITY in column.roles:
                return 100 - 10 * column.roles[ColumnRole.QUANTITY] if any(column.texts) else 0
            if column.meanings == {"total"} and column.is_small_number and column.counts["1"]:
                return 20  # An "amount" of 1 or 2.
            if not (by_values and self._is_vague(column)) or column.is_flag:
                return 0
            in_line = self.baskets and variety_within(self.baskets, column.cells)
            ones = column.counts["1"] > column.counts["0"] * 4
            fits = in_line and ones and column.is_small_number
            return 10 if fits and not column.numbers_lines(self.baskets) else 0

        columns = [own for own in self.of_lines if own.at not in besides]
        if sum(score(own) == 10 for own in columns) > 1:
            by_values = False
        return self.best(columns, score, "--quantity-column")

    @cached_property
    def times(self) -> tuple[int, ...]:
        """A column of dates or times, and perhaps one that adds the time of day."""
        if self._settings.time_column:
            return tuple(map(self._sample.find, self._settings.time_column))

        def date_points(column: ColumnProfile) -> float:
            if ColumnRole.CALENDAR in column.roles and column.kind is not Kind.DATE:
                return 0
            points = header_points(column, ColumnRole.DATE)
            dated = not points and self._is_vague(column) and column.kind is Kind.DATE
            return 10 * column.filled if dated and not _is_time_of_day(column) else points

        date = self.best(self.of_orders, date_points)
        subject = set() if date is None else self._sample.profiles[date].meanings

        def clock_points(column: ColumnProfile) -> float:
            points = header_points(column, ColumnRole.CLOCK)
            if not points:
                vague = date is not None and self._is_vague(column)
                return 10 if vague and _is_time_of_day(column) else 0
            # A time such as 1631 or 16.31 would pass for a day's number.
            if any(map(_BARE_CLOCK.fullmatch, column.counts)):
                return 0
            alike = date is None or column.meanings ^ subject <= {"date", "time", "other"}
            return points if alike or _is_time_of_day(column) else 0

        clock = self.best([own for own in self.of_orders if own.at != date], clock_points)
        return tuple(at for at in (date, clock) if at is not None)

    def _is_vague(self, column: ColumnProfile) -> bool:
        return column.meanings <= _VAGUE and column.at < _MOST_COLUMNS_JUDGED

    def _id_points(self, column: ColumnProfile) -> float:
        if column.meanings == {"name"}:
            # Shopify calls an order's number its name, and its lines "Lineitem name".
            of_lines = any(own.meanings >= {"line", "item"} for own in self.of_lines)
            numbered = sum(any(map(str.isdigit, cell)) for cell in column.cells)
            return 200 if of_lines and numbered > len(column.cells) * 0.9 else 0
        return header_points(column, ColumnRole.ID)

    def _grouping_points(self, column: ColumnProfile) -> float:
        """For values that come in runs, or that each have one time."""
        if not self._is_vague(column) or not column.could_identify or column.filled < 0.9:
            return 0
        cells, rows = column.cells, len(column.cells)
        if self.times:
            dates = _filled_down(self._sample.profiles[self.times[0]].cells)
            dated = determines(cells, dates) and len(set(dates)) >= TELLING_ROWS
            # Numbers may start again each day.
            days = (_TIME_IN_DATE.sub("", str(date)) for date in dates)
            groups = len(set(zip(cells, days, strict=True)))
        else:
            dated, groups = False, column.distinct
        in_runs = groups >= runs_in(cells) * 0.9 and runs_in(cells) < rows * 0.9
        if not (in_runs or (dated and groups < rows * 0.9)) or rows > groups * _LARGEST_MEAN_BASKET:
            return 0
        words = column.kind is Kind.TEXT
        if words and (not self._sample.names or (self.customer is not None and self.times)):
            return 0
        return 14 + 10 * groups / rows + 4 * bool(column.meanings & _ID_WORDS) - 8 * words

    def _is_about_the_order(self, column: ColumnProfile) -> bool:
        baskets = self.baskets or ()
        enough = len(baskets) - len(set(baskets)) >= TELLING_ROWS
        return enough and variety_within(baskets, column.cells) == 0 and column.filled > 0.9

    @cached_property
    def _has_configurable_products(self) -> bool:
        types = (own for own in self.of_lines if "type" in own.meanings)
        return any(
            folded(cell) in spellings("configurable") for own in types for cell in own.counts
        )

    def _item_points(self, column: ColumnProfile) -> float:
        role = next((role for role in _ITEM_POINTS if role in column.roles), None)
        if role is None or not column.filled:
            return 0
        if role is ColumnRole.NAME and self._is_about_the_order(column):
            return 0
        points = _ITEM_POINTS[role] - 5 * column.roles[role] - 30 * (1 - column.filled)
        # Magento gives a product and its chosen variant a line each, with one SKU but two ids.
        if "sku" in column.meanings and self._has_configurable_products:
            points += 10
        # "Item id" is as often the line's own number.
        if "item" in column.meanings and column.kind is not Kind.TEXT:
            others = [own for own in self.of_lines if own is not column]
            rivals = [own for own in others if _ITEM_POINTS.keys() & own.roles.keys()]
            unique = not column.repeats and any(
                own.distinct < column.distinct * 0.7 for own in rivals
            )
            if rivals and (
                column.numbers_lines(self.baskets) or (unique and len(column.cells) > 9)
            ):
                points -= 55
        return max(points, 1)

    def _unnamed_item_points(self, column: ColumnProfile) -> float:
        """For values that differ within a basket, and come again in other baskets."""
        if self.baskets is None or not self._is_vague(column) or not column.could_identify:
            return 0
        variety, rows = variety_within(self.baskets, column.cells), len(column.cells)
        if column.filled < 0.7 or column.is_small_number or column.numbers_lines(self.baskets):
            return 0
        if (variety is None and column.meanings != {"name"}) or (variety or 0) < 0.5:
            return 20 if variety is None and column.at in self._sample.line_keys else 0
        if not column.repeats and rows >= 4 * TELLING_ROWS and "name" not in column.meanings:
            return 0
        # Words in runs beside numbers may as well be items in order, beside their baskets.
        key = None if self._likely_id is None else self._sample.profiles[self._likely_id]
        if key and not key.roles and key.kind is Kind.TEXT and column.kind is not Kind.TEXT:
            return 0
        is_id, is_name = column.meanings & _ID_WORDS, column.meanings & {"name", "description"}
        points = 10 + 5 * (variety or 0) + 6 * (column.kind is not Kind.NUMBER or bool(is_id))
        points += 5 * bool(is_id or is_name) + bool(is_id) + (column.kind is Kind.CODE)
        # Of an item and its size or its group, the item has the more values.
        finer = [own for own in self.of_lines if own.repeats and own.could_identify]
        most = max((own.distinct for own in finer if own.kind is column.kind), default=1)
        return points + 8 * min(column.distinct / most, 1) * column.repeats


def header_points(column: ColumnProfile, role: ColumnRole) -> float:
    """Fewer for a less telling header, and for blanks; none for an empty column."""
    if role not in column.roles or not column.filled:
        return 0
    return 100 - 10 * column.roles[role] - 15 * (1 - column.filled)


def _reads_alike(best: ColumnProfile, rival: ColumnProfile) -> bool:
    """Whether the two are one thing under two names, or the rival only a coarser grouping."""
    finer = determines(best.cells, rival.cells)
    return finer and (not rival.roles or determines(rival.cells, best.cells))


def _is_time_of_day(column: ColumnProfile) -> bool:
    return bool(column.counts) and all(map(_TIME_OF_DAY.fullmatch, column.counts))


def _filled_down(cells: Cells) -> Cells:
    filled = list(cells)
    for row in range(1, len(filled)):
        cell = filled[row]
        if not (any(cell) if isinstance(cell, tuple) else cell):
            filled[row] = filled[row - 1]
    return filled
