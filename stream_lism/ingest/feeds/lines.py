"""The items that each row's lines say were bought, and their display names."""

from collections.abc import Mapping
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.numbering import coded
from stream_lism.baskets.packing import Packed, pack, pack_lines
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.feeds.faults import Faults, lacking
from stream_lism.ingest.feeds.layout import ABSENT, NAMES, Layout
from stream_lism.ingest.feeds.paths import column
from stream_lism.ingest.feeds.rows import Rows, first_given, flattened, meeting
from stream_lism.ingest.rules.names import usual_labels
from stream_lism.ingest.rules.quantities import purchases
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
    given = list(filter(None, rows.column(NAMES)))
    labels = chain.from_iterable(map(dict.values, given))
    names = usual_labels(*coded(chain.from_iterable(given)), *coded(labels)) if given else {}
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
        positive, unreadable = purchases(column(lines, feed.quantity))
        for row in owners[bought & unreadable].tolist():
            faults[row] = f"`{feed.quantity}` is not a number"
        bought &= positive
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
    names = {}
    if feed.name:
        labels = first_given(feed.name, partial(column, lines), len(lines))
        names = usual_labels(values, codes, *coded(labels))
    return Bought(pack_lines(values, codes, owners, len(rows)), names, faults)


def _at(lines: list[Any], positions: Integers) -> list[Any]:
    return list(map(lines.__getitem__, positions.tolist()))
