"""Fitting all that recommenders ask of a window: weights, substitutes and the assortment."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array

from stream_lism.counts.window import WindowCounts
from stream_lism.mining.links.edges import values_at
from stream_lism.mining.links.pair_statistics import PairStatistics, pair_statistics
from stream_lism.mining.neighbours.shoppers import LEAST_SHOPPERS, Histories, histories_of
from stream_lism.mining.neighbours.substitutes import Substitutes
from stream_lism.mining.suggestions.selling import assortment_of
from stream_lism.mining.suggestions.weights import (
    WEIGHT_UNITS,
    Assortment,
    ItemWeights,
)
from stream_lism.model.exclusions import Exclusions

if TYPE_CHECKING:
    from stream_lism.mining.mined import Mined
    from stream_lism.mining.suggestions.regression import Regression

# Smaller weights, in `WEIGHT_UNITS`, take room and hardly ever change a ranking.
LEAST_WEIGHT = 20
# Past this many best-sellers, a baseline is next to nothing.
MOST_BASELINES = 2_000


@dataclass(frozen=True)
class Model:
    """The recommendations of one window. Each part is fitted when it is first needed.

    Excluded items neither get a row nor appear in one. Without what was `mined` from the window,
    no two items are linked.
    """

    window: WindowCounts
    exclusions: Exclusions
    mined: "Mined | None" = None

    @cached_property
    def sales(self) -> Assortment:
        """The assortment without its baselines, which spares fitting the weights."""
        source = self._statistics
        shares = source.occurrences / (source.baskets or 1)
        if self._histories:
            few = self._histories.buyers < LEAST_SHOPPERS
            hidden = set(np.array(list(self.window.baskets.items), object)[few].tolist())
            shares[np.fromiter(map(hidden.__contains__, source.items), bool, source.size)] = 0
        return assortment_of(self.window.baskets, source.items, shares, self.exclusions)

    @cached_property
    def assortment(self) -> Assortment:
        best = map(self._numbers.get, self.sales.items[:MOST_BASELINES])
        baselines = (0 if at is None else self._regression.baselines.item(at) for at in best)
        return replace(self.sales, baselines=[round(own * WEIGHT_UNITS) for own in baselines])

    @cached_property
    def substitutes(self) -> Substitutes:
        neighbourhoods = self.mined.neighbourhoods if self.mined else None
        return Substitutes(self.window, self.sales, self._histories, neighbourhoods)

    def row(self, item: str) -> ItemWeights | None:
        """The item's weights, or None if it has none."""
        number = self._numbers.get(item)
        if number is None:
            return None
        weights, linked = self._weights
        span = slice(*weights.indptr[number : number + 2].tolist())
        others = self._items[weights.indices[span]].tolist()
        own = dict(zip(others, weights.data[span].tolist(), strict=True))
        instead = self.mined.neighbourhoods.alternatives.get(item, ()) if self.mined else ()
        return ItemWeights(own, linked[number], tuple(instead)) if own else None

    def rows(self) -> Iterator[tuple[str, ItemWeights]]:
        return ((item, row) for item in self._numbers if (row := self.row(item)))

    @cached_property
    def _statistics(self) -> PairStatistics:
        if self.mined and self.mined.calibration.method == "auto":
            return self.mined.neighbourhoods.source
        return pair_statistics(self.window, "auto", self.exclusions)

    @cached_property
    def _histories(self) -> Histories | None:
        return histories_of(self.window.baskets) if self._statistics.has_shoppers else None

    @cached_property
    def _items(self) -> np.ndarray:
        return np.array(self._statistics.items, object)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self._statistics.items, range(self._statistics.size), strict=True))

    @cached_property
    def _regression(self) -> "Regression":
        from stream_lism.mining.suggestions.regression import regress

        whole, weights = self.window.whole, self.window.weights
        single = np.flatnonzero(whole.sizes == 1)
        items = whole.members[whole.starts[single]]
        counts = np.bincount(items, None if weights is None else weights[single])
        some, alone = np.flatnonzero(counts), np.zeros(len(self._items))
        alone[[self._numbers[whole.items[at]] for at in some.tolist()]] = counts[some]
        return regress(self._statistics, alone)

    @cached_property
    def _weights(self) -> tuple[csr_array, list[int]]:
        """The weights in whole units, those of linked items first; and how many those are."""
        weights = self._regression.weights
        units = np.rint(weights.data * WEIGHT_UNITS).astype(np.int16)
        units[abs(units) < LEAST_WEIGHT] = 0
        weights = csr_array((units, weights.indices.copy(), weights.indptr.copy()), weights.shape)
        weights.eliminate_zeros()
        if not self.mined:
            return weights, [0] * len(self._items)
        source, graph = self.mined.neighbourhoods.source, self.mined.neighbourhoods.graph
        # The paper's method also mines restocking orders, so its items are these and more.
        places = np.searchsorted(np.array(source.items, object), self._items).astype(np.int32)
        rows = np.repeat(np.arange(len(places), dtype=np.int32), np.diff(weights.indptr))
        some = np.flatnonzero((np.diff(graph.indptr)[places] > 0)[rows])
        rows, columns, units = rows[some], weights.indices[some], weights.data[some]
        linked = (values_at(graph, places[rows], places[columns]) > 0) & (units > 0)
        order = np.argsort(2 * rows + ~linked, kind="stable")
        weights.indices[some], weights.data[some] = columns[order], units[order]
        return weights, np.bincount(rows[linked], minlength=len(places)).tolist()
