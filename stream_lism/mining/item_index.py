"""A snapshot arranged by item, as Redis stores it and as queries read it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from stream_lism.mining.links.explanation import Calibration, ItemProfile
from stream_lism.mining.suggestions.weights import Assortment, ItemWeights
from stream_lism.model.errors import InputError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.recommending import Related, Substitute
from stream_lism.model.results import Itemset

# An item's list is cut at either limit: the paper's method can put it in thousands of cliques.
MOST_ITEMSETS_LISTED = 25
MOST_MEMBERS_LISTED = 500
MOST_NAMESAKES = 10

# The fields of an `Entry` that are read only on request. Each is also the name of a Redis hash.
Part = Literal["itemsets", "overflow", "related", "substitutes", "profile", "weights"]
RECOMMENDING = frozenset({"related", "substitutes", "weights"})
Positions = dict[str, list[int]]


class Entry(Struct, frozen=True):
    """What is known of the item that some text stands for. `name` is None if there is none.

    `namesakes` lists items where the text is the display name of several. `overflow` counts the
    itemsets that did not fit in `itemsets`.
    """

    item: str
    name: str | None = None
    namesakes: Sequence[str] = ()
    itemsets: Sequence[Itemset] = ()
    overflow: int = 0
    related: tuple[Related, ...] = ()
    substitutes: tuple[Substitute, ...] = ()
    profile: ItemProfile | None = None
    weights: ItemWeights | None = None

    @property
    def ambiguity(self) -> str:
        return (
            f"Several items are called {self.item}. Give an id, such as"
            f" {', '.join(self.namesakes)}."
        )

    def unambiguous(self) -> "Entry":
        if self.namesakes:
            raise InputError(self.ambiguity)
        return self


class Lookup(Struct, frozen=True):
    """Entries from one snapshot. `calibration` comes with profiles.

    The parts that recommend come with the `assortment`, once a model is fitted, and with the
    `version` of the snapshot that they were made from. `availability` is the revision of what is
    unavailable.
    """

    entries: Sequence[Entry]
    exclusions: Exclusions
    calibration: Calibration = Calibration()
    assortment: Assortment | None = None
    version: int | None = None
    availability: bytes | None = None

    def obstacle(self, entry: Entry) -> str | None:
        """Why an item can have no results, if it cannot."""
        if self.exclusions.covers(entry.item, entry.name):
            return f"{entry.name or entry.item} is excluded."
        if entry.name is None:
            return f"{entry.item} is unknown: it is in no basket that was mined."
        return None


def has_room(itemsets: int, members: int) -> bool:
    """Whether an item's list of this size takes another itemset."""
    return itemsets < MOST_ITEMSETS_LISTED and members < MOST_MEMBERS_LISTED


def positions_by_item(itemsets: Sequence[Itemset]) -> tuple[Positions, Positions]:
    """For each item, where its best itemsets stand; and where the rest do, if there are more."""
    listed: defaultdict[str, list[int]] = defaultdict(list)
    for position, itemset in enumerate(itemsets):
        for item in itemset.items:
            listed[item].append(position)
    rest = {}
    for item, own in listed.items():
        kept = members = 0
        while kept < len(own) and has_room(kept, members):
            members += len(itemsets[own[kept]].items)
            kept += 1
        if kept < len(own):
            rest[item] = own[kept:]
            del own[kept:]
    return dict(listed), rest


def ids_by_name(names: Mapping[str, str]) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The item of each display name that has one, and some items of each that has several."""
    ids: dict[str, str] = {}
    namesakes: dict[str, list[str]] = {}
    for item, name in names.items():
        if name not in names and (first := ids.setdefault(name, item)) != item:
            namesakes.setdefault(name, [first]).append(item)
    for name, items in namesakes.items():
        items.sort()
        del ids[name], items[MOST_NAMESAKES:]
    return ids, namesakes
