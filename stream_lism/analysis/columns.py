"""Putting baskets into numbered groups, so that counting by group is a product of matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats
from stream_lism.baskets.ragged import Integers


def dense_codes(values: NDArray[np.floating]) -> tuple[Integers, Integers]:
    """The distinct whole numbers, ascending, and each value's place among them; -1 for NaN."""
    known = ~np.isnan(values)
    if not known.any():
        return np.empty(0, np.int64), np.full(len(values), -1)
    least = int(np.nanmin(values))
    offsets = np.where(known, values - least + 1, 0).astype(np.int64)
    present = np.flatnonzero(np.bincount(offsets)[1:])
    places = np.full(present[-1] + 2, -1, np.int32)
    places[present + 1] = np.arange(len(present))
    return present + least, places[offsets]


def one_hot(codes: Integers, width: int, weights: Floats | None) -> csr_array:
    """A row for each code, with its weight in that column. A code of -1 gives an empty row."""
    known = codes >= 0
    values = np.ones(np.count_nonzero(known)) if weights is None else weights[known]
    starts = np.append(0, np.cumsum(known)).astype(np.int32)
    return csr_array((values, codes[known].astype(np.int32), starts), (len(codes), width))


def whole(counts: Floats) -> list[Any]:
    """Counts as integers, in lists of the array's shape. A sample's weights make them fractions."""
    return list(np.rint(counts).astype(np.int64).tolist())


def rounded(values: Floats, digits: int) -> list[Any]:
    """Values in lists of the array's shape, with None for those that are not finite."""
    listed = values.round(digits).astype(object)
    listed[~np.isfinite(values)] = None
    return list(listed.tolist())
