"""One frequent itemset and one rule. Importing them loads no numerical library."""

from msgspec import Struct, field


class FrequentItemset(Struct, frozen=True, gc=False):
    """Items in id order, with the number and the share of baskets that hold them all."""

    items: tuple[str, ...]
    names: tuple[str, ...]
    support: int
    share: float
    estimated: bool = False


class Rule(Struct, frozen=True, gc=False):
    """`support` counts the baskets that hold both sides, and `if_support` those with the left.

    A `negative` rule reads "if, so not then". Its measures are those of the plain rule, so its
    interest is below 0 and its lift below 1.
    """

    if_: tuple[str, ...] = field(name="if")
    then: tuple[str, ...]
    if_names: tuple[str, ...]
    then_names: tuple[str, ...]
    support: int
    if_support: int
    then_support: int
    confidence: float
    interest: float
    lift: float
    negative: bool = False
    estimated: bool = False
