"""Joining the baskets of many blocks, in little more memory than the result takes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.batch import Baskets, Mask, shared_vocabulary
from stream_lism.baskets.labels import NO_LABEL, Labels, concatenate_labels
from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.texts import Texts

# Parts' dictionaries are united once they have this many values between them.
_VALUES_AT_ONCE = 2_000_000
_CODES_AT_ONCE = 1 << 18

# The union of some dictionaries, and for each one the codes that its values have there.
_Union = tuple[Any, Sequence[Integers]]


class _CodedColumn:
    """A dictionary-coded column whose parts have their own dictionaries, until `finish`."""

    def __init__(self, room: int, unite: Callable[[list[Any]], _Union]) -> None:
        self._codes, self._unite = np.empty(room, np.int32), unite
        self._end = 0
        # Each dictionary with the stretches that use it. The first `_united` are unions.
        self._parts: list[tuple[Any, list[slice]]] = []
        self._united = 0

    def put(self, start: int, values: Any, codes: Integers) -> None:
        self._codes[self._end : start] = NO_LABEL
        self._end = start + len(codes)
        self._codes[start : self._end] = codes
        if not self._parts or self._parts[-1][0] is not values:
            if sum(len(own) for own, _ in self._parts[self._united :]) > _VALUES_AT_ONCE:
                self._join(self._united)
                self._united = len(self._parts)
            self._parts.append((values, []))
        firsts = range(start, self._end, _CODES_AT_ONCE)
        self._parts[-1][1].extend(slice(at, min(at + _CODES_AT_ONCE, self._end)) for at in firsts)

    def finish(self, length: int) -> tuple[Any, Integers]:
        """The values that some row has, and each row's code."""
        self._codes[self._end : length] = NO_LABEL
        self._join(0)
        return self._parts[0][0], self._codes[:length]

    def _join(self, first: int) -> None:
        parts = self._parts[first:]
        masks = [self._used(*part) for part in parts]
        used = [
            values.take(np.flatnonzero(own)) for (values, _), own in zip(parts, masks, strict=True)
        ]
        values, numberings = self._unite(used)
        for (_, stretches), mask, numbers in zip(parts, masks, numberings, strict=True):
            recoded = np.full(len(mask) + 1, NO_LABEL, np.int32)
            recoded[:-1][mask] = numbers
            for stretch in stretches:
                self._codes[stretch] = recoded[self._codes[stretch]]
        self._parts[first:] = [(values, [stretch for _, own in parts for stretch in own])]

    def _used(self, values: Any, stretches: Iterable[slice]) -> Mask:
        used = np.zeros(len(values) + 1, bool)
        for stretch in stretches:
            used[self._codes[stretch]] = True
        return used[:-1]


class BasketJoiner:
    """Baskets end to end, filled in place. There is room for `rows` of them, with `lines` members.

    It carries what analysis reads: times, shoppers, attributes and amounts.
    """

    def __init__(self, rows: int, lines: int) -> None:
        self.size = 0
        self._room = rows, lines
        self._starts, self._times = np.zeros(rows + 1, np.int64), np.empty(rows)
        self._items = _CodedColumn(lines, shared_vocabulary)
        # By attribute, and under None the shoppers.
        self._labels: dict[str | None, _CodedColumn] = {}
        self._amounts: NDArray[np.float64] | None = None

    def add(self, baskets: Baskets, first: int = 0, last: int | None = None) -> None:
        """Append the baskets from `first` up to `last`."""
        rows = slice(first, len(baskets) if last is None else last)
        starts, line = baskets.starts[rows.start : rows.stop + 1], int(self._starts[self.size])
        lines, end = slice(starts[0], starts[-1]), self.size + len(starts) - 1
        self._starts[self.size : end + 1] = starts + (line - starts[0])
        self._times[self.size : end] = baskets.times[rows]
        self._items.put(line, Texts.of(baskets.items), baskets.members[lines])
        for name, labels in [(None, baskets.shoppers), *baskets.attributes.items()]:
            if labels is not None:
                if name not in self._labels:
                    self._labels[name] = _CodedColumn(self._room[0], _united_labels)
                self._labels[name].put(self.size, labels.values, labels.codes[rows])
        if baskets.amounts is not None:
            if self._amounts is None:
                self._amounts = np.full(self._room[1], np.nan)
            self._amounts[line : self._starts[end]] = baskets.amounts[lines]
        self.size = end

    def finish(self) -> Baskets:
        starts = self._starts[: self.size + 1]
        items, members = self._items.finish(starts[-1])
        columns = {name: Labels(*own.finish(self.size)) for name, own in self._labels.items()}
        labels = {name: own for name, own in columns.items() if len(own.values)}
        return Baskets(
            items,
            starts,
            members,
            self._times[: self.size],
            np.broadcast_to(np.array(None), self.size),
            shoppers=labels.get(None),
            attributes={name: labels[name] for name in sorted(filter(None, labels))},
            amounts=None if self._amounts is None else self._amounts[: starts[-1]],
        )


def _united_labels(dictionaries: list[NDArray[Any]]) -> _Union:
    lengths = list(map(len, dictionaries))
    parts = [Labels(own, np.arange(len(own), dtype=np.int32)) for own in dictionaries]
    united = concatenate_labels(parts, lengths) or Labels(dictionaries[0], np.empty(0, np.int32))
    return united.values, np.split(united.codes, np.cumsum(lengths)[:-1])
