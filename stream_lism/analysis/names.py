"""Each itemset's kind, and a name that is fit for a slide.

A range is named by what its members share, and a mission over products by their types. Any other
itemset keeps the name that mining made of its members.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal

from stream_lism.baskets.categories import (
    Column,
    Columns,
    groups_by,
    main_categories,
    remembered,
    sentence_case,
    unused,
)
from stream_lism.mining.itemsets.describing import NAMED_MEMBERS
from stream_lism.model.results import Itemset

Kind = Literal["mission", "range"]

# Values count as shared when this share of the members have them.
_MOST = 0.8
_WORD = re.compile(r"\w+(?:['./&-]\w+)*%?")
_JOINING_WORDS = {"a", "and", "for", "in", "of", "the", "with"}


@remembered
def namer_for(categories: Columns, properties: Columns) -> "Namer":
    return Namer(categories, properties)


class Namer:
    """Tells an itemset's kind, and makes its name, from the names and categories of its members."""

    def __init__(self, categories: Columns, properties: Columns) -> None:
        self._columns, self._categories = list(categories.values()), main_categories(categories)
        self._properties = [
            column
            for name, column in properties.items()
            if re.search("brand|vendor|size", name, re.IGNORECASE)
            # "National" or "private" tells nothing apart.
            if len(set(column.values())) > 2
        ]
        groups = groups_by(self._columns[-1:], self._columns[:-1])
        # Where the items are the types themselves, they have better names of their own.
        are_types = len(set(groups.values())) >= len(groups)
        self._types = {} if are_types else {item: own.plain_name for item, own in groups.items()}

    def kind(self, items: Sequence[str]) -> Kind | None:
        """A range if over four fifths of the members are of one category, or of one type.

        None unless two of them have a category.
        """
        if not self._categories or sum(map(self._categories.__contains__, items)) < 2:
            return None
        return "range" if self._variants(items) else "mission"

    def names(self, itemsets: Sequence[Itemset], previous: Mapping[str, str]) -> list[str]:
        """A distinct name for each. One from `previous`, by id, stays while it still fits."""
        names: list[str | None] = [None] * len(itemsets)
        taken: set[str] = set()
        for at, itemset in enumerate(itemsets):
            old = previous.get(itemset.id)
            if old and old not in taken and old in self._candidates(itemset):
                names[at] = unused(old, taken)

        def free(itemset: Itemset) -> str:
            candidates = (name for name in self._candidates(itemset) if name not in taken)
            return unused(next(candidates, itemset.name), taken)

        return [name or free(itemset) for name, itemset in zip(names, itemsets, strict=True)]

    def _variants(self, items: Sequence[str]) -> list[str]:
        """The members that make a range, if any. Types count, since products get misfiled."""
        for column in (self._types, self._categories):
            values = list(filter(None, map(column.get, items)))
            for value, count in Counter(values).most_common(1):
                if count > max(1, _MOST * len(values)):
                    return [item for item in items if column.get(item, value) == value]
        return []

    def _candidates(self, itemset: Itemset) -> Iterator[str]:
        """The plainest first. The last is the name that mining gave."""
        names, kind = dict(zip(itemset.items, itemset.names, strict=True)), self.kind(itemset.items)
        if kind == "range":
            variants = {item: names[item] for item in self._variants(itemset.items)}
            yield from self._range_names(self._shared(variants), variants, names)
        elif kind is None:
            shared, places = shared_words(itemset.names)
            variants = {itemset.items[at]: itemset.names[at] for at in places}
            yield from self._range_names(shared, variants, names)
        elif self._types:
            yield from _mission_names([self._types.get(item, name) for item, name in names.items()])
        yield itemset.name

    def _range_names(self, shared: str, variants: Column, members: Column) -> Iterator[str]:
        """By what they share, and then with a brand, a size or a member to tell it from others."""
        if not shared:
            return
        strays = [self._types.get(item) for item in members if item not in variants]
        size, rest = f"{len(variants)} variants", f" + {len(strays)} more" if strays else ""
        if len(set(strays)) == 1 and strays[0]:
            rest = f" + {strays[0]}"
        yield f"{shared}, {size}{rest}"
        values = filter(None, (_commonest(variants, column) for column in self._properties))
        details = [sentence_case(own) for own in values if own.lower() not in shared.lower()]
        for count in range(len(details)):
            yield f"{shared} ({', '.join(details[: count + 1])}), {size}{rest}"
        for item, name in variants.items():
            own = "" if self._is_description(item, name) else _own_words(name, shared)
            yield f"{shared}, {size} with {own or f'item {item}'}{rest}"

    def _shared(self, names: Column) -> str:
        """The words that the members' names share, or else their narrowest common category."""
        if self._types:
            if not all(map(self._is_description, names, names.values())):
                words, places = shared_words(list(names.values()))
                if len(places) == len(names):
                    return words
            if common := _commonest(names, self._types):
                return common
        elif len(names) <= NAMED_MEMBERS:
            # Two or three types say more by their own names than by their category's.
            return ""
        values = (_commonest(names, column) for column in reversed(self._columns))
        return sentence_case(next(filter(None, values), ""))

    def _is_description(self, item: str, name: str) -> bool:
        """Whether the name says no more than the item's code, or its type, brand and size."""
        if item == name and " " not in name:
            return True
        return name.partition(", ")[0] == self._types.get(item, "").partition(", ")[0]


def shared_words(names: Sequence[str]) -> tuple[str, list[int]]:
    """The words that two thirds of the names have, if they are a good part of them; and which.

    >>> shared_words(["PINK LUNCH BAG", "CAKE STAND", "LUNCH BAG OWLS", "RED LUNCH BAG"])
    ('Lunch bag', [0, 2, 3])
    >>> shared_words(["tomato soup", "tomato ketchup"])
    ('', [])
    """
    words = [set(_WORD.findall(name.casefold())) for name in names]
    counts, common = Counter(chain.from_iterable(words)), set[str]()
    fewest = len(names) if len(names) <= NAMED_MEMBERS else 2 * len(names) / 3
    having = list(range(len(names)))
    for _, word in sorted((-count, word) for word, count in counts.items() if count >= fewest):
        if len(still := [at for at in having if word in words[at]]) >= fewest:
            common.add(word)
            having = still
    if not common:
        return "", []
    written = _WORD.findall(names[having[0]])
    shared = list(dict.fromkeys(word for word in written if word.casefold() in common))
    for end in (0, -1):
        while shared and shared[end].casefold() in _JOINING_WORDS:
            del shared[end]
    telling = [word for word in shared if sum(map(str.isalpha, word)) > 2]
    # One word names a range only if all of many names have it: "Doormat, 5 variants".
    enough = len(telling) > 1 or (telling and len(having) == len(names) > NAMED_MEMBERS)
    if not enough or 4 * len(shared) * len(having) < sum(len(words[at]) for at in having):
        return "", []
    text = sentence_case(" ".join(shared))
    return text[0].upper() + text[1:] if text.islower() else text, having


def _mission_names(types: Sequence[str]) -> Iterator[str]:
    """By the types of the most central members, with one more each time."""
    distinct = list(dict.fromkeys(types))
    if len(distinct) == 1:
        yield f"{distinct[0]}, {len(types)} variants"
        return
    for count in range(NAMED_MEMBERS, NAMED_MEMBERS + 2):
        name, rest = " + ".join(distinct[:count]), len(distinct) - count
        yield f"{name} + {rest} more" if rest > 0 else name
    yield f"{name}, {len(types)} products"


def _commonest(items: Collection[str], column: Column) -> str | None:
    """The value that most of the items have, if there is one."""
    first = Counter(filter(None, map(column.get, items))).most_common(1)
    return first[0][0] if first and first[0][1] >= _MOST * len(items) else None


def _own_words(name: str, shared: str) -> str:
    known = set(_WORD.findall(shared.casefold()))
    own = " ".join(word for word in _WORD.findall(name) if word.casefold() not in known)
    return own.lower() if own.isupper() else own
