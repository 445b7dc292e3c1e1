"""Pair counts, marginals and totals: equations 2 to 4 of the paper."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from threading import current_thread, main_thread
from typing import TYPE_CHECKING

import numpy as np

from stream_lism.baskets.batch import Baskets, Vocabulary, shared_vocabulary
from stream_lism.baskets.ragged import Integers, batches, ranges, starts_of
from stream_lism.counts.triangle import (
    Numbers,
    Triangle,
    add_up,
    column_bits,
    count_type,
    key_type,
    tally,
)
from stream_lism.model.results import PairCounts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# This many pairs are made and sorted within the processor's cache.
PAIRS_AT_ONCE = 1 << 16
# A second thread saves a third of the wait, but adds a fifth to the work. So only the main thread
# takes one: a service's roles run on others, and share their machine.
_PAIRS_FOR_TWO_THREADS = 10_000_000


@dataclass(frozen=True)
class Counts:
    """The counts of some baskets, over their own sorted vocabulary.

    `pairs[a, b]`, for `a < b`, is the number of baskets that hold both items; each row's columns
    are sorted. `marginals[a]` sums the pair counts that involve `a`, and `occurrences[a]` counts
    the baskets that hold it. Values are whole, except under a half-life.
    """

    items: Sequence[str]
    triangle: Triangle
    marginals: Numbers
    occurrences: Numbers
    baskets: float

    @property
    def pairs(self) -> "csr_array":
        return self.triangle.matrix

    @property
    def total(self) -> float:
        """The sum of all pair counts."""
        doubled = self.marginals.sum().item()
        return doubled // 2 if isinstance(doubled, int) else float(doubled / 2)

    def number(self, item: str) -> int | None:
        """The item's position in the vocabulary, if it has one."""
        items = self._listed
        at = bisect_left(items, item)
        return at if at < len(items) and items[at] == item else None

    @cached_property
    def _listed(self) -> list[str]:
        return list(self.items)

    def of_pair(self, first: str, second: str) -> PairCounts:
        a, b = self.number(first), self.number(second)

        def both(values: Numbers) -> tuple[float, float]:
            return 0 if a is None else values[a].item(), 0 if b is None else values[b].item()

        together = 0 if a is None or b is None else self.pairs[min(a, b), max(a, b)].item()
        return PairCounts(
            together, both(self.occurrences), both(self.marginals), self.baskets, self.total
        )

    def scaled(self, weight: float) -> "Counts":
        if weight == 1:
            return self
        marginals, occurrences = self.marginals * weight, self.occurrences * weight
        return Counts(
            self.items, self.triangle.scaled(weight), marginals, occurrences, self.baskets * weight
        )

    def among(self, items: Sequence[str]) -> "Counts":
        """The same counts over a larger vocabulary."""
        zeros = np.zeros(len(items), np.int64)
        none = Triangle(len(items), zeros[:0], np.empty(0, key_type(len(items))))
        blank = Counts(items, none, zeros, zeros, 0)
        return sum_counts([blank, self])

    def __add__(self, other: "Counts") -> "Counts":
        return sum_counts([self, other])


def count(baskets: Baskets) -> Counts:
    """Count every pair of items in every basket, in time proportional to the number of pairs.

    >>> from stream_lism.baskets.packing import from_rows
    >>> count(from_rows([["jam", "tea"], ["jam", "scone", "tea"]])).of_pair("jam", "tea").together
    2
    """
    size, sizes, members = len(baskets.items), baskets.sizes, baskets.members
    # Each member pairs with those after it in its basket.
    partners = np.repeat(baskets.starts[1:], sizes) - np.arange(1, len(members) + 1)
    numbers, dtype = members.astype(key_type(size)), count_type(len(baskets))
    occurrences, total = np.bincount(members, minlength=size), int(partners.sum())

    def pairs_from(places: Integers) -> tuple[Integers, Numbers]:
        own = partners[places]
        keys = np.repeat(numbers[places] << column_bits(size), own)
        keys |= numbers.take(ranges(places + 1, own))
        return tally(keys, dtype)

    def by_rows() -> Iterator[tuple[Integers, Numbers]]:
        places = np.sort(members.astype(np.int64) << 32 | np.arange(len(members))) & 0xFFFFFFFF
        firsts = starts_of(occurrences)
        rows = batches(np.bincount(members, partners).astype(np.int64), PAIRS_AT_ONCE)
        slices = (places[firsts[first] : firsts[last]] for first, last in rows)
        if total < _PAIRS_FOR_TWO_THREADS or current_thread() is not main_thread():
            yield from map(pairs_from, slices)
            return
        with ThreadPoolExecutor(2) as pool:
            yield from pool.map(pairs_from, slices)

    if total > 4 * PAIRS_AT_ONCE:
        room = min(total, 512 * PAIRS_AT_ONCE, size * size // 2)
        triangle = Triangle.of_rows(size, by_rows(), room, dtype)
    else:
        keys, values = pairs_from(partners.nonzero()[0])
        triangle = Triangle(size, values, keys)
    marginals = np.bincount(members, np.repeat(sizes - 1, sizes), size).astype(np.int64)
    return Counts(baskets.items, triangle, marginals, occurrences, len(baskets))


def sum_counts(parts: Sequence[Counts], vocabulary: Vocabulary | None = None) -> Counts:
    """Add counts up, whatever their vocabularies. A part scaled by -1 is taken away.

    A caller that has their shared vocabulary already may pass it.
    """
    if len(filled := [part for part in parts if len(part.items)]) <= 1:
        return filled[0] if filled else NO_COUNTS
    items, numberings = vocabulary or shared_vocabulary([part.items for part in parts])
    size, numbers = len(items), np.concatenate(numberings)
    whole = all(part.marginals.dtype.kind == "i" for part in parts)
    dtype = count_type(sum(abs(part.baskets) for part in parts)) if whole else np.float64

    def per_item(values: list[Numbers]) -> Numbers:
        sums = np.zeros(size, np.int64 if whole else np.float64)
        np.add.at(sums, numbers, np.concatenate(values, dtype=sums.dtype))
        return sums

    renumbered = [(part.triangle, new) for part, new in zip(parts, numberings, strict=True)]
    return Counts(
        items,
        add_up(renumbered, size, dtype),
        per_item([part.marginals for part in parts]),
        per_item([part.occurrences for part in parts]),
        sum(part.baskets for part in parts),
    )


NO_BASKETS = Baskets.anonymous([], np.empty(0, np.int64), np.empty(0, np.int32))
NO_COUNTS = count(NO_BASKETS)
