"""How to read a file of baskets. Every choice is made from the file unless it is given here."""

from typing import Literal

from pydantic import Field, field_validator

from stream_lism.model.scope import Scope
from stream_lism.settings.section import Section

Format = Literal["arff", "csv", "fimi", "json", "jsonl", "parquet", "xlsx"]
Layout = Literal["baskets", "lines", "one-hot", "list"]
DayOrder = Literal["day-first", "month-first"]

# In place of a column's name, this turns off the search for one.
NO_COLUMN = "none"
# The attributes that are kept with no setting.
ATTRIBUTES = ("store", "channel", "country")

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class FileSettings(Section):
    """A column is named by its header, in any letter case, or by its position from 1."""

    format: Format | None = Field(
        default=None,
        description="The file's format; fimi is numbers between spaces, and covers SPMF.",
    )
    layout: Layout | None = Field(
        default=None,
        description="What a row is: a basket, a line item, one-hot flags or a list in a cell.",
    )
    id_column: tuple[str, ...] = Field(
        default=(), description="The column, or the columns together, that identify a basket."
    )
    item_column: str | None = Field(
        default=None, description="The column of item ids, or of item lists."
    )
    name_column: str | None = Field(
        default=None, description="The column of the items' display names."
    )
    time_column: tuple[str, ...] = Field(
        default=(), description="The column of times, or a column of dates and one of times of day."
    )
    quantity_column: str | None = Field(
        default=None,
        description="The column of quantities; a line with zero or less is no purchase.",
    )
    shopper_column: str | None = Field(
        default=None, description="The column that identifies the shopper, or none."
    )
    attribute_column: tuple[str, ...] = Field(
        default=(),
        description="Further columns to keep as attributes, each COLUMN or NAME=COLUMN; or none.",
    )
    amount_column: str | None = Field(
        default=None, description="The column of what was paid for each line, or none."
    )
    price_column: str | None = Field(
        default=None, description="The column of unit prices, to be multiplied by the quantity."
    )
    category_column: tuple[str, ...] = Field(
        default=(), description="The columns of the items' categories, the coarsest first; or none."
    )
    version_column: str | None = Field(
        default=None,
        description="The column of versions or times of change; only an order's latest counts.",
    )
    cancelled_column: str | None = Field(
        default=None, description="The column that marks a cancelled order, by a flag or a time."
    )
    where: tuple[str, ...] = Field(
        default=(), description="Read only the rows that have these values, each COLUMN=VALUE."
    )
    all_rows: bool | None = Field(
        default=None,
        description="Also count views, voided lines, cancelled orders, tips and parent rows.",
    )
    header: bool | None = Field(
        default=None, description="Whether a row of column names comes first."
    )
    separator: str | None = Field(
        default=None, min_length=1, max_length=1, description="The character between cells, or tab."
    )
    item_separator: str | None = Field(
        default=None, min_length=1, description="The text between the items of a list in one cell."
    )
    encoding: str | None = Field(default=None, description="The text encoding, such as cp1250.")
    sheet: tuple[str, ...] = Field(default=(), description="The workbook's sheets to read.")
    day_order: DayOrder | None = Field(
        default=None, description="How to read a date such as 01/02/2024."
    )

    @field_validator(
        "id_column",
        "time_column",
        "attribute_column",
        "category_column",
        "where",
        "sheet",
        mode="before",
    )
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    @field_validator("separator", "item_separator", mode="before")
    @classmethod
    def _spelled_out(cls, value: object) -> object:
        return _SEPARATOR_NAMES.get(value, value) if isinstance(value, str) else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "a".encode(value or "utf-8")
        except LookupError:
            raise ValueError("no such text encoding") from None
        return value

    @property
    def conditions(self) -> dict[str, tuple[str, ...]]:
        """The values that `where` allows in each column."""
        return Scope.of(where=self.where).where

    @property
    def line_columns(self) -> list[str]:
        """The columns that are named as holding a line's item, name or quantity."""
        return list(filter(None, (self.item_column, self.name_column, self.quantity_column)))

    @property
    def order_columns(self) -> list[str]:
        """The columns that are named as holding something of a whole basket."""
        single = (self.shopper_column, self.version_column, self.cancelled_column)
        attributes = (given.rpartition("=")[2] for given in self.attribute_column)
        given = (*self.id_column, *self.time_column, *single, *attributes)
        return [name for name in given if name and name != NO_COLUMN]

    def within(self, scope: Scope) -> "FileSettings":
        """These settings with a scope's conditions on columns that are not the usual attributes."""
        others = {name: own for name, own in scope.where.items() if name.lower() not in ATTRIBUTES}
        given = (f"{name}={value}" for name, values in others.items() for value in values)
        return self.updated(where=(*self.where, *given))

    @property
    def describes_table(self) -> bool:
        """Whether a layout or a column is given."""
        return bool(self.layout or self.id_column or self.item_column)
