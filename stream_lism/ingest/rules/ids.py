"""A basket's id as text, from the one or more fields that make it up."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_lism.model.errors import InputError
from stream_lism.model.items import MAX_ITEM_LENGTH, clean_item


def ids_of(parts: Sequence[Sequence[Any]], size: int) -> tuple[NDArray[np.object_], dict[int, str]]:
    """Each basket's id from the columns of its parts, None if a part is blank; and the faults.

    >>> ids_of([["a/b", "a", ""], ["c", "b/c", 7]], 3)[0].tolist()
    ['a%2Fb/c', 'a/b%2Fc', None]
    """
    faults: dict[int, str] = {}
    columns = [_texts(part, faults) for part in parts]
    ids = np.full(size, None)
    if len(columns) == 1:
        ids[:] = columns[0]
    elif columns:
        ids[:] = list(map("/".join, zip(*map(_escaped, columns), strict=True)))
    for column in columns:
        if not all(column):
            ids[~np.fromiter(map(bool, column), bool, size)] = None
    return ids, faults


def _texts(values: Sequence[Any], faults: dict[int, str]) -> Sequence[Any]:
    kinds = set(map(type, values))
    if kinds <= {str, type(None)}:
        return values
    if kinds == {int} and max(map(abs, values)) < 10**MAX_ITEM_LENGTH:
        return list(map(str, values))
    texts = [""] * len(values)
    for at, value in enumerate(values):
        try:
            texts[at] = value if isinstance(value, str) else clean_item(value)
        except (InputError, ValueError):
            faults[at] = f"the basket's id has more than {MAX_ITEM_LENGTH} characters"
    return texts


def _escaped(parts: Sequence[str | None]) -> list[str]:
    """Without slashes, so that different parts never join into one id."""
    return [part.replace("%", "%25").replace("/", "%2F") if part else "" for part in parts]
