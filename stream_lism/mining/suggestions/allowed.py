"""Which items one request may be given, and the best-sellers among them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from heapq import merge
from itertools import groupby, takewhile

from stream_lism.mining.suggestions.weights import Assortment, Path
from stream_lism.model.exclusions import Exclusions


@dataclass(slots=True)
class Allowed:
    """A request's restrictions, as a test of one item.

    The `unavailable` lists and `only` hold ids or names. An item must be filed under one of
    `paths`, if they are given, and in none of the categories `taken`.
    """

    assortment: Assortment
    exclusions: list[Exclusions]
    unavailable: Iterable[Collection[str]] = ()
    only: Collection[str] | None = None
    paths: Collection[Path] | None = None
    taken: Collection[Path] = ()
    include_stopped: bool = False

    def __call__(self, item: str, name: str, number: int | None) -> bool:
        """`number` is None for an item that is newer than the assortment."""
        if number is not None and self.assortment.stopped[number] and not self.include_stopped:
            return False
        for listed in self.unavailable:
            if item in listed or name in listed:
                return False
        if self.only is not None and not (item in self.only or name in self.only):
            return False
        if self.paths is not None or self.taken:
            path = self.assortment.path(number)
            if path[: self.assortment.depth] in self.taken:
                return False
            if self.paths is not None and path not in self.paths:
                return False
        return not (self.exclusions and any(own.covers(item, name) for own in self.exclusions))

    def best_sellers(self, under: Path = ()) -> Iterator[int]:
        """The numbers of the allowed items of a category, or of the whole chain, best first."""
        shop = self.assortment
        numbers: Iterable[int] = range(len(shop.items))
        if under:
            numbers = shop.members[under]
        elif self.only is not None and all(item in shop.numbers for item in self.only):
            numbers = sorted(shop.numbers[item] for item in self.only)
        elif self.paths is not None:
            numbers = (at for at, _ in groupby(merge(*map(shop.members.__getitem__, self.paths))))
        selling = takewhile(shop.shares.__getitem__, numbers)
        return (at for at in selling if self(shop.items[at], shop.names[at], at))
