"""The best few members of an itemset to sell together: those that most baskets already take."""

import heapq
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from stream_lism.analysis.showing import AMOUNT_STEPS, FEWEST_SHOPPERS
from stream_lism.baskets.batch import Baskets, Floats
from stream_lism.model.analysis import Bundle
from stream_lism.model.errors import InputError
from stream_lism.model.results import Itemset

USUAL_SIZE = 3
LARGEST_SIZE = 6
# The search is exact among this many of the members, taken by how often they meet the others.
MOST_CANDIDATES = 20

# Minus its support, its members' places among the candidates, and the rows that hold them all.
_Subset = tuple[float, tuple[int, ...], np.ndarray]


def best_bundles(
    baskets: Baskets, itemset: Itemset, size: int | None, top: int, weights: Floats | None = None
) -> list[Bundle]:
    """The subsets of this size with the most support, of those that three shoppers have bought.

    The size is three by default, or two if no three members qualify.
    """
    if size is not None and not 2 <= size <= min(LARGEST_SIZE, len(itemset.items)):
        most = min(LARGEST_SIZE, len(itemset.items))
        raise InputError(f"a bundle of this itemset has from 2 to {most} items, not {size}")
    table = _Holdings(baskets, itemset, weights)
    for length in [size] if size else [USUAL_SIZE, 2]:
        if found := table.best(length, top):
            return found
    return []


class _Holdings:
    """A column for each member, and a row for each basket that holds two or more."""

    def __init__(self, baskets: Baskets, itemset: Itemset, weights: Floats | None) -> None:
        self._itemset = itemset
        columns = np.full(len(baskets.items), -1, np.int32)
        for column, item in enumerate(itemset.items):
            number = bisect_left(baskets.items, item)
            if number < len(columns) and baskets.items[number] == item:
                columns[number] = column
        lines = np.flatnonzero((columns >= 0).take(baskets.members))
        owners = np.searchsorted(baskets.starts, lines, "right") - 1
        several = np.bincount(owners)[owners] > 1
        lines = lines[several]
        chosen, rows = np.unique(owners[several], return_inverse=True)
        cells, shape = (rows, columns[baskets.members[lines]]), (len(chosen), len(itemset.items))
        self._holds = np.zeros(shape, bool, order="F")
        self._holds[cells] = True
        self._paid = None if baskets.amounts is None else np.full(shape, np.nan)
        if self._paid is not None and baskets.amounts is not None:
            self._paid[cells] = baskets.amounts[lines]
        self._weights = np.ones(len(chosen)) if weights is None else weights[chosen]
        # A basket with no shopper is its own, under a number below those of the shoppers.
        codes = -1 if baskets.shoppers is None else baskets.shoppers.codes[chosen]
        self._shoppers = np.where(np.less(codes, 0), -1 - chosen, codes)
        self._candidates = np.argsort(-self._holds.sum(0), kind="stable")[:MOST_CANDIDATES].tolist()

    def best(self, size: int, top: int) -> list[Bundle]:
        """Best first: a subset's support bounds that of every subset that extends it."""
        queue: list[_Subset] = [(0.0, (), np.arange(len(self._weights)))]
        found: list[Bundle] = []
        while queue and len(found) < top:
            _, places, rows = heapq.heappop(queue)
            if len(places) < size:
                for longer in self._extended(places, rows):
                    heapq.heappush(queue, longer)
            else:
                found.append(self._bundle(sorted(self._candidates[at] for at in places), rows))
        return found

    def _extended(self, places: tuple[int, ...], rows: np.ndarray) -> Iterator[_Subset]:
        for at in range(places[-1] + 1 if places else 0, len(self._candidates)):
            holding = rows[self._holds[rows, self._candidates[at]]]
            if len(np.unique(self._shoppers[holding])) >= FEWEST_SHOPPERS:
                yield -self._weights[holding].sum(), (*places, at), holding

    def _bundle(self, columns: list[int], rows: np.ndarray) -> Bundle:
        weights, revenue = self._weights[rows], None
        if self._paid is not None and np.isfinite(paid := self._paid[rows][:, columns]).any():
            steps = np.rint(np.where(np.isfinite(paid), paid, 0) * AMOUNT_STEPS)
            revenue = round(float(weights @ steps.sum(1)) / AMOUNT_STEPS, 2)
        _, firsts = np.unique(self._shoppers[rows], return_index=True)
        return Bundle(
            tuple(self._itemset.items[at] for at in columns),
            tuple(self._itemset.names[at] for at in columns),
            round(weights.sum()),
            round(weights[firsts].sum()),
            revenue,
        )
