"""Each basket's itemsets, with the members that it holds and lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote

import numpy as np

from stream_lism.analysis.showing import SecondPass
from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.ragged import batches
from stream_lism.model.analysis import Tags
from stream_lism.model.results import Itemset

_LINES_AT_ONCE = 1_000_000


def tag_baskets(baskets: Baskets, itemsets: Sequence[Itemset]) -> Iterator[Tags]:
    """A row for every basket, in order. One with no id is given its position, from 1.

    The itemset of which the basket holds most comes first, and then the better ranked. One is
    left out if all that the basket holds of it is held of an earlier one too.
    """
    members = [itemset.items for itemset in itemsets]
    for first, last in batches(baskets.sizes, _LINES_AT_ONCE):
        some = baskets.select(np.arange(first, last))
        second = SecondPass(some, members)
        showing: list[list[Itemset]] = [[] for _ in range(len(some))]
        for shown in second.with_baskets():
            rows, columns = shown.matrix.nonzero()
            for row, at in zip(rows.tolist(), second.order[columns].tolist(), strict=True):
                showing[at].append(itemsets[shown.span.start + row])
        listed = zip(some.ids.tolist(), some, showing, strict=True)
        for number, (id, items, own) in enumerate(listed, first + 1):
            yield _tags(str(number) if id is None else id, frozenset(items), own)


def with_own_ids(baskets: Baskets) -> Baskets:
    """Ids without the store that a file's reader put before them, unless stores share some."""
    ids = baskets.ids.tolist()
    own = [id and unquote(id.rpartition("/")[2]) for id in ids]
    return (
        replace(baskets, ids=np.array(own, object)) if len(set(own)) == len(set(ids)) else baskets
    )


def _tags(id: str, basket: frozenset[str], showing: list[Itemset]) -> Tags:
    kept: list[tuple[Itemset, frozenset[str]]] = []
    holdings = [(itemset, basket.intersection(itemset.items)) for itemset in showing]
    for itemset, held in sorted(holdings, key=lambda pair: -len(pair[1])):
        if not any(held <= claimed for _, claimed in kept):
            kept.append((itemset, held))
    return Tags(
        id,
        tuple(itemset.id for itemset, _ in kept),
        tuple(itemset.name for itemset, _ in kept),
        tuple(tuple(item for item in own.items if item in basket) for own, _ in kept),
        tuple(tuple(item for item in own.items if item not in basket) for own, _ in kept),
    )
