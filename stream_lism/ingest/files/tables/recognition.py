"""Choosing a plan for a table from its sample, or saying why there is no safe choice."""

from dataclasses import replace
from functools import cached_property

from stream_lism.ingest.files.tables import keys, shapes
from stream_lism.ingest.files.tables.cells import Kind, is_bracketed, list_separator, usual_kind
from stream_lism.ingest.files.tables.column_choice import ColumnScores, header_points
from stream_lism.ingest.files.tables.details import with_details
from stream_lism.ingest.files.tables.filters import in_force
from stream_lism.ingest.files.tables.plan import Plan, RowFilter
from stream_lism.ingest.files.tables.roles import ColumnRole, columns_for, has_role
from stream_lism.ingest.files.tables.sample import TableSample, slot_columns
from stream_lism.settings.files import FileSettings

_NAME_THE_COLUMNS = (
    "If a row is a line item, give --id-column and --item-column (and, if there are any, "
    "--name-column, --time-column and --quantity-column); otherwise give --layout baskets, "
    "one-hot or list"
)


def recognise(sample: TableSample, settings: FileSettings, filters: tuple[RowFilter, ...]) -> Plan:
    plan = _Recogniser(sample, settings, filters).plan()
    filters = tuple(own for own in filters if own.column not in plan.items or own.kind == "where")
    return with_details(replace(plan, filters=in_force(filters, settings)), sample, settings)


class _Recogniser:
    """Tries the layouts in turn, from the one whose signs are the plainest."""

    def __init__(
        self, sample: TableSample, settings: FileSettings, filters: tuple[RowFilter, ...]
    ) -> None:
        self.sample, self.settings = sample, settings
        named = (
            own for own in filters if own.kind != "where" and has_role(sample.name(own.column))
        )
        self.statuses = {own.column for own in named}

    @cached_property
    def scores(self) -> ColumnScores:
        return ColumnScores(self.sample, self.settings, self.statuses)

    def plan(self) -> Plan:
        sample, layout = self.sample, self.settings.layout
        if sample.line_keys:
            return self._lines(self._item_or_refusal(self.scores.named_item))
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
        item = self.scores.named_item
        if item is not None and layout is None and shapes.spills_over(sample, item):
            return self._baskets(first=item)
        if item is None and layout != "lines" and len(lists := shapes.list_columns(sample)) == 1:
            return self._list(lists[0])
        if item is None and sample.width == 1 and layout:
            item = 0
        if item is None and not (layout or shapes.looks_like_records(sample)):
            return self._baskets()
        item = self._item_or_refusal(item)
        return self._list(item) if self._holds_lists(item) else self._lines(item)

    def _item_or_refusal(self, item: int | None) -> int:
        if item is None and (item := self.scores.likely_item) is None:
            raise self.sample.unclear("cannot tell which column holds the items", _NAME_THE_COLUMNS)
        return item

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

    def _whole_rows(self, plan: Plan) -> Plan:
        """Add the id and the time, for a layout in which each row is a basket."""
        scores = ColumnScores(self.sample, self.settings, {*plan.items, *self.statuses})
        return replace(plan, ids=self._key(scores, scores.named_id), times=scores.times)

    def _one_hot(self, flags: list[int]) -> Plan:
        if not self.sample.names:
            raise self.sample.unclear("it holds flags but no item names", "Add a header row")
        given = set(map(self.sample.find, self.settings.order_columns))
        # Any other word, such as Test or Return, may be an item's name.
        given |= {
            at
            for at in self.statuses
            if self.sample.profiles[at].meanings & {"cancelled", "voided"}
        }
        if not (items := tuple(at for at in flags if at not in given)):
            raise self.sample.unclear("no column is left for the items", _NAME_THE_COLUMNS)
        return self._whole_rows(Plan("one-hot", items))

    def _baskets(self, first: int | None = None) -> Plan:
        sample = self.sample
        if self.settings.item_column:
            first = sample.find(self.settings.item_column)
        items = self._slots() if first is None else list(range(first, sample.width))
        if not items:
            labels = {*map(sample.find, self.settings.order_columns), *shapes.label_columns(sample)}
            items = [at for at in range(sample.width) if at not in labels]
        if not items:
            raise sample.unclear("no column is left for the items", _NAME_THE_COLUMNS)
        self._refuse_fragments([cell for at in items[:20] for cell in sample.columns[at]])
        plan = self._whole_rows(Plan("baskets", tuple(items), padding=shapes.padding_word(sample)))
        before = [at for at in range(items[0]) if not sample.name(at)]
        undated = [at for at in before if usual_kind(sample.columns[at]) is not Kind.DATE]
        ids = plan.ids or tuple(at for at in undated if shapes.is_unique(sample.columns[at]))[:1]
        if ids and not self.settings.id_column and not self._identifies(ids + plan.times, items):
            ids = ()
        return replace(plan, ids=ids)

    def _identifies(self, key: tuple[int, ...], items: list[int]) -> bool:
        """Taking a size or a category for an id would drop equal baskets as repeats."""
        sample = self.sample
        distinct = set(zip(*(sample.columns[at] for at in key), strict=True))
        common = len(sample.rows) > 20 and len(distinct) < len(sample.rows) / 3
        return not common and not any(shapes.holds_sizes(sample, at, items) for at in key)

    def _list(self, item: int) -> Plan:
        cells = self.sample.columns[item]
        separator = self.settings.item_separator or list_separator(cells) or ","
        self._refuse_fragments(shapes.parts_of(cells, separator))
        return self._whole_rows(Plan("list", (item,), item_separator=separator))

    def _refuse_fragments(self, items: list[str]) -> None:
        """Structure that was not understood must not be cut up and counted."""
        if not self.settings.layout and (fragment := shapes.fragment_among(items)):
            raise self.sample.unclear(
                f"its cells hold a structure that is not understood, with parts such as {fragment}",
                "Export a row for each line item, or a JSON list of objects; or give --layout to "
                "count such parts as items",
            )

    def _holds_lists(self, item: int) -> bool:
        """A comma can also be part of a name, as in "Shirt, blue"."""
        sample, settings = self.sample, self.settings
        cells = list(filter(None, sample.columns[item]))
        separator = settings.item_separator or list_separator(cells)
        if settings.layout or not separator:
            return settings.layout == "list"
        if settings.item_separator or sum(map(is_bracketed, cells)) > len(cells) * 0.8:
            return True
        parted = sum(separator in cell for cell in cells) / len(cells)
        identified = settings.id_column or self.scores.named_id is not None
        baskets = self.scores.baskets if identified else None
        dates = (sample.columns[at] for at in self.scores.times)
        keys = list(zip(baskets or range(len(sample.rows)), *dates, strict=True))
        gathers = len(set(keys)) < len(keys) * 0.9
        if ColumnRole.LIST in sample.profiles[item].roles:
            return parted > (0.5 if gathers else 0.05 if identified else 0)
        return not gathers and shapes.is_listlike(cells, separator)

    def _lines(self, item: int) -> Plan:
        sample, settings = self.sample, self.settings
        scores = ColumnScores(sample, settings, {item, *self.statuses})
        receipt = scores.grouping_id("--id-column")
        if receipt is None and not settings.id_column and (sample.line_keys or not scores.baskets):
            receipt = scores.named_id
        plan = Plan("lines", (item,), self._key(scores, receipt), scores.times)
        if not settings.id_column and not sample.line_keys:
            plan = self._keyed_on_every_line(plan, scores)
        name = scores.name(item)
        # A name can stand in for a missing SKU, but not for a missing category or brand.
        roles = sample.profiles[item].roles
        stands_in = settings.name_column or ColumnRole.ITEM in roles or not settings.item_column
        quantity = scores.quantity({name, *plan.labels}, by_values=not roles)
        return replace(plan, name=name, name_stands_in=bool(stands_in), quantity=quantity)

    def _key(self, scores: ColumnScores, receipt: int | None) -> tuple[int, ...]:
        """A receipt number is unique only within its store and till."""
        if self.settings.id_column:
            return tuple(map(self.sample.find, self.settings.id_column))
        if receipt is None:
            return ()
        if self.sample.profiles[receipt].meanings == {"name"}:
            return (receipt,)
        tills = self._beside(scores, receipt, ColumnRole.STORE, ColumnRole.TILL)
        return (*tills, receipt)

    def _beside(self, scores: ColumnScores, receipt: int, *roles: ColumnRole) -> list[int]:
        """The columns of these roles that are written wherever the receipt's number is."""
        receipts = self.sample.columns[receipt]
        return [
            own.at
            for own in scores.of_orders
            if any(header_points(own, role) for role in roles) and own.at not in scores.times
            if not own.numbers_lines(receipts) and not keys.is_blank_below(own.texts, receipts)
        ]

    def _keyed_on_every_line(self, plan: Plan, scores: ColumnScores) -> Plan:
        """An id with gaps gives way to a column that has none, or else must fill down safely."""
        sample = self.sample
        dated = any(ColumnRole.CLOCK not in sample.profiles[at].roles for at in plan.times)
        dated = dated or any(sample.profiles[at].kind is Kind.NUMBER for at in plan.times)
        if not plan.ids and scores.customer is not None:
            days = self._beside(scores, scores.customer, ColumnRole.CALENDAR)
            if plan.times or any("day" in sample.profiles[at].meanings for at in days):
                splits = () if plan.times else tuple(days)
                return replace(plan, ids=(scores.customer,), splits=splits, by_visit=True)
        if not plan.ids:
            raise sample.unclear(
                f"cannot tell which column gathers the items of {sample.label(plan.items[0])} into "
                "baskets",
                "Give --id-column, once for each column of the key, or --item-separator if "
                "a cell holds a whole basket",
            )
        receipt = plan.ids[-1]
        grouping = keys.grouping_column(sample, receipt)
        if grouping is not None and grouping not in plan.items:
            receipt = grouping
            plan = replace(
                plan, ids=(*(at for at in plan.ids[:-1] if all(sample.columns[at])), receipt)
            )
        beside = {*plan.labels, *columns_for(ColumnRole.CUSTOMER, sample.names)} - {receipt}
        many = sample.columns[receipt].count("") > max(len(sample.rows) / 5, 2)
        if many and not keys.is_written_once(sample, receipt, sorted(beside)):
            problem = f"{sample.label(receipt)} is blank in many rows"
            raise sample.unclear(problem, "Give --id-column a column that every line has")
        roles = [ColumnRole.LOCATION, *([] if dated else [ColumnRole.CALENDAR])]
        return replace(plan, splits=tuple(self._beside(scores, receipt, *roles)))
