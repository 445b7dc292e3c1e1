"""Searching, sorting and exporting one snapshot's itemsets, for the API and the report alike."""

import heapq
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Literal

from msgspec import to_builtins

from stream_lism.model.results import Explanation, Itemset, SnapshotInfo
from stream_lism.model.tables import Found
from stream_lism.query.answers import Answers
from stream_lism.query.export import write_csv
from stream_lism.web.replies import ItemMatch, ItemMatches, Stated

Order = Literal["rank", "reach", "shoppers", "revenue", "support", "score", "size", "name"]

SORT_KEYS: dict[Order, Callable[[Itemset], float | str]] = {
    "rank": lambda itemset: 0,
    "reach": lambda itemset: -itemset.reach,
    "shoppers": lambda itemset: -itemset.shoppers,
    "revenue": lambda itemset: -(itemset.revenue or 0),
    "support": lambda itemset: -itemset.support,
    "score": lambda itemset: -itemset.score,
    "size": lambda itemset: -len(itemset.items),
    "name": lambda itemset: itemset.name.lower(),
}
MOST_PAIRS = 5

# What a search ignores: apostrophes, and the accents of Latin, Greek, Hebrew and Arabic.
# page/search.js folds text in the same way, to mark matches and to search a report.
_IGNORED = re.compile("['`\u2018\u2019\u02bc\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_PLAIN = str.maketrans(
    {"\u0131": "i", "ø": "o", "ł": "l", "đ": "d", "ß": "ss", "æ": "ae", "œ": "oe", "ς": "\u03c3"}
)


class Listing:
    """The itemsets of one snapshot, best first. A place is an index into them."""

    def __init__(self, info: SnapshotInfo, itemsets: Found[Itemset]) -> None:
        self.info = info
        self.itemsets = itemsets
        self.places = {itemset.id: place for place, itemset in enumerate(itemsets)}
        self._orders: dict[Order, list[int]] = {}

    @cached_property
    def _texts(self) -> list[str]:
        return [_folded(each.name, *each.names, *each.items) for each in self.itemsets]

    def order(self, order: Order) -> list[int]:
        """Every place, sorted. Ties keep their rank."""
        if order not in self._orders:
            keys = list(map(SORT_KEYS[order], self.itemsets))
            self._orders[order] = sorted(range(len(keys)), key=keys.__getitem__)
        return self._orders[order]

    def select(
        self, search: str, order: Order, among: Sequence[Itemset] | None, kind: str | None
    ) -> list[int]:
        """The places of the itemsets that hold every word of the search."""
        places = self.order(order)
        if among is not None:
            allowed = {self.places.get(itemset.id) for itemset in among}
            places = [place for place in places if place in allowed]
        if kind:
            places = [place for place in places if self.itemsets[place].kind == kind]
        return _matching(search, self._texts, places) if search else places

    def csv_lines(self, places: Iterable[int], stated: Stated) -> list[str]:
        """A header, then a line for each of these itemsets."""
        lines: list[str] = []

        class Lines(io.StringIO):
            def write(self, line: str) -> int:  # The csv module writes each row with one call.
                lines.append(line)
                return len(line)

        write_csv((self._row(place, stated) for place in places), Lines(), Itemset)
        return lines

    def _row(self, place: int, stated: Stated) -> dict[str, object]:
        itemset = self.itemsets[place]
        about = {"scope": str(stated.scope), "exclusions": stated.exclusions}
        return {"rank": place + 1, **to_builtins(itemset), "size": len(itemset.items), **about}


class Directory:
    """The items of one snapshot for search boxes, best-selling first."""

    def __init__(self, names: Mapping[str, str], sales: Mapping[str, int]) -> None:
        rows = (ItemMatch(item, name, sales.get(item, 0)) for item, name in names.items())
        self._rows = sorted(rows, key=lambda row: (-row.baskets, row.name))
        self._texts = [_folded(row.name, row.item) for row in self._rows]

    def find(self, search: str, limit: int) -> ItemMatches:
        """An id that has a name of its own, then matches at the starts of words, then the rest."""
        starts = [re.compile(rf"(?<!\w){re.escape(word)}") for word in _folded(search).split()]

        def distance(place: int) -> tuple[bool, bool]:
            row, text = self._rows[place], self._texts[place]
            is_its_id = row.item == search.strip() != row.name
            return not is_its_id, not all(start.search(text) for start in starts)

        found = _matching(search, self._texts, list(range(len(self._rows))))
        best = heapq.nsmallest(limit, found, key=distance)
        return ItemMatches([self._rows[place] for place in best], len(found))


def item_sales(answers: Answers) -> dict[str, int]:
    """How many baskets hold each item."""
    import numpy as np

    baskets, kept_share = answers.baskets()
    counts = np.bincount(baskets.members, minlength=len(baskets.items)) / kept_share
    return dict(zip(baskets.items, counts.round().astype(int).tolist(), strict=True))


def strongest_pairs(answers: Answers, itemset: Itemset) -> list[Explanation]:
    """The counts of an itemset's most consistent pairs."""
    links = heapq.nlargest(MOST_PAIRS, answers.links(itemset.items), lambda link: link.consistency)
    return [answers.explain(*link.items) for link in links]


def _folded(*texts: str) -> str:
    text = unicodedata.normalize("NFKD", "\n".join(dict.fromkeys(texts))).lower()
    return _IGNORED.sub("", text).translate(_PLAIN)


def _matching(search: str, texts: Sequence[str], places: list[int]) -> list[int]:
    for word in set(_folded(search).split()):
        places = [place for place in places if word in texts[place]]
    return places
