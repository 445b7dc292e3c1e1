"""Growing one soft clique: a group in which each member's mean tie to the rest is above even."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_lism.mining.itemsets.ground import Ground
from stream_lism.mining.itemsets.ties import EVEN
from stream_lism.model.items import LARGEST_ORDINARY_BASKET

# A group stops at a size that a person can take in, unless it is an island: one that holds this
# share of all its members' ties, and so has no natural place to be cut.
READABLE_SIZE = 15
ISLAND_SHARE = 0.8

# A newcomer whose mean worth is no higher than this would mostly repeat another itemset.
LEAST_WORTH = 0.45

MOST_ROUNDS = 8


class Grown(NamedTuple):
    """`blocked` tells that the group stopped where it would have run into another itemset."""

    members: list[int]
    blocked: bool


def grow(ground: Ground, start: Sequence[int]) -> Grown:
    """The soft clique that adding, dropping and exchanging one member at a time leads to.

    It takes time in proportion to the ties of the items that pass through it.
    """
    group, blocked = _Group(ground, start), False
    for _ in range(MOST_ROUNDS):
        blocked = group.fill()
        if not group.drop_loose() and not group.exchange():
            break
    else:
        group.drop_loose()
    return Grown(group.close(), blocked)


class _Group:
    """Members, and every candidate's summed tie and worth to them. Slot 0 takes all other items."""

    def __init__(self, ground: Ground, start: Sequence[int]) -> None:
        self._ground = ground
        # An item that is listed twice uses only its last slot.
        rows = [ground.others[ground.rows[item]] for item in start]
        self._items = np.concatenate([start[:1], *rows, start])
        size = len(self._items)
        ground.slots[self._items] = np.arange(size)
        self._tie, self._worth = np.zeros(size), np.zeros(size)
        self._taken = np.zeros(size, bool)
        self._taken[0] = True
        self._members: list[int] = []
        for slot in range(size - len(start), size):
            self._add(slot)

    def fill(self) -> bool:
        """Add the best outsider while one fits. Returns whether growth was blocked."""
        while (size := len(self._members)) < LARGEST_ORDINARY_BASKET:
            if (size >= READABLE_SIZE and not self._is_island()) or not (best := self._best()):
                break
            if self._worth[best] <= LEAST_WORTH * size:
                return True
            self._add(best)
        return False

    def drop_loose(self) -> bool:
        """Drop members, least tied first, while one's mean tie is no better than even."""
        before = len(self._members)
        while (size := len(self._members)) > 2:
            worst = min(self._members, key=self._tie.item)
            if self._tie[worst] > EVEN * (size - 1):
                break
            self._remove(worst)
        return size < before

    def exchange(self) -> bool:
        """In a full group, give the place of the member that adds least to a better one."""
        if len(self._members) < READABLE_SIZE:
            return False
        worst = min(self._members, key=self._worth.item)
        self._remove(worst)
        best = self._best()
        better = bool(best and self._worth[best] > self._worth[worst] + 1e-9)
        self._add(best if better else worst)
        return better

    def close(self) -> list[int]:
        self._ground.slots[self._items] = 0
        return list(map(self._items.item, self._members))

    def _best(self) -> int:
        """The slot of the outsider that adds most, among those that fit; 0 if none does."""
        fits = (self._tie > EVEN * len(self._members)) > self._taken
        return int((self._worth * fits).argmax())

    def _is_island(self) -> bool:
        ties = self._tie[1:]
        near = ties[ties > EVEN * (len(self._members) - 1)].sum()
        return bool(near >= ISLAND_SHARE * self._ground.totals[self._items[self._members]].sum())

    def _add(self, slot: int) -> None:
        self._shift(slot, np.add)
        self._taken[slot] = True
        self._members.append(slot)

    def _remove(self, slot: int) -> None:
        self._shift(slot, np.subtract)
        self._taken[slot] = False
        self._members.remove(slot)

    def _shift(self, slot: int, operation: np.ufunc) -> None:
        ground = self._ground
        row = ground.rows[self._items.item(slot)]
        slots = ground.slots.take(ground.others[row])
        self._tie[slots] = operation(self._tie.take(slots), ground.ties[row])
        self._worth[slots] = operation(self._worth.take(slots), ground.worth[row])
