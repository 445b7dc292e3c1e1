"""What mining reads: the counts and baskets of a window, at one point in time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from stream_lism.baskets.batch import Baskets, Floats
from stream_lism.baskets.days import days_in_file, groups_of
from stream_lism.counts.pairs import Counts, count, sum_counts
from stream_lism.model.errors import InputError
from stream_lism.model.items import LARGEST_ORDINARY_BASKET
from stream_lism.settings.window import WindowSettings


@dataclass(frozen=True)
class WindowCounts:
    """The counts of ordinary baskets and of bulk orders, and the baskets for a second pass.

    `baskets` holds the share `sample` of the window's baskets, of both kinds and unweighted.
    Where that share is below 1, a support is an estimate.
    """

    ordinary: Counts
    bulk: Counts
    baskets: Baskets
    sample: float = 1.0
    names: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def everything(self) -> Counts:
        return self.ordinary + self.bulk


def count_window(
    baskets: Baskets, window: WindowSettings | None = None, now: float = np.inf
) -> WindowCounts:
    """Count baskets that are all at hand. Those dated after `now` cannot move the window."""
    weights = basket_weights(baskets, window, now)
    distinct, labels = np.unique(weights, return_inverse=True)
    bulk = baskets.sizes > LARGEST_ORDINARY_BASKET
    parts: tuple[list[Counts], list[Counts]] = [], []
    for label, positions in groups_of(2 * labels + bulk):
        if weight := distinct[label // 2].item():
            group = baskets if len(positions) == len(baskets) else baskets.select(positions)
            parts[label % 2].append(count(group).scaled(weight))
    ordinary, in_bulk = map(sum_counts, parts)
    return WindowCounts(ordinary, in_bulk, baskets.keep(weights > 0), names=baskets.names)


def basket_weights(baskets: Baskets, window: WindowSettings | None, now: float) -> Floats:
    """What each basket counts for. One with no time is as new as the newest before it."""
    if window is None or window.everything or not len(baskets):
        return np.ones(len(baskets))
    if np.isnan(baskets.times).all():
        raise InputError("a window or half-life needs times, and these baskets have none")
    days = days_in_file(baskets.times, now)
    ages, positions = np.unique(days.max() - days, return_inverse=True)
    return np.array([window.weight(age) for age in ages.tolist()], float)[positions]
