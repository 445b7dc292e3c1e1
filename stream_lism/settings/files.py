"""How to read a file of baskets. Every choice is made from the file unless it is given here."""

from typing import Literal

from pydantic import Field, field_validator

from stream_lism.settings.section import Section

Format = Literal["csv", "fimi", "json", "jsonl", "parquet", "xlsx"]
Layout = Literal["baskets", "lines", "one-hot", "list"]
DayOrder = Literal["day-first", "month-first"]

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
    sheet: str | None = Field(default=None, description="The name of the workbook's sheet to read.")
    day_order: DayOrder | None = Field(
        default=None, description="How to read a date such as 01/02/2024."
    )

    @field_validator("id_column", "time_column", mode="before")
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
    def describes_table(self) -> bool:
        """Whether a layout or a column is given."""
        return bool(self.layout or self.id_column or self.item_column)
