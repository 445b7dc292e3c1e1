"""Support thresholds: from the user's number to a count, and a workable one when it is too low."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import TypeVar

from stream_lism.model.errors import InputError

Result = TypeVar("Result")

MOST_RESULTS = 2_000_000
# Advice aims well below the limit, which makes it quick to find and its result quick to use.
MOST_ADVISED = 100_000


@dataclass(frozen=True)
class Population:
    """The number of `baskets` being searched, which may be only the share `sample` of them all."""

    baskets: int
    sample: float = 1.0

    def minimum(self, min_support: float) -> int:
        """How many of the baskets at hand meet a count, or a share below 1."""
        valid = isinstance(min_support, Real) and 0 < min_support < math.inf
        if not valid or (min_support > 1 and min_support % 1):
            raise InputError(
                "the minimum support must be a whole number of baskets or a share between 0 and 1,"
                f" not {min_support!r}"
            )
        whole = self.baskets if min_support < 1 else self.sample
        return min(least_count(min_support, whole), self.baskets + 1)

    def within_limit(
        self, attempt: Callable[[int, int], Result | None], minimum: int, limit: int, what: str
    ) -> Result:
        """The result of `attempt(minimum, limit)`, or for None an error with a workable minimum."""
        result = attempt(minimum, limit)
        if result is not None:
            return result
        too_low, enough = minimum, self.baskets + 1
        while enough > too_low + 1 and enough > min(1.2 * too_low, self.baskets):
            middle = max(too_low + 1, math.isqrt(too_low * enough))
            if attempt(middle, min(limit, MOST_ADVISED)) is None:
                too_low = middle
            else:
                enough = middle
        advice = f"A minimum support of {math.floor(enough / self.sample)} works"
        if enough > self.baskets:
            advice = "Even the highest minimum support gives very many"
        raise InputError(
            f"a minimum support of {self.describe(minimum)} gives too many {what} to go through"
            f" (the limit is {limit:,}). {advice}; a maximum size may help."
        )

    def describe(self, count: int) -> str:
        return f"{round(count / self.sample):,} of {round(self.baskets / self.sample):,} baskets"

    def notes(self) -> list[str]:
        if self.sample == 1:
            return []
        return [f"Supports are estimated from {100 * self.sample:.3g}% of the baskets."]


def least_count(share: float, whole: float) -> int:
    """The least positive count with `count / whole >= share`, which a product can miss by one.

    >>> least_count(0.07, 100), math.ceil(0.07 * 100)
    (7, 8)
    """
    count = max(1, math.ceil(share * whole) - 1)
    return count + 1 if whole and count / whole < share else count


def check_between(name: str, value: float | None, low: float, high: float = math.inf) -> None:
    """Refuse a value that is given and out of range."""
    if value is not None and not (isinstance(value, Real) and low <= value <= high):
        allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be {allowed}, not {value!r}")
