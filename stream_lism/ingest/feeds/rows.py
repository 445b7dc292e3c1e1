"""The baskets of parsed messages as rows, read a column at a time."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

import numpy as np

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.feeds.layout import ABSENT, Conditions
from stream_lism.ingest.feeds.paths import column, split_at_list

ColumnAt = Callable[[str], list[Any]]

# Picks, from some distinct values, those that stand in for a missing one.
StandIns = Callable[[Collection[Any]], Iterable[Any]]

BLANKS = frozenset([None, "", ABSENT])
_SCALARS = frozenset([str, int, float, bool, type(None), type(ABSENT)])


@dataclass(frozen=True)
class MessageRows:
    """Row `i` is the object `baskets[i]`, in `messages[i]`, which was payload `sources[i]`."""

    messages: list[Any]
    baskets: list[Any]
    sources: Integers

    @classmethod
    def of(cls, messages: list[Any], baskets_path: str) -> "MessageRows":
        sources = np.arange(len(messages))
        if not baskets_path:
            return cls(messages, messages, sources)
        baskets, sizes = flattened(column(messages, baskets_path))
        sources = np.repeat(sources, sizes)
        return cls(list(map(messages.__getitem__, sources.tolist())), baskets, sources)

    def __len__(self) -> int:
        return len(self.sources)

    def column(self, path: str) -> list[Any]:
        through_list, rest = split_at_list(path)
        return column(self.baskets if through_list else self.messages, rest)

    def given(self, paths: Sequence[str], stand_ins: StandIns | None = None) -> list[Any]:
        return first_given(paths, self.column, len(self), stand_ins)

    def keep(self, mask: Mask) -> "MessageRows":
        if mask.all():
            return self
        kept = mask.tolist()
        messages, baskets = list(compress(self.messages, kept)), list(compress(self.baskets, kept))
        return MessageRows(messages, baskets, self.sources[mask])


def flattened(lists: list[Any]) -> tuple[list[Any], Integers]:
    """The lists end to end, and their sizes. None is an empty list."""
    lists = [each or () for each in lists]
    return list(chain.from_iterable(lists)), np.fromiter(map(len, lists), np.int64, len(lists))


def meeting(conditions: Conditions, columns: ColumnAt, size: int) -> Mask:
    """Which rows meet every condition."""
    mask = np.ones(size, bool)
    for path, wanted in conditions.items():
        if isinstance(wanted, bool):
            mask &= _are_set(columns(path)) == wanted
        else:
            mask &= np.fromiter(map(wanted.__contains__, columns(path)), bool, size)
    return mask


def _are_set(values: list[Any]) -> Mask:
    """Which values are not missing, null, zero, empty or false, whether as a flag or as text."""
    mask = np.fromiter(map(bool, values), bool, len(values))
    if mask.any():
        mask &= ~np.fromiter(map(("false", "False", "FALSE").__contains__, values), bool)
    return mask


def is_empty(values: list[Any]) -> bool:
    """Whether no row has a value, which is how most optional fields come."""
    return not values or (values[0] is None and values.count(None) == len(values))


def scalars(values: list[Any]) -> list[Any]:
    """The values, with None for an object or a list."""
    if is_empty(values) or _SCALARS.issuperset(map(type, values)):
        return values
    return [value if type(value) in _SCALARS else None for value in values]


def first_given(
    paths: Sequence[str], columns: ColumnAt, size: int, stand_ins: StandIns | None = None
) -> list[Any]:
    """Each row's value at the first of the paths where it is neither blank nor a stand-in."""
    values = scalars(columns(paths[0])) if paths else [None] * size
    for path in paths[1:]:
        distinct = set(values)
        blanks = BLANKS.union(stand_ins(distinct - BLANKS)) if stand_ins else BLANKS
        if blanks.isdisjoint(distinct):
            break
        fallbacks = scalars(columns(path))
        if distinct == {None} and not stand_ins:
            values = fallbacks
            continue
        values = [
            fallback if value in blanks and fallback is not ABSENT else value
            for value, fallback in zip(values, fallbacks, strict=True)
        ]
    return values
