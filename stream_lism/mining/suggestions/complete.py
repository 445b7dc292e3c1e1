"""Ranking the completions of a cart: the same for files, Redis and HTTP."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from stream_lism.mining.suggestions.weights import WEIGHT_UNITS, ItemWeights, Popular
from stream_lism.model.errors import InputError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Found, Itemset, Neighbour, Suggestion, told_apart

# Overlapping itemsets could otherwise fill the whole list with last missing members.
MOST_PROMOTED = 3
MOST_NAMED = 3  # The held items that a reason names.


def complete(
    cart: Iterable[str],
    rows: Mapping[str, ItemWeights],
    itemsets: Sequence[Itemset],
    popular: Popular,
    exclusions: Exclusions | None = None,
    top: int = 10,
    substitutes: Mapping[str, Iterable[Neighbour]] | None = None,
) -> Found[Suggestion]:
    """The `top` items most likely to join a cart of clean item ids, each with its reason.

    An item's score is its baseline and its weights in the rows of the held items, plus 1 if it is
    all that the cart lacks of an itemset. Best-sellers fill any places left, marked as a fallback.
    An item is passed over if it shares an itemset with a held one and is among its `substitutes`.
    """
    if top < 1:
        raise InputError(f"top must be at least 1, not {top}")
    exclusions = exclusions or Exclusions()
    held = dict.fromkeys(cart)
    known = {item: row for item in held if (row := rows.get(item)) is not None}
    needless = {*held, *_alternatives(itemsets, substitutes or {})}
    ranking = _Ranking(held, needless, known, itemsets, popular, exclusions)
    fallback = _best_sellers(popular, ranking, exclusions)
    suggestions = list(islice(chain(ranking, fallback), top))
    return Found(suggestions, _notes(held, known, suggestions))


def _alternatives(
    itemsets: Sequence[Itemset], substitutes: Mapping[str, Iterable[Neighbour]]
) -> Iterator[str]:
    """The members whose place in an itemset a held item has already filled."""
    for itemset in itemsets:
        for member in substitutes.keys() & itemset.items:
            yield from (other.item for other in substitutes[member] if other.item in itemset.items)


class _Ranking:
    """An iterable of one cart's suggestions, best first, without the best-seller fallback."""

    def __init__(
        self,
        held: Mapping[str, None],
        needless: set[str],
        rows: Mapping[str, ItemWeights],
        itemsets: Sequence[Itemset],
        popular: Popular,
        exclusions: Exclusions,
    ) -> None:
        self.held, self.needless = held, needless
        self.offered: set[str] = set()
        self._exclusions = exclusions
        self._rows = {item: r for item, r in rows.items() if not exclusions.covers(item, r.name)}
        self._scores = _summed(self._rows.values(), popular)
        self._completed: dict[str, Itemset] = {}
        self._read_itemsets(itemsets)

    def _read_itemsets(self, itemsets: Sequence[Itemset]) -> None:
        """Note the itemset that each item does most to complete, and promote last members."""
        scores, last_members = self._scores, set()
        lacking = [(s, [item for item in s.items if item not in self.held]) for s in itemsets]
        lacking.sort(key=lambda e: (len(e[1]) - len(e[0].items), len(e[1]), -e[0].score, e[0].id))
        for itemset, missing in lacking:
            present = len(itemset.items) - len(missing)
            if present >= 2 or present == len(missing):
                for item in missing:
                    self._completed.setdefault(item, itemset)
            if present >= 2 and len(missing) == 1:
                self._completed[missing[0]] = itemset
                last_members.add(missing[0])
        last_members -= self.needless
        allowed = [i for i in last_members if not self._exclusions.covers(i, self._name(i))]
        for item in sorted(allowed, key=lambda i: (-scores.get(i, 0), i))[:MOST_PROMOTED]:
            scores[item] = WEIGHT_UNITS + max(scores.get(item, 0), 1)

    def __iter__(self) -> Iterator[Suggestion]:
        for item in sorted(self._scores, key=self._scores.__getitem__, reverse=True):
            if self._scores[item] <= 0:
                return
            if item in self.needless:
                continue
            suggestion = self._suggestion(item)
            if suggestion.because and not self._exclusions.covers(item, suggestion.name):
                self.offered.add(item)
                yield suggestion

    def _name(self, item: str) -> str:
        if itemset := self._completed.get(item):
            return itemset.names[itemset.items.index(item)]
        for row in self._rows.values():
            if row.names and item in row.weights:
                return row.names[list(row.weights).index(item)]
        return item

    def _suggestion(self, item: str) -> Suggestion:
        name, score = self._name(item), self._scores[item] / WEIGHT_UNITS
        if itemset := self._completed.get(item):
            because = tuple(member for member in itemset.items if member in self.held)
            verb = "completes" if len(because) + 1 == len(itemset.items) else "helps complete"
            return Suggestion(item, name, score, f"{verb} {itemset.name}", itemset.id, because)
        calls = [(-w, held) for held, r in self._rows.items() if (w := r.weights.get(item, 0)) > 0]
        because = tuple(held for _, held in sorted(calls)[:MOST_NAMED])
        named = ", ".join(told_apart(because, [self._rows[held].name for held in because]))
        return Suggestion(item, name, score, f"goes with {named}", because=because)


def _summed(rows: Iterable[ItemWeights], popular: Popular) -> dict[str, int]:
    scores: dict[str, int] = {}
    so_far = scores.get
    for row in rows:
        for item, weight in row.weights.items():
            scores[item] = so_far(item, 0) + weight
    for item, baseline in zip(popular.items, popular.baselines, strict=False):
        if item in scores:
            scores[item] += baseline
    return scores


def _best_sellers(
    popular: Popular, ranking: _Ranking, exclusions: Exclusions
) -> Iterator[Suggestion]:
    passed = ranking.needless | ranking.offered
    for item, name, share in zip(popular.items, popular.names, popular.shares, strict=True):
        if not (item in passed or exclusions.covers(item, name)):
            reason = f"best-seller, in {100 * share:.3g}% of baskets"
            yield Suggestion(item, name, 0.0, reason, fallback=True)


def _notes(
    held: Mapping[str, None], known: Mapping[str, ItemWeights], suggestions: Sequence[Suggestion]
) -> Iterator[str]:
    if unknown := [item for item in held if item not in known]:
        more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        yield f"Unknown or excluded, so ignored: {', '.join(unknown[:5])}{more}."
    if not suggestions:
        yield "There is no other item to suggest."
    elif suggestions[0].fallback:
        cause = "Nothing is known to go with this cart" if held else "The cart is empty"
        yield f"{cause}, so these are best-sellers."
