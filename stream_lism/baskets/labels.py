"""A column with few distinct values, such as each basket's store or shopper."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.ragged import Integers

NO_LABEL = -1


@dataclass(frozen=True)
class Labels:
    """A dictionary-coded column: row `i` has `values[codes[i]]`, or none if its code is -1.

    `values` are distinct, in no set order, and some may be unused. They are text in an object
    array, or 64-bit digests.

    >>> Labels.of(["web", None, "till", "web"]).take(np.array([3, 1])).tolist()
    ['web', None]
    """

    values: NDArray[Any]
    codes: Integers

    @classmethod
    def of(cls, texts: Iterable[str | None]) -> "Labels":
        """None and "" are no label."""
        code_of: dict[str, int] = {}
        codes = [code_of.setdefault(text, len(code_of)) if text else NO_LABEL for text in texts]
        return cls(np.fromiter(code_of, object, len(code_of)), np.array(codes, np.int32))

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, positions: Integers) -> "Labels":
        return Labels(self.values, self.codes[positions])

    def tolist(self) -> list[Any]:
        listed: list[Any] = np.append(self.values.astype(object), [None])[self.codes].tolist()
        return listed

    def counts(self) -> Integers:
        """How many rows have each value."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def among(self, wanted: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which rows have one of the values that the mask `wanted` picks."""
        return np.append(wanted, False)[self.codes]


def concatenate_labels(parts: Sequence[Labels | None], lengths: Sequence[int]) -> Labels | None:
    """The columns end to end. A part that is None stands for that many rows with no label."""
    given = [part.values for part in parts if part is not None and len(part.values)]
    if not given:
        return None
    every = np.concatenate(given)
    if every.dtype == object:
        merged = Labels.of(every.tolist())
    else:
        distinct, places = np.unique(every, return_inverse=True)
        merged = Labels(distinct, places.astype(np.int32))
    columns, first = list[Integers](), 0
    for part, length in zip(parts, lengths, strict=True):
        if part is None:
            columns.append(np.full(length, NO_LABEL, np.int32))
            continue
        recoded = np.append(merged.codes[first : first + len(part.values)], np.int32(NO_LABEL))
        columns.append(recoded[part.codes])
        first += len(part.values)
    return Labels(merged.values, np.concatenate(columns))
