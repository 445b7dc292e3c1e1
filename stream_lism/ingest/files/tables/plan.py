"""The layout of a table and the part that each column plays."""

from dataclasses import dataclass

from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.settings.files import Layout

_ROW_IS = {
    "baskets": "a basket",
    "lines": "a line item",
    "one-hot": "a basket, with a column for each item",
    "list": "a basket, with its items in one cell",
}


@dataclass(frozen=True)
class Plan:
    """Columns are given by position. `padding` is a word that stands for an empty cell.

    With `name_stands_in`, a line that has no item id counts under its name.
    """

    layout: Layout
    items: tuple[int, ...]
    ids: tuple[int, ...] = ()
    times: tuple[int, ...] = ()
    name: int | None = None
    name_stands_in: bool = False
    quantity: int | None = None
    item_separator: str = ","
    padding: str | None = None

    @property
    def labels(self) -> list[int]:
        """The columns that tell which basket a row belongs to."""
        return sorted({*self.ids, *self.times})

    @property
    def columns(self) -> list[int]:
        details = [at for at in (self.name, self.quantity) if at is not None]
        return sorted({*self.labels, *self.items, *details})

    def describe(self, sample: TableSample) -> str:
        first, last = sample.label(self.items[0]), sample.label(self.items[-1])
        parts = {
            "basket": " + ".join(map(sample.label, self.ids)),
            "item": first if first == last else f"{first} to {last}",
            "item separator": repr(self.item_separator) if self.layout == "list" else "",
            "name": "" if self.name is None else sample.label(self.name),
            "quantity": "" if self.quantity is None else sample.label(self.quantity),
            "time": " + ".join(map(sample.label, self.times)),
            "empty cell": repr(self.padding) if self.padding else "",
        }
        if self.layout in ("baskets", "one-hot"):
            unused = sorted(set(range(sample.width)) - set(self.columns))
            filled = [at for at in unused if any(sample.columns[at])]
            parts["not used"] = ", ".join(map(sample.label, filled[:20]))
        chosen = "; ".join(f"{part}: {label}" for part, label in parts.items() if label)
        header = "" if sample.names else " There is no header."
        return f"Each row is {_ROW_IS[self.layout]} ({chosen}).{header}"
