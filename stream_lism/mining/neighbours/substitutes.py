"""The items that can stand in for each item, from shoppers, categories and the graph of links."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.counts.window import WindowCounts
from stream_lism.mining.links.two_hop import best_first
from stream_lism.mining.neighbours.profiles import Neighbourhoods
from stream_lism.mining.neighbours.shoppers import (
    LEAST_SHOPPERS,
    Histories,
    Panels,
    candidates_for,
    panels_of,
    shared_shoppers,
)
from stream_lism.mining.suggestions.weights import NO_CATEGORY, Assortment
from stream_lism.model.recommending import Substitute

MOST_SUBSTITUTES = 10
# The chance that luck alone gives an item a substitute by its shoppers.
FALSE_ALARM = 0.02
# Far behind an item's best substitute come the things that merely suit the same households.
LEAST_SHARE_OF_BEST = 0.6
# One question works out this part of the items, so that many questions cost no more than all.
PARTS = 16
ITEMS_IN_A_TASK = 500

Scores = dict[int, dict[int, float]]


class Substitutes:
    """Each item's substitutes, best first. An item with a category gets only others of it.

    They are the items that its shoppers also buy, and its alternatives in the graph. With a
    category and no shoppers, it is enough to have much the same links.
    """

    def __init__(
        self,
        window: WindowCounts,
        shop: Assortment,
        histories: Histories | None,
        neighbourhoods: Neighbourhoods | None,
    ) -> None:
        self._shop, self._histories, self._neighbourhoods = shop, histories, neighbourhoods
        self._executor, self._items = window.executor, list(window.baskets.items)
        self._numbers = dict(zip(self._items, range(len(self._items)), strict=True))
        places = np.array([shop.numbers.get(item, -1) for item in self._items], np.int64)
        self._listed = places >= 0
        self._groups = np.array([*shop.filed, NO_CATEGORY], np.int32)[places]
        self._parts: dict[int, dict[str, tuple[Substitute, ...]]] = {}

    def of(self, item: str) -> tuple[Substitute, ...]:
        if item not in self._numbers:
            return ()
        part = self._numbers[item] % PARTS
        if part not in self._parts:
            self._parts[part] = dict(self._found(np.arange(part, len(self._items), PARTS)))
        return self._parts[part].get(item, ())

    def __iter__(self) -> Iterator[tuple[str, tuple[Substitute, ...]]]:
        """Every item that has any."""
        return self._found(np.arange(len(self._items)))

    def _found(self, items: Integers) -> Iterator[tuple[str, tuple[Substitute, ...]]]:
        items = items[self._listed[items]]
        scores = self._by_shoppers(items)
        for item in self._by_links.keys() & set(items.tolist()):
            scores[item] = self._by_links[item] | scores[item]
        ranked = {
            item: sorted(own, key=lambda other: (-own[other], other))[:MOST_SUBSTITUTES]
            for item, own in sorted(scores.items())
        }
        counts = iter(self._shoppers_of_both(ranked))
        for item, others in ranked.items():
            rows = (self._row(item, b, scores[item][b], next(counts, None)) for b in others)
            yield self._items[item], tuple(rows)

    def _row(self, item: int, other: int, score: float, shoppers: int | None) -> Substitute:
        id = self._items[other]
        name, score = self._shop.names[self._shop.numbers[id]], round(min(score, 1), 4)
        # A count of one or two would tell of those shoppers.
        if self._histories is None or shoppers is None or 0 < shoppers < LEAST_SHOPPERS:
            return Substitute(id, name, score)
        share = round(shoppers / self._histories.buyers.item(item), 4)
        return Substitute(id, name, score, shoppers, share)

    def _shoppers_of_both(self, ranked: dict[int, list[int]]) -> list[int]:
        if self._histories is None or not ranked:
            return []
        lengths = np.zeros(len(self._items), np.int64)
        lengths[list(ranked)] = list(map(len, ranked.values()))
        others = np.array([other for own in ranked.values() for other in own], np.int32)
        counts: list[int] = shared_shoppers(self._histories, starts_of(lengths), others).tolist()
        return counts

    def _by_shoppers(self, items: Integers) -> Scores:
        scores: Scores = defaultdict(dict)
        if self._histories is None:
            return scores
        # A pair needs the more evidence, the more items there were to choose from: those of the
        # category, or those that have as many shoppers as the rarer of the two.
        buyers, sizes = self._histories.buyers, np.bincount(self._groups + 1)
        ranks, sizes[0] = np.searchsorted(np.sort(-buyers), -buyers, "right"), len(buyers)
        tasks = np.array_split(items, len(items) // ITEMS_IN_A_TASK + 1)
        shared = self._histories, self._panels, self._groups
        for found in self._executor.map(candidates_for, shared, tasks):
            rarer = np.maximum(ranks[found.items], ranks[found.others])
            choices = np.minimum(rarer, sizes[self._groups[found.items] + 1])
            sure = (found.surprise >= np.log(choices / FALSE_ALARM)) & self._listed[found.others]
            own, others, values = found.items[sure], found.others[sure], found.scores[sure]
            best, firsts = best_first(own, others, values), np.searchsorted(own, own)
            close = values[best] >= LEAST_SHARE_OF_BEST * values[best[firsts]]
            best = best[close & (np.arange(len(own)) - firsts < MOST_SUBSTITUTES)]
            columns = (column[best].tolist() for column in (own, others, values))
            for item, other, score in zip(*columns, strict=True):
                scores[item][other] = score
        return scores

    @cached_property
    def _panels(self) -> Panels:
        assert self._histories is not None
        return panels_of(self._histories)

    @cached_property
    def _by_links(self) -> Scores:
        scores: Scores = defaultdict(dict)
        if self._neighbourhoods is None:
            return scores
        source, alike = self._neighbourhoods.source, self._neighbourhoods.alike
        numbers = np.array([self._numbers.get(item, -1) for item in source.items], np.int64)
        items, others = numbers[alike.items], numbers[alike.others]
        groups = np.r_[self._groups, NO_CATEGORY]
        filed, same = groups[items] != NO_CATEGORY, groups[items] == groups[others]
        wanted = alike.exclusive & (same | ~filed) | filed & same & (self._histories is None)
        wanted &= (items >= 0) & (others >= 0)
        columns = (column[wanted].tolist() for column in (items, others, alike.likeness))
        for item, other, likeness in zip(*columns, strict=True):
            scores[item][other] = likeness
        return scores
