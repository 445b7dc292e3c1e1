"""From groups of item numbers to itemsets: order, weakest pair, score, support, name and id."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats, Integers, starts_of
from stream_lism.counting.view import View
from stream_lism.mining.edges import values_at
from stream_lism.mining.identity import identify
from stream_lism.mining.source import Source
from stream_lism.mining.support import supports
from stream_lism.results import Itemset, Link

DIGITS = 6
NAMED_MEMBERS = 3
CELLS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Groups:
    """What a method found. With no `scores`, each group scores its mean consistency."""

    members: Sequence[Sequence[int]]
    scores: Sequence[float] | None = None
    ids: Sequence[str | None] | None = None


def describe(
    groups: Groups, graph: csr_array, source: Source, view: View, previous: Sequence[Itemset]
) -> list[Itemset]:
    """The itemsets, best first."""
    sizes = np.fromiter(map(len, groups.members), np.int64, len(groups.members))
    starts = starts_of(sizes)
    members = np.fromiter(chain.from_iterable(groups.members), np.int32, starts[-1])
    central, weakest, weakness, mean = _measure(graph, members, sizes, starts)
    scores = np.round(mean if groups.scores is None else groups.scores, DIGITS)
    support = np.rint(supports(view.baskets, source.counts.items, sizes, members) / view.sample)

    items, labels = np.array(source.counts.items, object), np.array(source.labels, object)
    spans = [slice(*span) for span in pairwise(starts.tolist())]

    def texts(words: np.ndarray, numbers: Integers) -> list[tuple[str, ...]]:
        return list(map(tuple(words[numbers].tolist()).__getitem__, spans))

    ordered = texts(items, central)
    names = texts(labels, central) if source.names else ordered
    ids = identify(texts(items, members), groups.ids or [None] * len(sizes), previous)
    ends = zip(items[weakest[0]].tolist(), items[weakest[1]].tolist(), strict=True)
    itemsets = list(
        map(
            Itemset,
            ids,
            map(name_of, names),
            ordered,
            names,
            scores.tolist(),
            support.astype(np.int64).tolist(),
            map(Link, ends, weakness.round(DIGITS).tolist()),
            [view.sample < 1] * len(sizes),
        )
    )
    return [itemsets[at] for at in np.lexsort((np.array(ids), -sizes, -scores)).tolist()]


def name_of(names: Sequence[str]) -> str:
    """A name made of the most central members.

    >>> name_of(["taco shells", "salsa", "mince", "limes", "cheddar"])
    'taco shells + salsa + mince + 2 more'
    """
    name, rest = " + ".join(names[:NAMED_MEMBERS]), len(names) - NAMED_MEMBERS
    return f"{name} + {rest} more" if rest > 0 else name


def _measure(
    graph: csr_array, members: Integers, sizes: Integers, starts: Integers
) -> tuple[Integers, Integers, Floats, Floats]:
    """Members by centrality, and each group's weakest pair, its consistency and the mean one.

    Sorts each group of `members` in place.
    """
    central, weakest = np.empty_like(members), np.empty((2, len(sizes)), np.int32)
    weakness, mean = np.empty(len(sizes)), np.empty(len(sizes))
    for size in np.unique(sizes).tolist():
        alike, (one, other) = np.flatnonzero(sizes == size), np.triu_indices(size, 1)
        for which in np.array_split(alike, 1 + len(alike) * size**2 // CELLS_AT_ONCE):
            places, rows = starts[which, None] + np.arange(size), np.arange(len(which))
            members[places] = table = np.sort(members[places])
            links = values_at(graph, table[:, one], table[:, other])
            square = np.zeros((len(which), size, size))
            square[:, one, other] = square[:, other, one] = links
            order = np.argsort(-square.sum(2).round(9), kind="stable")
            central[places] = np.take_along_axis(table, order, 1)
            least = links.argmin(1)
            weakest[:, which] = table[rows, one[least]], table[rows, other[least]]
            weakness[which], mean[which] = links[rows, least], links.mean(1)
    return central, weakest, weakness, mean
