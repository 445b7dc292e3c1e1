"""Items' display names, categories and properties, as feeds give them. The latest value wins.

They live in two hashes, which a Cluster may keep on another node than a partition. So the write
that first gave a value holds it too, and values that a failover loses are put back from there.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from stream_lism.storage.redis.connection import Store, set_fields

if TYPE_CHECKING:
    from stream_lism.baskets.batch import Baskets

# By table, each item's value. The item "" has a column's place, from coarse to fine.
Tables = dict[str, dict[str, str]]

NAMES, _CATEGORY, _PROPERTY = "names", "category:", "property:"
_AT_ONCE = 2_000
_RELOAD_SECONDS = 600


class StoredTables:
    """A writer's copy of the tables, so that it sends only what has changed.

    `generation` goes up whenever Redis may have lost some of them.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: Tables | None = None
        self._loaded_at = 0.0
        self.generation = 0

    def write_changes(self, baskets: "Baskets") -> Tables:
        """Store what the baskets say of their items. Returns what was new."""
        given = {NAMES: baskets.names}
        for kind, columns in (_CATEGORY, baskets.categories), (_PROPERTY, baskets.properties):
            for place, (column, values) in enumerate(columns.items()):
                stored = self._copy().get(kind + column, {})
                given[kind + column] = {**values, "": stored.get("", str(place))}
        return self._write(
            {
                table: dict(values.items() - self._copy().get(table, {}).items())
                for table, values in given.items()
                if values
            }
        )

    def put_back(self, tables: Tables) -> None:
        """Store those of these values that are missing."""
        self._write(
            {
                table: {item: values[item] for item in values.keys() - self._copy().get(table, {})}
                for table, values in tables.items()
            }
        )

    def check(self) -> None:
        if self._known is None:
            return
        stored = sum(
            map(self._store.redis.hlen, (self._store.keys.names, self._store.keys.columns))
        )
        # Other writers' additions can hide a loss from the count.
        stale = time.monotonic() - self._loaded_at > _RELOAD_SECONDS
        if stale or stored < sum(map(len, self._known.values())):
            self.clear()

    def clear(self) -> None:
        self._known = None
        self.generation += 1

    def _copy(self) -> Tables:
        if self._known is None:
            self._known, self._loaded_at = read_tables(self._store), time.monotonic()
        return self._known

    def _write(self, tables: Tables) -> Tables:
        tables = {table: values for table, values in tables.items() if values}
        write_tables(self._store, tables)
        for table, values in tables.items():
            self._copy().setdefault(table, {}).update(values)
        return tables


def write_tables(store: Store, tables: Tables, *, in_place: bool = False) -> None:
    """Those that are `in_place` of as many that were deleted are written even to a full Redis."""
    for table, values in tables.items():
        key, prefix = (
            (store.keys.names, "") if table == NAMES else (store.keys.columns, table + "\0")
        )
        remaining = ((prefix + item, value) for item, value in values.items())
        while portion := dict(islice(remaining, _AT_ONCE)):
            if in_place:
                set_fields(store, key, portion)
            else:
                store.redis.hset(key, mapping=portion)


def read_tables(store: Store) -> Tables:
    tables = {NAMES: dict(_entries(store, store.keys.names))}
    for field, value in _entries(store, store.keys.columns):
        table, _, item = field.partition("\0")
        tables.setdefault(table, {})[item] = value
    return tables


def with_tables(baskets: "Baskets", tables: Tables) -> "Baskets":
    def columns(kind: str) -> Tables:
        own = [table for table in tables if table.startswith(kind)]
        own.sort(key=lambda table: (int(tables[table].get("", 0)), table))
        return {
            table.removeprefix(kind): {item: text for item, text in tables[table].items() if item}
            for table in own
        }

    return replace(
        baskets, names=tables[NAMES], categories=columns(_CATEGORY), properties=columns(_PROPERTY)
    )


def _entries(store: Store, key: str) -> Iterator[tuple[str, str]]:
    entries = store.redis.hscan_iter(key, count=_AT_ONCE)
    return ((field.decode(), value.decode()) for field, value in entries)
