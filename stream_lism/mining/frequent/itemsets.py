"""All, closed or maximal frequent itemsets."""

from typing import Literal

import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.mining.frequent.eclat import ALL, CLOSED, MAXIMAL, find_sets, item_supports
from stream_lism.mining.frequent.results import FrequentItemsets
from stream_lism.mining.frequent.thresholds import MOST_RESULTS, Population, check_between
from stream_lism.model.errors import InputError
from stream_lism.model.exclusions import Exclusions

KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}


def frequent_itemsets(
    baskets: Baskets,
    min_support: float,
    *,
    kind: Literal["all", "closed", "maximal"] = "all",
    min_size: int = 1,
    max_size: int | None = None,
    sample: float = 1.0,
    exclusions: Exclusions | None = None,
    limit: int = MOST_RESULTS,
) -> FrequentItemsets:
    """The itemsets held by at least `min_support` baskets (a count, or a share below 1).

    A closed set has no superset with the same support, and a maximal one has no frequent superset,
    whatever the size limits. More than `limit` sets is an error that names a workable threshold.

    >>> from stream_lism.baskets.packing import from_rows
    >>> baskets = from_rows([["jam", "tea"], ["jam", "scone", "tea"], ["tea"]])
    >>> [(found.items, found.support) for found in frequent_itemsets(baskets, 2, kind="closed")]
    [(('tea',), 3), (('jam', 'tea'), 2)]
    """
    if kind not in KINDS:
        raise InputError(f"kind must be all, closed or maximal, not {kind!r}")
    check_between("the minimum size", min_size, 1)
    check_between("the maximum size", max_size, min_size)
    check_between("the limit", limit, 1)
    population, supports = Population(len(baskets), sample), item_supports(baskets, exclusions)
    minimum = population.minimum(min_support)
    sets = population.within_limit(
        lambda count, most: find_sets(baskets, supports, count, KINDS[kind], max_size, most),
        minimum,
        limit,
        "frequent itemsets" if kind == "all" else f"{kind} itemsets",
    )

    sizes = sets.sizes
    order = np.lexsort((sizes, -sets.supports))
    order = order[sizes[order] >= min_size]
    notes = population.notes()
    if not len(order):
        notes.append(_why_none(population, minimum, int(supports.max(initial=0))))
    return FrequentItemsets(baskets, sets, population, [order], notes)


def _why_none(population: Population, minimum: int, best: int) -> str:
    if best < minimum:
        return f"No item is frequent: the best-seller is in {population.describe(best)}."
    return f"No such itemset is in {population.describe(minimum)}. Try a lower minimum support."
