"""What a message says of its basket besides the items: who bought, where, and which version."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, repeat
from math import isfinite, nan
from operator import contains
from typing import Any

import numpy as np

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.numbering import coded
from stream_lism.baskets.orders import versions_of
from stream_lism.ingest.feeds.faults import Faults
from stream_lism.ingest.feeds.layout import ABSENT, Layout
from stream_lism.ingest.feeds.rows import MessageRows, is_empty, scalars
from stream_lism.ingest.rules.shoppers import shoppers_of, stand_in_shoppers
from stream_lism.ingest.rules.times import seconds_of
from stream_lism.model.items import MAX_ITEM_LENGTH
from stream_lism.settings.feed import FeedSettings

# Well above what is stored. It bounds a batch in which every message has names of its own.
MOST_COLUMNS = 100
# A stage adds this to a version, which is more than any time in seconds.
_STAGE_STEP = 1e10
_NO_VERSION = "the version is no number or time"


def shoppers(rows: MessageRows, feed: FeedSettings) -> Labels | None:
    given = rows.given(feed.shopper, stand_in_shoppers)
    return None if is_empty(given) else shoppers_of(given)


def attributes(rows: MessageRows, feed: FeedSettings) -> dict[str, Labels]:
    if isinstance(feed.attributes, dict):
        columns = {name: rows.given(paths) for name, paths in feed.attributes.items()}
    elif not feed.attributes or is_empty(objects := rows.column(feed.attributes)):
        return {}
    else:
        columns = columns_of(objects)
    labelled = {name: _labels(values) for name, values in columns.items() if not is_empty(values)}
    return {name: labels for name, labels in labelled.items() if len(labels.values)}


def columns_of(objects: Sequence[Any]) -> dict[str, list[Any]]:
    """A column for each of the objects' commonest keys, in the order that they come."""
    if set(map(type, objects)) != {dict}:
        objects = [each if isinstance(each, dict) else {} for each in objects]
    kept = names = dict.fromkeys(chain.from_iterable(objects), 0)
    if len(names) > MOST_COLUMNS:
        kept = dict(Counter(chain.from_iterable(objects)).most_common(MOST_COLUMNS))
    return {
        name: scalars(list(map(dict.get, objects, repeat(name))))
        for name in names
        if name in kept and 0 < len(name) <= MAX_ITEM_LENGTH
    }


def versions(
    rows: MessageRows, cancelled: Mask, feed: FeedSettings, layout: Layout
) -> tuple[Floats | None, Faults]:
    """Each row's version, NaN where its id names no order, or None if none does; and the faults."""
    given, is_order = rows.given(feed.version), np.full(len(rows), feed.names_orders)
    for flags in map(rows.column, () if feed.names_orders else layout.cancelled):
        if not is_empty(flags):
            is_order |= np.fromiter((flag is not None for flag in flags), bool, len(rows))
    if is_empty(given) and not (feed.names_orders or is_order.any()):
        return None, {}
    numbers, faults = _numbers(given, as_times=feed.version == feed.time)
    for path, values in feed.stages.items():
        steps = {value: _STAGE_STEP * stage for stage, value in enumerate(values)}
        stages = np.fromiter(map(steps.get, rows.column(path), repeat(0)), np.float64, len(rows))
        numbers = np.nan_to_num(numbers) + stages
    return versions_of(numbers, is_order, cancelled), faults


def _numbers(given: list[Any], *, as_times: bool) -> tuple[Floats, Faults]:
    """A number as it is, and a time as seconds."""
    if as_times:
        return seconds_of(given)[0], {}
    if str not in (kinds := set(map(type, given))):
        return np.array(given, np.float64).clip(max=1e300), {}
    if kinds == {str} and all(map(contains, given, repeat(":"))):
        numbers, faults = seconds_of(given)
        return numbers, dict.fromkeys(faults, _NO_VERSION)
    numbers = np.fromiter(map(_number, given), np.float64, len(given))
    others = np.flatnonzero(np.isnan(numbers))
    numbers[others], faults = seconds_of([given[at] for at in others.tolist()])
    unreadable = others[list(faults)].tolist()
    return numbers.clip(max=1e300), dict.fromkeys(unreadable, _NO_VERSION)


def _number(value: Any) -> float:
    if value is None or (isinstance(value, str) and ":" in value):
        return nan
    try:
        return number if isfinite(number := float(value)) else nan
    except ValueError:
        return nan


def _labels(values: list[Any]) -> Labels:
    # True and 1 would otherwise be one key.
    distinct, codes = coded(map(_text, values) if bool in set(map(type, values)) else values)
    return Labels.of(map(_text, distinct)).take(codes)


def _text(value: object) -> str:
    if value is None or value is ABSENT:
        return ""
    if isinstance(value, str):
        return value.strip()[:MAX_ITEM_LENGTH]
    return str(value).lower().removesuffix(".0")[:MAX_ITEM_LENGTH]
