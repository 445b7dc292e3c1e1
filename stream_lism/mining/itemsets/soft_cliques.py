"""The last stage of `auto`: a short, ranked list of overlapping soft cliques."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from stream_lism.mining.itemsets.describing import Groups
from stream_lism.mining.itemsets.ground import Clique, Ground
from stream_lism.mining.itemsets.growth import grow
from stream_lism.mining.itemsets.revision import revised
from stream_lism.mining.itemsets.ties import EVEN, Ties

# Two cliques are near-copies when this share of their joint members is in both.
COPY_SHARE = 0.5

# The share of its ties that a clique must be the first to cover, to be listed and to stay listed.
NEW_SHARE = 0.5
NEW_SHARE_TO_STAY = 0.3

# The value needed by a clique that borders on another, or whose members are all listed already.
LEFTOVER_VALUE = 1.0

# Two listed items seed another clique only if they share this many neighbours.
SHARED_TO_RESEED = 3

# The value per member that a clique needs to join a published list.
CLEAR_VALUE = 0.1

# The points at which an itemset scores a half.
MIDDLE_POINTS = 10


def soft_cliques(ties: Ties, previous: Mapping[str, list[int]], min_size: int) -> Groups:
    """Revise the previous itemsets, given best first by id, then cover the links that are left."""
    ground = Ground(ties.matrix)
    listing = _Listing(ground)
    for clique in revised(ground, previous):
        listing.offer(clique, NEW_SHARE_TO_STAY)

    seeds = ties.seeds.where(~ground.is_covered(ties.seeds))
    for a, b, shared in zip(
        seeds.first.tolist(), seeds.second.tolist(), seeds.counts.tolist(), strict=True
    ):
        if listing.has_explored(a, b) or (shared < SHARED_TO_RESEED and listing.holds_each([a, b])):
            continue
        members, blocked = grow(ground, [a, b])
        clique = ground.clique(members)
        least = CLEAR_VALUE * len(members) if previous else -np.inf
        if blocked or listing.holds_each(members):
            least = max(least, 0) + LEFTOVER_VALUE
        listing.explore(clique)
        if clique.value(ground.worth) >= least:
            listing.offer(clique, NEW_SHARE)
    large = [clique for clique in listing.cliques if len(clique.members) >= min_size]
    return _ranked(large, ties)


class _Listing:
    """The cliques so far, and the ground that growth has been over."""

    def __init__(self, ground: Ground) -> None:
        self.cliques: list[Clique] = []
        self._ground = ground
        self._holders: dict[int, list[int]] = {}
        self._explored = 0
        self._inside: defaultdict[int, set[int]] = defaultdict(set)
        self._near: defaultdict[int, set[int]] = defaultdict(set)

    def holds_each(self, members: list[int]) -> bool:
        return all(map(self._holders.__contains__, members))

    def has_explored(self, a: int, b: int) -> bool:
        """Whether growing from this pair would lead back to a clique that was grown before."""
        inside, near = self._inside, self._near
        return not (inside[a].isdisjoint(near[b]) and inside[b].isdisjoint(near[a]))

    def explore(self, clique: Clique) -> None:
        self._explored += 1
        for item in clique.members:
            self._inside[item].add(self._explored)
        for item in clique.members + clique.fringe:
            self._near[item].add(self._explored)

    def offer(self, clique: Clique, new_share: float) -> None:
        """List the clique unless it mostly repeats those before it."""
        shared = Counter(at for item in clique.members for at in self._holders.get(item, ()))
        for at, common in shared.items():
            joint = len(clique.members) + len(self.cliques[at].members) - common
            if common >= COPY_SHARE * joint:
                return
        if shared and self._ground.new_share(clique) < new_share:
            return
        for item in clique.members:
            self._holders.setdefault(item, []).append(len(self.cliques))
        self.cliques.append(clique)
        self._ground.cover(clique)
        if clique.id:
            self.explore(clique)


def _ranked(cliques: list[Clique], ties: Ties) -> Groups:
    """Rank each clique by the value that it adds to those above it.

    That value can only fall as others are ranked, so a stale one is an upper bound.
    """
    worth = ties.matrix.data.copy()
    waiting = [(-clique.value(worth), at) for at, clique in enumerate(cliques)]
    heapq.heapify(waiting)
    ranked, scores = [], []
    while waiting:
        bound, at = heapq.heappop(waiting)
        clique, value = cliques[at], cliques[at].value(worth)
        if value < -bound:
            heapq.heappush(waiting, (-value, at))
            continue
        worth[clique.places] = np.minimum(worth[clique.places], EVEN)
        points = 1 + value if value > 0 else 1 / (1 - value)
        ranked.append(clique)
        scores.append(points / (points + MIDDLE_POINTS))
    return Groups([c.members for c in ranked], scores, [c.id for c in ranked], ties.matrix)
