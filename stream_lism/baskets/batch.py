"""Any number of baskets, as item numbers over their own vocabulary."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.ragged import Integers, ranges, starts_of
from stream_lism.baskets.texts import Texts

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
        flat = np.fromiter(self.items, object).take(self.members).tolist()
        return (flat[start:end] for start, end in pairwise(self.starts.tolist()))

    @property
    def sizes(self) -> Integers:
        return self.starts[1:] - self.starts[:-1]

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
            Texts.of(self.items).take(kept),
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
    items, numbers = Texts.joined(vocabularies).ranked()
    ends = accumulate(map(len, vocabularies), initial=0)
    return items, [numbers[start:end] for start, end in pairwise(ends)]
