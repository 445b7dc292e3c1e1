"""A feed's mapping, checked and compiled into parsers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Annotated, Any

import msgspec

from stream_lism.ingest.feeds.paths import Shape, split_at_list
from stream_lism.model.errors import SettingsError
from stream_lism.model.items import MAX_ITEM_LENGTH
from stream_lism.settings.feed import FeedSettings

Scalar = str | int | float | None
Id = Annotated[str, msgspec.Meta(max_length=MAX_ITEM_LENGTH)] | int | float | None
# The paths of each named column, or the path of an object that holds the columns.
Columns = str | dict[str, tuple[str, ...]]
Conditions = dict[str, bool | frozenset[object]]

# A line with no item field at all suggests a wrong mapping, where a null item does not.
ABSENT = msgspec.UNSET

# Only the plain message has these objects, which describe its items.
NAMES, PROPERTIES = "names", "properties"


@dataclass(frozen=True)
class Layout:
    """Where a message keeps its baskets and their lines, and which of them count.

    `baskets` is the path of a list of baskets, or "" if a message is one basket. `lines` is the
    path of the list of lines, or "" if a message is one line. `line_filter` starts at a line.
    """

    baskets: str
    lines: str
    basket_filter: Conditions
    line_filter: Conditions
    end: Conditions
    cancelled: Conditions
    categories: Columns
    parser: msgspec.json.Decoder[Any]
    filter_parser: msgspec.json.Decoder[Any]


def compile_layout(feed: FeedSettings, *, rows_change: bool = False) -> Layout:
    """Raises SettingsError for paths that cannot be read together."""
    lines = "" if feed.one_line_per_message else feed.lines.removesuffix("[]") + "[]"
    baskets = split_at_list(lines)[0]
    if split_at_list(baskets)[0]:
        raise SettingsError("feed.lines may pass through one list, of baskets, but not two")
    only, end, cancelled = map(_conditions, (feed.only, feed.end, feed.cancelled))
    in_line = f"{lines}." if lines else ""
    basket_filter = {path: only[path] for path in only if not path.startswith(in_line or ".")}
    if rows_change:
        # A row that stops meeting a condition must leave its order, so it cannot be skipped.
        basket_filter = {path: only[path] for path in only if path.startswith("source.")}
    line_filter = {path.removeprefix(in_line): only[path] for path in only.keys() - basket_filter}
    if line_filter and not feed.item:
        raise SettingsError("feed.only can test the fields of a line only if feed.item is set")
    categories = feed.categories
    if feed.item and categories and isinstance(categories, str):
        categories = {"category": (categories,)}

    # What only describes a basket may have any type: a wrong one is no reason to lose the basket.
    of_items = [*feed.amounts, *_paths(categories)]
    of_basket: list[tuple[Sequence[str], Any]] = [
        ([*feed.id, *feed.line_id], Id),
        ([*feed.time, *feed.version, *feed.stages], str | float | None),
        ([NAMES] if feed.is_plain else [], dict[str, Scalar] | None),
        ([PROPERTIES] if feed.is_plain else [], Any),
        ([*feed.shopper, *_paths(feed.attributes), *([] if feed.item else of_items)], Any),
    ]
    of_line: list[tuple[Sequence[str], Any]] = [
        (feed.name, Scalar),
        (feed.quantity, str | float | None),
        ([*feed.variant, *feed.price, *(of_items if feed.item else [])], Any),
    ]
    _check_lists([*_all(of_basket), *basket_filter, *end, *cancelled], {"", baskets})
    _check_lists([*feed.item, *_all(of_line), *line_filter, feed.envelope or ""], {""})

    message, filtered = Shape(), Shape()
    line = message.add(lines, Any if feed.item else Scalar) if lines else message
    for path in feed.item:
        line.add(path, Scalar, ABSENT)
    for shape, wanted in (message, of_basket), (line, of_line):
        for paths, kind in wanted:
            for path in paths:
                shape.add(path, kind)
    for shape, tested in (message, only), (filtered, basket_filter):
        for path, values in [*tested.items(), *end.items(), *cancelled.items()]:
            shape.add(path, Any if isinstance(values, bool) else Scalar | bool)
    if baskets:
        filtered.add(baskets)
    parsers = (_parser(shape, feed.envelope) for shape in (message, filtered))
    return Layout(baskets, lines, basket_filter, line_filter, end, cancelled, categories, *parsers)


def _paths(columns: Columns) -> list[str]:
    return list(filter(None, [columns] if isinstance(columns, str) else chain(*columns.values())))


def _all(wanted: list[tuple[Sequence[str], Any]]) -> list[str]:
    return [path for paths, _ in wanted for path in paths]


def _conditions(given: dict[str, bool | tuple[str | int, ...]]) -> Conditions:
    return {
        path: wanted if isinstance(wanted, bool) else frozenset([*wanted, *map(str, wanted)])
        for path, wanted in given.items()
    }


def _check_lists(paths: list[str], allowed: set[str]) -> None:
    for path in paths:
        if split_at_list(path)[0] not in allowed or path.endswith("[]"):
            raise SettingsError(
                f"feed: {path} must lead to one value for each basket or line;"
                " the paths of an item and its details start at a line, and others at the message"
            )


def _parser(shape: Shape, envelope: str | None) -> msgspec.json.Decoder[Any]:
    if envelope:
        if envelope.split(".")[0] in shape.fields:
            raise SettingsError("feed: paths start inside feed.envelope, so leave it out of them")
        inside, shape = shape, replace(shape, fields=dict(shape.fields))
        shape.add(envelope).fields = inside.fields
    return msgspec.json.Decoder(shape.struct())
