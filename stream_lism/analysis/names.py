"""Each itemset's kind, and a name that is fit for a slide.

A range is named by what its members share, and a mission over products by their types. Any other
itemset keeps the name that mining made of its members.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal

from stream_lism.baskets.batch import Baskets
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

# Words and values count as shared when this share of the members have them.
_MOST = 0.8
_WORD = re.compile(r"\w+(?:['./&-]\w+)*%?")
_JOINING_WORDS = {"a", "and", "for", "in", "of", "the", "with"}


def kind_of(items: Sequence[str], categories: Column) -> Kind | None:
    """A range if over four fifths of the members are of one category. None unless two have one."""
    known = list(filter(None, map(categories.get, items)))
    if len(known) < 2:
        return None
    return "range" if max(map(known.count, set(known))) > _MOST * len(known) else "mission"


def slide_names(
    itemsets: Sequence[Itemset],
    kinds: Sequence[Kind | None],
    baskets: Baskets,
    previous: Mapping[str, str],
) -> list[str]:
    """A distinct name for each itemset. One from `previous`, by id, stays while it still fits."""
    namer = _namer_for(baskets.categories, baskets.properties)
    names: list[str | None] = [None] * len(itemsets)
    taken: set[str] = set()
    for at, (itemset, kind) in enumerate(zip(itemsets, kinds, strict=True)):
        old = previous.get(itemset.id)
        if old and old not in taken and old in namer.candidates(itemset, kind):
            names[at] = unused(old, taken)

    def free(itemset: Itemset, kind: Kind | None) -> str:
        candidates = (name for name in namer.candidates(itemset, kind) if name not in taken)
        return unused(next(candidates, itemset.name), taken)

    return [name or free(itemsets[at], kinds[at]) for at, name in enumerate(names)]


class _Namer:
    """Makes an itemset's possible names from the names and categories of its members."""

    def __init__(self, categories: Columns, properties: Columns) -> None:
        self._columns = list(categories.values())
        self._properties = [
            column
            for name, column in properties.items()
            if re.search("brand|vendor|size", name, re.IGNORECASE)
            # "National" or "private" tells nothing apart.
            if len(set(column.values())) > 2
        ]
        self._categories = main_categories(categories)
        groups = groups_by(self._columns[-1:], self._columns[:-1])
        # Where the items are the types themselves, they have better names of their own.
        are_types = len(set(groups.values())) >= len(groups)
        self._types = {} if are_types else {item: own.name for item, own in groups.items()}

    def candidates(self, itemset: Itemset, kind: Kind | None) -> Iterator[str]:
        """The plainest first. The last is the name that mining gave."""
        names = dict(zip(itemset.items, itemset.names, strict=True))
        types = [self._types.get(item, name) for item, name in names.items()]
        if kind == "range":
            category = _commonest(list(map(self._categories.get, names)), 0)
            strays = [item for item in names if self._categories.get(item, category) != category]
            others = dict.fromkeys(self._types.get(item, names[item]) for item in strays)
            rest = f" + {len(strays)} more" if len(others) > 1 else " + ".join(["", *others])
            variants = {item: name for item, name in names.items() if item not in strays}
            yield from (name + rest for name in self._range_names(variants, self._shared(variants)))
        elif kind is None:
            yield from self._range_names(names, shared_words(itemset.names))
        elif self._types:
            yield from _mission_names(types)
        yield itemset.name

    def _range_names(self, names: Mapping[str, str], shared: str | None) -> Iterator[str]:
        """By what they share, and then with a brand, a size or a member to tell it from others."""
        if not shared:
            return
        size = f"{len(names)} variants"
        yield f"{shared}, {size}"
        values = (_commonest(list(map(column.get, names)), _MOST) for column in self._properties)
        details = [
            sentence_case(own) for own in values if own and own.lower() not in shared.lower()
        ]
        for count in range(len(details)):
            yield f"{shared} ({', '.join(details[: count + 1])}), {size}"
        for item, name in names.items():
            own = f"item {item}" if self._is_description(item, name) else _own_words(name, shared)
            yield f"{shared}, {size} with {own or item}"

    def _shared(self, names: Mapping[str, str]) -> str | None:
        """The words that the members' names share, or else their narrowest common category."""
        if self._types:
            described = all(map(self._is_description, names, names.values()))
            words = None if described else shared_words(list(names.values()))
            if found := words or _commonest(list(map(self._types.get, names)), _MOST):
                return found
        elif len(names) <= NAMED_MEMBERS:
            # Two or three types say more by their own names than by their category's.
            return None
        values = (_commonest(list(map(own.get, names)), _MOST) for own in reversed(self._columns))
        return sentence_case(next(filter(None, values), ""))

    def _is_description(self, item: str, name: str) -> bool:
        """Whether the name says no more than the item's type, brand and size."""
        return item == name or name.partition(", ")[0] == self._types.get(item, "").split(", ")[0]


@remembered
def _namer_for(categories: Columns, properties: Columns) -> _Namer:
    return _Namer(categories, properties)


def shared_words(names: Sequence[str]) -> str | None:
    """The words that most of the names have, if they are a good part of each.

    >>> shared_words(["PINK REGENCY TEACUP AND SAUCER", "GREEN REGENCY TEACUP AND SAUCER"])
    'Regency teacup and saucer'
    >>> shared_words(["tomato soup", "tomato ketchup"]) is None
    True
    """
    counts = Counter(chain.from_iterable(map(set, map(_WORD.findall, map(str.casefold, names)))))
    if max(counts.values(), default=0) < _MOST * len(names):
        return None
    common = {word for word, count in counts.items() if count >= _MOST * len(names)}
    words = list(map(_WORD.findall, names))
    fullest = max(words, key=lambda own: len(common.intersection(map(str.casefold, own))))
    shared = list(dict.fromkeys(word for word in fullest if word.casefold() in common))
    for end in (0, -1):
        while shared and shared[end].casefold() in _JOINING_WORDS:
            del shared[end]
    telling = [word for word in shared if sum(map(str.isalpha, word)) > 2]
    # One word names a range only if it is most of what many names say: "Apple, 5 variants".
    enough = len(telling) > 1 or (telling and len(names) > NAMED_MEMBERS)
    if not enough or 3 * len(shared) * len(names) < sum(map(len, words)):
        return None
    text = sentence_case(" ".join(shared))
    return text[0].upper() + text[1:] if text.islower() else text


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


def _commonest(values: Sequence[str | None], share: float) -> str | None:
    """The commonest value, if at least this share of them have it."""
    first = Counter(filter(None, values)).most_common(1)
    return first[0][0] if first and first[0][1] >= share * len(values) else None


def _own_words(name: str, shared: str) -> str:
    known = set(_WORD.findall(shared.casefold()))
    own = " ".join(word for word in _WORD.findall(name) if word.casefold() not in known)
    return own.lower() if own.isupper() else own
