"""From mined itemsets to finished ones: their kind, size, contents, season and name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import attrgetter
from typing import TypeVar

import numpy as np

from stream_lism.analysis.columns import rounded, whole
from stream_lism.analysis.contents import leading_products, other_items
from stream_lism.analysis.levels import Level
from stream_lism.analysis.names import namer_for
from stream_lism.analysis.seasons import Weeks
from stream_lism.analysis.showing import FEWEST_SHOPPERS, SecondPass, Shown
from stream_lism.baskets.batch import Baskets, Mask
from stream_lism.baskets.ragged import Integers
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Itemset

Value = TypeVar("Value")

# The paper's method can list 200,000 near-copies. All are sized, but only the best get contents
# and a season, which cost far more.
DETAILED_CLIQUES = 1_000
_MINED_FIELDS = ("id", "items", "names", "score", "support", "weakest_pair", "estimated")


@dataclass(frozen=True)
class Sizing:
    """Finishes the itemsets of a second pass.

    If its baskets were rolled up, `leaves` are the same baskets item by item, and `level` is how.
    Under the `paper` method, itemsets keep their names and every figure is given.
    """

    second: SecondPass
    leaves: Baskets
    level: Level | None
    exclusions: Exclusions
    time_zone: str
    paper: bool

    def finish(self, itemsets: Sequence[Itemset], previous: Mapping[str, str]) -> list[Itemset]:
        """`previous` has the names that were last published, by id."""
        if not itemsets:
            return []
        second, baskets = self.second, self.second.baskets
        namer = namer_for(baskets.categories, baskets.properties)
        kinds = [namer.kind(own.items) for own in itemsets]
        names = [own.name for own in itemsets] if self.paper else namer.names(itemsets, previous)

        detailed = DETAILED_CLIQUES if self.paper else len(itemsets)
        weeks, excluded = Weeks(second, self.time_zone), self._excluded(baskets)
        finished: list[Itemset] = []

        def add(shown: Shown, *details: Iterator[object] | Sequence[object]) -> None:
            # Built by position, which for 200,000 itemsets is several times quicker than `replace`.
            span = shown.span
            ids, *mined = (map(attrgetter(field), itemsets[span]) for field in _MINED_FIELDS)
            figures = *self._sizes(shown), kinds[span], *details
            finished.extend(map(Itemset, ids, names[span], *mined, *figures))

        for shown in second.with_baskets(detailed):
            leading = repeat(()) if self.level is None else self._leading(shown, self.level)
            also = other_items(second, shown, excluded)
            add(shown, leading, also, (weeks.peaks(shown) >= 0).tolist())
        if detailed < len(itemsets):
            add(second.totals(detailed), repeat(()), repeat(()), repeat(False))
        return finished

    def _sizes(self, shown: Shown) -> tuple[Sequence[object], ...]:
        """Reach, shoppers, attach rates and revenue."""
        sizes = self.second.sizes[shown.span]
        rates = (shown.held / shown.reach.clip(min=1).repeat(sizes)).round(4)
        attach = _cut(rates.tolist(), sizes)
        revenue = rounded(shown.revenue, 2)
        if not self.paper and self.second.baskets.shoppers is not None:
            # What one or two people bought and paid is theirs alone.
            for at in np.flatnonzero(shown.shoppers < FEWEST_SHOPPERS).tolist():
                attach[at], revenue[at] = (), None
        return whole(shown.reach), whole(shown.shoppers), attach, revenue

    def _leading(self, shown: Shown, level: Level) -> Sequence[object]:
        excluded = self._excluded(self.leaves)
        products = leading_products(self.second, shown, self.leaves, level, excluded)
        return _cut(products, self.second.sizes[shown.span])

    def _excluded(self, baskets: Baskets) -> Mask:
        if not self.exclusions.entries:
            return np.zeros(len(baskets.items), bool)
        names = map(baskets.names.get, baskets.items)
        return np.fromiter(map(self.exclusions.covers, baskets.items, names), bool)


def _cut(values: Sequence[Value], sizes: Integers) -> list[tuple[Value, ...]]:
    """The values in runs of these sizes."""
    ends = np.cumsum(sizes).tolist()
    return list(map(tuple(values).__getitem__, map(slice, [0, *ends], ends)))
