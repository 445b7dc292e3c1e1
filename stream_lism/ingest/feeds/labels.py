"""Basket ids and display names, as text."""

from collections.abc import Mapping, Sequence
from itertools import filterfalse
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_lism.ingest.feeds.faults import map_past_errors
from stream_lism.model.errors import InputError
from stream_lism.model.items import MAX_ITEM_LENGTH, clean_item

TOO_LONG = f"the basket's id has more than {MAX_ITEM_LENGTH} characters"


def ids_of(parts: list[list[Any]], size: int) -> tuple[NDArray[np.object_], dict[int, str]]:
    """Each basket's id from the columns of its parts, None if a part is blank; and the faults."""
    faults: dict[int, str] = {}
    columns = [_texts(part, faults) for part in parts]
    ids = np.full(size, None)
    if len(columns) == 1:
        ids[:] = columns[0]
        if not all(columns[0]):
            ids[ids == ""] = None
    elif columns:
        keys = list(zip(*columns, strict=True))
        ids[:] = list(map({key: _joined(key) for key in set(keys)}.get, keys))
    return ids, faults


def _texts(values: list[Any], faults: dict[int, str]) -> list[Any]:
    kinds = set(map(type, values))
    if kinds <= {str, type(None)}:
        return values
    if kinds == {int} and max(map(abs, values)) < 10**MAX_ITEM_LENGTH:
        return list(map(str, values))
    texts, failures = map_past_errors(_text, values, (ValueError,), "")
    faults.update(dict.fromkeys(failures, TOO_LONG))
    return texts


def _text(value: object) -> str:
    return value if isinstance(value, str) else clean_item(value)


def _joined(parts: tuple[str | None, ...]) -> str | None:
    """Escaped, so that different parts never give one id."""
    escaped = [part.replace("%", "%25").replace("/", "%2F") for part in parts if part]
    return "/".join(escaped) if len(escaped) == len(parts) else None


def names_of(items: Sequence[str], given: Mapping[Any, Any]) -> dict[str, str]:
    """The display names of clean items, from names that a feed gave to raw ones."""
    if not given:
        return {}
    labels = list(map(given.get, items))
    if None in labels:
        unclean = list(filterfalse(set(items).__contains__, given))
        cleaned, _ = map_past_errors(clean_item, unclean, (InputError,), "")
        renamed = dict(zip(cleaned, map(given.get, unclean), strict=True))
        labels = list(map(given.get, items, map(renamed.get, items)))
    return {
        item: text
        for item, label in zip(items, labels, strict=True)
        if label and (text := str(label).strip()[:MAX_ITEM_LENGTH])
    }
