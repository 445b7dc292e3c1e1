"""Numbering distinct values as they stream past, so that few are ever kept as Python objects."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np

from stream_lism.baskets.packing import Packed, pack_lines
from stream_lism.baskets.ragged import Integers


class Coder:
    """Gives equal cells equal codes, counted from 0."""

    def __init__(self) -> None:
        self._code_of: defaultdict[object, int] = defaultdict(count().__next__)
        self._codes: list[Integers] = [np.empty(0, np.int32)]

    def add(self, cells: Sequence[object]) -> None:
        self._codes.append(self._coded(cells))

    def add_coded(self, values: Sequence[object], codes: Integers) -> None:
        """Add cells that were numbered elsewhere: cell `i` is `values[codes[i]]`."""
        self._codes.append(self._coded(values)[codes])

    def values(self) -> list[object]:
        return list(self._code_of)

    def codes(self) -> Integers:
        return np.concatenate(self._codes)

    def _coded(self, cells: Sequence[object]) -> Integers:
        code = self._code_of.__getitem__
        try:
            return np.fromiter(map(code, cells), np.int32, len(cells))
        except TypeError:
            return np.fromiter(map(code, map(_hashable, cells)), np.int32, len(cells))


def _hashable(cell: object) -> object:
    """A list becomes a tuple. Anything nested deeper is no item, and only needs refusing."""
    if isinstance(cell, list | tuple | set | np.ndarray):
        return tuple(part if part.__hash__ is not None else () for part in cell)
    return cell if cell.__hash__ is not None else ((),)


class Packer:
    """Takes baskets a batch at a time, and applies the rules to each raw item only once."""

    def __init__(self) -> None:
        self._items = Coder()
        self._sizes: list[Integers] = [np.empty(0, np.int32)]

    def add(self, rows: Sequence[Sequence[object]]) -> None:
        self._items.add(list(chain.from_iterable(rows)))
        self._sizes.append(np.fromiter(map(len, rows), np.int32, len(rows)))

    def packed(self) -> Packed:
        sizes = np.concatenate(self._sizes)
        owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        return pack_lines(self._items.values(), self._items.codes(), owners, len(sizes))
