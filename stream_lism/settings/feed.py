"""How to read the input topic's messages, and the optional catalogue of items."""

import json
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import BeforeValidator, Field, PositiveFloat, SecretStr, model_validator

from stream_lism.settings.section import Section
from stream_lism.settings.servers import TopicName

Preset = Literal["shopify", "square", "ga4", "segment", "debezium", "till-lines"]


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _listed_unless_flag(value: object) -> object:
    return value if isinstance(value, bool) else _listed(value)


def _flag_if_path(value: object) -> object:
    return dict.fromkeys(filter(None, [value]), True) if isinstance(value, str) else value


Paths = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Wanted = Annotated[bool | tuple[str | int, ...], BeforeValidator(_listed_unless_flag)]
SourceName = Annotated[str, Field(pattern=r"^[\w-]{1,100}$")]
Flag = Annotated[dict[str, Wanted], BeforeValidator(_flag_if_path)]

PLAIN_LINES = ("items", "items[]")
# Another feed may mean something else by these fields, as `version` often means its schema's.
_PLAIN_ONLY: dict[str, object] = {"version": (), "cancelled": {}, "amounts": (), "categories": {}}


class RegistrySettings(Section):
    """The schema registry of an Avro or Protobuf feed."""

    url: SecretStr | None = Field(None, description="The schema registry's address.")
    username: SecretStr | None = Field(None, description="The user or API key for the registry.")
    password: SecretStr | None = Field(None, description="The password or API secret.")
    ca_file: Path | None = Field(None, description="A CA certificate to trust for the registry.")

    @model_validator(mode="after")
    def _check_address(self) -> Self:
        url = self.url.get_secret_value() if self.url else None
        if url is not None and not url.startswith(("http://", "https://")):
            raise ValueError("url must start with http:// or https://")
        # The HTTP client logs the addresses that it asks.
        if url is not None and "@" in url:
            raise ValueError("give credentials as username and password, not inside url")
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password go together")
        return self


class FeedSettings(Section):
    """Where a message keeps its basket. The defaults read the plain basket message.

    A path is field names joined by dots, with `[]` after a list: `events[].params.items[]`.
    """

    preset: Preset | None = Field(
        None, description="A ready mapping, which the other feed settings override."
    )
    id: Paths = Field(("id",), description="The path of the basket's id, or of each of its parts.")
    time: Paths = Field(("ts",), description="The path of the basket's time, then any fallbacks.")
    lines: str = Field("items[]", description="The path of the basket's list of lines.")
    item: Paths = Field(
        (), description="The item's path in a line, then any fallbacks; unset if lines are items."
    )
    name: Paths = Field((), description="The display name's path in a line, then any fallbacks.")
    variant: Paths = Field((), description="The path in a line of a size or colour for the name.")
    quantity: Paths = Field(
        (), description="The quantity's path in a line, then any fallbacks; 0 or less buys nothing."
    )
    amounts: Paths = Field(
        ("amounts",),
        description="The path in a line of what it cost in all; if lines are items, the path of an "
        "object of amounts by item.",
    )
    price: Paths = Field((), description="The unit price's path, for a line with no amount.")
    amount_scale: PositiveFloat = Field(1, description="Multiplies amounts: 0.01 for cents.")
    categories: str | dict[str, Paths] = Field(
        "categories",
        description="Each category column's path in a line, coarsest first; if lines are items, "
        "the path of an object of categories by item.",
    )
    shopper: Paths = Field(("shopper",), description="The shopper's path, then any fallbacks.")
    attributes: str | dict[str, Paths] = Field(
        "attributes", description="Each attribute's path, or the path of an object of attributes."
    )
    version: Paths = Field(
        ("version",),
        description="The path of the number or time that tells an order's latest state, then any "
        "fallbacks. The default holds for the plain message only.",
    )
    cancelled: Flag = Field(
        {"cancelled": True},
        description="What marks a cancelled order, or in a line feed a removed line: a path, or "
        "conditions like `only`. The default holds for the plain message only.",
    )
    stages: dict[str, tuple[str, ...]] = Field(
        {}, description="A path's values in order; a later one wins whatever the version."
    )
    only: dict[str, Wanted] = Field(
        {}, description="Count only where each path has a given value, or is set (true) or not."
    )
    envelope: str | None = Field(
        None, description="The path of a wrapper that some or all messages sit under."
    )
    one_line_per_message: bool = Field(
        False, description="Each message is one line, and baskets are joined by id."
    )
    line_id: Paths = Field(
        (), description="In a line feed, the path of a line's own id, then any fallbacks."
    )
    end: dict[str, Wanted] = Field(
        {}, description="What marks a basket's last message in a line feed, written like `only`."
    )
    idle_seconds: PositiveFloat = Field(
        3_600, description="In a line feed, a longer pause parts two baskets that share an id."
    )
    format: Literal["json", "avro", "protobuf"] = Field(
        "json", description="How messages are encoded; Avro and Protobuf need a registry."
    )
    registry: RegistrySettings = Field(
        default=RegistrySettings.model_construct(), description="The schema registry."
    )

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("preset") in get_args(Preset):
            given = preset_table(given["preset"]) | given
        mapped = isinstance(given, dict) and (
            given.get("item") or given.get("lines", "items") not in PLAIN_LINES
        )
        return _PLAIN_ONLY | given if mapped else given

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.one_line_per_message and not (self.id and self.item):
            raise ValueError("one_line_per_message needs feed.id and feed.item")
        if (self.end or self.line_id) and not self.one_line_per_message:
            setting = "end" if self.end else "line_id"
            raise ValueError(f"feed.{setting} needs feed.one_line_per_message")
        in_lines = self.name or self.variant or self.quantity or self.price
        if (in_lines or (self.categories and isinstance(self.categories, dict))) and not self.item:
            raise ValueError("feed.name, variant, quantity, price and categories need feed.item")
        if len(self.stages) > 1:
            raise ValueError("feed.stages takes one path")
        if self.format != "json" and self.registry.url is None:
            raise ValueError(f"the {self.format} format needs feed.registry.url")
        return self

    @property
    def is_plain(self) -> bool:
        return not self.item and self.lines in PLAIN_LINES

    @property
    def names_orders(self) -> bool:
        """Whether every id names one order. In the plain message, each message says."""
        return self.is_debezium or (bool(self.version or self.cancelled) and not self.is_plain)

    @property
    def reuses_ids(self) -> bool:
        """Whether lines are joined by id although an id may come again, as a receipt's does."""
        return self.one_line_per_message and not self.names_orders

    @property
    def is_debezium(self) -> bool:
        """Whether the mapping is of Debezium's change events, as they are or flattened."""
        flattened = "__deleted" in self.only or "__deleted" in self.cancelled
        return self.one_line_per_message and (flattened or self.id[0].startswith("after."))

    def counting_identity(self) -> dict[str, str]:
        """The settings that decide what is counted. Counts made under others do not add up.

        Fallbacks are left out: adding one names items that were dropped, and renames none.
        """
        only = {"feed.only": json.dumps(self.only, sort_keys=True)} if self.only else {}
        if self.item:
            return {"feed.item": self.item[0]} | only
        return only if self.lines == "items[]" else {"feed.lines": self.lines} | only


class SourceSettings(FeedSettings):
    """One of several feeds: a topic, with any setting of `[feed]`."""

    topic: TopicName = Field(description="This source's topic. Any setting of `[feed]` may follow.")


class Input(NamedTuple):
    """A topic that is counted, with its mapping and the name of its source, if it has one."""

    topic: str
    feed: FeedSettings
    source: str = ""


class CatalogueSettings(Section):
    """A table with a row for each item: its id, its display name and what it belongs to."""

    path: Path | None = Field(None, description="The catalogue file, in any table format.")
    level: str | None = Field(
        None, description="Count each item as its value in this column, such as its category."
    )
    item_column: str | None = Field(None, description="The column of item ids, if not obvious.")
    name_column: str | None = Field(
        None, description="The column of names, or several to join, as in `brand,type,size`."
    )
    category_columns: str | None = Field(
        None, description="The categories from coarse to fine, as in `aisle,shelf`, if not obvious."
    )
    sheet: str | None = Field(None, description="The workbook's sheet, if it has several.")
    encoding: str | None = Field(None, description="The file's text encoding, such as cp1250.")

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.level and self.path is None:
            raise ValueError("catalogue.level needs catalogue.path")
        return self


def preset_table(name: str) -> dict[str, Any]:
    """The `[feed]` table of a ready mapping."""
    text = files("stream_lism.settings").joinpath("presets", f"{name}.toml").read_text("utf-8")
    return dict(tomllib.loads(text)["feed"])
