"""`Scores` in a compiled loop: far quicker where rows are kept from one cart to the next."""

from collections.abc import Iterator, Mapping

import numpy as np

from stream_lism.baskets.ragged import Integers
from stream_lism.counts.compiling import compiled
from stream_lism.mining.suggestions.complete import MOST_NAMED, Scores
from stream_lism.mining.suggestions.weights import Assortment, ItemWeights

# A weight is packed into one integer, so that one sort groups a cart's weights by item and puts
# the most telling last. From the top: the item (23 bits), whether the two are linked (1), the
# weight plus `_ZERO` (16), and the held item that it comes from (23).
_ITEM, _LINKED, _WEIGHT = 40, 39, 23
_ZERO, _WEIGHT_MASK, _NUMBER_MASK = 1 << 15, (1 << 16) - 1, (1 << 23) - 1
_READ_AT_FIRST = 16


class ArrayScores(Scores):
    """The same sums. Each row keeps its array, so it must stay with one assortment."""

    def __init__(self, rows: Mapping[int, ItemWeights], shop: Assortment) -> None:
        self._keys = np.concatenate([_packed(row, held, shop) for held, row in rows.items()])
        self._keys.sort()
        self._rows, self._shop = rows, shop

    def best_first(self) -> Iterator[tuple[int, int, int, list[int]]]:
        baselines = vars(self._shop).get("baseline_array")
        if baselines is None:
            baselines = vars(self._shop)["baseline_array"] = np.array(self._shop.baselines, int)
        given, wanted = 0, _READ_AT_FIRST
        while True:
            ranked = compiled(_best)(self._keys, baselines, wanted).tolist()
            for row in ranked[given:]:
                yield row[0], row[1], row[2], row[4 : 4 + row[3]]
            if len(ranked) < wanted:
                return
            given, wanted = wanted, 8 * wanted


def _packed(row: ItemWeights, held: int, shop: Assortment) -> Integers:
    keys: Integers | None = row.__dict__.get("packed")
    if keys is None:
        numbers = np.array([shop.numbers.get(other, -1) for other in row.weights], np.int64)
        weights = np.fromiter(row.weights.values(), np.int64, len(numbers))
        keys = numbers << _ITEM | weights + _ZERO << _WEIGHT | held
        keys[: row.linked] |= 1 << _LINKED
        keys = row.__dict__["packed"] = keys[numbers >= 0]
    return keys


def _best(keys: Integers, baselines: Integers, wanted: int) -> Integers:
    """For the best items: the number, score, whether linked, how many causes, and the causes."""
    scores, ends = np.zeros(wanted + 1, np.int64), np.zeros(wanted + 1, np.int64)
    found = total = 0
    for end in range(len(keys)):
        number = keys[end] >> _ITEM
        total += (keys[end] >> _WEIGHT & _WEIGHT_MASK) - _ZERO
        if end + 1 < len(keys) and keys[end + 1] >> _ITEM == number:
            continue
        score, total = total + (baselines[number] if number < len(baselines) else 0), 0
        if score > scores[wanted - 1]:
            at, found = found, min(found + 1, wanted)
            while at and score > scores[at - 1]:
                scores[at], ends[at] = scores[at - 1], ends[at - 1]
                at -= 1
            scores[at], ends[at] = score, end
    best = np.zeros((found, 4 + MOST_NAMED), np.int64)
    for at in range(found):
        kind = keys[ends[at]] >> _LINKED
        best[at, 0], best[at, 1], best[at, 2] = kind >> 1, scores[at], kind & 1
        for place in range(ends[at], max(ends[at] - MOST_NAMED, -1), -1):
            if keys[place] >> _LINKED != kind or keys[place] >> _WEIGHT & _WEIGHT_MASK <= _ZERO:
                break
            best[at, 4 + best[at, 3]] = keys[place] & _NUMBER_MASK
            best[at, 3] += 1
    return best
