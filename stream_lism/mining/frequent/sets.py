"""Frequent itemsets as arrays: what the search takes and gives."""

from dataclasses import dataclass

import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.mining.frequent.eclat import ALL, Output, Query, search
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.items import MAX_BASKET_ITEMS

# For each set that the limit allows, the members that may be written and the words of bits that
# may be compared. The second bounds a search for closed or maximal sets that finds few.
MEMBERS_PER_SET = 24
STEPS_PER_SET = 2_500
LEAST_ALLOWANCE = 100_000


@dataclass(frozen=True)
class Sets:
    """Set `i` holds the item numbers `members[starts[i]:starts[i + 1]]`, rarest first."""

    starts: Integers
    members: Integers
    supports: Integers

    def __len__(self) -> int:
        return len(self.supports)

    @property
    def sizes(self) -> Integers:
        return np.diff(self.starts)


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
    out = Output(
        starts=np.empty(limit + 1, np.int64),
        members=np.empty(allowance * MEMBERS_PER_SET, np.int32),
        supports=np.empty(limit, np.int64),
        left=np.array([limit, allowance * (STEPS_PER_SET + len(baskets) // 100)]),
    )
    out.starts[0] = 0
    if not search(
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
