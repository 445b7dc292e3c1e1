"""The items that each row's lines say were bought, with their amounts, names and categories."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, compress, filterfalse
from typing import Any, NamedTuple

import numpy as np

from stream_lism.baskets.batch import Baskets, Floats, Mask
from stream_lism.baskets.numbering import coded
from stream_lism.baskets.packing import pack, pack_lines
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.feeds.details import columns_of
from stream_lism.ingest.feeds.faults import Faults, lacking
from stream_lism.ingest.feeds.layout import ABSENT, NAMES, PROPERTIES, Layout
from stream_lism.ingest.feeds.paths import column
from stream_lism.ingest.feeds.rows import (
    BLANKS,
    MessageRows,
    first_given,
    flattened,
    is_empty,
    meeting,
    scalars,
)
from stream_lism.ingest.rules.amounts import amounts_of
from stream_lism.ingest.rules.ids import is_stand_in
from stream_lism.ingest.rules.names import names_of, usual_labels
from stream_lism.ingest.rules.quantities import purchases
from stream_lism.ingest.rules.statuses import is_no_product
from stream_lism.model.errors import InputError
from stream_lism.model.items import clean_item
from stream_lism.settings.feed import FeedSettings

# What Square and Shopify call the one variant of a product that has no others.
_ONLY_VARIANTS = BLANKS | {"Regular", "Default Title"}
_has_a_digit = re.compile(r"\d").search


class Bought(NamedTuple):
    """A basket for each row, and the reason for each row that is at fault.

    In a line feed a row holds its item even if it `buys` nothing, to tell which line it is.
    """

    baskets: Baskets
    buys: Mask
    faults: Faults


def placeholders(ids: Collection[Any]) -> set[str]:
    """The texts such as "(not set)" that stand for a missing id. A feed's ids may start at 0."""
    return set(filter(is_stand_in, filterfalse(_has_a_digit, filter(str.__instancecheck__, ids))))


def listed_items(rows: MessageRows, counted: Mask, feed: FeedSettings, layout: Layout) -> Bought:
    """For lines that are the item ids themselves. Only the `counted` rows buy anything."""
    lists, others = rows.column(layout.lines), np.flatnonzero(~counted).tolist()
    faults = lacking(layout.lines, lists, others)
    for row in chain(faults, others):
        lists[row] = ()
    packed = pack(lists)
    baskets = packed.baskets

    def described(path: str, usual_column: str) -> dict[str, dict[str, str]]:
        """From objects that give each item a value, or an object of values by column."""
        objects = [own for own in filter(None, rows.column(path)) if isinstance(own, dict)]
        if not objects:
            return {}
        values = list(chain.from_iterable(map(dict.values, objects)))
        columns = {usual_column: values}
        if not set(map(type, values)) <= {str}:
            columns = {usual_column: scalars(values)} | columns_of(values)
        return _by_item(baskets.items, *coded(chain.from_iterable(objects)), columns)

    if feed.is_plain:
        names = described(NAMES, NAMES).get(NAMES, {})
        properties = {name: own for name, own in described(PROPERTIES, "").items() if name}
        baskets = replace(baskets, names=names, properties=properties)
    if layout.categories and isinstance(layout.categories, str):
        baskets = replace(baskets, categories=described(layout.categories, "category"))
    if feed.amounts and not is_empty(paid := rows.column(feed.amounts[0])):
        baskets = replace(baskets, amounts=_listed_amounts(baskets, paid) * feed.amount_scale)
    return Bought(baskets, baskets.sizes > 0, packed.rejected | faults)


def mapped_items(
    rows: MessageRows, counted: Mask, ends: Mask, feed: FeedSettings, layout: Layout
) -> Bought:
    """For lines that are objects. Only the `counted` rows buy anything; `ends` need no item."""
    faults: Faults = {}
    lines, owners = rows.baskets, np.arange(len(rows))
    if layout.lines:
        lists = rows.column(layout.lines)
        faults = lacking(layout.lines, lists, np.flatnonzero(~counted).tolist())
        lines, sizes = flattened(lists)
        owners = np.repeat(owners, sizes)

    bought = counted[owners] & meeting(layout.line_filter, partial(column, lines), len(lines))
    quantities = _given(lines, feed.quantity)
    if feed.quantity:
        positive, unreadable = purchases(quantities)
        for row in owners[bought & unreadable].tolist():
            faults[row] = f"`{' or '.join(feed.quantity)}` is not a number"
        bought &= positive
    if layout.lines and not bought.all():
        lines, owners = list(compress(lines, bought.tolist())), owners[bought]
        quantities = list(compress(quantities, bought.tolist()))

    at_path = partial(column, lines, missing=ABSENT)
    distinct, codes = coded(first_given(feed.item, at_path, len(lines), placeholders))
    # From here on, the work is for each distinct item rather than each line.
    values = [str(value) if type(value) is int else value for value in distinct]
    if ABSENT in distinct:
        values[code := distinct.index(ABSENT)] = None
        absent = codes == code
        for row in np.setdiff1d(owners[absent], owners[~absent]).tolist():
            if not ends[row] and (layout.lines or bought[row]):
                faults[row] = f"no line has `{' or '.join(feed.item)}`"
    if len(feed.item) > 1 and feed.item[-1] in feed.name:
        # A line that has only a name may be a tip, or another charge that is no product.
        tips = set(filter(is_no_product, filter(str.__instancecheck__, distinct)))
        values = [None if value in tips else value for value in values] if tips else values

    packed = pack_lines(values, codes, owners, len(rows), _line_amounts(lines, quantities, feed))
    by_item = partial(_by_item, packed.baskets.items, values, codes)
    paths = layout.categories if isinstance(layout.categories, dict) else {}
    baskets = replace(
        packed.baskets,
        names=by_item({NAMES: _line_names(lines, feed)}).get(NAMES, {}),
        categories=by_item({name: _given(lines, own) for name, own in paths.items()}),
    )
    buys = baskets.sizes > 0
    return Bought(baskets, buys if layout.lines else buys & bought, packed.rejected | faults)


def _given(lines: list[Any], paths: Sequence[str]) -> list[Any]:
    return first_given(paths, partial(column, lines), len(lines))


def _by_item(
    items: Sequence[str], raw: Sequence[Any], codes: Integers, columns: Mapping[str, list[Any]]
) -> dict[str, dict[str, str]]:
    """Each column's usual value for each item, where line `i` is of the item `raw[codes[i]]`."""
    found = {}
    for name, cells in columns.items():
        if is_empty(cells):
            continue
        # Most items have one value on all their lines, so only the others' lines are counted.
        labels, usual = np.fromiter(cells, object, len(cells)), np.full(len(raw), None)
        labels[labels == np.array(ABSENT)] = None
        usual[codes] = labels
        given = dict(zip(raw, usual.tolist(), strict=True))
        if len(disputed := codes[usual[codes] != labels]):
            lines = np.isin(codes, disputed)
            given |= usual_labels(raw, codes[lines], *coded(labels[lines].tolist()))
        found[name] = names_of(items, given)
    return {name: own for name, own in found.items() if own}


def _line_names(lines: list[Any], feed: FeedSettings) -> list[Any]:
    names = _given(lines, feed.name)
    if not feed.variant:
        return names
    return [
        name if name in BLANKS or variant in _ONLY_VARIANTS else f"{name} ({variant})"
        for name, variant in zip(names, _given(lines, feed.variant), strict=True)
    ]


def _line_amounts(lines: list[Any], quantities: list[Any], feed: FeedSettings) -> Floats | None:
    totals, prices = _given(lines, feed.amounts), _given(lines, feed.price)
    amounts = None if is_empty(totals) else _numbers(totals)
    if not is_empty(prices):
        priced = _numbers(prices) * np.nan_to_num(_numbers(quantities), nan=1)
        amounts = priced if amounts is None else np.where(np.isnan(amounts), priced, amounts)
    return None if amounts is None else amounts * feed.amount_scale


def _numbers(values: list[Any]) -> Floats:
    """Prices that come as text are few, so each is read once."""
    if not isinstance(values[0], str):
        return amounts_of(values)
    distinct, codes = coded(values)
    return amounts_of(list(distinct))[codes]


def _listed_amounts(baskets: Baskets, paid: list[Any]) -> Floats:
    """Each member's amount, from an object of amounts by item for each basket."""
    if set(map(type, paid)) != {dict}:
        paid = [own if isinstance(own, dict) else {} for own in paid]

    def found() -> list[Any]:
        return list(chain.from_iterable(map(map, [own.get for own in paid], baskets)))

    amounts = found()
    if len(amounts) - amounts.count(None) < sum(map(len, paid)):
        # Some key is no member as it stands, but may be one once it is cleaned as the items are.
        clean = {}
        for key in set(chain.from_iterable(paid)):
            with suppress(InputError):
                clean[key] = clean_item(key)
        paid = [dict(zip(map(clean.get, own), own.values(), strict=True)) for own in paid]
        amounts = found()
    return amounts_of(scalars(amounts))
