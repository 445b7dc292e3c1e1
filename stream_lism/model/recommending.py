"""What recommenders ask for and get back, besides suggestions."""

from collections.abc import Iterable
from typing import TypedDict

from msgspec import Struct

from stream_lism.model.results import Neighbour


class Related(Neighbour, frozen=True):
    """An item that is bought with another. `score` is their consistency.

    `attach` is the share of the other's baskets that hold this one, and `lift` is that over its
    share of all baskets. A snapshot of an earlier release has neither.
    """

    attach: float | None = None
    lift: float | None = None


class Substitute(Neighbour, frozen=True):
    """An item that can stand in for another.

    `shoppers` counts the other's shoppers who also buy this one, and `share` is their share; both
    are None where shoppers are not known. A `fallback` is only a best-seller of the same category.
    """

    shoppers: int | None = None
    share: float | None = None
    fallback: bool = False


class Unavailable(Struct, frozen=True):
    """An item that is not to be recommended for now, in one store or, with None, in any."""

    item: str
    name: str
    store: str | None = None


class Restrictions(TypedDict, total=False):
    """What one request may be given. They change nothing that is mined or fitted.

    `exclude` takes ids, names and patterns, and `only` ids and names. `category` is a value of
    any category column. `store` also leaves out what is unavailable there. `include_stopped`
    brings back the items that have stopped selling.
    """

    exclude: str | int | Iterable[str | int]
    only: str | int | Iterable[str | int] | None
    category: str | None
    store: str | int | None
    include_stopped: bool


class Availability:
    """The unavailable items of each store, in memory. The store "" is the whole chain."""

    def __init__(self) -> None:
        self._listed: dict[str, frozenset[str]] = {}

    def stores(self) -> list[str]:
        return sorted(self._listed)

    def listed(self, store: str) -> frozenset[str]:
        return self._listed.get(store, frozenset())

    def unavailable_in(self, store: str, revision: bytes | None = None) -> list[frozenset[str]]:
        """The lists that hold there and are not empty: the chain's, and the store's own.

        A caller that knows the `revision` of all the lists can spare Redis a round trip.
        """
        return [own for name in {"", store} if (own := self._listed.get(name))]

    def add(self, items: list[str], store: str) -> list[str]:
        """Returns those that are new."""
        before = self.listed(store)
        self._listed[store] = before.union(items)
        return [item for item in items if item not in before]

    def remove(self, items: list[str], store: str) -> list[str]:
        """Returns those that were there."""
        before = self.listed(store)
        self._listed[store] = before.difference(items)
        return [item for item in items if item in before]
