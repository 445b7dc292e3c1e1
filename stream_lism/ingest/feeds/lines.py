"""The items that each row's lines say were bought, and their display names."""

from collections.abc import Iterable, Mapping
from functools import partial
from math import nan
from typing import Any, NamedTuple

import numpy as np

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.baskets.numbering import coded
from stream_lism.baskets.packing import Packed, pack, pack_lines
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.feeds.faults import Faults, lacking, map_past_errors
from stream_lism.ingest.feeds.layout import ABSENT, NAMES, Layout
from stream_lism.ingest.feeds.paths import column
from stream_lism.ingest.feeds.rows import Rows, first_given, flattened, meeting
from stream_lism.settings.feed import FeedSettings


class Bought(NamedTuple):
    """A basket for each row, the names of items as the feed wrote them, and the rows at fault."""

    packed: Packed
    names: Mapping[Any, Any]
    faults: Faults


def listed_items(rows: Rows, layout: Layout) -> Bought:
    """For lines that are the item ids themselves."""
    lists = rows.column(layout.lines)
    faults = lacking(layout.lines, lists)
    for row in faults:
        lists[row] = ()
    names: dict[str, Any] = {}
    for some in filter(None, rows.column(NAMES)):
        names.update(some)
    return Bought(pack(lists), names, faults)


def mapped_items(
    rows: Rows, counted: Mask, ends: Mask, feed: FeedSettings, layout: Layout
) -> Bought:
    """For lines that are objects. Only the `counted` rows buy anything; `ends` need no item."""
    faults: Faults = {}
    lines, owners = rows.baskets, np.arange(len(rows))
    if layout.lines:
        lists = rows.column(layout.lines)
        faults = lacking(layout.lines, lists)
        lines, sizes = flattened(lists)
        owners = np.repeat(owners, sizes)

    bought = counted[owners] & meeting(layout.line_filter, partial(column, lines), len(lines))
    if feed.quantity:
        quantities, unreadable = _numbers(column(lines, feed.quantity))
        for line in unreadable:
            if bought[line]:
                faults[int(owners[line])] = f"`{feed.quantity}` is not a number"
        bought &= ~(quantities <= 0)
    if not bought.all():
        lines, owners = _at(lines, np.flatnonzero(bought)), owners[bought]

    items = first_given(feed.item, partial(column, lines, missing=ABSENT), len(lines))
    distinct, codes = coded(items)
    # From here on, the work is for each distinct item rather than each line.
    values = [str(value) if type(value) is int else value for value in distinct]
    if ABSENT in distinct:
        values[code := distinct.index(ABSENT)] = None
        absent = codes == code
        for row in np.setdiff1d(owners[absent], owners[~absent]).tolist():
            if not ends[row]:
                faults[row] = f"no line has `{' or '.join(feed.item)}`"
    names = _names(feed, lines, codes, values)
    return Bought(pack_lines(values, codes, owners, len(rows)), names, faults)


def _names(
    feed: FeedSettings, lines: list[Any], codes: Integers, values: list[Any]
) -> dict[Any, Any]:
    """Each item's name, from the last of its lines that has one."""
    if not feed.name:
        return {}
    last = np.zeros(len(values), np.int64)
    np.maximum.at(last, codes, np.arange(len(codes)))
    labels = first_given(feed.name, partial(column, _at(lines, last)), len(values))
    if not all(labels):
        unnamed = np.flatnonzero(~np.fromiter(map(bool, labels), bool)[codes])
        others = first_given(feed.name, partial(column, _at(lines, unnamed)), len(unnamed))
        for code, label in zip(codes[unnamed].tolist(), others, strict=True):
            labels[code] = label or labels[code]
    return dict(zip(values, labels, strict=True))


def _at(lines: list[Any], positions: Integers) -> list[Any]:
    return list(map(lines.__getitem__, positions.tolist()))


def _numbers(values: list[Any]) -> tuple[Floats, Iterable[int]]:
    """Numbers or their text as floats, NaN for none, and the positions that are neither."""
    try:
        return np.fromiter(values, np.float64, len(values)), ()
    except ValueError:
        given = (nan if value is None or value == "" else value for value in values)
        numbers, failures = map_past_errors(float, given, (ValueError,), nan)
        return np.array(numbers), failures
