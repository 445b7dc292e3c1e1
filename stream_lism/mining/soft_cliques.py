"""The last stage of `auto`: a short, ranked list of soft cliques that changes only for a reason."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stream_lism.baskets.batch import Integers
from stream_lism.mining.describing import Groups
from stream_lism.mining.edges import values_at
from stream_lism.mining.growth import Ground, grown
from stream_lism.mining.ties import EVEN, Ties

# The share of its ties that a group must be the first to cover, to be listed and to stay listed.
NEW_SHARE = 0.5
NEW_SHARE_TO_STAY = 0.25

# Two groups with this share of their joint members in common are copies.
COPY_SHARE = 0.5

# A published itemset changes when that adds this much value for each member, or when a member's
# mean tie has fallen this low.
CLEAR_GAIN = 0.2
CLEAR_NEW = 0.1
LOST_TIE = 0.25
FRAGMENT = 2
LEFTOVER = 1
SKIP = 0

# The value at which an itemset scores a half.
MIDDLE_VALUE = 10


@dataclass(frozen=True)
class _Clique:
    members: list[int]
    places: Integers
    id: str | None = None


def soft_cliques(ties: Ties, previous: Mapping[str, list[int]]) -> Groups:
    """Revise the previous itemsets, given best first by id, then cover the links that are left."""
    ground, listing = Ground(ties.matrix), _Listing()
    old = [_Clique(members, ground.places(members), id) for id, members in previous.items()]
    for clique in old:
        ground.cover(clique.places, 1)
    revised = [_revised(ground, clique) for clique in old]
    for clique in filter(None, revised):
        ground.cover(clique.places, -1)
    for clique in filter(None, revised):
        listing.offer(ground, clique, NEW_SHARE_TO_STAY)

    tried = ground.covers > 0
    for (a, b, shared), place in zip(ties.seeds, _seed_places(ties), strict=True):
        if tried[place]:
            continue
        if SKIP and shared < SKIP and listing.holds_each([a, b]):
            continue
        members, blocked = grown(ground, [a, b])
        clique = _Clique(members, ground.places(members))
        tried[clique.places] = True
        value = ground.value(clique.places, len(members))
        if (blocked and value < FRAGMENT) or (value < LEFTOVER and listing.holds_each(members)):
            continue
        if previous and ground.value(clique.places, len(members)) < CLEAR_NEW * len(members):
            continue
        listing.offer(ground, clique, NEW_SHARE)
    return _ranked(ground, listing.cliques)


def _seed_places(ties):
    m = ties.matrix.copy()
    m.data = np.arange(m.nnz)
    s = np.array(ties.seeds, np.int64).reshape(-1, 3)
    return values_at(m, s[:, 0], s[:, 1]).tolist()


def _revised(ground: Ground, clique: _Clique) -> _Clique | None:
    """The clique as it is, or a clearly better one in its place, or nothing."""
    ground.cover(clique.places, -1)
    size, members = len(clique.members), grown(ground, clique.members)[0]
    better = _Clique(members, ground.places(members), clique.id)
    gain = ground.value(better.places, len(members)) - ground.value(clique.places, size)
    if gain > CLEAR_GAIN * size or _loosest(ground, clique) < LOST_TIE:
        common = len(set(members) & set(clique.members))
        if common < 2 or _loosest(ground, better) <= EVEN:
            return None
        clique = better
    ground.cover(clique.places, 1)
    return clique


def _loosest(ground: Ground, clique: _Clique) -> float:
    """The lowest mean tie of a member to the others."""
    members = np.searchsorted(clique.members, ground.others[clique.places])
    sums = np.bincount(members, ground.ties[clique.places], len(clique.members))
    return float(sums.min()) / (len(clique.members) - 1)


class _Listing:
    """The cliques so far, which admits no near-copy."""

    def __init__(self) -> None:
        self.cliques: list[_Clique] = []
        self._holders: defaultdict[int, list[int]] = defaultdict(list)

    def holds_each(self, members: list[int]) -> bool:
        return all(self._holders[member] for member in members)

    def offer(self, ground: Ground, clique: _Clique, new_share: float) -> None:
        ties = ground.ties[clique.places]
        if ties[ground.covers[clique.places] == 0].sum() < new_share * ties.sum():
            return
        shared = Counter(at for member in clique.members for at in self._holders[member])
        for at, common in shared.items():
            joint = len(clique.members) + len(self.cliques[at].members) - common
            if common >= COPY_SHARE * joint:
                return
        for member in clique.members:
            self._holders[member].append(len(self.cliques))
        self.cliques.append(clique)
        ground.cover(clique.places, 1)


def _ranked(ground: Ground, cliques: list[_Clique]) -> Groups:
    """Rank each clique by the value that it adds to those above it, which can only fall."""
    worth = ground.ties.copy()

    def value(clique: _Clique) -> float:
        size = len(clique.members)
        return float(worth[clique.places].sum() - EVEN * size * (size - 1)) / 2

    waiting = [(-value(clique), at) for at, clique in enumerate(cliques)]
    heapq.heapify(waiting)
    ranked, scores = [], []
    while waiting:
        before, at = heapq.heappop(waiting)
        clique, now = cliques[at], value(cliques[at])
        if now < -before:
            heapq.heappush(waiting, (-now, at))
            continue
        worth[clique.places] = np.minimum(worth[clique.places], EVEN)
        points = now + 1 if now > 0 else 1 / (1 - now)
        ranked.append(clique)
        scores.append(points / (points + MIDDLE_VALUE))
    return Groups([c.members for c in ranked], scores, [c.id for c in ranked])
