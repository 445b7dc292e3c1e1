"""The second pass: how many baskets hold the whole of each itemset."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Baskets, Integers, ranges, starts_of
from stream_lism.counting.triangle import count_type
from stream_lism.mining.edges import batches

AT_ONCE = 1 << 18


def supports(
    baskets: Baskets, items: Sequence[str], sizes: Integers, members: Integers
) -> Integers:
    """The support of each itemset; `members` holds them end to end, as positions in `items`.

    Only the baskets that hold an itemset's rarest member are looked at. A signature rules most of
    them out, and each of the rest is dropped at the first member that it lacks.
    """
    found = np.zeros(len(sizes), np.int64)
    if not len(sizes) or not len(baskets):
        return found
    # An item that is in none of these baskets gets one more column, which is empty.
    absent = len(baskets.items)
    if items != baskets.items:
        number = dict(zip(baskets.items, range(absent), strict=True))
        members = np.array([number.get(item, absent) for item in items], np.int32)[members]
    rows = baskets.starts.astype(count_type(len(baskets.members)))
    ones = np.ones(len(baskets.members), bool)
    held = csr_array((ones, baskets.members, rows), (len(baskets), absent + 1))
    holders = held.tocsc()
    occurrences = np.diff(holders.indptr)

    by_rarity = np.argsort(occurrences, kind="stable")
    rank, starts = np.argsort(by_rarity), starts_of(sizes)
    keys = np.repeat(np.arange(len(sizes)) * len(rank), sizes) + rank[members]
    members = by_rarity[np.sort(keys) % len(rank)]
    bits = np.uint64(1) << (rank % 64).astype(np.uint64)
    lacks = ~_signatures(bits, baskets.members, baskets.starts)
    needs = _signatures(bits, members, starts)
    rarest = members[starts[:-1]]

    for start, end in batches(occurrences[rarest], AT_ONCE):
        lengths, firsts = occurrences[rarest[start:end]], holders.indptr[rarest[start:end]]
        basket = holders.indices[ranges(firsts, lengths)]
        possible = np.flatnonzero(lacks.take(basket) & np.repeat(needs[start:end], lengths) == 0)
        itemset, basket = np.repeat(np.arange(start, end), lengths)[possible], basket[possible]
        depth = 1
        while len(itemset):
            holds = held[basket, members[starts[itemset] + depth]]
            depth += 1
            whole = sizes[itemset] == depth
            found[start:end] += np.bincount(itemset[holds & whole] - start, minlength=end - start)
            itemset, basket = itemset[holds & ~whole], basket[holds & ~whole]
    return found


def _signatures(bits: Integers, members: Integers, starts: Integers) -> Integers:
    """The union of the bits of each run of members."""
    parts = [
        np.bitwise_or.reduceat(bits[members[starts[a] : starts[b]]], starts[a:b] - starts[a])
        for a, b in batches(np.diff(starts), AT_ONCE)
    ]
    return np.concatenate(parts)
