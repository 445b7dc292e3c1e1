"""Thinning the kept baskets uniformly, so that any mix of blocks gives a fair sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stream_lism.baskets.batch import Baskets, Mask, Vocabulary, concatenate
from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.baskets.repeats import scrambled


@dataclass(frozen=True)
class KeptBaskets:
    """A block's baskets, each with a rank. One basket in `2 ** k` has a rank of `k` or more."""

    baskets: Baskets
    ranks: Integers

    def thinned(self, thinning: int) -> "KeptBaskets":
        return self.keep(self.ranks >= thinning) if thinning else self

    def keep(self, mask: Mask) -> "KeptBaskets":
        """The vocabulary stays whole, since a block shares it with its counts."""
        if mask.all():
            return self
        old, sizes = self.baskets, self.baskets.sizes
        members, starts = old.members[np.repeat(mask, sizes)], starts_of(sizes[mask])
        new = replace(old, starts=starts, members=members, times=old.times[mask], ids=old.ids[mask])
        return KeptBaskets(new, self.ranks[mask])


def joined(samples: Sequence[KeptBaskets], vocabulary: Vocabulary | None = None) -> KeptBaskets:
    ranks = np.concatenate([np.empty(0, np.uint8), *(sample.ranks for sample in samples)])
    return KeptBaskets(concatenate([sample.baskets for sample in samples], vocabulary), ranks)


def ranks_of(partition: int, offsets: Integers) -> Integers:
    """The number of leading zeros in a hash of each basket's place in the log."""
    hashes = scrambled(offsets.astype(np.uint64) + np.uint64((partition + 1) << 48))
    return np.asarray(32 - np.frexp(hashes >> 32)[1], np.uint8)


def thinning_for(baskets: int, budget: float) -> int:
    """How often the baskets must be halved to fit the budget."""
    return math.ceil(math.log2(baskets / budget)) if baskets > budget else 0
