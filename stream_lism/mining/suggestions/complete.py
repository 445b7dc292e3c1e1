"""Ranking the completions of a cart: the same for files, Redis and HTTP. It needs no numpy."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice, zip_longest
from operator import itemgetter

from msgspec.structs import replace

from stream_lism.mining.item_index import Entry
from stream_lism.mining.suggestions.allowed import Allowed
from stream_lism.mining.suggestions.weights import (
    SHARE_UNITS,
    WEIGHT_UNITS,
    Assortment,
    ItemWeights,
    Path,
)
from stream_lism.model.results import Itemset, Suggestion, told_apart
from stream_lism.model.tables import Found

# Overlapping itemsets could otherwise fill the whole list with last missing members.
MOST_PROMOTED = 3
MOST_NAMED = 3  # The held items that a reason names.
# A new product borrows the weights of this many of its category's best-sellers.
MOST_LENDERS = 3

LookUp = Callable[[list[str]], Sequence[Entry]]


class Scores:
    """The sums of some held items' rows of weights. Items are numbered as in the assortment."""

    def __init__(self, rows: Mapping[int, ItemWeights], shop: Assortment) -> None:
        self._rows, self._shop = rows, shop

    def of(self, item: str) -> int:
        weights = [row.weights[item] for row in self._rows.values() if item in row.weights]
        return sum(weights, self._shop.baseline_of.get(item, 0)) if weights else 0

    def best_first(self) -> Iterator[tuple[int, int, int, list[int]]]:
        """Each item with a positive score, that score, and its `_causes`. Ties go by sales."""
        sums: dict[str, int] = {}
        so_far, baseline_of = sums.get, self._shop.baseline_of
        for row in self._rows.values():
            for item, weight in row.weights.items():
                sums[item] = so_far(item, 0) + weight
        for item in sums.keys() & baseline_of.keys():
            sums[item] += baseline_of[item]
        numbers, score_of = self._shop.numbers, itemgetter(1)
        for score, tied in groupby(sorted(sums.items(), key=score_of, reverse=True), score_of):
            if score <= 0:
                return
            for number in sorted(numbers[item] for item, _ in tied if item in numbers):
                yield number, score, *self._causes(number)

    def _causes(self, number: int) -> tuple[bool, list[int]]:
        """Whether held items are linked to a ranked one, and those of that kind that add most."""
        item = self._shop.items[number]
        adding = [
            (item in islice(row.weights, row.linked), weight, held)
            for held, row in self._rows.items()
            if (weight := row.weights.get(item, 0)) > 0
        ]
        best = sorted(adding, reverse=True)[:MOST_NAMED]
        linked = bool(best) and best[0][0]
        return linked, [held for kind, _, held in best if kind == linked]


def complete(
    cart: Sequence[Entry], allowed: Allowed, top: int, look_up: LookUp, scoring: type[Scores]
) -> Found[Suggestion]:
    """The `top` items most likely to join a cart, each with its reason.

    An item's score is its baseline and its weights in the rows of the held items, plus 1 if it is
    all that the cart lacks of an itemset. Fallbacks fill any places left: first for each product
    that is too new to have weights, then the chain's best-sellers.
    """
    shop, held = allowed.assortment, {entry.item: entry for entry in cart}
    passed = set(held)
    found = Found(_ranked(held, allowed, passed, top, scoring))
    basis = "go by its categories"
    if len(found) < top:
        numbers = (shop.numbers.get(entry.item) for entry in cart if not entry.weights)
        paths = [path for path in dict.fromkeys(map(shop.path, numbers)) if path]
        lists = [_for_new_product(path, allowed, passed, top, look_up) for path in paths]
        found += islice(_in_turn(lists, passed), top - len(found))
        if not (found and found[0].fallback):
            basis = "are best-sellers"
            found += islice(_in_turn([_best_sellers((), allowed)], passed), top - len(found))
    if unknown := [item for item in held if item not in shop.numbers]:
        more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        found.notes.append(f"Unknown or excluded, so ignored: {', '.join(unknown[:5])}{more}.")
    if not found:
        found.notes.append("There is no other item to suggest.")
    elif found[0].fallback:
        cause = "Nothing is known to go with this cart" if held else "The cart is empty"
        found.notes.append(f"{cause}, so these {basis}.")
    return found


def _ranked(
    held: Mapping[str, Entry], allowed: Allowed, passed: set[str], top: int, scoring: type[Scores]
) -> list[Suggestion]:
    """What the model and the itemsets suggest. These items, and alternatives, join `passed`."""
    shop = allowed.assortment
    items, names, numbers = shop.items, shop.names, shop.numbers
    rows = {
        numbers[i]: entry.weights for i, entry in held.items() if entry.weights and i in numbers
    }
    for row in rows.values():
        passed.update(row.instead)
    scores = (scoring if rows else Scores)(rows, shop)
    completing, last_members = _itemsets_to_complete(held)

    promoted = []
    for item in last_members - passed:
        itemset, number = completing[item], numbers.get(item)
        if allowed(item, name := itemset.names[itemset.items.index(item)], number):
            promoted.append((-scores.of(item), item, name))
    found = [
        _completion(item, name, WEIGHT_UNITS + max(-score, 1), completing[item], held)
        for score, item, name in sorted(promoted)[: min(top, MOST_PROMOTED)]
    ]
    passed.update(own.item for own in found)

    for number, score, linked, causes in scores.best_first() if len(found) < top else ():
        item, name = items[number], names[number]
        if item in passed or not allowed(item, name, number):
            continue
        if item in completing:
            found.append(_completion(item, name, score, completing[item], held))
        else:
            if not causes:
                continue
            because, labels = tuple([items[at] for at in causes]), [names[at] for at in causes]
            if len(labels) > 1 and len(set(labels)) < len(labels):
                labels = told_apart(because, labels)
            reason = ("goes with " if linked else "predicted from ") + ", ".join(labels)
            found.append(Suggestion(item, name, score / WEIGHT_UNITS, reason, None, because))
        passed.add(item)
        if len(found) == top:
            break
    return found


def _itemsets_to_complete(held: Mapping[str, Entry]) -> tuple[dict[str, Itemset], set[str]]:
    """The itemset that each item does most to complete, and the items that are one's last."""
    touched = {itemset.id: itemset for entry in held.values() for itemset in entry.itemsets}
    if not touched:
        return {}, set()
    begun, held_of = [], set(held).intersection
    for itemset in touched.values():
        present, size = len(held_of(itemset.items)), len(itemset.items)
        if present < size and (present > 1 or size == 2):
            is_last = present > 1 and size - present == 1
            begun.append((is_last, present, -size, itemset.score, itemset.id))
    completing: dict[str, Itemset] = {}
    last_members: set[str] = set()
    for is_last, *_, id in sorted(begun):
        completing.update(dict.fromkeys(touched[id].items, touched[id]))
        if is_last:
            last_members.update(touched[id].items)
    return completing, last_members


def _completion(
    item: str, name: str, score: int, itemset: Itemset, held: Mapping[str, Entry]
) -> Suggestion:
    because = tuple(filter(held.__contains__, itemset.items))
    verb = "completes" if len(because) + 1 == len(itemset.items) else "helps complete"
    reason = f"{verb} {itemset.name}"
    return Suggestion(item, name, score / WEIGHT_UNITS, reason, itemset.id, because)


def _for_new_product(
    path: Path, allowed: Allowed, passed: set[str], top: int, look_up: LookUp
) -> Iterator[Suggestion]:
    """In turn, the best-sellers of its category and what is bought with those."""
    shop = allowed.assortment
    for end in range(len(path), min(len(path), shop.depth) - 1, -1):
        under = path[:end]
        lenders = [shop.items[at] for at in shop.members[under][:MOST_LENDERS]]
        rows = {entry.item: replace(entry, itemsets=()) for entry in look_up(lenders)}
        reason = f"predicted from others in {under[-1]}"
        borrowed = (
            Suggestion(own.item, own.name, 0.0, reason, fallback=True)
            for own in _ranked(rows, allowed, set(passed), top, Scores)
        )
        yield from _in_turn([_best_sellers(under, allowed), borrowed], set(passed))


def _best_sellers(under: Path, allowed: Allowed) -> Iterator[Suggestion]:
    shop, what = allowed.assortment, f"best-seller of {under[-1]}" if under else "best-seller"
    for at in allowed.best_sellers(under):
        reason = f"{what}, in {100 * shop.shares[at] / SHARE_UNITS:.3g}% of baskets"
        yield Suggestion(shop.items[at], shop.names[at], 0.0, reason, fallback=True)


def _in_turn(lists: Iterable[Iterable[Suggestion]], passed: set[str]) -> Iterator[Suggestion]:
    """One from each list in turn, but none that has `passed`, which they then join."""
    for some in zip_longest(*lists):
        for suggestion in some:
            if suggestion and suggestion.item not in passed:
                passed.add(suggestion.item)
                yield suggestion
