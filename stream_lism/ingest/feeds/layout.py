"""A feed's mapping, checked and compiled into parsers."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import msgspec

from stream_lism.ingest.feeds.paths import Shape, split_at_list
from stream_lism.model.errors import SettingsError
from stream_lism.model.items import MAX_ITEM_LENGTH
from stream_lism.settings.feed import FeedSettings

Scalar = str | int | float | None
Id = Annotated[str, msgspec.Meta(max_length=MAX_ITEM_LENGTH)] | int | float | None
Conditions = dict[str, bool | frozenset[object]]

# A line with no item field at all suggests a wrong mapping, where a null item does not.
ABSENT = msgspec.UNSET

# Only the plain message has an object of display names.
PLAIN_LINES, NAMES = "items[]", "names"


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
    parser: msgspec.json.Decoder[Any]
    filter_parser: msgspec.json.Decoder[Any]


def compile_layout(feed: FeedSettings) -> Layout:
    """Raises SettingsError for paths that cannot be read together."""
    lines = "" if feed.one_line_per_message else feed.lines.removesuffix("[]") + "[]"
    baskets = split_at_list(lines)[0]
    if split_at_list(baskets)[0]:
        raise SettingsError("feed.lines may pass through one list, of baskets, but not two")
    only, end = _conditions(feed.only), _conditions(feed.end)
    in_line = f"{lines}." if lines else ""
    basket_filter = {path: only[path] for path in only if not path.startswith(in_line or ".")}
    line_filter = {path.removeprefix(in_line): only[path] for path in only.keys() - basket_filter}
    quantity = [feed.quantity] if feed.quantity else []
    _check_lists([*feed.id, *feed.time, *basket_filter, *end], {"", baskets})
    _check_lists([*feed.item, *feed.name, *quantity, *line_filter, feed.envelope or ""], {""})
    if line_filter and not feed.item:
        raise SettingsError("feed.only can test the fields of a line only if feed.item is set")

    message, filtered = Shape(), Shape()
    line = message.add(lines, Any if feed.item else Scalar) if lines else message
    for path in feed.item:
        line.add(path, Scalar, ABSENT)
    for shape, paths, kind in [
        (message, feed.id, Id),
        (message, feed.time, str | float | None),
        (
            message,
            [NAMES] if lines == PLAIN_LINES and not feed.item else [],
            dict[str, Scalar] | None,
        ),
        (line, feed.name, Scalar),
        (line, quantity, str | float | None),
    ]:
        for path in paths:
            shape.add(path, kind)
    for shape, conditions in [
        (message, only),
        (message, end),
        (filtered, basket_filter),
        (filtered, end),
    ]:
        for path, wanted in conditions.items():
            shape.add(path, Any if isinstance(wanted, bool) else Scalar | bool)
    if baskets:
        filtered.add(baskets)
    parsers = (_parser(shape, feed.envelope) for shape in (message, filtered))
    return Layout(baskets, lines, basket_filter, line_filter, end, *parsers)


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
                " item, name and quantity start at a line, and other paths at the message"
            )


def _parser(shape: Shape, envelope: str | None) -> msgspec.json.Decoder[Any]:
    if envelope:
        if envelope.split(".")[0] in shape.fields:
            raise SettingsError("feed: paths start inside feed.envelope, so leave it out of them")
        inside, shape = shape, replace(shape, fields=dict(shape.fields))
        shape.add(envelope).fields = inside.fields
    return msgspec.json.Decoder(shape.struct())
