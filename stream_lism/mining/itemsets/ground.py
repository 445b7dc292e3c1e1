"""The ties, and which of them the itemsets so far have covered."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.baskets.ragged import Integers
from stream_lism.mining.itemsets.ties import EVEN
from stream_lism.mining.links.edges import Edges, values_at

# The most that a pair is worth to a second itemset. Being below even, it steers growth elsewhere.
REPEAT_WORTH = 0.35

# An outsider whose mean tie to a clique is above this is on its fringe.
FRINGE_TIE = 0.3


@dataclass(frozen=True)
class Clique:
    """Sorted members, the places of the ties among them, and their id if they are published.

    A place is an offset into the matrix of ties, so each tie has two.
    """

    members: list[int]
    places: Integers
    fringe: list[int]
    id: str | None = None

    def value(self, worth: Floats) -> float:
        """The sum of its pairs' worth above even. A pair with no tie is worth 0."""
        size = len(self.members)
        return float(worth[self.places].sum() - EVEN * size * (size - 1)) / 2


class Ground:
    """`worth` is each tie as it counts for one more clique."""

    def __init__(self, ties: csr_array) -> None:
        self.ties, self.worth = ties.data, ties.data.copy()
        self.covers = np.zeros(ties.nnz, np.int32)
        self.others = ties.indices.astype(np.intp)
        self._places = np.arange(ties.nnz + 1)
        self._layout = ties.indices, ties.indptr
        self.totals = ties.sum(1)
        self.rows = list(map(slice, ties.indptr[:-1].tolist(), ties.indptr[1:].tolist()))
        # Scratch space, all zeros between uses, that numbers the few items at hand from 1.
        self.slots = np.zeros(ties.shape[0], np.intp)

    def clique(self, members: Sequence[int], id: str | None = None) -> Clique:
        places = np.concatenate([self._places[self.rows[member]] for member in members])
        others = self.others.take(places)
        self.slots[others] = self._places[1 : len(others) + 1]
        self.slots.put(members, 0)
        slots = self.slots.take(others)
        self.slots[others] = 0
        pulls = np.bincount(slots, self.ties.take(places), len(others) + 1)[1:]
        fringe = others[pulls > FRINGE_TIE * max(len(members), 4)]
        return Clique(sorted(members), places[slots == 0], fringe.tolist(), id)

    def cover(self, clique: Clique, change: int = 1) -> None:
        covers, ties = self.covers[clique.places] + change, self.ties[clique.places]
        self.covers[clique.places] = covers
        self.worth[clique.places] = np.where(covers, np.minimum(ties, REPEAT_WORTH), ties)

    def is_covered(self, pairs: Edges) -> Mask:
        covers = csr_array((self.covers, *self._layout), shape=(pairs.size, pairs.size))
        return np.asarray(values_at(covers, pairs.first, pairs.second) > 0)

    def new_share(self, clique: Clique) -> float:
        """The share of its ties that nothing covers yet."""
        ties = self.ties[clique.places]
        return float(ties[self.covers[clique.places] == 0].sum() / ties.sum())

    def loosest(self, clique: Clique) -> float:
        """The lowest mean tie of a member to the others."""
        members = np.searchsorted(clique.members, self.others[clique.places])
        sums = np.bincount(members, self.ties[clique.places], len(clique.members))
        return float(sums.min()) / (len(clique.members) - 1)
