"""From groups of item numbers to itemsets: order, weakest pair, score, support, name and id."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, repeat

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats
from stream_lism.baskets.ragged import Integers, ranges, starts_of
from stream_lism.counts.window import WindowCounts
from stream_lism.mining.itemsets.identity import identify
from stream_lism.mining.itemsets.support import supports
from stream_lism.mining.links.edges import values_at
from stream_lism.mining.links.pair_statistics import PairStatistics
from stream_lism.model.results import Itemset, Link, told_apart

DIGITS = 6
NAMED_MEMBERS = 3
CELLS_AT_ONCE = 1 << 18

# A published order, and so the name, stands until a member is this much more central than one
# that is listed before it.
CLEARLY_MORE_CENTRAL = 1.15


@dataclass(frozen=True)
class Groups:
    """What a method found. With no `scores`, each group scores its mean consistency.

    `ids` are those that groups carry over. `ties` tell apart the pairs that have no link.
    """

    members: Sequence[Sequence[int]]
    scores: Sequence[float] | None = None
    ids: Sequence[str | None] | None = None
    ties: csr_array | None = None


@dataclass(frozen=True)
class _Measures:
    """Members by number and by centrality, end to end, and then one value for each group."""

    members: Integers
    ordered: Integers
    centrality: Floats
    weakest: Integers
    weakness: Floats
    mean: Floats


def describe(
    groups: Groups,
    graph: csr_array,
    statistics: PairStatistics,
    window: WindowCounts,
    previous: Sequence[Itemset],
) -> list[Itemset]:
    """The itemsets, best first."""
    sizes = np.fromiter(map(len, groups.members), np.int64, len(groups.members))
    if groups.ties is not None:
        graph = graph + groups.ties * 10.0 ** -(DIGITS + 1)
    measures = _measure(graph, groups.members, sizes)
    scores = np.round(measures.mean if groups.scores is None else groups.scores, DIGITS)
    support = supports(window.baskets, statistics.items, sizes, measures.members, window.stands_for)

    items, labels = np.array(statistics.items, object), np.array(statistics.labels, object)
    starts = starts_of(sizes)
    carried = groups.ids or [None] * len(sizes)
    ids = identify(_tuples(items[measures.members], sizes), carried, previous)
    published = {old.id: old.items for old in previous} if groups.ids else {}
    for at, id in enumerate(groups.ids or ()):
        if id:
            span = slice(starts[at], starts[at + 1])
            members = measures.ordered[span]
            members[:] = members[_steady(items[members], measures.centrality[span], published[id])]

    # Objects that are made in rank order lie in memory as they will be read.
    order = np.lexsort((np.array(ids), -sizes, -scores))
    members = measures.ordered[ranges(starts[order], sizes[order])]
    ordered = _tuples(items[members], sizes[order])
    names = _tuples(labels[members], sizes[order]) if statistics.names else ordered
    pairs = zip(*items[measures.weakest[:, order]].tolist(), strict=True)
    ranked_ids = list(map(ids.__getitem__, order.tolist()))
    naming: Iterable[Sequence[str]] = names
    if statistics.names and len(set(statistics.labels)) < statistics.size:
        naming = map(told_apart, ordered, names)
    if groups.ties is not None:
        old = {itemset.id: itemset for itemset in previous}
        naming = _set_apart(naming, ordered, map(old.get, ranked_ids))
    return list(
        map(
            Itemset,
            ranked_ids,
            map(name_of, naming),
            ordered,
            names,
            scores[order].tolist(),
            np.rint(support[order]).astype(np.int64).tolist(),
            map(Link, pairs, measures.weakness[order].round(DIGITS).tolist()),
            repeat(window.sample < 1),
        )
    )


def _tuples(words: NDArray[np.object_], sizes: Integers) -> list[tuple[str, ...]]:
    """The words, cut into tuples of these sizes."""
    starts = starts_of(sizes).tolist()
    return list(map(tuple(words.tolist()).__getitem__, map(slice, starts, starts[1:])))


def name_of(names: Sequence[str]) -> str:
    """A name made of the first members.

    >>> name_of(["taco shells", "salsa", "mince", "limes", "cheddar"])
    'taco shells + salsa + mince + 2 more'
    """
    name, rest = " + ".join(names[:NAMED_MEMBERS]), len(names) - NAMED_MEMBERS
    return f"{name} + {rest} more" if rest > 0 else name


def _set_apart(
    names: Iterable[Sequence[str]],
    items: Iterable[tuple[str, ...]],
    published: Iterable[Itemset | None],
) -> Iterator[Sequence[str]]:
    """Each itemset's names, best itemset first, in an order that gives it a name of its own."""
    # For two members that stand in one name, all the members of the itemsets so named.
    claimed: dict[frozenset[str], set[str]] = {}
    for own, members, old in zip(names, items, published, strict=True):
        kept = _as_named(own, old.name) if old and old.items == members else None
        chosen = kept if kept and claimed.keys().isdisjoint(_named_pairs(kept)) else None
        if chosen is None:
            chosen = _unclaimed(own, claimed)
            if kept and not claimed.keys().isdisjoint(_named_pairs(chosen)):
                chosen = kept
        for pair in _named_pairs(chosen):
            claimed.setdefault(pair, set()).update(own)
        yield chosen


def _named_pairs(names: Sequence[str]) -> set[frozenset[str]]:
    return set(map(frozenset, combinations(names[:NAMED_MEMBERS], 2)))


def _unclaimed(names: Sequence[str], claimed: dict[frozenset[str], set[str]]) -> Sequence[str]:
    """The names, led by those that are in no itemset whose name this one's would resemble."""
    order, clashes = names, set[frozenset[str]]()
    while len(names) > NAMED_MEMBERS and (new := (_named_pairs(order) & claimed.keys()) - clashes):
        clashes |= new
        shared = {name for pair in clashes for name in claimed[pair]}
        taken = {name for pair in clashes for name in pair}
        order = sorted(names, key=lambda name: (name in shared, name in taken))
    return order


def _as_named(names: Sequence[str], name: str) -> Sequence[str] | None:
    """The names in an order that gives this name, if there is one."""
    order, rest, text = list[str](), list(names), f"{name} + "
    for _ in names[:NAMED_MEMBERS]:
        if not (starts := [each for each in rest if text.startswith(f"{each} + ")]):
            return None
        order.append(first := max(starts, key=len))
        rest.remove(first)
        text = text.removeprefix(f"{first} + ")
    return order + rest


def _steady(items: NDArray[np.object_], centrality: Floats, published: Sequence[str]) -> list[int]:
    """The published order of these members if it still roughly holds, or else their own."""
    position = dict(zip(items.tolist(), range(len(items)), strict=True))
    if position.keys() == set(published):
        order = [position[item] for item in published]
        values = centrality[order]
        if (values <= CLEARLY_MORE_CENTRAL * np.minimum.accumulate(values)).all():
            return order
    return list(range(len(items)))


def _measure(graph: csr_array, groups: Sequence[Sequence[int]], sizes: Integers) -> _Measures:
    """A member's centrality is the sum of its consistencies with the others."""
    starts = starts_of(sizes)
    members = np.fromiter(chain.from_iterable(groups), np.int32, starts[-1])
    ordered, centrality = np.empty_like(members), np.empty(len(members))
    weakest, (weakness, mean) = np.empty((2, len(sizes)), np.int32), np.empty((2, len(sizes)))
    degrees = np.diff(graph.indptr)
    for size in np.unique(sizes).tolist():
        alike, (one, other) = np.flatnonzero(sizes == size), np.triu_indices(size, 1)
        pieces = min(len(alike), 1 + len(alike) * size**2 // CELLS_AT_ONCE)
        for which in np.array_split(alike, pieces):
            places, rows = starts[which, None] + np.arange(size), np.arange(len(which))
            members[places] = table = np.sort(members[places])
            a, b = table[:, one], table[:, other]
            flip = degrees[a] > degrees[b]  # The shorter row is quicker to search.
            links = values_at(graph, np.where(flip, b, a), np.where(flip, a, b))
            square = np.zeros((len(which), size, size))
            square[:, one, other] = square[:, other, one] = links
            sums = square.sum(2).round(DIGITS + 4)
            order = np.argsort(-sums, kind="stable")
            ordered[places] = np.take_along_axis(table, order, 1)
            centrality[places] = np.take_along_axis(sums, order, 1)
            least = links.round(DIGITS + 4).argmin(1)
            weakest[:, which] = a[rows, least], b[rows, least]
            weakness[which], mean[which] = links[rows, least], links.mean(1)
    return _Measures(members, ordered, centrality, weakest, weakness, mean)
