"""The four measures of consistency: equations 5 to 9 of the paper.

They take numbers or arrays alike, given the matching `log`, so queries need no numpy.
"""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

Values = Any  # a number, or a numpy array of them
Log = Callable[[Values], Values]


def cosine(joint: Values, first: Values, second: Values, log: Log) -> Values:
    return joint / (first * second) ** 0.5


def jaccard(joint: Values, first: Values, second: Values, log: Log) -> Values:
    return joint / (first + second - joint)


def pmi(joint: Values, first: Values, second: Values, log: Log) -> Values:
    information = log(joint / (first * second))
    # Rounding error must not lift a pair that is exactly at chance above a threshold of 0.
    return abs(information) * (information > 1e-12)


def npmi(joint: Values, first: Values, second: Values, log: Log) -> Values:
    """The only pair of a feed would score 0/0. Its items are never apart, so it scores 1."""
    only = joint >= 1 - 1e-12
    return (pmi(joint, first, second, log) + only) / (only - log(joint))


MEASURES = {"cosine": cosine, "jaccard": jaccard, "pmi": pmi, "npmi": npmi}


class Scale(Struct, frozen=True):
    """A measure of consistency, and the smoothing that it adds to every pair of `items` items."""

    measure: str = "npmi"
    smoothing: float = 0
    items: int = 0

    def probability(self, count: Values, total: float) -> Values:
        return (count + self.smoothing) / self._smoothed(total)

    def consistency(
        self, count: Values, first: Values, second: Values, total: float, log: Log
    ) -> Values:
        """The consistency of a pair seen `count` times, from its items' marginals.

        >>> import math
        >>> Scale("jaccard").consistency(2, 4, 6, 16, math.log)
        0.25
        """
        added, whole = self.smoothing * (self.items - 1), self._smoothed(total)
        joint = self.probability(count, total)
        return MEASURES[self.measure](joint, (first + added) / whole, (second + added) / whole, log)

    def _smoothed(self, total: float) -> float:
        return total + self.smoothing * self.items * (self.items - 1) / 2
