"""Numbering the distinct values of a long list, which is the costliest step in reading baskets."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, count, islice
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Value = TypeVar("Value")

# A dict is quickest while it fits the processor's cache. Past that, each look-up waits for memory.
_SAMPLE, _MOST_DISTINCT_FOR_A_DICT = 20_000, 6_000


def coded(given: Iterable[Value]) -> tuple[list[Value], NDArray[np.intp]]:
    """The distinct values in order of first appearance, and each value's place among them.

    >>> distinct, codes = coded(["tea", "jam", "tea"])
    >>> distinct, codes.tolist()
    (['tea', 'jam'], [0, 1, 0])
    """
    remaining = iter(given)
    values, keys = list(islice(remaining, _SAMPLE)), None
    if len(set(values)) > _MOST_DISTINCT_FOR_A_DICT:
        values += remaining
        keys = _sort_keys(values)
    if keys is None:
        code_of: defaultdict[Value, int] = defaultdict(count().__next__)
        found = array("I", map(code_of.__getitem__, chain(values, remaining)))
        return list(code_of), np.asarray(found, np.intp)

    order = keys.argsort()
    keys = keys.take(order)
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    firsts = np.minimum.reduceat(order, starts)
    by_appearance = firsts.argsort()
    codes = np.empty(len(values), np.intp)
    codes[order] = by_appearance.argsort().repeat(np.diff(starts, append=len(values)))
    return list(map(values.__getitem__, firsts[by_appearance].tolist())), codes


def _sort_keys(values: Sequence[object]) -> NDArray[np.int64] | None:
    """Integers that are equal where the values are.

    Text has a 64-bit hash under a random key. Two of 50,000 items share one less than once in ten
    billion batches.
    """
    kinds = set(map(type, values))
    if kinds <= {str, type(None)}:
        return np.fromiter(map(hash, values), np.int64, len(values))
    if kinds == {int}:
        with suppress(OverflowError):
            return np.fromiter(values, np.int64, len(values))
    return None
