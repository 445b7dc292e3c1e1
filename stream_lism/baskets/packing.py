"""What makes a basket: clean item ids, each held once, within the limits."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.batch import Baskets, Floats, Mask
from stream_lism.baskets.numbering import coded
from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.baskets.texts import Texts
from stream_lism.model.errors import InputError
from stream_lism.model.items import MAX_BASKET_ITEMS, MAX_ITEM_LENGTH, clean_item

_LINES_SORTED_AT_ONCE = 500


@dataclass(frozen=True)
class Packed:
    """One basket for each input row. A rejected row's is empty, and `rejected` has the reason."""

    baskets: Baskets
    rejected: dict[int, str]


def pack(rows: Sequence[Collection[object]]) -> Packed:
    """Apply the rules to baskets given as collections of raw items."""
    return pack_batches([rows])


def pack_batches(batches: Iterable[Sequence[Collection[object]]]) -> Packed:
    """Like `pack`, holding only one batch of baskets at a time as Python objects."""
    parts = [np.empty(0, np.int64)]

    def items_of(rows: Sequence[Collection[object]]) -> Iterable[object]:
        parts.append(np.fromiter(map(len, rows), np.int64, len(rows)))
        return chain.from_iterable(rows)

    values, codes = coded(chain.from_iterable(map(items_of, batches)))
    sizes = np.concatenate(parts)
    owners = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)
    return pack_lines(values, codes, owners, len(sizes))


def pack_lines(
    values: Sequence[object],
    codes: Integers,
    owners: Integers,
    rows: int,
    amounts: NDArray[np.floating] | None = None,
) -> Packed:
    """Apply the rules to line items, in any order: basket `owners[i]` holds `values[codes[i]]`.

    A member's amount is the sum of its lines' known `amounts`, or NaN if none is known.
    """
    items, numbers, faults = _number_items(values)
    rejected: dict[int, str] = {}
    if faults:
        for line in np.flatnonzero(np.isin(codes, list(faults))).tolist():
            rejected[int(owners[line])] = faults[codes[line]]

    members = numbers[codes]
    if numbers.min(initial=0) < 0:
        filled = members >= 0
        owners, members = owners[filled], members[filled]
        amounts = None if amounts is None else amounts[filled]
    sizes, members, amounts = _grouped(owners, members, amounts, rows, len(items))
    for row in np.flatnonzero(sizes > MAX_BASKET_ITEMS).tolist():
        rejected[row] = f"the basket has {sizes[row]:,} items; the limit is {MAX_BASKET_ITEMS:,}"

    baskets = replace(Baskets.anonymous(items, sizes, members), amounts=amounts)
    refused = np.zeros(rows, bool)
    refused[list(rejected)] = True
    return Packed(emptied(baskets, refused), rejected)


def emptied(baskets: Baskets, which: Mask) -> Baskets:
    """The baskets with no items in those that the mask picks, over the items that are left."""
    members, amounts = baskets.members, baskets.amounts
    if which.any():
        kept = np.repeat(~which, baskets.sizes)
        members, amounts = members[kept], None if amounts is None else amounts[kept]
        baskets = replace(baskets, starts=starts_of(baskets.sizes * ~which))
    held = np.zeros(len(baskets.items), bool)
    held[members] = True
    if not held.all():
        members = (held.cumsum(dtype=np.int32) - 1)[members]
        baskets = replace(baskets, items=Texts.of(baskets.items).take(np.flatnonzero(held)))
    return replace(baskets, members=members, amounts=amounts)


def _grouped(
    owners: Integers, members: Integers, amounts: Any, rows: int, items: int
) -> tuple[Integers, Integers, Floats | None]:
    """Each basket's size, and the distinct members and their amounts by basket and then by item."""
    bits = items.bit_length()
    # Narrow keys sort twice as fast.
    keys: Integers = owners.astype(np.uint32 if (rows + 1) << bits < 1 << 32 else np.uint64)
    keys <<= bits
    keys |= members.view(np.uint32)
    amounts = None if amounts is None else amounts.astype(np.float64)
    # Lines that come basket by basket are sorted a few baskets at a time, which is far quicker.
    in_order = (owners[1:] >= owners[:-1]).all()
    cuts = owners.searchsorted(owners[::_LINES_SORTED_AT_ONCE]).tolist() if in_order else [0]
    for start, end in pairwise([*cuts, len(keys)]):
        if amounts is None:
            keys[start:end].sort()
        else:
            order = keys[start:end].argsort()
            keys[start:end], amounts[start:end] = keys[start:end][order], amounts[start:end][order]
    again = np.flatnonzero(keys[1:] == keys[:-1]) + 1
    if len(again):
        keys = np.delete(keys, again)
        if amounts is not None:
            amounts = _with_added(np.delete(amounts, again), again, amounts[again])
    sizes = np.diff(keys.searchsorted(np.arange(rows + 1, dtype=keys.dtype) << bits))
    keys &= (1 << bits) - 1
    return sizes, keys.astype(np.int32), amounts


def _with_added(amounts: Floats, removed: Integers, further: Floats) -> Floats:
    """The amounts, with that of each removed line added to the line before it."""
    known = ~np.isnan(further)
    places = (removed - np.arange(1, len(removed) + 1))[known]
    amounts[places] = np.nan_to_num(amounts[places])
    np.add.at(amounts, places, further[known])
    return amounts


def _number_items(values: Sequence[Any]) -> tuple[Texts, Integers, dict[int, str]]:
    """The sorted clean items, each value's number among them (-1 for none), and the faults."""
    with suppress(TypeError):  # Some value is not text.
        if (texts := Texts.of(values)).are_plain(MAX_ITEM_LENGTH):
            return *texts.ranked(), {}
    cleaned, faults = [], {}
    for code, value in enumerate(values):
        try:
            cleaned.append(clean_item(value))
        except InputError as error:
            cleaned.append("")
            faults[code] = str(error)
    # A blank sorts first, so that one of our own numbers them all -1.
    items, places = Texts.of(["", *cleaned]).ranked()
    return Texts(items.words[1:]), places[1:] - 1, faults


def from_rows(rows: Iterable[Iterable[object]]) -> Baskets:
    """The non-empty baskets of any iterable of iterables. A bad one is an error."""
    # A row from an iterator, as from `groupby`, must be read before the next is asked for.
    listed: list[Any] = list(rows) if isinstance(rows, Sequence) else list(map(_listed, rows))
    if not set(map(type, listed)) <= {list, tuple, set, frozenset}:
        listed = list(map(_listed, listed))
    packed = pack(listed)
    for row, reason in sorted(packed.rejected.items()):
        raise InputError(f"basket {row + 1}: {reason}")
    return packed.baskets.keep(packed.baskets.sizes > 0)


def _listed(row: Iterable[object]) -> Collection[object]:
    if isinstance(row, (list, tuple, set, frozenset)):
        return row
    if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable):
        raise InputError(f"a basket must be a collection of items, not {type(row).__name__}")
    return list(row)


def rolled_up(baskets: Baskets, changes: Mapping[str, str]) -> Baskets:
    """The same baskets with some items replaced by others, or by "" for none."""
    owners = np.repeat(np.arange(len(baskets)), baskets.sizes)
    values = [changes.get(item, item) for item in baskets.items]
    new = pack_lines(values, baskets.members, owners, len(baskets), baskets.amounts).baskets
    return replace(
        baskets, items=new.items, starts=new.starts, members=new.members, amounts=new.amounts
    )
