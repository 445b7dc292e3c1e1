"""Choosing a plan for a table from its sample, or saying why there is no safe choice."""

import re
from dataclasses import replace

from stream_lism.ingest.files.tables import shapes
from stream_lism.ingest.files.tables.cells import Kind, is_bracketed, list_separator, usual_kind
from stream_lism.ingest.files.tables.continuation import (
    grouping_column,
    is_written_once,
    order_name_column,
)
from stream_lism.ingest.files.tables.plan import Plan
from stream_lism.ingest.files.tables.roles import ColumnRole, columns_for
from stream_lism.ingest.files.tables.sample import TableSample, slot_columns
from stream_lism.settings.files import FileSettings

_BARE_CLOCK = re.compile(r"\d{1,4}|\d{6}|\d\d?\.\d\d")
_NAME_THE_COLUMNS = (
    "If a row is a line item, give --id-column and --item-column (and, if there are any, "
    "--name-column, --time-column and --quantity-column); otherwise give --layout baskets, "
    "one-hot or list"
)


def recognise(sample: TableSample, settings: FileSettings) -> Plan:
    return _Recogniser(sample, settings).plan()


class _Recogniser:
    def __init__(self, sample: TableSample, settings: FileSettings) -> None:
        self.sample = sample
        self.settings = settings

    def plan(self) -> Plan:
        sample, layout = self.sample, self.settings.layout
        if layout == "baskets":
            return self._baskets()
        if layout == "one-hot" or (layout is None and not self.settings.item_column):
            flags = shapes.one_hot_columns(sample, certain=layout == "one-hot")
            if flags and (layout or not self._names_line_items(flags)):
                return self._one_hot(flags)
            if layout:
                raise sample.unclear("no column holds flags or quantities", _NAME_THE_COLUMNS)
        if layout is None and not self.settings.item_column and self._slots():
            return self._baskets()
        item = self._item()
        if item is not None:
            spills = layout is None and shapes.spills_over(sample, item)
            return self._baskets(first=item) if spills else self._lines_or_list(item)
        if layout or shapes.looks_like_records(sample):
            raise sample.unclear("cannot tell which column holds the items", _NAME_THE_COLUMNS)
        return self._baskets()

    def _names_line_items(self, flags: list[int]) -> bool:
        """Line items can come with many flags, such as "reordered" and "on offer"."""
        roles = (ColumnRole.ITEM, ColumnRole.NAME, ColumnRole.LIST)
        named = [at for role in roles for at in columns_for(role, self.sample.names)]
        return not set(named) <= set(flags)

    def _slots(self) -> list[int]:
        slots = slot_columns(self.sample.names)
        return [] if self._names_line_items(slots) and not self._is_slot_family(slots) else slots

    def _is_slot_family(self, slots: list[int]) -> bool:
        """Item 1, Item 2 hold items whatever else is there; Address 1, Address 2 do not."""
        stem = self.sample.name(slots[0]).rstrip("0123456789") if slots else ""
        return any(columns_for(role, [stem]) for role in (ColumnRole.ITEM, ColumnRole.NAME))

    def _one_hot(self, flags: list[int]) -> Plan:
        if not self.sample.names:
            raise self.sample.unclear("it holds flags but no item names", "Add a header row")
        ids, times = self._ids(besides=flags), self._times(besides=flags)
        if not (items := tuple(at for at in flags if at not in ids + times)):
            raise self.sample.unclear("no column is left for the items", _NAME_THE_COLUMNS)
        return Plan("one-hot", items, ids, times)

    def _baskets(self, first: int | None = None) -> Plan:
        sample = self.sample
        if self.settings.item_column:
            first = sample.find(self.settings.item_column)
        items = self._slots() if first is None else list(range(first, sample.width))
        if not items:
            given = [*self.settings.id_column, *self.settings.time_column]
            labels = set(map(sample.find, given)) | shapes.label_columns(sample)
            items = [at for at in range(sample.width) if at not in labels]
        if not items:
            raise sample.unclear("no column is left for the items", _NAME_THE_COLUMNS)
        ids, times = self._ids(besides=items), self._times(besides=items)
        before = [at for at in range(items[0]) if not sample.name(at)]
        dates = [at for at in before if usual_kind(sample.columns[at]) is Kind.DATE]
        unique = [at for at in before if at not in dates and shapes.is_unique(sample.columns[at])]
        ids = ids or tuple(unique[:1])
        if ids and not self.settings.id_column and not self._identifies(ids + times, items):
            ids = ()
        padding = shapes.padding_word(sample)
        return Plan("baskets", tuple(items), ids, times or tuple(dates[:2]), padding=padding)

    def _identifies(self, key: tuple[int, ...], items: list[int]) -> bool:
        """Taking a size or a category for an id would drop equal baskets as repeats."""
        sample = self.sample
        distinct = set(zip(*(sample.columns[at] for at in key), strict=True))
        common = len(sample.rows) > 20 and len(distinct) < len(sample.rows) / 3
        return not common and not any(shapes.holds_sizes(sample, at, items) for at in key)

    def _lines_or_list(self, item: int) -> Plan:
        sample, settings = self.sample, self.settings
        plan = Plan("lines", (item,), self._ids(besides=[item]), self._times(besides=[item]))
        quantity = self._column(settings.quantity_column, "--quantity-column", ColumnRole.QUANTITY)
        separator = settings.item_separator or list_separator(sample.columns[item])
        if settings.layout == "list" or (
            settings.layout is None and separator and self._holds_lists(plan, separator)
        ):
            return replace(plan, layout="list", item_separator=separator or ",")
        if not plan.ids and plan.times:
            customer = self._column(None, "--id-column", ColumnRole.CUSTOMER)
            plan = replace(plan, ids=() if customer is None else (customer,))
        if not plan.ids:
            raise sample.unclear(
                f"cannot tell which column gathers the items of {sample.label(item)} into baskets",
                "Give --id-column, once for each column of the key, or --item-separator if "
                "a cell holds a whole basket",
            )
        if not settings.id_column:
            plan = self._keyed_on_every_line(plan)
        names = [at for at in columns_for(ColumnRole.NAME, sample.names) if at != item]
        name = (
            sample.find(settings.name_column) if settings.name_column else min(names, default=None)
        )
        # A name can stand in for a missing SKU, but not for a missing category or brand.
        stands_in = bool(settings.name_column or columns_for(ColumnRole.ITEM, [sample.name(item)]))
        return replace(plan, name=name, name_stands_in=stands_in, quantity=quantity)

    def _keyed_on_every_line(self, plan: Plan) -> Plan:
        """An id with gaps gives way to a column that has none, or else must fill down safely."""
        sample, receipt = self.sample, plan.ids[-1]
        grouping = grouping_column(sample, receipt)
        if grouping is not None and grouping not in plan.items:
            tills = [at for at in plan.ids[:-1] if all(sample.columns[at])]
            return replace(plan, ids=(*tills, grouping))
        beside = {*plan.labels, *columns_for(ColumnRole.CUSTOMER, sample.names)} - {receipt}
        many = sample.columns[receipt].count("") > max(len(sample.rows) / 5, 2)
        if many and not is_written_once(sample, receipt, sorted(beside)):
            problem = f"{sample.label(receipt)} is blank in many rows"
            raise sample.unclear(problem, "Give --id-column a column that every line has")
        return plan

    def _holds_lists(self, plan: Plan, separator: str) -> bool:
        """A comma can also be part of a name, as in "Shirt, blue"."""
        sample, item = self.sample, plan.items[0]
        cells = list(filter(None, sample.columns[item]))
        if self.settings.item_separator or sum(map(is_bracketed, cells)) > len(cells) * 0.8:
            return True
        parted = sum(separator in cell for cell in cells) / len(cells)
        keys = list(zip(*(sample.columns[at] for at in plan.labels), strict=True))
        gathers = bool(plan.ids) and len(set(keys)) < len(keys) * 0.9
        if item in columns_for(ColumnRole.LIST, sample.names):
            return parted > (0.5 if gathers else 0.05 if plan.ids else 0)
        return not gathers and shapes.is_listlike(cells, separator)

    def _item(self) -> int | None:
        roles = (ColumnRole.ITEM, ColumnRole.NAME, ColumnRole.ITEM_NUMBER, ColumnRole.LIST)
        item = self._column(self.settings.item_column, "--item-column", *roles)
        if item is None and len(lists := shapes.list_columns(self.sample)) == 1:
            return lists[0]
        return 0 if item is None and self.sample.width == 1 and self.settings.layout else item

    def _ids(self, besides: list[int]) -> tuple[int, ...]:
        """A receipt number is unique only within its store and till."""
        if self.settings.id_column:
            return tuple(map(self.sample.find, self.settings.id_column))
        if (order := order_name_column(self.sample)) is not None:
            return (order,)
        empty = [at for at, cells in enumerate(self.sample.columns) if not any(cells)]
        receipt = self._column(None, "--id-column", ColumnRole.ID, besides=besides + empty)
        if receipt is None:
            return ()
        tills = [at for at in columns_for(ColumnRole.TILL, self.sample.names) if at not in besides]
        return (*tills, receipt)

    def _times(self, besides: list[int]) -> tuple[int, ...]:
        if self.settings.time_column:
            return tuple(map(self.sample.find, self.settings.time_column))
        date = self._column(None, "--time-column", ColumnRole.DATE, besides=besides)
        clock = self._column(None, "--time-column", ColumnRole.CLOCK, besides=besides)
        # A time such as 1631 or 16.31 would pass for a day's number.
        if clock is not None and any(map(_BARE_CLOCK.fullmatch, self.sample.columns[clock])):
            clock = None
        return tuple(at for at in (date, clock) if at is not None)

    def _column(
        self, given: str | None, flag: str, *roles: ColumnRole, besides: list[int] | None = None
    ) -> int | None:
        """The column that the user named, or else the only one that fits the first role it can."""
        sample = self.sample
        if given:
            return sample.find(given)
        taken = set(besides or ())
        names = ["" if at in taken else name for at, name in enumerate(sample.names)]
        for role in roles:
            found = columns_for(role, names)
            if len(found) > 1 and role not in (ColumnRole.DATE, ColumnRole.CLOCK):
                rivals = " and ".join(map(sample.label, found))
                raise sample.unclear(f"{rivals} fit equally well", f"Choose with {flag}")
            if found:
                return found[0]
        return None
