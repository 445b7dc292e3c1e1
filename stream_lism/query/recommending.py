"""The questions that a recommender asks, and the restrictions that it may put on the answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TypeVar, Unpack

from stream_lism.mining.item_index import Entry, Lookup, Part
from stream_lism.mining.suggestions.allowed import Allowed
from stream_lism.mining.suggestions.complete import Scores, complete
from stream_lism.mining.suggestions.weights import Assortment
from stream_lism.model.errors import InputError, NoSnapshotError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.items import cart_items, clean_item, required_item
from stream_lism.model.recommending import (
    Availability,
    Related,
    Restrictions,
    Substitute,
    Unavailable,
)
from stream_lism.model.results import Suggestion
from stream_lism.model.scope import Scope
from stream_lism.model.tables import Found, check_range

Item = str | int
Items = Item | Iterable[Item]
Row = TypeVar("Row", Related, Substitute)
Result = TypeVar("Result")

# A category's best-sellers stand in for one of its items only if it is narrow: it has no more
# than this many items, or than this share of all.
NARROW_ITEMS = 20
NARROW_SHARE = 0.02
MOST_FALLBACKS = 5

_NO_ASSORTMENT = Assortment()
_NOT_FITTED = "The worker has not fitted the model yet."


class Recommending(ABC):
    """The part of `Answers` that recommends. Each result has the `version` that it came from."""

    _scoring = Scores

    def related(
        self, item: Item, top: int | None = None, **restrictions: Unpack[Restrictions]
    ) -> Found[Related]:
        """The items most consistently bought with this one, with their attach rate and lift."""
        lookup, entry, allowed = self._about_one(item, "related", top, restrictions)
        found = _allowed_of(entry.related, allowed, top)
        if obstacle := lookup.obstacle(entry):
            found = Found([], [obstacle])
        elif not entry.related:
            why = "none of its pairs was kept. `explain` tells why"
            found.notes.append(f"{entry.name} has no neighbours: {why}.")
        return self._stamped(found, Related, lookup)

    def substitutes(
        self, item: Item, top: int | None = None, **restrictions: Unpack[Restrictions]
    ) -> Found[Substitute]:
        """The items that are bought in this one's place. It need not be available itself."""
        lookup, entry, allowed = self._about_one(item, "substitutes", top, restrictions)
        found = _allowed_of(entry.substitutes, allowed, top)
        if lookup.exclusions.covers(entry.item, entry.name):
            found = Found([], [f"{entry.name or entry.item} is excluded."])
        elif not found and (alike := list(_of_same_category(entry.item, allowed))[:top]):
            found = Found(alike, ["No substitute is proven, so these are its category's best."])
        elif not entry.substitutes:
            unproven = (
                f"{entry.name} has no clear substitute. One takes shoppers who buy both, a"
                " category, or an item with the same links that it never meets."
            )
            found.notes.append(
                lookup.obstacle(entry) or (unproven if lookup.assortment else _NOT_FITTED)
            )
        return self._stamped(found, Substitute, lookup)

    def suggest(
        self,
        cart: Iterable[Item],
        top: int = 10,
        *,
        other_categories: bool = False,
        **restrictions: Unpack[Restrictions],
    ) -> Found[Suggestion]:
        """The items most likely to join a cart, each with its reason.

        With `other_categories`, none is of a category that the cart already has.
        """
        check_range(top)
        lookup = self._look_up(cart_items(cart), ("itemsets", "weights"))
        allowed = self._allowed(lookup, restrictions)
        if other_categories:
            shop = _with_categories(lookup)
            paths = (shop.path(shop.numbers.get(entry.item)) for entry in lookup.entries)
            allowed.taken = {path[: shop.depth] for path in paths if path}
        found = complete(lookup.entries, allowed, top, self._rows_of, self._scoring)
        if lookup.assortment is None:
            found.notes = [_NOT_FITTED]
        found.notes += [entry.ambiguity for entry in lookup.entries if entry.namesakes]
        return self._stamped(found, Suggestion, lookup)

    def unavailable(self, store: Item | None = None) -> Found[Unavailable]:
        """What is not to be recommended in a store, with the chain's entries; or every entry."""
        source = self._availability
        stores = source.stores() if store is None else ["", _store_id(store)]
        listed = [(own, item) for own in stores for item in sorted(source.listed(own))]
        entries = self._entries_of([item for _, item in listed])
        found = Found(
            Unavailable(item, entry.name or item, own or None)
            for (own, item), entry in zip(listed, entries, strict=True)
        )
        found.row_type, found.notes = Unavailable, [] if found else ["Nothing is unavailable."]
        return found

    def add_unavailable(self, items: Items, store: Item | None = None) -> Found[str]:
        """Stop recommending these items, in one store or in all. Returns the ids that are new."""
        entries = [entry.unambiguous() for entry in self._entries_of(_texts(items))]
        ids = list(dict.fromkeys(entry.item for entry in entries))
        added = Found(self._availability.add(ids, _store_id(store)))
        if unknown := [entry.item for entry in entries if entry.name is None]:
            more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
            added.notes.append(f"Listed, though in no basket yet: {', '.join(unknown[:5])}{more}.")
        return added

    def remove_unavailable(self, items: Items, store: Item | None = None) -> list[str]:
        """Recommend these items again. Returns the entries that were there."""
        texts = _texts(items)
        ids = [entry.item for entry in self._entries_of(texts)]
        return self._availability.remove(list(dict.fromkeys(ids + texts)), _store_id(store))

    @abstractmethod
    def _look_up(self, texts: list[str], parts: tuple[Part, ...]) -> Lookup: ...

    @abstractmethod
    def _basis(self) -> tuple[Scope, Exclusions]:
        """What the latest answer rested on. It must be cheap."""

    @cached_property
    def _availability(self) -> Availability:
        return Availability()

    def _rows_of(self, items: list[str]) -> list[Entry]:
        return list(self._look_up(items, ("weights",)).entries)

    def _entries_of(self, texts: list[str]) -> list[Entry]:
        try:
            return list(self._look_up(texts, ()).entries)
        except NoSnapshotError:
            return list(map(Entry, texts))

    def _about_one(
        self, item: Item, part: Part, top: int | None, restrictions: Restrictions
    ) -> tuple[Lookup, Entry, Allowed]:
        check_range(top)
        lookup = self._look_up([required_item(item)], (part,))
        return lookup, lookup.entries[0].unambiguous(), self._allowed(lookup, restrictions)

    def _allowed(self, lookup: Lookup, given: Restrictions) -> Allowed:
        for name in given.keys() - Restrictions.__optional_keys__:
            known = ", ".join(Restrictions.__annotations__)
            raise InputError(f"{name} is not an argument of this query; it can take {known}")
        allowed = Allowed(
            lookup.assortment or _NO_ASSORTMENT,
            [lookup.exclusions] if lookup.exclusions else [],
            self._availability.unavailable_in(_store_id(given.get("store")), lookup.availability),
            include_stopped=given.get("include_stopped", False),
        )
        if "exclude" in given and (entries := _texts(given["exclude"])):
            allowed.exclusions.append(Exclusions(entries))
        if (only := given.get("only")) is not None:
            allowed.only = set(_texts(only))
        if (category := given.get("category")) is not None:
            value = required_item(category).casefold()
            allowed.paths = _with_categories(lookup).paths_by_value.get(value)
            if allowed.paths is None:
                raise InputError(f"no item is in a category called {category}")
        return allowed

    def _stamped(
        self, found: Found[Result], row_type: type[Result], lookup: Lookup
    ) -> Found[Result]:
        found.row_type, found.version = row_type, lookup.version
        return found.about(self._basis()[0], lookup.exclusions)


def _allowed_of(rows: Iterable[Row], allowed: Allowed, top: int | None) -> Found[Row]:
    numbers = allowed.assortment.numbers
    kept = (row for row in rows if allowed(row.item, row.name, numbers.get(row.item)))
    found = Found(islice(kept, top))
    if rows and not found:
        found.notes.append("All are unavailable, no longer selling, or ruled out by the request.")
    return found


def _of_same_category(item: str, allowed: Allowed) -> Iterator[Substitute]:
    shop = allowed.assortment
    number = shop.numbers.get(item)
    path = shop.path(number)
    if path and len(shop.members[path]) <= max(NARROW_ITEMS, NARROW_SHARE * len(shop.items)):
        others = (at for at in allowed.best_sellers(path) if at != number)
        for at in islice(others, MOST_FALLBACKS):
            yield Substitute(shop.items[at], shop.names[at], 0.0, fallback=True)


def _with_categories(lookup: Lookup) -> Assortment:
    if lookup.assortment is None:
        raise NoSnapshotError("categories are not known until the worker has fitted the model")
    if not lookup.assortment.paths:
        raise InputError("no item has a category: give a catalogue, or a column of categories")
    return lookup.assortment


def _texts(items: Items) -> list[str]:
    listed = [items] if isinstance(items, str | int) else items
    return list(dict.fromkeys(required_item(item) for item in listed if clean_item(item)))


def _store_id(store: Item | None) -> str:
    """The chain as a whole has the empty id."""
    if store is None:
        return ""
    if not (text := str(store).strip()):
        raise InputError("a store needs an id; leave it out for the whole chain")
    return text
