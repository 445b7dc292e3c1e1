"""Quantities as tills and exports write them: 2, 1,5, 0.75 kg, (3) or 3-."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.numbering import coded

# The spellings of "no value" that no product has, unlike Nan, NA or None.
NULLS = {"NULL", "null", "(null)", "\\N", "N/A", "n/a", "NaN", "<NA>", "(not set)"}

_QUANTITY = re.compile(r"([-+(]?) ?(\d[\d., ']*|[.,]\d+)(?:e[-+]?\d+)? ?(-?)\)? ?[^\W\d]*\.?")


def is_bought(quantity: object) -> bool | None:
    """Whether a line with this quantity is a purchase, or None if it is no quantity.

    Only the sign matters, so 1.234 and 1,234 need no telling apart. A blank counts as one.

    >>> [is_bought(quantity) for quantity in ("1,5", "(2)", 0, None, "many")]
    [True, False, False, True, None]
    """
    given = "" if quantity is None or quantity != quantity else str(quantity).strip()
    if not given or given in NULLS:
        return True
    if isinstance(quantity, int | float):
        return bool(quantity > 0)
    text = unicodedata.normalize("NFKC", given).lower().replace("\N{MINUS SIGN}", "-")
    if not (match := _QUANTITY.fullmatch(text)):
        return None
    before, digits, after = match.groups()
    return before in ("", "+") and not after and bool(digits.strip("0., '"))


def purchases(quantities: Sequence[Any]) -> tuple[Mask, Mask]:
    """Which of the quantities are purchases, and which cannot be read."""
    if isinstance(quantities, np.ndarray) or str not in set(map(type, quantities)):
        with suppress(TypeError, ValueError, OverflowError):
            numbers = np.asarray(quantities, np.float64).reshape(len(quantities))
            return ~(numbers <= 0), np.zeros(len(numbers), bool)
    distinct, codes = coded(quantities)
    signs = np.array(list(map(is_bought, distinct)), np.float64)[codes]
    return signs != 0, np.isnan(signs)
