"""`Scores` on arrays: several times as quick where rows are kept from one cart to the next."""

from collections.abc import Iterator, Mapping

import numpy as np

from stream_lism.baskets.ragged import Integers
from stream_lism.mining.suggestions.complete import MOST_NAMED, Scores
from stream_lism.mining.suggestions.weights import Assortment, ItemWeights

# A weight is packed into one integer, so that one sort groups a cart's weights by item and puts
# the most telling last. From the top: the item (23 bits), whether the two are linked (1), the
# weight plus `_ZERO` (16), and the held item that it comes from (23).
_ITEM, _LINKED, _WEIGHT = 40, 39, 23
_ZERO, _WEIGHT_MASK, _NUMBER_MASK = 1 << 15, (1 << 16) - 1, (1 << 23) - 1
_READ_AT_ONCE = 24


class ArrayScores(Scores):
    """The same sums. Each row keeps its array, so it must stay with one assortment."""

    def __init__(self, rows: Mapping[int, ItemWeights], shop: Assortment) -> None:
        keys = np.concatenate([_packed(row, held, shop) for held, row in rows.items()])
        keys.sort()
        numbers = keys >> _ITEM
        is_last = np.ones(len(keys), bool)
        np.not_equal(numbers[1:], numbers[:-1], out=is_last[:-1])
        self._keys, self._ends = keys.data, is_last.nonzero()[0]
        self._numbers = numbers.take(self._ends)
        running = ((keys >> _WEIGHT & _WEIGHT_MASK) - _ZERO).cumsum().take(self._ends)
        self._totals = running + _baselines(shop).take(self._numbers, mode="clip")
        self._totals[1:] -= running[:-1]
        self._end_of: dict[int, int] = {}

    def of(self, number: int) -> int:
        at = self._numbers.searchsorted(number)
        return int(self._totals[at]) if at < len(self._ends) and self._numbers[at] == number else 0

    def best_first(self) -> Iterator[tuple[int, int]]:
        order = self._ends - (self._totals << 32)
        order.sort()
        for start in range(0, len(order), _READ_AT_ONCE):
            for key in order[start : start + _READ_AT_ONCE].tolist():
                if key >= 0:
                    return
                number = self._keys[end := key & 0xFFFFFFFF] >> _ITEM
                self._end_of[number] = end
                yield number, -(key >> 32)

    def causes(self, number: int) -> tuple[bool, list[int]]:
        keys, end, held = self._keys, self._end_of[number], []
        kind = keys[end] >> _LINKED
        for at in range(end, max(end - MOST_NAMED, -1), -1):
            key = keys[at]
            if key >> _LINKED != kind or key >> _WEIGHT & _WEIGHT_MASK <= _ZERO:
                break
            held.append(key & _NUMBER_MASK)
        return kind & 1 == 1, held


def _packed(row: ItemWeights, held: int, shop: Assortment) -> Integers:
    keys: Integers | None = vars(row).get("packed")
    if keys is None:
        numbers = np.array([shop.numbers.get(other, -1) for other in row.weights], np.int64)
        weights = np.fromiter(row.weights.values(), np.int64, len(numbers))
        keys = numbers << _ITEM | weights + _ZERO << _WEIGHT | held
        keys[: row.linked] |= 1 << _LINKED
        keys = vars(row)["packed"] = keys[numbers >= 0]
    return keys


def _baselines(shop: Assortment) -> Integers:
    """The best-sellers' baselines, and then a zero that stands for all other items."""
    baselines: Integers | None = vars(shop).get("baseline_array")
    if baselines is None:
        baselines = vars(shop)["baseline_array"] = np.array([*shop.baselines, 0], np.int64)
    return baselines
