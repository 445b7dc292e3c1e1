"""The layout of a table and the part that each column plays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.settings.files import Layout

_ROW_IS = {
    "baskets": "a basket",
    "lines": "a line item",
    "one-hot": "a basket, with a column for each item",
    "list": "a basket, with its items in one cell",
}


@dataclass(frozen=True)
class RowFilter:
    """A column that says which rows count.

    It holds events, statuses or types of line, a flag for rows that were `cancelled` or that were
    `sold`, or values of which the user asked for those `wanted`. `covers` tells whether a value is
    known to be about the whole order, or only about its own line.
    """

    column: int
    kind: Literal["event", "status", "type", "cancelled", "sold", "where"]
    covers: Literal["order", "line"] | None = None
    wanted: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    """How to read a table. Columns are given by position.

    `splits` join the key of `ids` only if ids are reused across them. With `by_visit`, the key is
    the shopper. With `name_stands_in`, a line that has no item id counts under its name. `padding`
    is a word that stands for an empty cell. `amount` is a line's total, or with `per_unit` its unit
    price. `parent` is a column that refers to another line, and the column of the lines' own ids.
    With `names_orders`, rows with one id are states of one order.
    """

    layout: Layout
    items: tuple[int, ...]
    ids: tuple[int, ...] = ()
    times: tuple[int, ...] = ()
    splits: tuple[int, ...] = ()
    by_visit: bool = False
    name: int | None = None
    name_stands_in: bool = False
    quantity: int | None = None
    cancelled_quantity: int | None = None
    item_separator: str = ","
    padding: str | None = None
    shopper: int | None = None
    attributes: Mapping[str, int] = field(default_factory=dict)
    amount: int | None = None
    per_unit: bool = False
    categories: Mapping[str, int] = field(default_factory=dict)
    version: int | None = None
    names_orders: bool = False
    filters: tuple[RowFilter, ...] = ()
    parent: tuple[int, ...] = ()

    @property
    def labels(self) -> list[int]:
        """The columns that tell which basket a row belongs to."""
        return sorted({*self.ids, *self.times, *self.splits})

    @property
    def besides_items(self) -> list[int]:
        """Every column that is read, but for those of the items."""
        single = (
            self.name,
            self.quantity,
            self.cancelled_quantity,
            self.shopper,
            self.amount,
            self.version,
        )
        several = (*self.attributes.values(), *self.categories.values(), *self.parent)
        filters = (own.column for own in self.filters)
        return sorted({*self.labels, *several, *filters, *(at for at in single if at is not None)})

    @property
    def columns(self) -> list[int]:
        return sorted({*self.items, *self.besides_items})

    def describe(self, sample: TableSample, unit: str = "row") -> str:
        def labels(*columns: int | None, between: str = " + ") -> str:
            return between.join(sample.label(at) for at in columns if at is not None)

        first, last = labels(self.items[0]), labels(self.items[-1])
        parts = {
            "basket": labels(*self.ids) + (" on one visit" if self.by_visit else ""),
            "item": first if first == last else f"{first} to {last}",
            "item separator": repr(self.item_separator) if self.layout == "list" else "",
            "name": labels(self.name),
            "quantity": labels(self.quantity),
            "time": labels(*self.times),
            "shopper": labels(self.shopper),
            **{f"attribute {name}": labels(at) for name, at in self.attributes.items()},
            "unit price" if self.per_unit else "amount": labels(self.amount),
            "categories": labels(*self.categories.values(), between=", "),
            "version": labels(self.version),
            "empty cell": repr(self.padding) if self.padding else "",
        }
        if self.layout in ("baskets", "one-hot"):
            unused = sorted(set(range(sample.width)) - set(self.columns))
            filled = [at for at in unused if any(sample.columns[at])]
            parts["not used"] = labels(*filled[:20], between=", ")
        chosen = "; ".join(f"{part}: {label}" for part, label in parts.items() if label)
        header = "" if sample.names else " There is no header."
        if sample.line_keys:
            return f"Each {unit} is an order with its lines ({chosen})."
        return f"Each row is {_ROW_IS[self.layout]} ({chosen}).{header}"
