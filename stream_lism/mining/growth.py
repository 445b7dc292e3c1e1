"""Growing one soft clique: a group in which each member's mean tie to the rest is above even."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Integers
from stream_lism.baskets.limits import LARGEST_ORDINARY_BASKET
from stream_lism.mining.ties import EVEN

# A group stops at a size that a person can take in, unless it is an island: one that holds this
# share of all the ties of its members, and so has no other natural place to be cut.
READABLE_SIZE = 15
ISLAND_SHARE = 0.8

# The most that a pair is worth to a second itemset. Being below even, it steers growth elsewhere.
REPEAT_WORTH = 0.3

MOST_EXCHANGES = 20
LEAST_WORTH = 0.4


class Ground:
    """The ties, and how many itemsets cover each of them. A tie's place is its offset here."""

    def __init__(self, ties: csr_array) -> None:
        self.ties, self.worth = ties.data, ties.data.copy()
        self.covers = np.zeros(ties.nnz, np.int32)
        self.others = ties.indices.astype(np.intp)
        self.starts: list[int] = ties.indptr.tolist()
        self.totals = ties.sum(1)
        # Scratch space, all zeros between uses: each item's slot among the candidates at hand.
        self.slots = np.zeros(ties.shape[0], np.intp)

    def row(self, item: int) -> slice:
        return slice(self.starts[item], self.starts[item + 1])

    def places(self, members: Sequence[int]) -> Integers:
        """The places of the ties among these items. Each tie has two."""
        places = np.concatenate([np.arange(self.starts[m], self.starts[m + 1]) for m in members])
        self.slots[members] = 1
        inside = places[self.slots[self.others[places]] > 0]
        self.slots[members] = 0
        return inside

    def cover(self, places: Integers, change: int) -> None:
        self.covers[places] += change
        ties = self.ties[places]
        self.worth[places] = np.where(self.covers[places], np.minimum(ties, REPEAT_WORTH), ties)

    def value(self, places: Integers, size: int) -> float:
        """What a group adds to the itemsets so far: the sum of its pairs' worth above even."""
        return float(self.worth[places].sum() - EVEN * size * (size - 1)) / 2


def grown(ground: Ground, start: Sequence[int]) -> tuple[list[int], bool]:
    """The soft clique that adding, dropping and exchanging one member at a time leads to.

    It takes time in proportion to the ties of the items that pass through it.
    """
    group = _Group(ground, start)
    for _ in range(MOST_EXCHANGES):
        group.fill()
        if not group.drop_loose() and not group.exchange():
            break
    while group.drop_loose():
        pass
    return group.close(), group.blocked


class _Group:
    """Members, and every candidate's summed tie and worth to them. Slot 0 takes all other items."""

    def __init__(self, ground: Ground, start: Sequence[int]) -> None:
        self._ground, self.blocked = ground, False
        rows = [ground.others[ground.row(item)] for item in start]
        # An item that is listed twice uses only its last slot.
        self._items = np.concatenate([[start[0]], *rows, start])
        ground.slots[self._items[1:]] = np.arange(1, len(self._items))
        self._tie, self._worth = np.zeros((2, len(self._items)))
        self._outside = np.ones(len(self._items), bool)
        self._outside[0] = False
        self._members: list[int] = []
        for slot in ground.slots[start].tolist():
            self._add(slot)

    def fill(self) -> None:
        while (size := len(self._members)) < LARGEST_ORDINARY_BASKET:
            if size >= READABLE_SIZE and not self._is_island():
                return
            if not (best := self._best()):
                return
            self.blocked = self._worth[best] <= LEAST_WORTH * size
            if self.blocked:
                return
            self._add(best)

    def drop_loose(self) -> bool:
        """Drop the least tied member if its mean tie is no better than even."""
        if len(self._members) <= 2:
            return False
        worst = self._members[self._tie[self._members].argmin()]
        loose = bool(self._tie[worst] <= EVEN * (len(self._members) - 1))
        if loose:
            self._remove(worst)
        return loose

    def exchange(self) -> bool:
        """In a full group, give the place of the member that adds least to a better one."""
        if len(self._members) < READABLE_SIZE:
            return False
        worst = self._members[self._worth[self._members].argmin()]
        self._remove(worst)
        best = self._best()
        better = bool(best and self._worth[best] > self._worth[worst] + 1e-9)
        self._add(best if better else worst)
        return better

    def close(self) -> list[int]:
        self._ground.slots[self._items] = 0
        return sorted(self._items[self._members].tolist())

    def _best(self) -> int:
        """The slot of the outsider that adds most, among those that fit; 0 if none does."""
        fits = (self._tie > EVEN * len(self._members)) & self._outside
        return int((self._worth * fits).argmax())

    def _is_island(self) -> bool:
        near = self._tie[1:][self._tie[1:] > EVEN * (len(self._members) - 1)].sum()
        return bool(near >= ISLAND_SHARE * self._ground.totals[self._items[self._members]].sum())

    def _add(self, slot: int) -> None:
        ground = self._ground
        row = ground.row(self._items[slot])
        slots = ground.slots[ground.others[row]]
        self._tie[slots] += ground.ties[row]
        self._worth[slots] += ground.worth[row]
        self._outside[slot] = False
        self._members.append(slot)

    def _remove(self, slot: int) -> None:
        ground = self._ground
        row = ground.row(self._items[slot])
        slots = ground.slots[ground.others[row]]
        self._tie[slots] -= ground.ties[row]
        self._worth[slots] -= ground.worth[row]
        self._outside[slot] = True
        self._members.remove(slot)
