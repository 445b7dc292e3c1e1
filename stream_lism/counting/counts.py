"""Pair counts, marginals and totals: equations 2 to 4 of the paper."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Baskets, Integers, ranges, shared_vocabulary
from stream_lism.blocks.format import column_bits
from stream_lism.results import PairCounts

Numbers = NDArray[Any]

# Pairs are sorted this many at a time, which bounds the memory beyond the result's own.
PAIRS_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class Counts:
    """The counts of some baskets, over their own sorted vocabulary.

    `pairs[a, b]`, for `a < b`, is the number of baskets that hold both items; each row's columns
    are sorted. `marginals[a]` sums the pair counts that involve `a`, and `occurrences[a]` counts
    the baskets that hold it. Values are whole, except under a half-life.
    """

    items: Sequence[str]
    pairs: csr_array
    marginals: Numbers
    occurrences: Numbers
    baskets: float

    @property
    def total(self) -> float:
        """The sum of all pair counts."""
        doubled = self.marginals.sum().item()
        return doubled // 2 if isinstance(doubled, int) else float(doubled / 2)

    def number(self, item: str) -> int | None:
        """The item's position in the vocabulary, if it has one."""
        at = bisect_left(self.items, item)
        return at if at < len(self.items) and self.items[at] == item else None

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
            self.items, self.pairs * weight, marginals, occurrences, self.baskets * weight
        )

    def __add__(self, other: "Counts") -> "Counts":
        return sum_counts([self, other])


def count(baskets: Baskets) -> Counts:
    """Count every pair of items in every basket, in time proportional to the number of pairs.

    >>> from stream_lism.baskets.rules import from_rows
    >>> count(from_rows([["jam", "tea"], ["jam", "scone", "tea"]])).of_pair("jam", "tea").together
    2
    """
    size, sizes, members = len(baskets.items), baskets.sizes, baskets.members
    # Each member pairs with those after it in its basket.
    partners = np.repeat(baskets.starts[1:], sizes) - np.arange(1, len(members) + 1)
    numbers = members.astype(key_type(size))

    def slices() -> Iterator[csr_array]:
        for start, end in _cuts(partners):
            keys = np.repeat(numbers[start:end] << column_bits(size), partners[start:end])
            keys |= numbers[ranges(np.arange(start + 1, end + 1), partners[start:end])]
            yield pairs_from_keys(*_tally(keys, count_type(len(baskets))), size)

    return Counts(
        baskets.items,
        _fold(slices()),
        np.bincount(members, np.repeat(sizes - 1, sizes), size).astype(np.int64),
        np.bincount(members, minlength=size),
        len(baskets),
    )


def sum_counts(parts: Sequence[Counts]) -> Counts:
    """Add counts up, whatever their vocabularies. A part scaled by -1 is taken away."""
    parts = [part for part in parts if len(part.items)]
    if len(parts) <= 1:
        return parts[0] if parts else NO_COUNTS
    items, numberings = shared_vocabulary([part.items for part in parts])
    size, numbers = len(items), np.concatenate(numberings)
    whole = all(part.marginals.dtype.kind == "i" for part in parts)
    dtype = count_type(sum(abs(part.baskets) for part in parts)) if whole else np.float64

    def per_item(values: list[Numbers]) -> Numbers:
        sums = np.zeros(size, np.int64 if whole else np.float64)
        np.add.at(sums, numbers, np.concatenate(values))
        return sums

    renumbered = [(part.pairs, new) for part, new in zip(parts, numberings, strict=True)]
    return Counts(
        items,
        _fold(_partial_sums(renumbered, size, dtype)),
        per_item([part.marginals for part in parts]),
        per_item([part.occurrences for part in parts]),
        sum(part.baskets for part in parts),
    )


def key_type(size: int) -> type[np.unsignedinteger]:
    return np.uint32 if column_bits(size) <= 16 else np.uint64


def count_type(baskets: float) -> type[np.signedinteger]:
    return np.int32 if baskets < 2**31 else np.int64


def keys_of(pairs: csr_array, numbers: Integers | None, size: int) -> Integers:
    """The sorted key of each stored pair, with its items renumbered in the same order if asked."""
    dtype = key_type(size)
    rows = np.arange(size, dtype=dtype) if numbers is None else numbers.astype(dtype)
    keys = np.repeat(rows << column_bits(size), pairs.indptr[1:] - pairs.indptr[:-1])
    keys |= pairs.indices.astype(dtype) if numbers is None else rows.take(pairs.indices)
    return keys


def pairs_from_keys(keys: Integers, values: Numbers, size: int) -> csr_array:
    """The upper triangle that has `values` at the given sorted, distinct keys."""
    bits = column_bits(size)
    starts = np.searchsorted(keys, np.arange(size + 1, dtype=keys.dtype) << bits)
    columns = (keys & ((1 << bits) - 1)).astype(np.int32)
    return _upper_triangle(values, columns, starts)


def _upper_triangle(values: Numbers, columns: Integers, starts: Integers) -> csr_array:
    size = len(starts) - 1
    pairs = csr_array((values, columns, starts.astype(count_type(len(values)))), (size, size))
    pairs.has_canonical_format = True
    return pairs


def _tally(keys: Integers, dtype: type[np.number]) -> tuple[Integers, Numbers]:
    """The distinct keys, and how often each occurs. Sorts `keys` in place."""
    keys.sort()
    edges = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=edges[1:-1])
    bounds = np.flatnonzero(edges)
    return keys[bounds[:-1]], (bounds[1:] - bounds[:-1]).astype(dtype)


def _partial_sums(
    parts: list[tuple[csr_array, Integers]], size: int, dtype: type[np.number]
) -> Iterator[csr_array]:
    """Matrices over the shared vocabulary that add up to the sum of the renumbered parts."""
    small = []
    for pairs, numbers in parts:
        if len(parts) > 2 and pairs.nnz < PAIRS_AT_ONCE // 16:
            small.append((pairs, numbers))
        elif len(numbers) == size:
            yield pairs.astype(dtype, copy=False)
        else:
            lengths = np.zeros(size + 1, np.int64)
            lengths[numbers + 1] = np.diff(pairs.indptr)
            values = pairs.data.astype(dtype, copy=False)
            yield _upper_triangle(values, numbers[pairs.indices], lengths.cumsum())

    # Many small matrices are quicker to sort together than to add one by one.
    for start, end in _cuts(np.array([pairs.nnz for pairs, _ in small])) if small else ():
        keys = np.concatenate([keys_of(pairs, new, size) for pairs, new in small[start:end]])
        values = np.concatenate([pairs.data for pairs, _ in small[start:end]])
        unusual = np.flatnonzero(values != 1)
        unusual_keys = keys[unusual]
        distinct, sums = _tally(keys, dtype)
        np.add.at(
            sums, np.searchsorted(distinct, unusual_keys), (values[unusual] - 1).astype(dtype)
        )
        yield pairs_from_keys(distinct, sums, size)


def _cuts(pair_counts: Integers) -> Iterable[tuple[int, int]]:
    """Consecutive ranges of positions, each with about `PAIRS_AT_ONCE` pairs; at least one."""
    running = np.cumsum(pair_counts)
    if not len(running) or running[-1] <= PAIRS_AT_ONCE:
        return [(0, len(running))]
    inner = np.searchsorted(running, np.arange(PAIRS_AT_ONCE, running[-1], PAIRS_AT_ONCE))
    return pairwise(sorted({0, *inner.tolist(), len(running)}))


def _fold(matrices: Iterable[csr_array]) -> csr_array:
    """Add matrices of like size first, so that no pair is copied more than log n times."""
    stack: list[csr_array] = []
    for matrix in matrices:
        while stack and stack[-1].nnz <= 2 * matrix.nnz:
            matrix = stack.pop() + matrix
        stack.append(matrix)
    total = stack.pop()
    while stack:
        total = stack.pop() + total
    return total


NO_BASKETS = Baskets.anonymous([], np.empty(0, np.int64), np.empty(0, np.int32))
NO_COUNTS = count(NO_BASKETS)
