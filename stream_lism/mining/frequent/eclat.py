"""Eclat (Zaki, 2000): a depth-first search for frequent itemsets, on bit sets of baskets.

Items are numbered by falling support. Each item in turn is the rarest member of the sets that are
sought, so the bit sets span its baskets alone, and only the items that are frequent within those
baskets get one. A set is extended only while it is frequent, since no superset can be more so.
Closed sets are reached without visiting the others, as in LCM (Uno, Kiyomi and Arimura, 2004).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.counts.compiling import compiled
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.items import MAX_BASKET_ITEMS

Bits = NDArray[np.uint64]

ALL, CLOSED, MAXIMAL = range(3)

# For each set that the limit allows, the members that may be written and the words of bits that
# may be compared. The second bounds a search for closed or maximal sets that finds few.
MEMBERS_PER_SET = 24
STEPS_PER_SET = 2_500
LEAST_ALLOWANCE = 100_000


@dataclass(frozen=True)
class Sets:
    """Itemsets as arrays: set `i` holds `members[starts[i]:starts[i + 1]]`, rarest first."""

    starts: Integers
    members: Integers
    supports: Integers

    def __len__(self) -> int:
        return len(self.supports)

    @property
    def sizes(self) -> Integers:
        return np.diff(self.starts)


class Query(NamedTuple):
    """The sets to find. One larger than `hopeless_size` has more subsets than the limit allows."""

    kind: int
    minimum: int
    max_size: int
    hopeless_size: int


class Buffer(NamedTuple):
    """The arrays of a `Sets` being filled. `left` holds the sets and the steps still allowed."""

    starts: Integers
    members: Integers
    supports: Integers
    left: Integers


def item_supports(baskets: Baskets, exclusions: Exclusions | None) -> Integers:
    """How many baskets hold each item; 0 for one that is excluded."""
    supports = np.bincount(baskets.members, minlength=len(baskets.items))
    if exclusions and baskets.items:
        supports[[exclusions.covers(item, baskets.names.get(item)) for item in baskets.items]] = 0
    return supports


def find_sets(
    baskets: Baskets, supports: Integers, minimum: int, kind: int, max_size: int | None, limit: int
) -> Sets | None:
    """The sets held by `minimum` baskets or more, or None if they are more than `limit`."""
    frequent = np.flatnonzero(supports >= minimum)
    frequent = frequent[np.argsort(-supports[frequent], kind="stable")].astype(np.int32)
    ranks = np.full(len(supports), -1, np.int32)
    ranks[frequent] = np.arange(len(frequent))

    # A set of n items has 2**n - 1 subsets, all of them frequent.
    hopeless_size = int(limit).bit_length() if kind == ALL else MAX_BASKET_ITEMS
    largest = int(min(max_size or MAX_BASKET_ITEMS, MAX_BASKET_ITEMS))
    allowance = max(limit, LEAST_ALLOWANCE)
    # The system commits only the pages that get written.
    out = Buffer(
        starts=np.empty(limit + 1, np.int64),
        members=np.empty(allowance * MEMBERS_PER_SET, np.int32),
        supports=np.empty(limit, np.int64),
        left=np.array([limit, allowance * (STEPS_PER_SET + len(baskets) // 100)]),
    )
    out.starts[0] = 0
    if not _search(
        np.require(baskets.starts, np.int64, ("C", "W")),
        np.require(baskets.members, np.int32, ("C", "W")),
        ranks,
        starts_of(supports[frequent]),
        Query(kind, minimum, largest, hopeless_size),
        out,
    ):
        return None
    found = limit - out.left[0]
    members = frequent[out.members[: out.starts[found]]]
    return Sets(out.starts[: found + 1].copy(), members, out.supports[:found].copy())


@compiled
def _search(
    starts: Integers,
    members: Integers,
    ranks: Integers,
    ends: Integers,
    query: Query,
    out: Buffer,
) -> bool:
    """Write each set, rarest member first, after its prefix. False if room or steps ran out.

    `ranks` renumbers the items, with -1 for the infrequent. `ends` cumulates the ranks' supports.
    """
    size = len(ends) - 1
    holders = _holders(starts, members, ranks, ends)
    # Baskets are refilled by rank. To find all sets, a root need only see the items before it.
    rows, row_ends = np.empty(len(members), np.uint32), starts[:-1].copy()
    if query.kind != ALL:
        for root in range(size):
            _append(rows, row_ends, holders[ends[root] : ends[root + 1]], root)
    counts, found = np.zeros(size, np.int32), np.empty(size, np.int32)
    word = np.zeros(size, np.uint64)
    for root in range(size):
        held = holders[ends[root] : ends[root + 1]]
        if query.kind == ALL:
            _append(rows, row_ends, held, root)
        items = _frequent_within(rows, starts, row_ends, held, query.minimum, counts, found)
        bits = _bit_sets(rows, starts, row_ends, held, items, word)
        if not _descend(root, items, bits, query, out):
            return False
    return True


@compiled
def _holders(starts: Integers, members: Integers, ranks: Integers, ends: Integers) -> Integers:
    """The baskets of each frequent item, end to end."""
    holders, cursors = np.empty(ends[-1], np.uint32), ends.copy()
    for basket in range(len(starts) - 1):
        for at in range(starts[basket], starts[basket + 1]):
            rank = ranks[members[at]]
            if rank >= 0:
                holders[cursors[rank]] = basket
                cursors[rank] += 1
    return holders


@compiled
def _append(rows: Integers, row_ends: Integers, baskets: Integers, item: int) -> None:
    for basket in baskets:
        rows[row_ends[basket]] = item
        row_ends[basket] += 1


@compiled
def _frequent_within(
    rows: Integers,
    starts: Integers,
    ends: Integers,
    baskets: Integers,
    minimum: int,
    counts: Integers,
    found: Integers,
) -> Integers:
    """The items frequent within `baskets`, by rank. `counts` is zero before and after."""
    size = lines = 0
    for basket in baskets:
        lines += ends[basket] - starts[basket]
        for at in range(np.uint64(starts[basket]), np.uint64(ends[basket])):
            counts[rows[at]] += 1
    if 8 * lines > len(counts):
        for item in range(len(counts)):
            found[size] = item
            size += counts[item] >= minimum
            counts[item] = 0
        return found[:size]
    # In a large catalogue it is quicker to go through the few lines again.
    for basket in baskets:
        for line in range(starts[basket], ends[basket]):
            if counts[rows[line]] >= minimum:
                found[size] = rows[line]
                size += 1
            counts[rows[line]] = 0
    found[:size].sort()
    return found[:size]


@compiled
def _bit_sets(
    rows: Integers, starts: Integers, ends: Integers, baskets: Integers, items: Integers, word: Bits
) -> Bits:
    """For each of `items`, which of `baskets` hold it. `word` is scratch space."""
    bits = np.empty((len(items), (len(baskets) + 63) // 64), np.uint64)
    for column in range(bits.shape[1]):
        for item in items:
            word[item] = 0
        bit = np.uint64(1)
        for basket in baskets[64 * column : 64 * column + 64]:
            if len(items) == 1:
                word[items[0]] |= bit
            else:
                for at in range(np.uint64(starts[basket]), np.uint64(ends[basket])):
                    word[rows[at]] |= bit
            bit <<= np.uint64(1)
        for row in range(len(items)):
            bits[row, column] = word[items[row]]
    return bits


@compiled
def _descend(root: int, candidates: Integers, bits: Bits, query: Query, out: Buffer) -> bool:
    """Find the sets whose rarest member is `root`.

    Each level of the stack lists the items that are frequent with its prefix, from `firsts` to
    the next level's. Those below its cursor may still join; those above have had their turn.
    """
    items = candidates.copy()
    prefix, firsts = np.empty(len(items), np.int32), np.zeros(len(items) + 2, np.int64)
    cursors, sizes = np.zeros(len(items) + 1, np.int64), np.zeros(len(items) + 1, np.int64)
    firsts[1] = len(items)
    while items[cursors[0]] != root:
        cursors[0] += 1
    cursors[0] += 1
    depth = 0
    while True:
        cursors[depth] -= 1
        chosen, first, end = cursors[depth], firsts[depth], firsts[depth + 1]
        if 2 * end - first >= len(items):
            items, bits = _doubled(items, bits)
        prefix[sizes[depth]] = items[chosen]
        size, support = sizes[depth] + 1, _intersect(bits, chosen, chosen, chosen)
        last = end if query.kind != ALL else chosen if size < query.max_size else first
        out.left[1] -= (last - first + 1) * (bits.shape[1] + 8)

        top = cursor = end
        wanted = True
        for other in range(first, last):
            together = 0 if other == chosen else _intersect(bits, chosen, other, top)
            if query.kind != ALL and together == support:
                if other > chosen:  # This closed set was found with `other` chosen instead.
                    wanted = False
                    break
                prefix[size] = items[other]
                size += 1
            elif together >= query.minimum:
                items[top] = items[other]
                top += 1
                cursor += other < chosen

        deeper = wanted and cursor > end and size < query.max_size
        if query.kind == MAXIMAL and wanted and top > end:
            # If all that may still join can do so at once, no smaller choice is maximal.
            support = _join_all(bits, end, cursor, top, query.minimum)
            deeper = deeper and support < query.minimum
            wanted = support >= query.minimum and not _can_grow(bits, cursor, top, query.minimum)
            for other in range(end, cursor if wanted else end):
                prefix[size + other - end] = items[other]
            size += cursor - end if wanted else 0
        if size > query.hopeless_size or out.left[1] < 0:
            return False
        if wanted and size <= query.max_size and not _write(prefix[:size], support, out):
            return False

        if deeper:
            depth += 1
            firsts[depth + 1], cursors[depth], sizes[depth] = top, cursor, size
        while depth and cursors[depth] == firsts[depth]:
            depth -= 1
        if not depth:
            return True


@compiled
def _intersect(bits: Bits, a: int, b: int, into: int) -> int:
    """Store the baskets common to two rows in a third, and count them."""
    u = np.uint64
    total = u(0)
    for column in range(bits.shape[1]):
        x = bits[into, column] = bits[a, column] & bits[b, column]
        # The compiler knows this idiom for a population count, and emits the instruction.
        x -= (x >> u(1)) & u(0x5555555555555555)
        x = (x & u(0x3333333333333333)) + ((x >> u(2)) & u(0x3333333333333333))
        total += (((x + (x >> u(4))) & u(0x0F0F0F0F0F0F0F0F)) * u(0x0101010101010101)) >> u(56)
    return int(np.int64(total))


@compiled
def _join_all(bits: Bits, first: int, end: int, into: int, minimum: int) -> int:
    """Intersect the rows from `first` to `end`, giving up once the count is below `minimum`."""
    support = 0
    for row in range(first, end):
        support = _intersect(bits, row, row if row == first else into, into)
        if support < minimum:
            break
    return support


@compiled
def _can_grow(bits: Bits, first: int, joined: int, minimum: int) -> bool:
    """Whether the row `joined` is frequent with any row from `first` up to it."""
    row = first
    while row < joined and _intersect(bits, row, joined, joined + 1) < minimum:
        row += 1
    return row < joined


@compiled
def _doubled(items: Integers, bits: Bits) -> tuple[Integers, Bits]:
    more_items = np.empty(2 * len(items) + 2, np.int32)
    more_bits = np.empty((len(more_items), bits.shape[1]), np.uint64)
    for row in range(len(items)):
        more_items[row] = items[row]
        for column in range(bits.shape[1]):
            more_bits[row, column] = bits[row, column]
    return more_items, more_bits


@compiled
def _write(itemset: Integers, support: int, out: Buffer) -> bool:
    number = len(out.supports) - out.left[0]
    start = out.starts[number]
    if out.left[0] == 0 or start + len(itemset) > len(out.members):
        return False
    for at in range(len(itemset)):
        out.members[start + at] = itemset[at]
    out.starts[number + 1], out.supports[number] = start + len(itemset), support
    out.left[0] -= 1
    return True
