"""One whole version of the itemsets, and which of them a cart touches."""

from collections import defaultdict
from collections.abc import Iterable

from stream_lism.model.results import Intent, Itemset, SnapshotInfo


class SnapshotIndex:
    """Never changed once made, so any thread may read it."""

    def __init__(self, info: SnapshotInfo | None = None, itemsets: Iterable[Itemset] = ()) -> None:
        self.info = info
        ranked = sorted(itemsets, key=lambda s: (-s.score, -len(s.items), s.id))
        self.itemsets = {itemset.id: itemset for itemset in ranked}
        self._by_item: defaultdict[str, list[Itemset]] = defaultdict(list)
        for itemset in ranked:
            for item in itemset.items:
                self._by_item[item].append(itemset)

    @property
    def version(self) -> int:
        return self.info.version if self.info else 0

    def intents(self, cart: Iterable[str]) -> list[Intent]:
        """The most members held come first, then the fewest missing, then the best score."""
        held = set(cart)
        touched = {itemset.id: itemset for item in held for itemset in self._by_item.get(item, ())}
        intents = [_intent(itemset, held) for itemset in touched.values()]
        intents.sort(key=lambda i: (-len(i.held), len(i.missing), -i.itemset.score, i.itemset.id))
        return intents


def _intent(itemset: Itemset, cart: set[str]) -> Intent:
    held = tuple(item for item in itemset.items if item in cart)
    missing = tuple(item for item in itemset.items if item not in cart)
    # The attach rates are among the baskets that hold two members, or three of more than five.
    shown = min(1, len(held) / (3 if len(itemset.items) > 5 else 2))
    rates = zip(itemset.items, itemset.attach, strict=False)
    scores = tuple(round(shown * rate, 4) for item, rate in rates if item not in cart)
    return Intent(itemset, held, missing, scores)
