"""The last stage of `auto`: a short list of overlapping soft cliques.

A soft clique is a group in which each member's mean tie to the others is above a half. They are
found by greedy local search: grow one from each link in turn, and list it unless it repeats those
before it. A pair that a listed clique holds is *covered*, and gains a later clique little.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.baskets.ragged import Integers
from stream_lism.mining.itemsets.ties import EVEN, Ties
from stream_lism.mining.links.edges import Edges, values_at
from stream_lism.model.items import LARGEST_ORDINARY_BASKET

# The most that a covered pair gains another clique. Being below even, it steers growth elsewhere.
COVERED_GAIN = 0.35
# A newcomer whose mean gain is no higher than this would mostly repeat another clique.
LEAST_GAIN = 0.45
# A clique stops at a size that a person can take in, unless it is isolated: it holds this share
# of all its members' ties, and so has no natural place to be cut.
READABLE_SIZE = 15
ISOLATED_SHARE = 0.8
MOST_ROUNDS = 8

# An outsider whose mean tie to a clique is above this is on its fringe.
FRINGE_TIE = 0.3
# Two cliques are near-copies when this share of their joint members is in both.
COPY_SHARE = 0.5
# The share of its ties that a clique must be the first to cover, to be listed and to stay listed.
NEW_SHARE = 0.5
NEW_SHARE_TO_STAY = 0.3
# The value needed by a clique that borders on another, or whose members are all listed already.
LEFTOVER_VALUE = 1.0
# Two listed items seed another clique only if they share this many neighbours.
SHARED_TO_RESEED = 3

# A published clique is regrown when that adds this much value, times the root of its size, or
# when a member's mean tie has fallen to `LOST_TIE`. A new one needs `CLEAR_VALUE` for each member,
# or a link that is strong by this margin.
CLEAR_GAIN = 0.33
LOST_TIE = 0.25
CLEAR_VALUE = 0.1
CLEARLY_STRONG = 1.25

# A link is strong if, as a clique of two, it has this many times the median clique's weight.
STRONG_WEIGHT = 1.5
# A clique's weight is the importance of its pairs over its size plus this, which favours breadth.
EXTRA_SIZE = 3


def soft_cliques(
    ties: Ties, previous: Mapping[str, list[int]], max_size: int | None = None
) -> list["Clique"]:
    """Revise the previous itemsets, given by id, then cover the links that are left."""
    graph, revising = TieGraph(ties.matrix, max_size), TieGraph(ties.matrix, max_size)
    listing = _Listing(graph)
    published = [graph.clique(members, id) for id, members in previous.items()]
    # Those of most value go first, or a busy pair would regrow into a copy of one, and oust it.
    for old in sorted(published, key=lambda clique: -clique.value(graph.ties)):
        if successor := _revised(revising, old):
            revising.cover(successor)
            listing.offer(successor, NEW_SHARE_TO_STAY)
    _grow_from_seeds(graph, listing, ties, CLEAR_VALUE if previous else -np.inf)
    _cover_strong_links(graph, listing, ties, CLEARLY_STRONG if previous else 1)
    return listing.cliques


def weight_of(clique: "Clique", importance: Floats) -> float:
    """Roughly the purchases that a clique explains, given the importance of each of its entries."""
    return float(importance.sum()) / (len(clique.members) + EXTRA_SIZE)


def _grow_from_seeds(graph: "TieGraph", listing: "_Listing", ties: Ties, per_member: float) -> None:
    seeds = np.column_stack([ties.seeds.first, ties.seeds.second, ties.shared.astype(int)])
    for a, b, shared in seeds[~graph.is_covered(ties.seeds)].tolist():
        if listing.has_explored(a, b) or (shared < SHARED_TO_RESEED and listing.holds_each([a, b])):
            continue
        members, blocked = _Search(graph, [a, b]).run()
        clique, least = graph.clique(members), per_member * len(members)
        if blocked or listing.holds_each(members):
            least = max(least, 0) + LEFTOVER_VALUE
        listing.explore(clique)
        if clique.value(graph.gains) >= least:
            listing.offer(clique, NEW_SHARE)


def _cover_strong_links(graph: "TieGraph", listing: "_Listing", ties: Ties, margin: float) -> None:
    """Give each strong link that no clique holds a clique of its own, if only the pair itself."""
    if not listing.cliques:
        return
    weights = [weight_of(each, ties.importance[each.entries]) for each in listing.cliques]
    seeds = ties.seeds.where(~graph.is_covered(ties.seeds))
    entries = csr_array(
        (ties.importance, graph.neighbours, graph.matrix.indptr), graph.matrix.shape
    )
    as_pairs = 2 * values_at(entries, seeds.first, seeds.second) / (2 + EXTRA_SIZE)
    strong = np.flatnonzero(as_pairs >= margin * STRONG_WEIGHT * np.median(weights))
    seeds = seeds.take(strong[np.argsort(-as_pairs[strong], kind="stable")])
    for a, b in zip(seeds.first.tolist(), seeds.second.tolist(), strict=True):
        if listing.holds_together(a, b):
            continue
        grown = graph.clique(_Search(graph, [a, b]).run()[0])
        if {a, b} <= set(grown.members) and grown.value(graph.gains) > 0:
            listing.offer(grown, NEW_SHARE)
        if not listing.holds_together(a, b):
            listing.offer(graph.clique([a, b]), NEW_SHARE)


@dataclass(frozen=True)
class Clique:
    """A soft clique: its sorted members, the items on its fringe, and its id if it is published.

    `entries` are the positions of its ties in the symmetric matrix, so each tie has two.
    """

    members: list[int]
    entries: Integers
    fringe: list[int]
    id: str | None = None

    def value(self, gains: Floats) -> float:
        """The sum over its pairs of their gain less a half. A pair with no tie gains 0."""
        size = len(self.members)
        return float(gains[self.entries].sum() - EVEN * size * (size - 1)) / 2


class TieGraph:
    """The matrix of ties, with each entry's gain: its tie, cut down once the pair is covered."""

    def __init__(self, matrix: csr_array, max_size: int | None) -> None:
        self.largest = min(max_size or LARGEST_ORDINARY_BASKET, LARGEST_ORDINARY_BASKET)
        self.matrix, self.ties, self.gains = matrix, matrix.data, matrix.data.copy()
        self.covered = np.zeros(matrix.nnz, bool)
        self.neighbours, self.totals = matrix.indices, matrix.sum(1)
        self.rows = list(map(slice, matrix.indptr[:-1].tolist(), matrix.indptr[1:].tolist()))

    def clique(self, members: Sequence[int], id: str | None = None) -> Clique:
        rows = map(self.rows.__getitem__, members)
        entries = np.concatenate([np.arange(row.start, row.stop) for row in rows])
        near, which = np.unique(self.neighbours[entries], return_inverse=True)
        inside = (near[:, None] == members).any(1)
        close = np.bincount(which, self.ties[entries]) > FRINGE_TIE * max(len(members), 4)
        return Clique(sorted(members), entries[inside[which]], near[close & ~inside].tolist(), id)

    def cover(self, clique: Clique) -> None:
        self.covered[clique.entries] = True
        self.gains[clique.entries] = np.minimum(self.ties[clique.entries], COVERED_GAIN)

    def is_covered(self, pairs: Edges) -> Mask:
        covered = csr_array((self.covered, self.neighbours, self.matrix.indptr), self.matrix.shape)
        return values_at(covered, pairs.first, pairs.second)

    def new_share(self, clique: Clique) -> float:
        """The share of its ties that nothing covers yet."""
        ties = self.ties[clique.entries]
        return float(ties[~self.covered[clique.entries]].sum() / ties.sum())

    def loosest(self, clique: Clique) -> float:
        """The lowest mean tie of a member to the others."""
        members = np.searchsorted(clique.members, self.neighbours[clique.entries])
        sums = np.bincount(members, self.ties[clique.entries], len(clique.members))
        return float(sums.min()) / (len(clique.members) - 1)


class _Search:
    """A local search for one clique, among the items that it starts from and their neighbours.

    It keeps each candidate's summed tie and gain to the members. Candidates are known by their
    position, and position 0 stands for every other item.
    """

    def __init__(self, graph: TieGraph, start: list[int]) -> None:
        rows = [graph.neighbours[graph.rows[item]] for item in start]
        self._graph, self._items = graph, np.concatenate([[len(graph.rows)], *rows, start])
        size = len(self._items)
        self._sorted, from_end = np.unique(self._items[::-1], return_index=True)
        self._positions = size - 1 - from_end
        self._tie, self._gain, self._taken = np.zeros(size), np.zeros(size), np.arange(size) == 0
        self._members: list[int] = []
        for position in range(size - len(start), size):
            self._move(position)

    def run(self) -> tuple[list[int], bool]:
        """The members, and whether growth stopped where it would have run into another clique."""
        for _ in range(MOST_ROUNDS):
            blocked = self._fill()
            if not self._drop_loose() and not self._exchange():
                break
        else:
            self._drop_loose()
        return self._items[self._members].tolist(), blocked

    def _fill(self) -> bool:
        """Add the best outsider while one fits. Returns whether growth was blocked."""
        while (size := len(self._members)) < self._graph.largest:
            if (size >= READABLE_SIZE and not self._is_isolated()) or not (best := self._best()):
                break
            if self._gain[best] <= LEAST_GAIN * size:
                return True
            self._move(best)
        return False

    def _drop_loose(self) -> bool:
        """Drop members, least tied first, while there are too many or one is not above even."""
        before = len(self._members)
        while (size := len(self._members)) > 2:
            worst = min(self._members, key=self._tie.item)
            if self._tie[worst] > EVEN * (size - 1) and size <= self._graph.largest:
                break
            self._move(worst)
        return size < before

    def _exchange(self) -> bool:
        """In a full clique, give the place of the member that gains least to a better one."""
        if len(self._members) < min(READABLE_SIZE, self._graph.largest):
            return False
        self._move(worst := min(self._members, key=self._gain.item))
        best = self._best()
        better = bool(best and self._gain[best] > self._gain[worst] + 1e-9)
        self._move(best if better else worst)
        return better

    def _best(self) -> int:
        """The outsider that gains most, among those with a mean tie above even; 0 if none."""
        fits = (self._tie > EVEN * len(self._members)) > self._taken
        return int((self._gain * fits).argmax())

    def _is_isolated(self) -> bool:
        ties = self._tie[1:]
        near = ties[ties > EVEN * (len(self._members) - 1)].sum()
        return bool(near >= ISOLATED_SHARE * self._graph.totals[self._items[self._members]].sum())

    def _move(self, position: int) -> None:
        """Let an outsider in, or a member out."""
        graph, leaving = self._graph, self._taken[position]
        (self._members.remove if leaving else self._members.append)(position)
        self._taken[position], shift = not leaving, np.subtract if leaving else np.add
        row = graph.rows[self._items.item(position)]
        at = self._sorted.searchsorted(neighbours := graph.neighbours[row])
        tied = self._positions.take(at) * (self._sorted.take(at) == neighbours)
        self._tie[tied] = shift(self._tie.take(tied), graph.ties[row])
        self._gain[tied] = shift(self._gain.take(tied), graph.gains[row])


def _revised(graph: TieGraph, old: Clique) -> Clique | None:
    """A published clique as it was, or clearly bettered; None if it has lost its support."""
    members = sorted(_Search(graph, old.members).run()[0])
    new = old if members == old.members else graph.clique(members, old.id)
    gain = new.value(graph.gains) - old.value(graph.gains)
    holds = graph.loosest(old) >= LOST_TIE and len(old.members) <= graph.largest
    if holds and gain <= CLEAR_GAIN * len(old.members) ** 0.5:
        return old
    related = len(set(members).intersection(old.members)) >= 2
    return new if related and graph.loosest(new) > EVEN else None


class _Listing:
    """The cliques listed so far, and the items in and around every clique that was grown."""

    def __init__(self, graph: TieGraph) -> None:
        self.cliques: list[Clique] = []
        self._graph = graph
        self._holders: dict[int, list[int]] = {}
        self._explored = 0
        self._inside: defaultdict[int, set[int]] = defaultdict(set)
        self._near: defaultdict[int, set[int]] = defaultdict(set)

    def holds_each(self, members: list[int]) -> bool:
        return all(map(self._holders.__contains__, members))

    def holds_together(self, a: int, b: int) -> bool:
        return not set(self._holders.get(a, ())).isdisjoint(self._holders.get(b, ()))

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
        if shared and self._graph.new_share(clique) < new_share:
            return
        for item in clique.members:
            self._holders.setdefault(item, []).append(len(self.cliques))
        self.cliques.append(clique)
        self._graph.cover(clique)
        if clique.id:
            self.explore(clique)
