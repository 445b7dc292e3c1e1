"""Any number of baskets, as item numbers over their own vocabulary."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate, chain, pairwise

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.coding import coded

Integers = NDArray[np.integer]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
# The sorted union of several vocabularies, and for each one the numbers that its items have there.
Vocabulary = tuple[Sequence[str], Sequence[Integers]]


@dataclass(frozen=True)
class Baskets:
    """Basket `i` holds the item numbers `members[starts[i]:starts[i + 1]]`, in ascending order.

    `items` is the sorted vocabulary, and each of its items is in some basket. `times` are seconds
    since the epoch, NaN where unknown. `ids` is an object array of text, None where unknown.
    `names` gives the display names that are known.
    """

    items: Sequence[str]
    starts: Integers
    members: Integers
    times: Floats
    ids: NDArray[np.object_]
    names: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def anonymous(cls, items: Sequence[str], sizes: Integers, members: Integers) -> "Baskets":
        """Baskets with no ids and no times."""
        unknown = np.broadcast_to(np.nan, len(sizes)), np.broadcast_to(np.array(None), len(sizes))
        return cls(items, starts_of(sizes), members, *unknown)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[list[str]]:
        flat = [self.items[number] for number in self.members.tolist()]
        return (flat[start:end] for start, end in pairwise(self.starts.tolist()))

    @property
    def sizes(self) -> Integers:
        return self.starts[1:] - self.starts[:-1]

    @cached_property
    def _item_array(self) -> NDArray[np.object_]:
        return np.fromiter(self.items, object, len(self.items))

    def select(self, which: Mask | Integers) -> "Baskets":
        """The baskets that a mask or an array of positions picks, over the items they hold."""
        positions = np.flatnonzero(which) if which.dtype == bool else which
        first = self.starts[positions]
        sizes = self.starts[positions + 1] - first
        members = self.members[ranges(first, sizes)]
        used = np.zeros(len(self.items), bool)
        used[members] = True
        kept = np.flatnonzero(used)
        renumbered = np.empty(len(self.items), np.int32)
        renumbered[kept] = np.arange(len(kept))
        return Baskets(
            self._item_array.take(kept).tolist(),
            starts_of(sizes),
            renumbered[members],
            self.times[positions],
            self.ids[positions],
            self.names,
        )

    def keep(self, mask: Mask) -> "Baskets":
        """Like `select`, but free when the mask keeps every basket."""
        return self if mask.all() else self.select(mask)


def concatenate(parts: Sequence[Baskets], vocabulary: Vocabulary | None = None) -> Baskets:
    """All the baskets of `parts`, in order, over one vocabulary."""
    if len(parts) == 1:
        return parts[0]
    items, numberings = vocabulary or shared_vocabulary([part.items for part in parts])
    members = [new[part.members] for new, part in zip(numberings, parts, strict=True)]
    return Baskets(
        items,
        starts_of(np.concatenate([np.empty(0, np.int64), *(part.sizes for part in parts)])),
        np.concatenate([np.empty(0, np.int32), *members]),
        np.concatenate([np.empty(0), *(part.times for part in parts)]),
        np.concatenate([np.empty(0, object), *(part.ids for part in parts)]),
        {item: name for part in parts for item, name in part.names.items()},
    )


def shared_vocabulary(vocabularies: Sequence[Sequence[str]]) -> Vocabulary:
    if vocabularies and len(vocabularies[0]) > 4 * sum(map(len, vocabularies[1:])):
        return _extended(vocabularies[0], *shared_vocabulary(vocabularies[1:]))
    # Items are met in sorted runs, which the sort then only has to merge.
    items, codes = coded(chain.from_iterable(vocabularies))
    order = sorted(range(len(items)), key=items.__getitem__)
    numbers = np.empty(len(items), np.int32)
    numbers[np.fromiter(order, np.intp, len(order))] = np.arange(len(items))
    renumbered, ends = numbers.take(codes), accumulate(map(len, vocabularies), initial=0)
    return list(map(items.__getitem__, order)), [renumbered[a:b] for a, b in pairwise(ends)]


def _extended(
    large: Sequence[str], few: Sequence[str], among_few: Sequence[Integers]
) -> Vocabulary:
    """A running sum gains few items at a time, so its own need not be sorted again."""
    places = np.fromiter(map(partial(bisect_left, large), few), np.intp, len(few))
    old, added = np.fromiter(large, object, len(large)), np.fromiter(few, object, len(few))
    new = old.take(places, mode="clip") != added
    moved = np.arange(len(old)) + np.searchsorted(places[new], np.arange(len(old)), "right")
    numbers = (places + np.cumsum(new) - new).astype(np.int32)
    items = np.insert(old, places[new], added[new]).tolist()
    return items, [moved.astype(np.int32), *(numbers[own] for own in among_few)]


def starts_of(sizes: Integers) -> Integers:
    """Where each run of the given sizes starts, and then where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=starts[1:], dtype=np.int64)
    return starts


def ranges(firsts: Integers, lengths: Integers) -> Integers:
    """`range(first, first + length)` for each pair, end to end."""
    starts = starts_of(lengths)
    positions = (firsts - starts[:-1]).repeat(lengths)
    positions += np.arange(starts[-1])
    return positions
