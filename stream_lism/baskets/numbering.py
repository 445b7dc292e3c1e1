"""Numbering the distinct values of a long list, which is the costliest step in reading baskets."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, count, islice
from typing import Any

import numpy as np

from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.texts import Texts

# So many values fit the processor's cache.
_AT_ONCE = 20_000
# A dict is quickest while it does too. Past that, each look-up waits for memory, and a sort wins.
_MOST_DISTINCT_FOR_A_DICT = 6_000
# The sort takes a step for each word of the longest text.
_MOST_WORDS_TO_SORT = 256


def coded(given: Iterable[Any]) -> tuple[Sequence[Any], Integers]:
    """The distinct values, in no set order, and each value's place among them.

    >>> distinct, codes = coded(["tea", "jam", "tea"])
    >>> distinct, codes.tolist()
    (['tea', 'jam'], [0, 1, 0])
    """
    remaining = iter(given)
    values, packed = list(islice(remaining, _AT_ONCE)), list[Texts]()
    if len(set(values)) > _MOST_DISTINCT_FOR_A_DICT:
        while values and (texts := _as_texts(values)):
            packed.append(texts)
            values = list(islice(remaining, _AT_ONCE))
        if not values:
            distinct, places = Texts.joined(packed).ranked()
            return distinct, places
        values += remaining
        if not packed and set(map(type, values)) == {int}:
            with suppress(OverflowError):
                numbers, codes = np.unique(np.array(values, np.int64), return_inverse=True)
                return numbers.tolist(), codes
    code_of: defaultdict[object, int] = defaultdict(count().__next__)
    found = array("I", map(code_of.__getitem__, chain(*packed, values, remaining)))
    return list(code_of), np.asarray(found, np.intp)


def _as_texts(values: list[Any]) -> Texts | None:
    try:
        texts = Texts.of(values)
    except TypeError:
        return None
    return texts if np.diff(texts.starts).max() <= _MOST_WORDS_TO_SORT else None
