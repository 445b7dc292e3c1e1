"""The second pass: how many baskets hold the whole of each itemset."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csc_array, csr_array

from stream_lism.baskets.batch import Baskets, Floats, Mask, shared_vocabulary
from stream_lism.baskets.ragged import Integers, ranges, starts_of
from stream_lism.counts.triangle import count_type

AT_ONCE = 1 << 18
WORD_BITS = 32


def supports(
    baskets: Baskets,
    items: Sequence[str],
    sizes: Integers,
    members: Integers,
    stands_for: Floats | None = None,
) -> Floats:
    """The support of each itemset; `members` holds them end to end, as positions in `items`.

    Only the baskets that hold an itemset's two rarest members are looked at, and each is dropped
    at the first member that it lacks.
    """
    found = np.zeros(len(sizes))
    if not len(sizes) or not len(baskets.members):
        return found
    # An item that is in none of these baskets gets one more column, which is empty.
    absent = len(baskets.items)
    if items != baskets.items:
        every, (theirs, ours) = shared_vocabulary([baskets.items, items])
        numbers = np.full(len(every), absent, np.int32)
        numbers[theirs] = np.arange(absent)
        members = numbers[ours][members]
    held = _incidence(baskets, np.bincount(members, minlength=absent + 1) > 0)
    holders = held.tocsc()

    by_rarity = np.argsort(np.diff(holders.indptr), kind="stable")
    rank, starts = np.argsort(by_rarity), starts_of(sizes)[:-1]
    keys = np.repeat(np.arange(len(sizes)) * len(rank), sizes) + rank[members]
    members = by_rarity[np.sort(keys) % len(rank)]

    for itemset, basket in _holding_both(holders, members[starts], members[starts + 1]):
        depth = 2
        while True:
            whole = sizes[itemset] == depth
            weights = 1.0 if stands_for is None else stands_for[basket[whole]]
            np.add.at(found, itemset[whole], weights)
            itemset, basket = itemset[~whole], basket[~whole]
            if not len(itemset):
                break
            holds = held[basket, members[starts[itemset] + depth]]
            itemset, basket, depth = itemset[holds], basket[holds], depth + 1
    return found


def _incidence(baskets: Baskets, wanted: Mask) -> csr_array:
    """Which baskets hold each wanted item. The other items' lines are left out, to save memory."""
    rows, members = np.zeros(len(baskets) + 1, count_type(len(baskets.members))), []
    cuts = np.searchsorted(baskets.starts, range(0, len(baskets.members), AT_ONCE))
    for first, last in pairwise([*cuts.tolist(), len(baskets)]):
        starts = baskets.starts[first : last + 1]
        lines = baskets.members[starts[0] : starts[-1]]
        kept = wanted[lines]
        rows[first : last + 1] = rows[first] + starts_of(kept.view(np.int8))[starts - starts[0]]
        members.append(lines[kept])
    columns = np.concatenate(members)
    return csr_array((np.ones(len(columns), bool), columns, rows), (len(baskets), len(wanted)))


def _holding_both(
    holders: csc_array, first: Integers, second: Integers
) -> Iterator[tuple[Integers, Integers]]:
    """Slices of the positions of pairs, beside the baskets that hold them.

    A few second items at a time each get a bit in one word for each basket. These words stay in
    the processor's cache while the baskets of the first items are tested against them.
    """
    occurrences = np.diff(holders.indptr)

    def baskets_of(items: Integers) -> Integers:
        return holders.indices.take(ranges(holders.indptr[items], occurrences[items]))

    order = np.argsort(second, kind="stable")
    marked, mark = np.unique(second[order], return_inverse=True)
    bits = (1 << np.arange(len(marked)) % WORD_BITS).astype(np.uint32)
    turn = mark // WORD_BITS + np.cumsum(occurrences[first[order]]) // AT_ONCE
    words = np.zeros(holders.shape[0], np.uint32)
    pairs, baskets, waiting = [], [], 0
    for start, end in pairwise([0, *(np.flatnonzero(np.diff(turn)) + 1).tolist(), len(order)]):
        some, now = order[start:end], slice(mark[start], mark[end - 1] + 1)
        touched = baskets_of(marked[now])
        np.add.at(words, touched, bits[now].repeat(occurrences[marked[now]]))
        lengths, candidates = occurrences[first[some]], baskets_of(first[some])
        wanted = bits[mark[start:end]].repeat(lengths)
        hits = np.flatnonzero(words.take(candidates) & wanted != 0)
        words[touched] = 0
        pairs.append(some[np.searchsorted(np.cumsum(lengths), hits, "right")])
        baskets.append(candidates[hits])
        waiting += len(hits)
        if waiting >= AT_ONCE or end == len(order):
            yield np.concatenate(pairs), np.concatenate(baskets)
            pairs, baskets, waiting = [], [], 0
