"""The second pass: how many baskets hold the whole of each itemset."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Baskets, Integers, ranges, starts_of
from stream_lism.counting.counts import count_type
from stream_lism.mining.edges import batches

CANDIDATES_AT_ONCE = 1 << 22


def supports(
    baskets: Baskets, items: Sequence[str], sizes: Integers, members: Integers
) -> Integers:
    """The support of each itemset; `members` holds them end to end, as positions in `items`.

    Only the baskets that hold an itemset's rarest member are looked at, and each is dropped at
    the first member that it lacks.
    """
    if not len(sizes) or not len(baskets):
        return np.zeros(len(sizes), np.int64)
    # An item that is in none of these baskets gets one more column, which is empty.
    absent = len(baskets.items)
    if items is not baskets.items:
        number = dict(zip(baskets.items, range(absent), strict=True))
        members = np.array([number.get(item, absent) for item in items], np.int32)[members]
    row_starts = baskets.starts.astype(count_type(len(baskets.members)))
    held = csr_array(
        (np.ones(len(baskets.members), bool), baskets.members, row_starts),
        (len(baskets), absent + 1),
    )
    holders = held.tocsc()
    occurrences = np.diff(holders.indptr)

    by_rarity = np.argsort(occurrences, kind="stable")
    owners = np.repeat(np.arange(len(sizes)), sizes)
    keys = np.sort(owners * len(by_rarity) + np.argsort(by_rarity)[members])
    members, starts = by_rarity[keys % len(by_rarity)], starts_of(sizes)[:-1]
    rarest = members[starts]

    found = np.zeros(len(sizes), np.int64)
    for start, end in batches(occurrences[rarest], CANDIDATES_AT_ONCE):
        lengths = occurrences[rarest[start:end]]
        itemset = np.repeat(np.arange(start, end), lengths)
        basket = holders.indices[
            ranges(holders.indptr[rarest[start:end]].astype(np.int64), lengths)
        ]
        depth = 1
        while len(itemset):
            holds = np.flatnonzero(held[basket, members[starts[itemset] + depth]])
            itemset, basket, depth = itemset[holds], basket[holds], depth + 1
            whole = sizes[itemset] == depth
            found += np.bincount(itemset[whole], minlength=len(sizes))
            itemset, basket = itemset[~whole], basket[~whole]
    return found
