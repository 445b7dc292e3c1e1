"""The order of the default method's itemsets: by what each adds to those above it.

An itemset's *weight* is roughly how many purchases it explains that chance does not: the importance
of its pairs, over its size. Pairs that a better itemset holds add nothing, and items and categories
that better itemsets hold add less, so that one aisle does not fill the list.
"""

import heapq
from collections.abc import Sequence

import numpy as np

from stream_lism.baskets.batch import Floats
from stream_lism.baskets.ragged import Integers
from stream_lism.mining.itemsets.soft_cliques import Clique, weight_of
from stream_lism.mining.itemsets.ties import Ties

# What a pair within one category counts for. Two flavours of a drink are no news to a shop.
WITHIN_CATEGORY = 0.1

# An item's pairs count for 1 / (1 + crowding). Its crowding rises by this much with each better
# itemset that holds it, and with each itemset's worth of members from its category.
ITEM_CROWDING = 0.1
CATEGORY_CROWDING = 0.6

# The weight at which an itemset scores a half.
MIDDLE_WEIGHT = 100


def ranked(
    cliques: Sequence[Clique], ties: Ties, categories: Integers | None
) -> tuple[list[int], list[float]]:
    """The cliques' positions, best first, and their scores. `categories` numbers each item's.

    A weight can only fall as others are ranked, so a stale one is an upper bound.
    """
    size, columns = ties.matrix.shape[0], ties.matrix.indices
    rows = np.repeat(np.arange(size), np.diff(ties.matrix.indptr))
    category = np.arange(size) if categories is None else categories
    per_category = 0 if categories is None else CATEGORY_CROWDING
    importance = ties.importance * np.where(category[rows] == category[columns], WITHIN_CATEGORY, 1)
    of_items, of_categories = np.zeros(size), np.zeros(category.max(initial=0) + 1)

    def share(items: Integers) -> Floats:
        return 1 / (1 + of_items[items] + of_categories[category[items]])

    def weight(clique: Clique) -> float:
        at = clique.entries
        return weight_of(clique, importance[at] * share(rows[at]) * share(columns[at]))

    waiting = [(-weight(clique), at) for at, clique in enumerate(cliques)]
    heapq.heapify(waiting)
    order, scores = [], []
    while waiting:
        at = heapq.heappop(waiting)[1]
        clique, own = cliques[at], weight(cliques[at])
        if waiting and (-own, at) > waiting[0]:
            heapq.heappush(waiting, (-own, at))
            continue
        importance[clique.entries] = 0
        of_items[clique.members] += ITEM_CROWDING
        np.add.at(of_categories, category[clique.members], per_category / len(clique.members))
        order.append(at)
        scores.append(own**0.5 / (own**0.5 + MIDDLE_WEIGHT**0.5))
    return order, scores
