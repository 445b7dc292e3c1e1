"""Runs of any length that lie end to end in one array."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer]


def starts_of(sizes: Integers) -> Integers:
    """Where each run of the given sizes starts, and then where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=starts[1:], dtype=np.int64)
    return starts


def ranges(firsts: Integers, lengths: Integers) -> Integers:
    """`range(first, first + length)` for each pair, end to end."""
    starts = starts_of(lengths)
    positions = (firsts - starts[:-1]).repeat(lengths)
    positions += np.arange(starts[-1])
    return positions


def batches(costs: Integers, most: int) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of positions whose costs add up to about `most`; at least one."""
    cuts = np.flatnonzero(np.diff(np.cumsum(costs) // most)) + 1
    return pairwise([0, *cuts.tolist(), len(costs)])
