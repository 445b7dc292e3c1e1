"""Fitting the suggestion model to a window's counts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.counts.pairs import Counts
from stream_lism.counts.window import WindowCounts
from stream_lism.mining.suggestions.regression import regress
from stream_lism.mining.suggestions.weights import WEIGHT_UNITS, ItemWeights, Popular
from stream_lism.model.exclusions import Exclusions

BEST_SELLERS = 100


@dataclass(frozen=True)
class Model:
    """The fitted model: holding item `a` adds `weights[a, b]` to item `b`, in `WEIGHT_UNITS`."""

    items: list[str]
    numbers: Mapping[str, int]
    names: Mapping[str, str]
    weights: csr_array
    popular: Popular

    def row(self, item: str) -> ItemWeights | None:
        """The item's weights, or None if it is unknown or excluded."""
        number = self.numbers.get(item)
        return None if number is None else self._row(number)

    def rows(self) -> Iterator[tuple[str, ItemWeights]]:
        return ((item, self._row(number)) for item, number in self.numbers.items())

    def _row(self, number: int) -> ItemWeights:
        item, span = self.items[number], slice(*self.weights.indptr[number : number + 2].tolist())
        others = list(map(self.items.__getitem__, self.weights.indices[span].tolist()))
        names = list(map(self.names.get, others, others)) if self.names else others
        return ItemWeights(
            self.names.get(item, item),
            dict(zip(others, self.weights.data[span].tolist(), strict=True)),
            () if names == others else tuple(names),
        )


def fit_model(view: WindowCounts, exclusions: Exclusions | None = None) -> Model:
    """Learn what goes with what. Excluded items neither get a row nor appear in one."""
    counts = typical_counts(view)
    allowed = counts.occurrences > 0
    if exclusions and counts.items:
        allowed &= [not exclusions.covers(item, view.names.get(item)) for item in counts.items]
    regression = regress(counts, allowed)
    weights = regression.weights
    weights.data = np.rint(weights.data * WEIGHT_UNITS).astype(np.int32)
    weights.eliminate_zeros()
    items = list(counts.items)
    numbers = {items[number]: number for number in np.flatnonzero(allowed).tolist()}
    popular = _popular(counts, allowed, regression.baselines, view.names)
    return Model(items, numbers, view.names, weights, popular)


def typical_counts(view: WindowCounts) -> Counts:
    """The counts that the default method mines: no restocking orders, unless they are common."""
    return view.everything if view.with_bulk else view.ordinary


def _popular(counts: Counts, allowed: Mask, baselines: Floats, names: Mapping[str, str]) -> Popular:
    ranked = np.argsort(-counts.occurrences, kind="stable")
    best = ranked[allowed[ranked]][:BEST_SELLERS]
    items = [counts.items[number] for number in best.tolist()]
    shares = (round(count / counts.baskets, 6) for count in counts.occurrences[best].tolist())
    return Popular(
        tuple(items),
        tuple(names.get(item, item) for item in items),
        tuple(shares),
        tuple(round(baseline * WEIGHT_UNITS) for baseline in baselines[best].tolist()),
    )
