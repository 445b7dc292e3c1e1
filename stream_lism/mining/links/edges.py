"""Lists of counted pairs, read from the big matrix a slice at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.baskets.ragged import Integers
from stream_lism.counts.triangle import Numbers

# Small enough for the work on one slice to stay in the processor's cache.
PAIRS_AT_ONCE = 1 << 20
_SEARCHES_AT_ONCE = 1 << 13


@dataclass(frozen=True)
class Edges:
    """Pairs `first < second` of a vocabulary of `size` items, and their counts.

    `counts` are of distinct shoppers where a method knows them, and otherwise equal `baskets`.
    """

    size: int
    first: Integers
    second: Integers
    counts: Floats
    baskets: Floats

    def __len__(self) -> int:
        return len(self.counts)

    def where(self, mask: Mask) -> "Edges":
        return self.take(np.flatnonzero(mask))

    def take(self, at: Integers) -> "Edges":
        first, second = self.first.take(at), self.second.take(at)
        return Edges(self.size, first, second, self.counts.take(at), self.baskets.take(at))

    def touch(self, items: Mask) -> Mask:
        """Which pairs hold one of the items that a mask picks."""
        return items[self.first] | items[self.second]

    @property
    def shoppers_per_basket(self) -> Floats:
        return np.divide(self.counts, self.baskets, out=np.ones(len(self)), where=self.baskets > 0)

    def ends(self, per_item: Numbers) -> tuple[Numbers, Numbers]:
        return per_item.take(self.first), per_item.take(self.second)

    def marginals(self) -> Floats:
        """Equation 3, over these pairs alone."""
        sums = np.bincount(self.first, self.counts, self.size)
        return (sums + np.bincount(self.second, self.counts, self.size)).astype(float)

    def matrix(self, values: Numbers) -> csr_array:
        """The symmetric matrix that holds one value for each pair."""
        # With the mirror image first, each row comes out sorted.
        rows, columns = np.r_[self.second, self.first], np.r_[self.first, self.second]
        return csr_array((np.r_[values, values], (rows, columns)), (self.size, self.size))


def joined(parts: Iterable[Edges], size: int) -> Edges:
    items, counts = np.empty(0, np.int32), np.empty(0)
    every = [Edges(size, items, items, counts, counts), *parts]
    return Edges(
        size,
        np.concatenate([part.first for part in every]),
        np.concatenate([part.second for part in every]),
        np.concatenate([part.counts for part in every]),
        np.concatenate([part.baskets for part in every]),
    )


def slices(pairs: csr_array, min_count: float = 0) -> Iterator[Edges]:
    """The pairs that were seen `min_count` times or more, in order."""
    for start in range(0, pairs.nnz, PAIRS_AT_ONCE):
        values = pairs.data[start : start + PAIRS_AT_ONCE]
        at = np.flatnonzero(values >= min_count if min_count else values > 0)
        lengths = np.diff(np.searchsorted(at, pairs.indptr - start))
        rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        columns, counts = pairs.indices[start:].take(at), values.take(at).astype(float)
        yield Edges(len(lengths), rows, columns, counts, counts)


def values_at(matrix: csr_array, rows: Integers, columns: Integers) -> Numbers:
    """The entries at positions of any one shape, in a matrix whose rows are sorted.

    Scipy's own indexing may scan a whole row for each entry, and rows of counts are long.
    """
    found = np.zeros(rows.size, matrix.dtype)
    every_row, every_column = rows.ravel(), columns.ravel()
    for start in range(0, rows.size if matrix.nnz else 0, _SEARCHES_AT_ONCE):
        span = slice(start, start + _SEARCHES_AT_ONCE)
        found[span] = _searched(matrix, every_row[span], every_column[span])
    return found.reshape(rows.shape)


def _searched(matrix: csr_array, rows: Integers, columns: Integers) -> Numbers:
    """A binary search in every row at once."""
    at, end = matrix.indptr.take(rows).astype(np.intp), matrix.indptr.take(rows + 1)
    left = end - at
    for _ in range(int(left.max() - 1).bit_length()):
        half = left >> 1
        left -= half
        half *= matrix.indices.take(at + half, mode="clip") <= columns
        at += half
    present = (at < end) & (matrix.indices.take(at, mode="clip") == columns)
    return np.where(present, matrix.data.take(at, mode="clip"), 0)
