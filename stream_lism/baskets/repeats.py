"""Telling a repeated delivery from a new basket: the same id, time and items."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.batch import Baskets, Mask
from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.texts import Texts

Digests = NDArray[np.uint64]

# The digest of a basket with no id, which is never a repeat.
ANONYMOUS = 0


def digests_of(baskets: Baskets) -> Digests:
    """A 64-bit digest of each basket's id, time and items. Stored, so it must never change."""
    identified = baskets.ids != np.array(None)
    digests = np.full(len(baskets), ANONYMOUS, np.uint64)
    if identified.any():
        contents = _sums(_hashes(baskets.items)[baskets.members], baskets.starts)[identified]
        milliseconds = np.nan_to_num(baskets.times[identified] * 1000, nan=-1).round()
        timed = scrambled(contents ^ scrambled(milliseconds.astype(np.int64).view(np.uint64)))
        digests[identified] = timed ^ _hashes(baskets.ids[identified].tolist())
    return digests


def first_deliveries(digests: Digests) -> Mask:
    """Which baskets repeat none that comes before them."""
    first: Mask = digests == ANONYMOUS
    ordered = np.sort(digests[~first])
    # Finding which came first takes a far slower sort, and there is seldom a repeat.
    if (ordered[1:] != ordered[:-1]).all():
        return np.ones(len(digests), bool)
    first[np.unique(digests, return_index=True)[1]] = True
    return first


def scrambled(values: Digests) -> Digests:
    """SplitMix64's finaliser: a one-to-one mix in which every bit affects every other."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        values = (values ^ values >> np.uint64(shift)) * np.uint64(factor)
    return values


def _hashes(given: Sequence[str]) -> Digests:
    texts = Texts.of(given)
    depths = np.arange(len(texts.words)) - texts.starts[:-1].repeat(np.diff(texts.starts))
    words = scrambled(texts.words ^ scrambled(depths.view(np.uint64) + np.uint64(1)))
    return scrambled(_sums(words, texts.starts))


def _sums(values: Digests, starts: Integers) -> Digests:
    running = np.zeros(len(values) + 1, np.uint64)
    np.cumsum(values, out=running[1:])
    return np.diff(running[starts])
