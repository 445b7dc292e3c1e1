"""Searching, sorting and exporting one snapshot's itemsets, for the API and the report alike."""

import heapq
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Literal

from stream_lism.model.results import Itemset, SnapshotInfo

Order = Literal["rank", "support", "score", "size", "name"]

SORT_KEYS: dict[Order, Callable[[Itemset], float | str]] = {
    "rank": lambda itemset: 0,
    "support": lambda itemset: -itemset.support,
    "score": lambda itemset: -itemset.score,
    "size": lambda itemset: -len(itemset.items),
    "name": lambda itemset: itemset.name.lower(),
}


class Listing:
    """The itemsets of one snapshot, best first. A place is an index into them."""

    def __init__(self, info: SnapshotInfo, itemsets: Sequence[Itemset]) -> None:
        self.info = info
        self.itemsets = itemsets
        self.places = {itemset.id: place for place, itemset in enumerate(itemsets)}
        self._orders: dict[Order, list[int]] = {}

    @cached_property
    def texts(self) -> list[str]:
        """What a search looks through, for each itemset."""
        return [_searchable(*itemset.names, *itemset.items) for itemset in self.itemsets]

    def order(self, order: Order) -> list[int]:
        """Every place, sorted. Ties keep their rank."""
        if order not in self._orders:
            keys = list(map(SORT_KEYS[order], self.itemsets))
            self._orders[order] = sorted(range(len(keys)), key=keys.__getitem__)
        return self._orders[order]

    def select(self, search: str, order: Order, among: Sequence[Itemset] | None) -> list[int]:
        """The places of the itemsets that hold every word of the search."""
        places = self.order(order)
        if among is not None:
            allowed = {self.places.get(itemset.id) for itemset in among}
            places = [place for place in places if place in allowed]
        return _matching(search, self.texts, places) if search else places

    def row(self, place: int) -> dict[str, object]:
        """One itemset as a line of a spreadsheet."""
        itemset = self.itemsets[place]
        return {
            "rank": place + 1,
            "id": itemset.id,
            "name": itemset.name,
            "size": len(itemset.items),
            "score": itemset.score,
            "support": itemset.support,
            "estimated": itemset.estimated,
            "names": itemset.names,
            "items": itemset.items,
        }


class Directory:
    """The items of one snapshot, for search boxes. Those in the most itemsets come first."""

    def __init__(self, names: Mapping[str, str], itemsets: Sequence[Itemset]) -> None:
        self.names = names
        memberships = Counter(item for itemset in itemsets for item in itemset.items)
        self._items = sorted(names, key=lambda item: (-memberships[item], names[item]))
        self._texts = [_searchable(names[item], item) for item in self._items]

    def find(self, search: str, limit: int) -> list[str]:
        """Exact matches, then names that start with the search, then the rest."""
        wanted = _searchable(search.strip())

        def distance(place: int) -> tuple[bool, bool, bool]:
            text = self._texts[place]
            exact = wanted in text.split("\n")
            return self._items[place] != search, not exact, not text.startswith(wanted)

        found = _matching(search, self._texts, list(range(len(self._items))))
        return [self._items[place] for place in heapq.nsmallest(limit, found, key=distance)]


def _searchable(*texts: str) -> str:
    return unicodedata.normalize("NFC", "\n".join(dict.fromkeys(texts))).lower()


def _matching(search: str, texts: Sequence[str], places: list[int]) -> list[int]:
    for word in set(_searchable(search).split()):
        places = [place for place in places if word in texts[place]]
    return places
