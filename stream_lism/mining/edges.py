"""Lists of counted pairs, read from the big matrix a slice at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.baskets.runs import Integers
from stream_lism.counting.counts import Counts
from stream_lism.counting.triangle import Numbers

# Small enough for the work on one slice to stay in the processor's cache.
PAIRS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Edges:
    """Pairs `first < second` of a vocabulary of `size` items, and their counts."""

    size: int
    first: Integers
    second: Integers
    counts: Floats

    def __len__(self) -> int:
        return len(self.counts)

    def where(self, mask: Mask) -> "Edges":
        at = np.flatnonzero(mask)
        return Edges(self.size, self.first[at], self.second[at], self.counts[at])

    def ends(self, per_item: Numbers) -> tuple[Numbers, Numbers]:
        return per_item[self.first], per_item[self.second]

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
    every = [Edges(size, np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)), *parts]
    return Edges(
        size,
        np.concatenate([part.first for part in every]),
        np.concatenate([part.second for part in every]),
        np.concatenate([part.counts for part in every]),
    )


def slices(counts: Counts, min_count: float = 0) -> Iterator[Edges]:
    """The pairs that were seen `min_count` times or more, in order."""
    pairs = counts.pairs
    for start in range(0, pairs.nnz, PAIRS_AT_ONCE):
        values = pairs.data[start : start + PAIRS_AT_ONCE]
        at = np.flatnonzero(values >= min_count if min_count else values > 0)
        lengths = np.diff(np.searchsorted(at, pairs.indptr - start))
        rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        yield Edges(len(counts.items), rows, pairs.indices[at + start], values[at].astype(float))


def values_at(matrix: csr_array, rows: Integers, columns: Integers) -> Numbers:
    """The entries at positions of any one shape, in a matrix whose rows are sorted.

    Scipy's own indexing may scan a whole row for each entry, and rows of counts are long.
    """
    if not matrix.nnz or not rows.size:
        return np.zeros(rows.shape, matrix.dtype)
    at = matrix.indptr[rows].astype(np.int64)
    last = matrix.indptr[rows + 1] - 1
    present = at <= last
    for power in reversed(range(int((last - at).max(initial=0)).bit_length())):
        probe = np.minimum(at + (1 << power), last)
        at = np.where(matrix.indices[probe] <= columns, probe, at)
    at *= present
    return np.where(present & (matrix.indices[at] == columns), matrix.data[at], 0)


def batches(costs: Numbers, most: int) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of positions whose costs add up to about `most`."""
    cuts = np.flatnonzero(np.diff(np.cumsum(costs) // most)) + 1
    return pairwise([0, *cuts.tolist(), len(costs)])
