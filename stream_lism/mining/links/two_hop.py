"""Pairs of items that are two steps apart in the graph, found in bounded time and memory."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.ragged import Integers, batches, starts_of
from stream_lism.counts.triangle import Numbers

# An item with thousands of links would join millions of pairs, and says little about any of them.
MOST_NEIGHBOURS = 100
PATHS_AT_ONCE = 1 << 22


def best_first(rows: Integers, columns: Integers, values: Numbers) -> Integers:
    """The order that lists entries by row, then by falling value, then by column."""
    # Three quick sorts of one key each take half the time of `np.lexsort`.
    worse = np.unique(-values, return_inverse=True)[1]
    places = np.unique(worse * (int(columns.max(initial=0)) + 1) + columns, return_inverse=True)[1]
    return np.argsort(rows.astype(np.int64) * len(places) + places)


def strongest(graph: csr_array) -> csr_array:
    """The graph with each row cut to its `MOST_NEIGHBOURS` largest entries."""
    degrees = np.diff(graph.indptr)
    rows = np.repeat(np.arange(len(degrees)), degrees)
    crowded = np.flatnonzero(degrees[rows] > MOST_NEIGHBOURS)
    ranked = crowded[best_first(rows[crowded], graph.indices[crowded], graph.data[crowded])]
    kept = np.ones(graph.nnz, bool)
    kept[ranked] = crowded - graph.indptr[rows[crowded]] < MOST_NEIGHBOURS
    starts = starts_of(np.minimum(degrees, MOST_NEIGHBOURS))
    return csr_array((graph.data[kept], graph.indices[kept], starts), graph.shape)


def product_slices(left: csr_array, right: csr_array) -> Iterator[tuple[int, int, csr_array]]:
    """The rows `start` to `end` of `left @ right`, a few million paths at a time."""
    paths = np.r_[0, np.cumsum(np.diff(right.indptr)[left.indices])]
    for start, end in batches(np.diff(paths[left.indptr]), PATHS_AT_ONCE):
        yield start, end, left[start:end] @ right
