"""Association rules, and negative rules between single items."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.ragged import Integers
from stream_lism.mining.frequent.eclat import ALL, Sets, find_sets, item_supports
from stream_lism.mining.frequent.results import Measures, NegativeRules, Rules
from stream_lism.mining.frequent.thresholds import (
    MOST_RESULTS,
    Population,
    check_between,
    least_count,
)
from stream_lism.model.errors import InputError
from stream_lism.model.exclusions import Exclusions

# Confident rules that lift, interest or the left side's support then drop, for each one allowed.
CANDIDATES_PER_RULE = 10
PAIRS_AT_ONCE = 1 << 20
EMPTY = -1  # The number of the empty set.

# Three rows, with a column for each rule: its left set, its right set and their joint support.
Splits = Integers


def association_rules(
    baskets: Baskets,
    min_support: float,
    min_confidence: float = 0.5,
    *,
    support_of: Literal["both", "left"] = "both",
    min_lift: float | None = None,
    min_interest: float | None = None,
    negative: bool = False,
    max_size: int | None = None,
    sample: float = 1.0,
    exclusions: Exclusions | None = None,
    limit: int = MOST_RESULTS,
) -> Rules:
    """The rules that meet every threshold, most interesting first.

    `min_support` is a count or a share below 1, of the baskets that hold both sides or the left
    side. `min_interest` is a distance from zero, either way. `max_size` counts both sides.

    With `negative`, the rules are "A, so not B" for frequent items that meet less often than by
    chance, or never. `min_confidence` then applies to "not B"; the measures remain those of B.

    >>> from stream_lism.baskets.packing import from_rows
    >>> baskets = from_rows([["jam", "tea"], ["jam", "tea"], ["tea"], ["milk"]])
    >>> [(rule.if_, rule.then, rule.interest) for rule in association_rules(baskets, 2, 0.9)]
    [(('jam',), ('tea',), 0.25)]
    """
    if support_of not in ("both", "left"):
        raise InputError(f"support_of must be both or left, not {support_of!r}")
    if negative and min_lift is not None:
        raise InputError("a negative rule's lift is below 1: give a minimum interest instead")
    check_between("the minimum confidence", min_confidence, 0, 1)
    check_between("the minimum lift", min_lift, 0)
    check_between("the minimum interest", min_interest, 0, 1)
    check_between("the maximum size", max_size, 2)
    check_between("the limit", limit, 1)
    finder = _Finder(
        baskets,
        item_supports(baskets, exclusions),
        support_of,
        min_confidence,
        min_lift or 0,
        min_interest or 0,
        max_size,
    )
    population = Population(len(baskets), sample)
    minimum = population.minimum(min_support)
    attempt = finder.negative if negative else finder.positive
    sets, splits = population.within_limit(attempt, minimum, limit, "itemsets or rules")

    interest = finder.measures(sets, splits).interest
    order = np.lexsort((-splits[2], interest if negative else -interest))
    notes = population.notes()
    if not len(order):
        notes.append(
            f"No rule meets a support of {population.describe(minimum)}, a confidence of"
            f" {min_confidence:g} and any other threshold given. Try lower ones."
        )
    kind = NegativeRules if negative else Rules
    return kind(baskets, sets, population, list(splits[:, order]), notes)


@dataclass(frozen=True)
class _Finder:
    """Finds the rules at a given support, or None if they are past the limit."""

    baskets: Baskets
    supports: Integers
    support_of: str
    min_confidence: float
    min_lift: float
    min_interest: float
    max_size: int | None

    def measures(self, sets: Sets, splits: Splits) -> Measures:
        left, right, both = splits
        return Measures(sets.supports[left], sets.supports[right], both, len(self.baskets))

    def positive(self, minimum: int, limit: int) -> tuple[Sets, Splits] | None:
        joint = minimum if self.support_of == "both" else least_count(self.min_confidence, minimum)
        sets = find_sets(self.baskets, self.supports, joint, ALL, self.max_size, limit)
        if sets is None:
            return None
        return self._collected(sets, self._confident(sets), minimum, limit)

    def negative(self, minimum: int, limit: int) -> tuple[Sets, Splits] | None:
        items = np.flatnonzero(self.supports >= minimum)
        sets = Sets(np.arange(len(items) + 1), items, self.supports[items])
        return self._collected(sets, self._avoiding(sets), minimum, limit)

    def _collected(
        self, sets: Sets, candidates: Iterator[Splits], minimum: int, limit: int
    ) -> tuple[Sets, Splits] | None:
        parts: list[Splits] = [np.empty((3, 0), np.int64)]
        seen = kept = 0
        for splits in candidates:
            measures = self.measures(sets, splits)
            wanted = (measures.left >= minimum) & (measures.lift >= self.min_lift)
            parts.append(splits[:, wanted & (abs(measures.interest) >= self.min_interest)])
            seen, kept = seen + len(wanted), kept + parts[-1].shape[1]
            if kept > limit or seen > CANDIDATES_PER_RULE * limit:
                return None
        return sets, np.concatenate(parts, axis=1)

    def _confident(self, sets: Sets) -> Iterator[Splits]:
        """Move members from left to right, in order. That never raises a rule's confidence."""
        lattice, sizes = Lattice(sets), sets.sizes
        # Each entry holds splits, and the first position on their left that may still move.
        pending = [(np.stack([np.arange(len(sets)), np.full(len(sets), EMPTY), sets.supports]), 0)]
        while pending:
            splits, position = pending.pop()
            splits = splits[:, sizes[splits[0]] > max(position, 1)]
            if not splits.size:
                continue
            left, right, both = splits
            smaller = lattice.without(left, position)
            sure = both / sets.supports[smaller] >= self.min_confidence
            larger = lattice.extended(right[sure], sets.members[sets.starts[left[sure]] + position])
            moved = np.stack([smaller[sure], larger, both[sure]])
            pending += [(splits, position + 1), (moved, position)]
            yield moved

    def _avoiding(self, singles: Sets) -> Iterator[Splits]:
        """The pairs that meet less often than by chance, for a block of left items at a time."""
        baskets, supports = self.baskets, singles.supports
        lines = np.ones(len(baskets.members), np.int32), baskets.members, baskets.starts
        matrix = csr_array(lines, (len(baskets), len(baskets.items)))
        # Interest cannot fall further than the right side's share.
        rights = np.flatnonzero(supports / max(len(baskets), 1) >= self.min_interest)
        by_left, by_right = matrix[:, singles.members].T.tocsr(), matrix[:, singles.members[rights]]
        step = max(1, PAIRS_AT_ONCE // max(len(rights), 1))
        for start in range(0, len(singles), step):
            both = (by_left[start : start + step] @ by_right).toarray().astype(np.int64)
            held = supports[start : start + step, None]
            rare = both * len(baskets) < held * supports[rights]
            rows, columns = np.nonzero(rare & ((held - both) / held >= self.min_confidence))
            yield np.stack([start + rows, rights[columns], both[rows, columns]])


class Lattice:
    """An index for stepping between frequent sets that differ by one member, many at a time."""

    def __init__(self, sets: Sets) -> None:
        self._starts = sets.starts
        sizes, last = sets.sizes, sets.members[sets.starts[1:] - 1]
        levels = [np.flatnonzero(sizes == size) for size in range(1, sizes.max(initial=0) + 1)]
        # A set's prefix is the nearest one before it that is one smaller.
        prefixes = np.full(len(sets), EMPTY)
        for shorter, level in pairwise(levels):
            prefixes[level] = shorter[np.searchsorted(shorter, level) - 1]
        keys = _keys(prefixes, last)
        self._by_key = np.argsort(keys)
        self._keys = keys[self._by_key]

        self._smaller = np.empty(len(sets.members), np.int32)
        for size, level in enumerate(levels, 1):
            self._smaller[sets.starts[level] + size - 1] = prefixes[level]
            for position in range(size - 1):
                smaller = self.extended(self.without(prefixes[level], position), last[level])
                self._smaller[sets.starts[level] + position] = smaller

    def extended(self, sets: Integers, items: Integers) -> Integers:
        """Each set with one more member at its end, which must give a frequent set."""
        return self._by_key[np.searchsorted(self._keys, _keys(sets, items))]

    def without(self, sets: Integers, position: int) -> Integers:
        """Each set less the member at this position."""
        return self._smaller[self._starts[sets] + position]


def _keys(sets: Integers, items: Integers) -> Integers:
    return sets.astype(np.int64) << 32 | items
