"""Stepping between frequent itemsets that differ by one member."""

from itertools import pairwise

import numpy as np

from stream_lism.baskets.ragged import Integers
from stream_lism.mining.frequent.sets import Sets

EMPTY = -1


class Lattice:
    """An index of all the frequent sets, in the order of the search. Each method takes arrays."""

    def __init__(self, sets: Sets) -> None:
        self._starts = sets.starts
        sizes, last = sets.sizes, sets.members[sets.starts[1:] - 1]
        levels = [np.flatnonzero(sizes == size) for size in range(1, sizes.max(initial=0) + 1)]
        # A set's prefix is the nearest one before it that is one smaller.
        prefixes = np.full(len(sets), EMPTY)
        for shorter, level in pairwise(levels):
            prefixes[level] = shorter[np.searchsorted(shorter, level) - 1]
        keys = _keys(prefixes, last)
        self._by_key = np.argsort(keys)
        self._keys = keys[self._by_key]

        self._smaller = np.empty(len(sets.members), np.int32)
        for size, level in enumerate(levels, 1):
            self._smaller[sets.starts[level] + size - 1] = prefixes[level]
            for position in range(size - 1):
                smaller = self.extended(self.without(prefixes[level], position), last[level])
                self._smaller[sets.starts[level] + position] = smaller

    def extended(self, sets: Integers, items: Integers) -> Integers:
        """Each set with one more member at its end, which must give a frequent set."""
        return self._by_key[np.searchsorted(self._keys, _keys(sets, items))]

    def without(self, sets: Integers, position: int) -> Integers:
        """Each set less the member at this position."""
        return self._smaller[self._starts[sets] + position]


def _keys(sets: Integers, items: Integers) -> Integers:
    return sets.astype(np.int64) << 32 | items
