"""Baskets at a level of the catalogue: each item counted as its product type, brand or aisle."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.categories import (
    NO_CATEGORY,
    Column,
    Columns,
    Group,
    column_key,
    groups_by,
    remembered,
    unused,
)
from stream_lism.baskets.ragged import Integers, batches, starts_of
from stream_lism.baskets.texts import Texts
from stream_lism.model.errors import InputError
from stream_lism.model.scope import ITEM_LEVEL

_LINES_AT_ONCE = 1 << 22
_ID_SUFFIX = re.compile("(id|code|key|no|number)$")
# Missions show at a level that has this many values, with this many items in each on average.
_FEWEST_VALUES, _FEWEST_VARIANTS = 10, 2
# Values that are in more baskets than this, such as departments, cannot stand out from chance.
_COMMONEST_SHARE = 1 / 3


@dataclass(frozen=True)
class Level:
    """The items of one level, made from the items of some baskets.

    `parents` has, for each item as it was sold, its number among `items`. `categories` and
    `properties` keep the values that all the items of a group share.
    """

    items: Sequence[str]
    parents: Integers
    names: Mapping[str, str]
    categories: Columns
    properties: Columns


def at_level(baskets: Baskets, columns: Sequence[str]) -> Baskets:
    """The same baskets with each item replaced by its values in `columns`, and amounts summed.

    No columns, or `ITEM_LEVEL`, leave the baskets as they are.
    """
    level = level_of(baskets, columns)
    return baskets if level is None else rolled_up(baskets, level)


def level_names(baskets: Baskets) -> tuple[str, ...]:
    """The category columns, from coarse to fine. A property, such as brand, is a level too."""
    return tuple(baskets.categories)


def mission_level(baskets: Baskets) -> tuple[str, ...]:
    """The level at which missions show best: the finest category, or () for the items.

    Shoppers spread one need over many variants, which hides a mission among the products. The
    items stay if they have few variants, or if the categories are too broad to tell anything.
    """
    if not baskets.categories or not len(baskets):
        return ()
    name, column = list(baskets.categories.items())[-1]
    lines_of_item = np.bincount(baskets.members, minlength=len(baskets.items)).tolist()
    lines, variants = Counter[str](), 0
    for item, count in zip(baskets.items, lines_of_item, strict=True):
        if value := column.get(item):
            lines[value] += count
            variants += 1
    if len(lines) < _FEWEST_VALUES or variants < _FEWEST_VARIANTS * len(lines):
        return ()
    telling = sum(count for count in lines.values() if count <= _COMMONEST_SHARE * len(baskets))
    return (name,) if 2 * telling >= len(baskets.members) else ()


def level_of(baskets: Baskets, columns: Sequence[str]) -> Level | None:
    """How the baskets' items roll up, or None if they stay. Raises InputError for a bad column.

    Groups are made from every item that the columns list, sold or not, so that their ids are the
    same in any store and any period.
    """
    if tuple(columns) in ((), (ITEM_LEVEL,)):
        return None
    listed, titles, categories, properties = _groups(
        baskets.categories, baskets.properties, baskets.names, tuple(columns)
    )
    ids, names, taken = [], dict(titles), set(titles)
    for item in baskets.items:
        if group := listed.get(item):
            ids.append(group.id)
        elif item in titles and (not item.isdigit() or baskets.names.get(item) == titles[item]):
            # History that was stored at this level has the groups' ids for items.
            ids.append(item)
        else:
            ids.append(unused(f"{item} ({NO_CATEGORY})", taken) if item in taken else item)
            names[ids[-1]] = f"{baskets.names.get(item) or item} ({NO_CATEGORY})"
    items, parents = Texts.of(ids).ranked()
    names = {item: names[item] for item in items if names[item] != item}
    return Level(items, parents.astype(np.int32), names, categories, properties)


@remembered
def _groups(
    categories: Columns, properties: Columns, names: Column, columns: tuple[str, ...]
) -> tuple[Mapping[str, Group], Column, Columns, Columns]:
    """Each listed item's group, and the groups' names, categories and properties."""
    known = {**categories, **properties}
    chosen = list(dict.fromkeys(_find(column, known) for column in columns))
    ranked = list(categories)
    finest = max((ranked.index(name) for name in chosen if name in ranked), default=0)
    coarser = [name for name in ranked[:finest] if name not in chosen]
    listed = groups_by([known[name] for name in chosen], [known[name] for name in coarser])
    ids = [group.id for group in listed.values()]

    def shared(column: Column) -> dict[str, str]:
        """For each group, the value that all its items have."""
        pairs = set(zip(ids, map(column.get, listed), strict=True)) if column else set()
        values = Counter(id for id, _ in pairs)
        return {id: value for id, value in pairs if value and values[id] == 1}

    titles = {group.id: group.name for group in set(listed.values())}
    titles |= shared(_titles(chosen, known, names, listed))
    # A category that is finer than the level says nothing of it, even where it has one value.
    kept = ranked[: finest + 1] if set(chosen) <= set(ranked) else ranked
    common = {name: shared(known[name]) for name in kept}
    return (
        listed,
        titles,
        {name: column for name, column in common.items() if 2 * len(column) >= len(titles)},
        {name: shared(known[name]) for name in chosen if name not in ranked},
    )


def rolled_up(baskets: Baskets, level: Level) -> Baskets:
    """The baskets over the level's items. `level` must have been made from their items."""
    sizes, members, amounts = [], [], []
    for first, last in batches(baskets.sizes, _LINES_AT_ONCE):
        starts = baskets.starts[first : last + 1]
        lines = slice(starts[0], starts[-1])
        parents = level.parents[baskets.members[lines]]
        if baskets.amounts is None:
            values = np.ones(len(parents), bool)
        else:
            # The imaginary part counts the amounts that are known, so that none sums to NaN.
            paid = baskets.amounts[lines].astype(float)
            values = np.where(np.isnan(paid), 0, paid + 1j)
        shape = last - first, len(level.items)
        table = csr_array((values, parents, (starts - starts[0]).astype(np.int32)), shape)
        table.sum_duplicates()
        sizes.append(np.diff(table.indptr))
        members.append(table.indices)
        if baskets.amounts is not None:
            amounts.append(np.where(table.data.imag > 0, table.data.real, np.nan))
    return replace(
        baskets,
        items=level.items,
        starts=starts_of(np.concatenate(sizes)),
        members=np.concatenate(members),
        amounts=np.concatenate(amounts) if amounts else None,
        names=level.names,
        categories=level.categories,
        properties=level.properties,
    )


def _find(column: str, known: Columns) -> str:
    found = [name for name in known if name == column]
    found = found or [name for name in known if column_key(name) == column_key(column)]
    if len(found) == 1:
        return found[0]
    if not known:
        raise InputError(
            f"the level {column!r} needs categories: give a catalogue, or baskets with a column"
            " of categories"
        )
    levels = ", ".join([*known, ITEM_LEVEL])
    raise InputError(f"no single level is called {column!r}. The levels are {levels}.")


def _titles(
    chosen: Sequence[str], known: Columns, names: Column, listed: Mapping[str, Group]
) -> Column:
    """What names a level of codes: category_name for category_id, or its variants' name."""
    if len(chosen) > 1:
        return {}
    stem = _ID_SUFFIX.sub("", column_key(chosen[0]))
    for name, column in known.items():
        if name != chosen[0] and column_key(name) in (stem, f"{stem}name", f"{stem}title"):
            return column
    named = {(group.id, names.get(item)) for item, group in listed.items()}
    return names if len(named) == len({id for id, _ in named}) < len(listed) else {}
