"""Sums of money and other decimals as they are written: 3.5, "3,50 €", "$1,200.00" or "(2.00)"."""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import nan
from typing import Any

import numpy as np

from stream_lism.baskets.batch import Floats

_AMOUNT = re.compile(r"([^\d.,]*(?:[^\W\d]\. ?)?)([.,]?\d[\d.,' \xa0\u202f]*)(\D*)")
# A mark is a decimal one if it comes last, and not before a group of three digits.
_DECIMAL_COMMA = re.compile(r",(\d\d?|\d{4,})$|^0?,|\.\d{3}[.,]")
_DECIMAL_POINT = re.compile(r"\.(\d\d?|\d{4,})$|^0?\.|,\d{3}[.,]")
_SIGNS = frozenset("-(\N{MINUS SIGN}")


def amounts_of(values: Sequence[Any], decimal_comma: bool = False) -> Floats:
    """The numbers, NaN where there is none.

    `decimal_comma` says how to read 1,234 and 1.234, where the value itself cannot.

    >>> amounts_of([2, "3,50 €", "$1,200.00", "(2.00)", "1,234", "", None]).tolist()
    [2.0, 3.5, 1200.0, -2.0, 1234.0, nan, nan]
    """
    numbers = None
    if not decimal_comma or isinstance(values, np.ndarray):
        with suppress(TypeError, ValueError, OverflowError):
            numbers = np.asarray(values if isinstance(values, np.ndarray) else list(values), float)
    if numbers is None or numbers.ndim != 1:
        numbers = np.array([_amount(value, decimal_comma) for value in values], np.float64)
    return np.where(np.isinf(numbers), nan, numbers)


def has_decimal_commas(texts: Sequence[str]) -> bool:
    """Whether more of these numbers can only have a decimal comma than only a decimal point."""
    numbers = [match[2].strip() for text in texts if (match := _AMOUNT.fullmatch(text))]
    commas, points = (
        sum(bool(mark.search(number)) for number in numbers)
        for mark in (_DECIMAL_COMMA, _DECIMAL_POINT)
    )
    return commas > points


def _amount(value: Any, decimal_comma: bool) -> float:
    if isinstance(value, str) and (match := _AMOUNT.fullmatch(value[:100])):
        number = match[2].strip()
        comma = _DECIMAL_COMMA.search(number) or (
            decimal_comma and not _DECIMAL_POINT.search(number)
        )
        digits = re.sub(r"[^\d,]" if comma else r"[^\d.]", "", number).replace(",", ".")
        value = digits if _SIGNS.isdisjoint(match[1] + match[3][:1]) else f"-{digits}"
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return nan
