"""Ids as text: what stands in for a missing one, and a basket's id from its fields."""

import re
from collections.abc import Sequence
from decimal import Decimal
from math import isfinite
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from stream_lism.ingest.rules.words import folded, spellings
from stream_lism.model.errors import InputError
from stream_lism.model.items import MAX_ITEM_LENGTH, clean_item

# Exports write ="007" or '007 so that a spreadsheet keeps the zeros.
_GUARDED = re.compile(r"""="([^"]*)"|'(\d+)""")
_ZERO = re.compile(r"0[-0]*|-1")


def id_text(value: object) -> str:
    """An id as it was before a spreadsheet or a data frame made 12.0 or ="12" of it."""
    if isinstance(value, float | Decimal) and isfinite(value) and value == int(value):
        return str(int(value))
    text = "" if value is None or value != value else str(value).strip()
    if text.isdecimal():
        return text if text.isascii() else normalize("NFKC", text)
    if text.startswith(("=", "'")) and (match := _GUARDED.fullmatch(text)):
        return (match[1] or match[2] or "").strip()
    return text[:-2] if text[-2:] == ".0" and text[:-2].isdigit() else text


def is_zero(text: str) -> bool:
    """Whether the text is what a numeric id field holds when it is not set."""
    return bool(_ZERO.fullmatch(text))


def is_stand_in(text: str, *, zero: bool = True) -> bool:
    """Whether the text says that there is no id. Pass `zero=False` where ids count from 0.

    >>> [is_stand_in(text) for text in ("(not set)", "NA", "0", "--", "007")]
    [True, True, True, True, False]
    """
    if text.isdigit() or text == "-1":
        return zero and is_zero(text)
    word = folded(text)
    if not word:
        return text.isascii() or text in "\N{EN DASH}\N{EM DASH}"
    return (
        text == "\\N"
        or word in spellings("no_id", "perhaps_no_id")
        or (len(text) > 9 and is_zero(text))
    )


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


def _escaped(parts: Sequence[Any]) -> Sequence[str]:
    """Without slashes, so that different parts never join into one id."""
    if None not in parts and "/" not in (whole := "".join(parts)) and "%" not in whole:
        return parts
    return [part.replace("%", "%25").replace("/", "%2F") if part else "" for part in parts]
