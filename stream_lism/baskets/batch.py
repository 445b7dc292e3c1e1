"""Any number of baskets, as item numbers over their own vocabulary."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.labels import Labels, concatenate_labels
from stream_lism.baskets.ragged import Integers, ranges, starts_of
from stream_lism.baskets.texts import Texts

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
# The sorted union of several vocabularies, and for each one the numbers that its items have there.
Vocabulary = tuple[Sequence[str], Sequence[Integers]]

# The optional columns with a plain value for each basket, and the value of one that has none.
_ORDER_COLUMNS: dict[str, Any] = {"versions": np.nan, "cancelled": False, "line_states": None}


@dataclass(frozen=True)
class Baskets:
    """Baskets in columns. Basket `i` holds the item numbers `members[starts[i]:starts[i + 1]]`.

    Members ascend. `items` is the sorted vocabulary, and each of its items is in some basket.
    `times` are seconds since the epoch, NaN where unknown. `ids` is an object array of text, None
    where unknown. `names` gives the display names that are known, and `categories` each item's
    value in each category column, from the coarsest column to the finest. `properties` are the
    items' other columns, such as brand. These three may cover more items than the baskets hold.

    The other columns are None where no basket has them. `amounts` has what was paid for each
    member, NaN where unknown. A basket with a version (not NaN) is one state of the order that
    its id names; `line_states` holds what a feed of single lines must remember of that order.
    """

    items: Sequence[str]
    starts: Integers
    members: Integers
    times: Floats
    ids: NDArray[np.object_]
    names: Mapping[str, str] = field(default_factory=dict)
    categories: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    properties: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    shoppers: Labels | None = None
    attributes: Mapping[str, Labels] = field(default_factory=dict)
    amounts: NDArray[np.floating] | None = None
    versions: Floats | None = None
    cancelled: Mask | None = None
    line_states: NDArray[np.object_] | None = None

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
        positions: Any = np.flatnonzero(which) if which.dtype == bool else which
        first = self.starts[positions]
        sizes = self.starts[positions + 1] - first
        lines = ranges(first, sizes)
        members = self.members[lines]
        used = np.zeros(len(self.items), bool)
        used[members] = True
        kept = np.flatnonzero(used)
        renumbered = np.empty(len(self.items), np.int32)
        renumbered[kept] = np.arange(len(kept))
        columns = {name: getattr(self, name) for name in ("times", "ids", *_ORDER_COLUMNS)}
        return replace(
            self,
            items=Texts.of(self.items).take(kept),
            starts=starts_of(sizes),
            members=renumbered[members],
            shoppers=None if self.shoppers is None else self.shoppers.take(positions),
            attributes={name: own.take(positions) for name, own in self.attributes.items()},
            amounts=None if self.amounts is None else self.amounts[lines],
            **{name: own[positions] for name, own in columns.items() if own is not None},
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
    lengths = list(map(len, parts))
    attributes = {
        name: concatenate_labels([part.attributes.get(name) for part in parts], lengths)
        for name in dict.fromkeys(name for part in parts for name in part.attributes)
    }
    return Baskets(
        items,
        starts_of(np.concatenate([np.empty(0, np.int64), *(part.sizes for part in parts)])),
        np.concatenate([np.empty(0, np.int32), *members]),
        np.concatenate([np.empty(0), *(part.times for part in parts)]),
        np.concatenate([np.empty(0, object), *(part.ids for part in parts)]),
        {item: name for part in parts for item, name in part.names.items()},
        _item_columns([part.categories for part in parts]),
        _item_columns([part.properties for part in parts]),
        concatenate_labels([part.shoppers for part in parts], lengths),
        {name: labels for name, labels in attributes.items() if labels is not None},
        _concatenated([part.amounts for part in parts], list(map(len, members)), np.nan),
        **{
            name: _concatenated([getattr(part, name) for part in parts], lengths, blank)
            for name, blank in _ORDER_COLUMNS.items()
        },
    )


def _item_columns(parts: Sequence[Mapping[str, Mapping[str, str]]]) -> dict[str, dict[str, str]]:
    merged: dict[str, dict[str, str]] = {}
    for part in parts:
        for column, values in part.items():
            merged.setdefault(column, {}).update(values)
    return merged


def _concatenated(
    columns: Sequence[NDArray[Any] | None], lengths: Sequence[int], blank: object
) -> NDArray[Any] | None:
    """Optional columns end to end, with `blank` for the rows of those that are None."""
    dtype = next((own.dtype for own in columns if own is not None), None)
    if dtype is None:
        return None
    filled = zip(columns, lengths, strict=True)
    return np.concatenate([np.full(n, blank, dtype) if own is None else own for own, n in filled])


def shared_vocabulary(vocabularies: Sequence[Sequence[str]]) -> Vocabulary:
    items, numbers = Texts.joined(vocabularies).ranked()
    ends = accumulate(map(len, vocabularies), initial=0)
    return items, [numbers[start:end] for start, end in pairwise(ends)]
