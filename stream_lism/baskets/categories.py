"""Category columns: which one is "the category", and what their values are called.

`Baskets.categories` maps each column, from coarse to fine, to each item's value in it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

Column = Mapping[str, str]
Columns = Mapping[str, Column]
Path = tuple[str, ...]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

NO_CATEGORY = "no category"

# Shops have a few hundred categories at most; a column with more holds product types.
_MOST_CATEGORIES = 500
# A value that is filed under several parents keeps its plain name under one that has this share
# of its items, so that a few misfiled rows rename nothing.
_DOMINANT_SHARE = 0.8
_RESULTS_REMEMBERED = 3
_CATEGORY = re.compile(r"(product|item)?categor(y|ies)(name)?")
# Words for a grade or a form, which name nothing without the category.
_ADJECTIVES = re.compile(
    r"(?:all|and|assorted|basic|blends?|budget|bulk|classic|cooked|deluxe|dry|economy|enhanced"
    r"|fresh|frozen|general|lean|light|liquid|mainstream|misc|miscellaneous|natural|organic"
    r"|others?|plain|premium|primal|raw|red|regular|select|smoked|specialty|standard|super"
    r"|traditional|value|white|\W)+",
    re.IGNORECASE,
)
_CODE = re.compile(r"\S*\d\S*|[^AEIOU\s]{1,4}")
# What is left of a remark in a column that was cut at a fixed width.
_CUT_REMARK = re.compile(r"(?<=\S)\s*\([^()]*$")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]")


class Group(NamedTuple):
    """The items that share their values in some columns, as one item of that level.

    `plain_name` lacks the parents that tell its `name` from that of another group.
    """

    id: str
    name: str
    plain_name: str


def remembered(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Keeps the last few results, by the identity of any argument that is a mapping.

    Every store's view asks the same of one large catalogue, whose columns never change.
    """

    plain: Callable[..., Result] = function

    @lru_cache(_RESULTS_REMEMBERED)
    def cached(*keys: Any) -> Result:
        return plain(*(key.value if isinstance(key, _Identity) else key for key in keys))

    @wraps(function)
    def call(*arguments: Any) -> Result:
        return cached(*(_Identity(own) if isinstance(own, Mapping) else own for own in arguments))

    return call  # type: ignore[return-value]


class _Identity:
    """A key that equals only one of the same object, which it keeps alive."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def column_key(name: str) -> str:
    """A column's letters and digits, so that "Product Type" is product_type."""
    return _NOT_ALPHANUMERIC.sub("", name.casefold())


def main_categories(categories: Columns) -> Column:
    """Each item's category: the one column that tells a mission from a range. Empty if none.

    >>> main_categories({"department": {"1": "Food"}, "category": {"1": "Tea"}, "type": {}})
    {'1': 'Tea'}
    """
    for name, column in categories.items():
        if _CATEGORY.fullmatch(column_key(name)):
            return column
    columns = list(categories.values())
    broad = (own for own in reversed(columns) if len(set(own.values())) <= _MOST_CATEGORIES)
    return next(broad, columns[0] if columns else {})


def groups_by(columns: Sequence[Column], parents: Sequence[Column]) -> dict[str, Group]:
    """The group of each item that has a value in `columns`. `parents` run from coarse to fine.

    Equal values under different parents are different groups.

    >>> groups = groups_by([{"1": "PREMIUM", "2": "PREMIUM"}], [{"1": "BACON", "2": "ICE CREAM"}])
    >>> groups["1"]
    Group(id='PREMIUM (BACON)', name='Premium bacon', plain_name='Premium bacon')
    """
    items = list(dict.fromkeys(item for column in columns for item in column))
    cells = ([own.get(item, "") for item in items] for own in (*columns, *reversed(parents)))
    paths = list(zip(*cells, strict=True))
    rows, width = Counter(paths), len(columns)
    rows_under: defaultdict[Path, int] = defaultdict(int)
    for path, count in rows.items():
        for depth in range(width, len(path) + 1):
            rows_under[path[:depth]] += count

    broader = {parent for path in rows for parent in path[width:] if parent}
    group_of, taken = dict[Path, Group](), set[str]()
    # Values that need no qualifier come first, so that their ids are never taken by another.
    depths = {
        path: next(
            depth
            for depth in range(width, len(path) + 1)
            if count >= _DOMINANT_SHARE * rows_under[path[:depth]]
        )
        for path, count in rows.items()
    }
    for path in sorted(rows, key=lambda path: (depths[path], path)):
        values = list(filter(None, path[:width]))
        qualifiers = [parent or NO_CATEGORY for parent in path[width : depths[path]]]
        id = unused(_qualified(values, qualifiers), taken)
        if not qualifiers and path[0] in broader and path[0] not in path[width:]:
            # The type EGGS of a health-food department, where EGGS is also a category.
            qualifiers = list(filter(None, path[width:]))[-1:]
        group_of[path] = Group(id, *(_name(values, own, path[width:]) for own in (qualifiers, [])))
    return dict(zip(items, map(group_of.__getitem__, paths), strict=True))


def unused(text: str, taken: set[str]) -> str:
    """The text, with a number after it if it is taken. The result is added to `taken`."""
    free, number = text, 1
    while free in taken:
        number += 1
        free = f"{text} ({number})"
    taken.add(free)
    return free


def sentence_case(text: str) -> str:
    """Text in capitals as a sentence would have it. Other text, and a short code, is left alone.

    >>> [sentence_case(text) for text in ("SOUR  CREAMS", "iPhone cases", "DVD", "A1042")]
    ['Sour creams', 'iPhone cases', 'DVD', 'A1042']
    """
    if not text.isupper() or _CODE.fullmatch(text):
        return text
    return " ".join(text.split()).capitalize()


def _name(values: Sequence[str], qualifiers: Sequence[str], parents: Path) -> str:
    own = [sentence_case(_CUT_REMARK.sub("", value)) for value in values]
    if len(values) == 1 and parents and parents[0] and _ADJECTIVES.fullmatch(values[0]):
        own, qualifiers = [f"{own[0]} {parents[0].lower()}"], qualifiers[1:]
    return _qualified(own, map(sentence_case, qualifiers))


def _qualified(values: Iterable[str], qualifiers: Iterable[str]) -> str:
    text, detail = " / ".join(values), ", ".join(qualifiers)
    return f"{text} ({detail})" if detail else text
