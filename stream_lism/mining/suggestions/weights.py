"""The suggestion model as it is stored and fetched: one row an item, and the best-sellers."""

from msgspec import Struct

# Weights are stored as whole numbers of this fraction, which halves their JSON.
WEIGHT_UNITS = 10_000


class ItemWeights(Struct, frozen=True, omit_defaults=True):
    """What holding one item, called `name`, adds to the chance of each other item.

    `names` are the display names of the keys of `weights`, in order, or empty if none has one.
    """

    name: str
    weights: dict[str, int]
    names: tuple[str, ...] = ()


class Popular(Struct, frozen=True, omit_defaults=True):
    """The best-sellers, best first, with their shares of baskets and their weights in any cart."""

    items: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    baselines: tuple[int, ...] = ()
