"""What mining reads: the baskets of a window of time, and what each of them counts for."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from stream_lism.baskets.batch import Baskets, Floats, Mask, concatenate
from stream_lism.baskets.days import days_in_file, groups_of
from stream_lism.baskets.ragged import Integers
from stream_lism.counts.executor import THREADS, Executor
from stream_lism.counts.ledger import Ledger, ThinnedDay
from stream_lism.counts.pairs import Counts, count, sum_counts
from stream_lism.model.errors import InputError
from stream_lism.model.items import LARGEST_ORDINARY_BASKET
from stream_lism.model.results import PairCounts
from stream_lism.settings.window import WindowSettings

# Past this share of the baskets, bulk orders are the feed's business rather than its noise...
MOST_BULK_TO_IGNORE = 0.25
# ...unless they average more items than this, and so pair everything with everything.
LARGEST_MEAN_BULK = 1_000

# Weights are multiples of this, so that their sums are exact, whatever the order of the baskets.
WEIGHT_STEP = 2.0**-32


@dataclass(frozen=True)
class WindowCounts:
    """The baskets of a window, ready to be counted. Each figure is worked out when first asked for.

    `whole` are the baskets that are stored whole, and `weights` what each counts for under a
    half-life. The counts of the `thinned` days are weighted already.
    """

    whole: Baskets
    weights: Floats | None = None
    thinned: Sequence[ThinnedDay] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    executor: Executor = THREADS

    @cached_property
    def baskets(self) -> Baskets:
        """The baskets for a second pass, unweighted: the whole ones, then the thinned days'."""
        if not self.thinned:
            return self.whole
        parts = [self.whole, *(day.sample for day in self.thinned)]
        return replace(concatenate(parts), names=self.names)

    @cached_property
    def stands_for(self) -> Floats | None:
        """How many of the window's baskets each of `baskets` stands for; None if itself alone."""
        if all(day.share == 1 for day in self.thinned):
            return None
        lengths = [len(self.whole), *(len(day.sample) for day in self.thinned)]
        return np.repeat([1.0, *(1 / day.share for day in self.thinned)], lengths)

    @cached_property
    def sample(self) -> float:
        """The share of the window that `baskets` is. Below 1, a second pass gives estimates."""
        if self.stands_for is None or not len(self.stands_for):
            return min((day.share for day in self.thinned), default=1.0)
        return float(1 / self.stands_for.mean())

    @cached_property
    def is_bulk(self) -> Mask:
        """Which of the whole baskets are restocking orders."""
        return self.whole.sizes > LARGEST_ORDINARY_BASKET

    def amount(self, *, bulk: bool) -> tuple[float, float]:
        """The baskets and the lines, by weight, of the bulk orders or of the others."""
        chosen = self.is_bulk == bulk
        sizes = self.whole.sizes[chosen]
        weights = None if self.weights is None else self.weights[chosen]
        baskets = len(sizes) if weights is None else weights.sum().item()
        lines = (sizes if weights is None else sizes * weights).sum().item()
        days = [day.counts for day in self.thinned if day.bulk == bulk]
        lines += sum(counts.occurrences.sum().item() for counts in days)
        return baskets + sum(counts.baskets for counts in days), lines

    @cached_property
    def size(self) -> float:
        """How many baskets the window has, by weight."""
        return self.amount(bulk=False)[0] + self.amount(bulk=True)[0]

    @cached_property
    def with_bulk(self) -> bool:
        """Whether the default method mines the restocking orders too."""
        orders, lines = self.amount(bulk=True)
        return orders > MOST_BULK_TO_IGNORE * self.size and lines <= LARGEST_MEAN_BULK * orders

    @cached_property
    def ordinary(self) -> Counts:
        """Every pair's count in the ordinary baskets. Its memory grows with the pairs."""
        return self._counts(bulk=False)

    @cached_property
    def bulk(self) -> Counts:
        return self._counts(bulk=True)

    @cached_property
    def everything(self) -> Counts:
        if self.weights is None and not self.thinned:
            return count(self.whole)
        return self.ordinary + self.bulk

    def count(self, items: Sequence[str]) -> float:
        """The baskets that hold all these items, by weight. Thinned days estimate it past two."""
        held = holding(self.whole, items)
        total = float(len(held) if self.weights is None else self.weights[held].sum())
        for day in self.thinned:
            if len(items) <= 2:
                pair = day.counts.of_pair(items[0], items[-1])
                total += pair.together if len(items) == 2 else pair.occurrences[0]
            elif len(day.sample):
                total += len(holding(day.sample, items)) * day.counts.baskets / len(day.sample)
        return total

    def of_pair(self, a: str, b: str, *, bulk: bool) -> PairCounts:
        """The counts of two items, from their lines alone; without bulk orders unless `bulk`."""
        whole = self.whole
        weights = (~self.is_bulk | bulk) * (1 if self.weights is None else self.weights)
        partners, held = (whole.sizes - 1) * weights, [holding(whole, [item]) for item in (a, b)]
        both = np.intersect1d(held[0], held[1]) if a != b else held[0][:0]
        # Each shopper counts for the first, and so the heaviest, of their baskets.
        both = both[np.argsort(-weights[both], kind="stable")]
        codes = np.full(len(both), -1) if whole.shoppers is None else whole.shoppers.codes[both]
        firsts = np.unique(np.where(codes < 0, -1 - both, codes), return_index=True)[1]
        sums = [
            *(weights[some].sum() for some in (both, both[firsts], *held)),
            *(partners[some].sum() for some in held),
            weights.sum(),
            weights @ (whole.sizes * (whole.sizes - 1) // 2),
        ]
        for day in self.thinned:
            if bulk or not day.bulk:
                own = day.counts.of_pair(a, b)
                more = *[own.together] * 2, *own.occurrences, *own.marginals, own.baskets, own.total
                sums = [old + new for old, new in zip(sums, more, strict=True)]
        together, shoppers, *ends, baskets, total = (value.item() for value in sums)
        return PairCounts(together, tuple(ends[:2]), tuple(ends[2:]), baskets, total, shoppers)

    def _counts(self, *, bulk: bool) -> Counts:
        chosen, parts = self.is_bulk == bulk, [d.counts for d in self.thinned if d.bulk == bulk]
        if self.weights is None:
            return sum_counts([*parts, count(self.whole.keep(chosen))])
        positions = np.flatnonzero(chosen)
        weights, labels = np.unique(self.weights[positions], return_inverse=True)
        for label, some in groups_of(labels):
            parts.append(count(self.whole.select(positions[some])).scaled(weights[label].item()))
        return sum_counts(parts)


def holding(baskets: Baskets, items: Sequence[str]) -> Integers:
    """The positions of the baskets that hold all these distinct items."""
    places = [(bisect_left(baskets.items, item), item) for item in set(items)]
    numbers = [at for at, item in places if at < len(baskets.items) and baskets.items[at] == item]
    found = (np.flatnonzero(baskets.members == number) for number in numbers)
    lines = np.concatenate([np.empty(0, int), *found])
    positions, held = np.unique(np.searchsorted(baskets.starts, lines, "right"), return_counts=True)
    return np.asarray(positions[held == len(items)] - 1)


def count_window(
    ledger: Ledger | Baskets,
    window: WindowSettings | None = None,
    now: float = np.inf,
    executor: Executor = THREADS,
) -> WindowCounts:
    """The baskets within a window. Those dated after `now` cannot move it.

    A basket with no time is as new as the newest before it.
    """
    ledger = Ledger(ledger) if isinstance(ledger, Baskets) else ledger
    baskets, thinned = ledger.baskets, ledger.thinned
    if window is None or window.everything or not len(ledger):
        return WindowCounts(baskets, None, thinned, baskets.names, executor)
    if not thinned and np.isnan(baskets.times).all():
        raise InputError("a window or half-life needs times, and these baskets have none")
    days = np.r_[days_in_file(baskets.times, now), [day.day for day in thinned]].astype(np.int64)
    ages, positions = np.unique(days.max() - days, return_inverse=True)
    by_age = np.array([window.weight(age) for age in ages.tolist()], float)
    by_age = np.ceil(by_age / WEIGHT_STEP) * WEIGHT_STEP
    weights, of_days = np.split(by_age[positions], [len(baskets)])
    kept = [
        replace(day, counts=day.counts.scaled(weight))
        for day, weight in zip(thinned, of_days.tolist(), strict=True)
        if weight
    ]
    decayed = None if window.half_life_days is None else weights[weights > 0]
    return WindowCounts(baskets.keep(weights > 0), decayed, kept, baskets.names, executor)
