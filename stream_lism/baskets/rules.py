"""What makes a basket: clean item ids, each held once, within the limits."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

import numpy as np

from stream_lism.baskets.batch import Baskets, Integers, starts_of
from stream_lism.baskets.items import clean_item
from stream_lism.baskets.limits import MAX_BASKET_ITEMS
from stream_lism.errors import InputError


@dataclass(frozen=True)
class Packed:
    """One basket for each input row. A rejected row's is empty, and `rejected` has the reason."""

    baskets: Baskets
    rejected: dict[int, str]


def pack(rows: Sequence[Collection[object]]) -> Packed:
    """Apply the rules to baskets given as collections of raw items."""
    sizes = np.fromiter(map(len, rows), np.int64, len(rows))
    code_of: defaultdict[object, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_of.__getitem__, chain.from_iterable(rows)), np.int32, sizes.sum())
    return pack_lines(list(code_of), codes, np.repeat(np.arange(len(rows)), sizes), len(rows))


def pack_lines(values: Sequence[object], codes: Integers, owners: Integers, rows: int) -> Packed:
    """Apply the rules to line items, in any order: basket `owners[i]` holds `values[codes[i]]`."""
    items, numbers, faults = _number_items(values)
    rejected: dict[int, str] = {}
    if faults:
        for line in np.flatnonzero(np.isin(codes, list(faults))).tolist():
            rejected[int(owners[line])] = faults[codes[line]]

    members = numbers[codes]
    lines = np.sort((owners.astype(np.int64) << 32 | members)[members >= 0])
    distinct = np.ones(len(lines), bool)
    distinct[1:] = lines[1:] != lines[:-1]
    lines = lines[distinct]
    sizes = np.bincount(lines >> 32, minlength=rows)
    for row in np.flatnonzero(sizes > MAX_BASKET_ITEMS).tolist():
        rejected[row] = f"the basket has {sizes[row]:,} items; the limit is {MAX_BASKET_ITEMS:,}"

    baskets = Baskets.anonymous(items, sizes, lines.astype(np.int32))
    if rejected or not np.bincount(baskets.members, minlength=len(items)).all():
        accepted = np.ones(rows, bool)
        accepted[list(rejected)] = False
        kept = baskets.select(accepted)
        baskets = replace(baskets, items=kept.items, members=kept.members)
        baskets = replace(baskets, starts=starts_of(sizes * accepted))
    return Packed(baskets, rejected)


def _number_items(values: Sequence[object]) -> tuple[list[str], Integers, dict[int, str]]:
    """The sorted clean items, each value's number among them (-1 for none), and the faults."""
    cleaned, faults = [], {}
    for code, value in enumerate(values):
        try:
            cleaned.append(clean_item(value))
        except InputError as error:
            cleaned.append("")
            faults[code] = str(error)
    items = sorted(set(cleaned) - {""})
    number = dict(zip(items, count())) | {"": -1}
    return items, np.fromiter(map(number.__getitem__, cleaned), np.int32, len(cleaned)), faults


def from_rows(rows: Iterable[Iterable[object]]) -> Baskets:
    """The non-empty baskets of any iterable of iterables. A bad one is an error."""
    listed = [row if isinstance(row, list | tuple) else _listed(row) for row in rows]
    try:
        packed = pack(listed)
    except TypeError as error:
        raise InputError(f"an item must be text or a number ({error})") from None
    for row, reason in sorted(packed.rejected.items()):
        raise InputError(f"basket {row + 1}: {reason}")
    return packed.baskets.keep(packed.baskets.sizes > 0)


def _listed(row: Iterable[object]) -> list[object]:
    if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable):
        raise InputError(f"a basket must be a collection of items, not {type(row).__name__}")
    return list(row)


def rolled_up(baskets: Baskets, parents: Mapping[str, str]) -> Baskets:
    """The same baskets with each item replaced by its parent, if it has one."""
    owners = np.repeat(np.arange(len(baskets)), baskets.sizes)
    values = [parents.get(item, item) for item in baskets.items]
    rolled = pack_lines(values, baskets.members, owners, len(baskets)).baskets
    return replace(baskets, items=rolled.items, starts=rolled.starts, members=rolled.members)
