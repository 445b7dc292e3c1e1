"""The measures of rules, from the supports of their sides."""

from dataclasses import dataclass

import numpy as np

from stream_lism.baskets.batch import Floats
from stream_lism.baskets.ragged import Integers


@dataclass(frozen=True)
class Measures:
    """Each measure is one division of whole numbers, so one that equals a threshold meets it."""

    left: Integers
    right: Integers
    both: Integers
    baskets: int

    @property
    def confidence(self) -> Floats:
        return self.both / self.left

    @property
    def interest(self) -> Floats:
        """The confidence, less the share of all baskets that hold the right side."""
        return (self.both * self.baskets - self.left * self.right) / (self.left * self.baskets)

    @property
    def lift(self) -> Floats:
        return self.both * self.baskets / (self.left * self.right)

    def as_mlxtend(self) -> dict[str, Floats]:
        """The numeric columns of mlxtend's `association_rules`, and then `interest`."""
        left, right, both = (side / self.baskets for side in (self.left, self.right, self.both))
        confidence, interest = self.confidence, self.interest
        leverage = interest * left
        return {
            "antecedent support": left,
            "consequent support": right,
            "support": both,
            "confidence": confidence,
            "lift": self.lift,
            "representativity": np.ones(len(both)),
            "leverage": leverage,
            "conviction": _ratio(1 - right, 1 - confidence, np.inf),
            "zhangs_metric": _ratio(leverage, np.maximum(both * (1 - left), left * (right - both))),
            "jaccard": both / (left + right - both),
            "certainty": _ratio(interest, 1 - right),
            "kulczynski": (confidence + both / right) / 2,
            "interest": interest,
        }


def _ratio(above: Floats, below: Floats, undefined: float = 0.0) -> Floats:
    ratios = np.full(len(above), undefined)
    np.divide(above, below, out=ratios, where=below != 0)
    return ratios
