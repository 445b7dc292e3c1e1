"""Numbering the distinct values of a long list, which is the costliest step in reading baskets."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain, count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.texts import Texts

# So many values fit the processor's cache.
_AT_ONCE = 20_000
# A dict is quickest while it does too. Past that, each look-up waits for memory, and sorting is
# up to four times as fast.
_MOST_DISTINCT_FOR_A_DICT = 6_000
# The sort takes a step for each word of the longest text.
_MOST_WORDS_TO_SORT = 256


class Column(NamedTuple):
    """Dictionary-coded cells: row `i` holds `values[codes[i]]`, so a rule runs once for a value."""

    values: Sequence[Any]
    codes: Integers

    def map(self, rule: Callable[[Any], object], dtype: DTypeLike) -> NDArray[Any]:
        """The rule's result for each row."""
        return np.fromiter(map(rule, self.values), dtype, len(self.values))[self.codes]

    def take(self, rows: Integers) -> "Column":
        return Column(self.values, self.codes[rows])


def coded(given: Iterable[Any]) -> Column:
    """The distinct values, in no set order, and each value's place among them.

    >>> distinct, codes = coded(["tea", "jam", "tea"])
    >>> distinct, codes.tolist()
    (['tea', 'jam'], [0, 1, 0])
    """
    remaining = iter(given)
    values, packed = list(islice(remaining, _AT_ONCE)), list[Texts]()
    if _has_many_texts(values):
        while values and (texts := _as_texts(values)):
            packed.append(texts)
            values = list(islice(remaining, _AT_ONCE))
        if not values:
            return Column(*Texts.joined(packed).ranked())
    code_of: defaultdict[object, int] = defaultdict(count().__next__)
    codes = array("i", map(code_of.__getitem__, chain(*packed)))
    while values:
        try:
            codes += array("i", map(code_of.__getitem__, values))
        except TypeError:
            codes += array("i", map(code_of.__getitem__, map(_hashable, values)))
        values = list(islice(remaining, _AT_ONCE))
    return Column(list(code_of), np.asarray(codes, np.int32))


def coded_numbers(numbers: NDArray[Any]) -> Column:
    """Like `coded`, for an array, whose distinct values stay in an array.

    Fractions and times are mostly distinct, so equal ones may keep codes of their own.
    """
    kind = numbers.dtype.kind
    if kind in "iu" and len(numbers) and int(numbers.max()) - int(numbers.min()) < 4 * len(numbers):
        offsets = np.subtract(numbers, numbers.min(), dtype=np.int64 if kind == "i" else np.uint64)
        held = np.zeros(int(offsets.max()) + 1, bool)
        held[offsets] = True
        distinct: Any = np.flatnonzero(held).astype(offsets.dtype) + numbers.min()
        return Column(distinct, (held.cumsum(dtype=np.int32) - 1)[offsets])
    if kind == "f" and (numbers[:_AT_ONCE] % 1 > 0).any():
        return Column(numbers, np.arange(len(numbers), dtype=np.int32))  # type: ignore[arg-type]
    opens = np.ones(len(numbers), bool)
    opens[1:] = numbers[1:] != numbers[:-1]
    distinct, codes = numbers[opens], opens.cumsum(dtype=np.int32) - 1
    if kind != "M" and not (distinct[1:] > distinct[:-1]).all():
        distinct, places = np.unique(distinct, return_inverse=True)
        codes = places.astype(np.int32)[codes]
    return Column(distinct, codes)


def joined_columns(parts: Sequence[Column]) -> Column:
    """The rows of all the parts, in order."""
    if len(parts) == 1:
        return parts[0]
    kinds = {str(getattr(part.values, "dtype", "objects")) for part in parts}
    if len(kinds) == 1 and kinds != {"objects"}:
        values, places = coded_numbers(np.concatenate([part.values for part in parts]))
    elif parts and all(isinstance(part.values, Texts) for part in parts):
        values, places = Column(*Texts.joined(part.values for part in parts).ranked())
    else:
        listed = (
            own.tolist() if isinstance(own, np.ndarray) and own.dtype.kind != "M" else own
            for own, _ in parts
        )
        values, places = coded(chain.from_iterable(listed))
    firsts = accumulate((len(part.values) for part in parts), initial=0)
    codes = [places[first:][part.codes] for first, part in zip(firsts, parts, strict=False)]
    return Column(values, np.concatenate([places[:0], *codes]))


def _has_many_texts(values: list[Any]) -> bool:
    try:
        return len(set(values)) > _MOST_DISTINCT_FOR_A_DICT and isinstance(values[0], str)
    except TypeError:
        return False


def _as_texts(values: list[Any]) -> Texts | None:
    try:
        texts = Texts.of(values)
    except TypeError:
        return None
    short = len(texts.words) - len(texts) < _MOST_WORDS_TO_SORT
    return texts if short or max(map(len, values)) <= 8 * _MOST_WORDS_TO_SORT else None


def _hashable(cell: object) -> object:
    """A list becomes a tuple. Anything nested deeper is no item, and only needs refusing."""
    if isinstance(cell, list | tuple | set | np.ndarray):
        return tuple(part if part.__hash__ is not None else () for part in cell)
    return cell if cell.__hash__ is not None else ((),)
