"""The weights of the suggestion model."""

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Mask
from stream_lism.counting.counts import Counts


def fit_weights(counts: Counts, allowed: Mask) -> csr_array:
    """Each item's hundred likeliest companions, with their smoothed conditional probability."""
    both = (counts.pairs + counts.pairs.T).tocoo()
    kept = allowed[both.row] & allowed[both.col]
    rows, columns = both.row[kept], both.col[kept]
    values = both.data[kept] / (counts.occurrences[rows] + 20)
    order = np.lexsort((-values, rows))
    best = order[np.arange(len(order)) - np.searchsorted(rows[order], rows[order]) < 100]
    return csr_array((values[best], (rows[best], columns[best])), both.shape)
