"""The upper triangle of pair counts, and how triangles over different vocabularies add up."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stream_lism.baskets.ragged import Integers, batches, starts_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Numbers = NDArray[Any]

# Small triangles are sorted together this many pairs at a time, which bounds the spare memory.
PAIRS_SUMMED_AT_ONCE = 1 << 23


class Triangle:
    """A value for some pairs `row < column` of `size` items, in order of row and then column.

    It holds either sorted keys, which suit the thousands of small triangles that a consumer sorts
    and packs, or a sparse matrix, which is smaller and quicker to add when it is large.
    """

    def __init__(self, size: int, values: Numbers, form: "Integers | csr_array") -> None:
        self.size, self.values, self._form = size, values, form

    @classmethod
    def of_matrix(cls, matrix: "csr_array") -> "Triangle":
        return cls(matrix.shape[0], matrix.data, matrix)

    @classmethod
    def of_rows(
        cls, size: int, slices: Iterable[tuple[Integers, Numbers]], room: int, dtype: DTypeLike
    ) -> "Triangle":
        """From the keys and values of consecutive ranges of rows, likely to fit in `room`."""
        # Joining the slices afterwards would write every pair to fresh memory twice.
        lengths, bits, end = np.zeros(size, np.int64), column_bits(size), 0
        columns, values = np.empty(room, np.int32), np.empty(room, dtype)
        for keys, own in slices:
            first, last = (keys[[0, -1]] >> bits).tolist() if len(keys) else (0, -1)
            bounds = np.arange(first, last + 2, dtype=keys.dtype) << bits
            lengths[first : last + 1] = np.diff(np.searchsorted(keys, bounds))
            start, end = end, end + len(keys)
            if end > len(columns):
                columns.resize(end * 5 // 4, refcheck=False)
                values.resize(end * 5 // 4, refcheck=False)
            columns[start:end], values[start:end] = keys & ((1 << bits) - 1), own
        columns.resize(end, refcheck=False)
        values.resize(end, refcheck=False)
        return cls.of_matrix(_matrix(values, columns, lengths))

    @property
    def matrix(self) -> "csr_array":
        if isinstance(form := self._form, np.ndarray):
            whole = Triangle.of_rows(self.size, [(form, self.values)], len(form), self.values.dtype)
            form = self._form = whole.matrix
            self.values = whole.values
        return form

    def keys(self, numbers: Integers | None = None, size: int = 0) -> Integers:
        """The sorted keys: as they are, or among `size` items where ours have these `numbers`."""
        form, bits = self._form, column_bits(self.size)
        if numbers is None:
            if isinstance(form, np.ndarray):
                return form
            numbers, size = np.arange(self.size), self.size
        columns = numbers.astype(key_type(size))
        rows = columns << column_bits(size)
        if isinstance(form, np.ndarray):
            keys, old_columns = rows.take(form >> bits), form & ((1 << bits) - 1)
        else:
            keys, old_columns = np.repeat(rows, np.diff(form.indptr)), form.indices
        keys |= columns.take(old_columns)
        return keys

    def scaled(self, weight: float) -> "Triangle":
        if isinstance(self._form, np.ndarray):
            return Triangle(self.size, self.values * weight, self._form)
        return Triangle.of_matrix(self._form * weight)


def column_bits(vocabulary_size: int) -> int:
    """A pair's key is `row << column_bits | column`, so keys sort as the matrix is laid out."""
    return vocabulary_size.bit_length()


def key_type(size: int) -> type[np.unsignedinteger]:
    return np.uint32 if column_bits(size) <= 16 else np.uint64


def count_type(largest: float) -> type[np.signedinteger]:
    return np.int32 if largest < 2**31 else np.int64


def tally(keys: Integers, dtype: type[np.number]) -> tuple[Integers, Numbers]:
    """The distinct keys, and how often each occurs. Sorts `keys` in place."""
    keys.sort()
    edges = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=edges[1:-1])
    bounds = edges.nonzero()[0]
    return keys.take(bounds[:-1]), (bounds[1:] - bounds[:-1]).astype(dtype)


def add_up(
    parts: Sequence[tuple[Triangle, Integers]], size: int, dtype: type[np.number]
) -> Triangle:
    """The sum of triangles, each with the ascending numbers that its items have among `size`."""
    # Like sizes are added first, so that no pair is copied more than log n times.
    stack: list[Triangle] = []
    for partial in _partial_sums(parts, size, dtype):
        while stack and len(stack[-1].values) <= 2 * len(partial.values):
            partial = Triangle.of_matrix(stack.pop().matrix + partial.matrix)
        stack.append(partial)
    total = stack.pop()
    while stack:
        total = Triangle.of_matrix(stack.pop().matrix + total.matrix)
    return total


def _partial_sums(
    parts: Sequence[tuple[Triangle, Integers]], size: int, dtype: type[np.number]
) -> Iterator[Triangle]:
    small = []
    for part, numbers in parts:
        if len(part.values) < PAIRS_SUMMED_AT_ONCE // 64:
            small.append((part, numbers))
            continue
        old, lengths = part.matrix, np.zeros(size, np.int64)
        lengths[numbers] = np.diff(old.indptr)
        columns = old.indices if part.size == size else numbers[old.indices]
        yield Triangle.of_matrix(_matrix(old.data.astype(dtype, copy=False), columns, lengths))

    amounts = np.array([len(part.values) for part, _ in small], np.int64)
    for start, end in batches(amounts, PAIRS_SUMMED_AT_ONCE) if small else ():
        keys = np.concatenate([part.keys(numbers, size) for part, numbers in small[start:end]])
        values = np.concatenate([part.values for part, _ in small[start:end]])
        # Most counts are 1, and keys sort far faster alone than with their values.
        unusual = (values != 1).nonzero()[0]
        unusual_keys, excess = keys[unusual], (values[unusual] - 1).astype(dtype)
        distinct, sums = tally(keys, dtype)
        np.add.at(sums, np.searchsorted(distinct, unusual_keys), excess)
        yield Triangle(size, sums, distinct)


def _matrix(values: Numbers, columns: Integers, row_lengths: Integers) -> "csr_array":
    from scipy.sparse import csr_array

    starts = starts_of(row_lengths).astype(count_type(len(values)))
    matrix = csr_array((values, columns, starts), (len(row_lengths), len(row_lengths)))
    matrix.has_canonical_format = True
    return matrix
