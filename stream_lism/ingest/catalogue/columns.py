"""What each column of a catalogue holds: ids, names, categories or other properties."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from stream_lism.ingest.files.tables.cells import quoted
from stream_lism.ingest.files.tables.roles import (
    ColumnRole,
    is_item_id,
    meanings_of,
    plain,
    roles_of,
)
from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.model.errors import InputError
from stream_lism.model.scope import ITEM_LEVEL
from stream_lism.settings.feed import CatalogueSettings

# A pattern for a column's name, or a test of it. In a list, the most telling comes first.
Pattern = str | Callable[[str], bool]


def _names_items(rank: int) -> Pattern:
    return lambda name: roles_of(name).get(ColumnRole.NAME) == rank


def _is_id(name: str) -> bool:
    others = "(variant|variation)(id|sku|barcode)|catalogobjectid|ref"
    bare = meanings_of(name) in ({"id"}, {"code"})
    return bare or is_item_id(name) or bool(re.fullmatch(others, plain(name)))


_NAME: list[Pattern] = [
    _names_items(0),
    lambda name: meanings_of(name) == {"name"} or plain(name) in ("displayname", "label"),
    *map(_names_items, (1, 2)),
]
# A feed with no codes has names for ids.
_NAME_AS_ID: list[Pattern] = ["item|product|article", *_NAME]
_CODE = "id|code|key|no|number|nbr"
_BROAD, _MIDDLE = "division|department|dept|section", "categor(y|ies)|aisle|commodity|family|class"
# From coarse to fine. Columns that fit one pattern are put in order by their number of values.
_CATEGORY = [
    rf"(product|item|article|merch|main)?({words})\d?(name|title|desc|description|{_CODE})?"
    for words in (
        _BROAD,
        f"{_MIDDLE}|sub({_BROAD})|group|level|cat",
        f"sub({_MIDDLE}|group|cat)|segment|type",
    )
]
# On their own, these words as often mean "simple or variable" or "A, B or C".
_DOUBTFUL = "type|typeid|class|group|level|segment"
_BRAND = ["brand(name)?", "vendor|manufacturer(name)?"]
_SIZE = ["(package|pack|product|item|unit)?size", r"\w*size\w*"]
# Figures that change, or are private, and are not kept with the catalogue.
_MEASURE = r"\w*(price|cost|margin|stock|inventory|quantity|qty|date)\w*"

_MOST_PROPERTIES = 12
# A column lies within another if this share of the rows have their value's commonest parent.
_NESTED_SHARE = 0.9
SET_ITEM_COLUMN = "Set catalogue.item_column"


@dataclass(frozen=True)
class CatalogueColumns:
    """Positions in the table. A name is made of the cells of `names`.

    `details`, such as brand and size, describe an item after its category. `level` has those of
    the setting's columns that are here; others may come with the baskets.
    """

    ids: list[int]
    names: list[int]
    details: list[int]
    categories: list[int]
    properties: list[int]
    level: list[int]


def choose_columns(table: TableSample, settings: CatalogueSettings) -> CatalogueColumns:
    """Raises InputError, listing the columns, if the table has no use or two readings."""
    wanted = set(map(plain, (settings.level or "").split(","))) - {"", ITEM_LEVEL}
    level = [at for at, name in enumerate(table.names) if plain(name) in wanted]
    ids = _id_columns(table, settings, level)
    names = _name_columns(table, settings, ids, level)
    counts = [len(set(column) - {""}) for column in table.columns]
    names = [at for at in names if counts[at]]
    taken = {*ids, *(names if len(names) == 1 else ())}
    free = [at for at, name in enumerate(table.names) if name and counts[at] and at not in taken]
    categories = _given(table, settings.category_columns) or _categories(table, free, counts)
    if not (names or categories or level):
        categories = _nested(table, free, counts)
    if not (names or categories or level):
        raise table.unclear(
            "no column holds names or categories",
            "Set catalogue.name_column or catalogue.category_columns",
        )
    for at in level:
        if not counts[at]:
            raise InputError(f"the column {table.label(at)} is empty")

    repeating = [
        at
        for at, name in enumerate(table.names)
        if name and 0 < counts[at] < sum(map(bool, table.columns[at]))
        if not re.fullmatch(_MEASURE, plain(name))
    ]
    twins = [at for at in free if _fits(table, at, _CATEGORY)]
    described = [*_fitting(table, _BRAND, free)[:1], *_fitting(table, _SIZE, free)[:1]]
    # A brand column of "national" and "private" tells too little to be worth its place in a name.
    details = [at for at in described if not (counts[at] <= 2 and len(table.rows) > 100)]
    others = dict.fromkeys([*level, *described, *twins, *repeating])
    properties = [at for at in others if at not in categories][:_MOST_PROPERTIES]
    return CatalogueColumns(ids, names, details, categories, properties, level)


def _given(table: TableSample, names: str | None) -> list[int]:
    """The columns that a setting names: one, or several with commas between them."""
    if not names:
        return []
    whole = plain(names) in map(plain, table.names)
    return [table.find(name) for name in ([names] if whole else names.split(","))]


def _fits(table: TableSample, at: int, patterns: Iterable[Pattern]) -> bool:
    name = table.names[at]
    return any(own(name) if callable(own) else re.fullmatch(own, plain(name)) for own in patterns)


def _fitting(table: TableSample, patterns: Sequence[Pattern], free: Sequence[int]) -> list[int]:
    """The columns whose names fit the first pattern that any of them fits."""
    for pattern in patterns:
        if found := [at for at in free if _fits(table, at, [pattern])]:
            return found
    return []


def _id_columns(table: TableSample, settings: CatalogueSettings, level: list[int]) -> list[int]:
    """Every column of ids, so that a feed may use a SKU, a barcode or a product id."""
    if settings.item_column:
        return [table.find(settings.item_column)]
    free = [at for at in range(len(table.names)) if at not in level]
    ids = _fitting(table, [_is_id], free) or _fitting(table, _NAME_AS_ID, free)[:1]
    if not ids:
        raise table.unclear("no column holds item ids", SET_ITEM_COLUMN)
    if len(ids) > 1:
        _check_ids_agree(table, ids)
    return ids


def _check_ids_agree(table: TableSample, ids: list[int]) -> None:
    row_of: dict[str, set[int]] = {}
    for at in ids:
        own: dict[str, set[int]] = {}
        for row, cell in enumerate(table.columns[at]):
            own.setdefault(cell, set()).add(row)
        for cell in sorted(own.keys() & row_of.keys() - {""}):
            if own[cell].isdisjoint(row_of[cell]):
                problem = f"{quoted(cell)} is two items' id, in different columns"
                raise table.unclear(problem, SET_ITEM_COLUMN)
        row_of |= own


def _name_columns(
    table: TableSample, settings: CatalogueSettings, ids: list[int], level: list[int]
) -> list[int]:
    if settings.name_column:
        return _given(table, settings.name_column)
    found = _fitting(table, _NAME, [at for at in range(len(table.names)) if at not in ids])
    if len(found) > 1:
        found = [at for at in found if at not in level]
    if len(found) > 1:
        raise table.unclear("several columns could hold names", "Set catalogue.name_column")
    return found


def _categories(table: TableSample, free: list[int], counts: list[int]) -> list[int]:
    """The columns that are named like categories, from coarse to fine."""
    tiers = {
        at: tier for at in free for tier, own in enumerate(_CATEGORY) if _fits(table, at, [own])
    }
    # Other languages' words for a category do not tell how broad it is.
    tiers = {at: 1 for at in free if ColumnRole.CATEGORY in roles_of(table.names[at])} | tiers
    keys = {at: plain(table.names[at]) for at in tiers}
    worded = {re.sub("(name|title|desc|description)$", "", key) for key in keys.values()}
    # Of category_id and category_name, the names are the category.
    found = [at for at, key in keys.items() if re.sub(f"({_CODE})$", "", key) not in worded - {key}]
    sure = max((counts[at] for at in found if not _fits(table, at, [_DOUBTFUL])), default=0)
    found = [at for at in found if counts[at] >= sure or not _fits(table, at, [_DOUBTFUL])]
    return sorted(found, key=lambda at: (tiers[at], counts[at]))


def _nested(table: TableSample, free: list[int], counts: list[int]) -> list[int]:
    """Going by content: the longest chain of repeating text columns that lie within each other."""
    texts = [
        at
        for at in sorted(free, key=counts.__getitem__)
        if 1 < counts[at] <= len(table.rows) / 2
        and any(cell[:1].isalpha() for cell in table.columns[at])
        and not _fits(table, at, [*_BRAND, *_SIZE, _MEASURE])
    ]
    chains: list[list[int]] = []
    for at in texts[-_MOST_PROPERTIES:]:
        above = [own for own in chains if _lies_within(table.columns[at], table.columns[own[-1]])]
        chains.append([*max(above, key=len, default=[]), at])
    return max(reversed(chains), key=len, default=[])


def _lies_within(fine: Sequence[str], coarse: Sequence[str]) -> bool:
    pairs = Counter(zip(fine, coarse, strict=True))
    commonest = {value: count for (value, _), count in reversed(pairs.most_common())}
    return sum(commonest.values()) >= _NESTED_SHARE * len(fine)
