"""A feed mapping for JSON orders that hold a list of line objects, from the names of their keys."""

import json
from collections.abc import Sequence
from typing import Any, get_args

from stream_lism.ingest.feeds.paths import PATH
from stream_lism.ingest.files.outcome import Report
from stream_lism.ingest.files.tables.roles import ColumnRole, columns_for, plain
from stream_lism.ingest.rules.times import seconds_of
from stream_lism.model.errors import InputError
from stream_lism.settings.feed import FeedSettings, Preset, preset_table
from stream_lism.settings.files import FileSettings

Objects = list[dict[str, Any]]

_SHOWN_KEYS = 40


def derived_feed(
    orders: Objects, settings: FileSettings, feed: FeedSettings, report: Report
) -> FeedSettings | None:
    """None if the objects are not such orders."""
    lists = _lists_of_objects(orders)
    plain_messages = "items" not in lists and any(order.get("items") for order in orders)
    if not lists or (plain_messages and not settings.item_column):
        return None
    outer = _keys(orders)
    key = _lines_key({key: _keys(lines) for key, lines in lists.items()}, outer, settings)
    if key is None:
        return None
    _refuse_presets(key, outer)
    inner = _keys(lists[key])
    names = _chosen(inner, settings.name_column, "--name-column", ColumnRole.NAME)
    names = names or [own for own in inner if plain(own) in ("name", "title")][:1]
    items = _chosen(inner, settings.item_column, "--item-column", ColumnRole.ITEM)
    if not items + names:
        raise _unclear(f"cannot tell which key in {key[:40]!r} is the item", inner, "--item-column")
    stands_in = settings.name_column or not items or columns_for(ColumnRole.ITEM, items)
    quantity = _chosen(inner, settings.quantity_column, "--quantity-column", ColumnRole.QUANTITY)
    ids = [_find(outer, name, "--id-column") for name in settings.id_column]
    if not ids and (receipt := _chosen(outer, None, "--id-column", ColumnRole.ID)):
        ids = [outer[at] for at in columns_for(ColumnRole.TILL, outer)] + receipt
    times = [_find(outer, name, "--time-column") for name in settings.time_column]
    times = times or _readable_time(orders, outer, report)
    mapping: dict[str, Any] = {
        "id": ids,
        "time": times,
        "lines": f"{key}[]",
        "item": list(dict.fromkeys(items + names)) if stands_in else items,
        "name": names,
        "quantity": quantity[0] if quantity else None,
    }
    default = FeedSettings()
    mapping = {
        setting: value
        for setting, value in mapping.items()
        if value and getattr(feed, setting) == getattr(default, setting)
    }
    shown = ", ".join(f"feed.{setting} = {json.dumps(value)}" for setting, value in mapping.items())
    report.note(f"Each {report.unit} is an order with its lines ({shown}).")
    return feed.updated(**mapping)


def _lists_of_objects(orders: Objects) -> dict[str, Objects]:
    lists: dict[str, Objects] = {}
    for order in orders:
        for key, value in order.items():
            if isinstance(value, list) and _is_step(key):
                lists.setdefault(key, []).extend(value)
    objects = {key: [line for line in lists[key] if isinstance(line, dict)] for key in lists}
    # A stray object among plain items is a bad message, not another shape.
    return {key: lines for key, lines in objects.items() if len(lines) > len(lists[key]) / 2}


def _lines_key(lists: dict[str, list[str]], outer: list[str], settings: FileSettings) -> str | None:
    """The list that holds the lines, as against discounts or payments."""
    keys = list(lists)
    if settings.item_column:
        wanted = plain(settings.item_column)
        holding = [key for key in keys if wanted in map(plain, lists[key])]
        flat = wanted in map(plain, outer)
    else:
        holding = [key for key in keys if columns_for(ColumnRole.ITEM, lists[key])]
        flat = bool(columns_for(ColumnRole.ITEM, outer))
    named = [keys[at] for at in columns_for(ColumnRole.LIST, keys)]
    named = named or [key for key in keys if plain(key).endswith("lines") and key in holding]
    found = [key for key in named if key in holding] or named or holding
    return found[0] if len(found) == 1 and not flat else None


def _readable_time(orders: Objects, keys: list[str], report: Report) -> list[str]:
    """A feed rejects an order whose time it cannot read, which a guessed key must not cause."""
    for key in (keys[at] for at in columns_for(ColumnRole.DATE, keys)[:1]):
        values: list[Any] = orders
        for step in key.split("."):
            values = [held.get(step) for held in values if isinstance(held, dict)]
        if not seconds_of([value for value in values if isinstance(value, str)])[1]:
            return [key]
        report.lack_times(f"{key[:40]!r} is neither ISO 8601 nor a count from the epoch")
    return []


def _refuse_presets(key: str, outer: list[str]) -> None:
    """A preset also knows which orders are cancelled or tests."""
    for preset in get_args(Preset):
        table = preset_table(preset)
        if table.get("lines") == f"{key}[]" and set(outer).intersection(table.get("only", ())):
            raise InputError(
                f'its orders look like {preset}\'s; set feed.preset = "{preset}" in a --config '
                "file, or else feed.lines and feed.item"
            )


def _keys(objects: Objects) -> list[str]:
    """The paths of the plain values, down to one object inside, such as product.id."""
    paths: dict[str, None] = {}
    for fields in objects:
        for key, value in fields.items():
            inside = value.items() if isinstance(value, dict) else [(None, value)]
            for step, held in inside:
                steps = [key] if step is None else [key, step]
                if isinstance(held, str | int | float) and all(map(_is_step, steps)):
                    paths[".".join(steps)] = None
    return list(paths)


def _is_step(key: str) -> bool:
    return bool(PATH.fullmatch(key)) and "." not in key and "[" not in key


def _chosen(keys: list[str], given: str | None, flag: str, role: ColumnRole) -> list[str]:
    """The key that the user named, or the one that fits the role, or none."""
    if given:
        return [_find(keys, given, flag)]
    found = [keys[at] for at in columns_for(role, keys)]
    if len(found) > 1:
        raise _unclear("several keys fit equally well", found, flag)
    return found


def _find(keys: list[str], name: str, flag: str) -> str:
    found = [name] if name in keys else [key for key in keys if plain(key) == plain(name)]
    if len(found) != 1:
        raise _unclear(f"no single key is called {name[:40]!r}", keys, flag)
    return found[0]


def _unclear(problem: str, keys: Sequence[str], flag: str) -> InputError:
    shown = ", ".join(repr(key[:40]) for key in keys[:_SHOWN_KEYS]) or "none"
    return InputError(f"{problem}. The keys are {shown}. Choose with {flag}.")
