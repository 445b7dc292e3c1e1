"""Orders that hold their lines as objects, in JSON, in Parquet or as JSON text in a cell."""

import ast
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from numbers import Real
from typing import Any

import msgspec
import numpy as np

from stream_lism.ingest.files.tables.roles import ColumnRole, meanings_of, roles_of
from stream_lism.ingest.files.tables.sample import SAMPLE_ROWS, TableSample
from stream_lism.ingest.files.tables.table import (
    BlockBuilder,
    Body,
    KeyPath,
    Row,
    RowBatch,
    Table,
    batches,
)
from stream_lism.settings.files import FileSettings

_DEEPEST = 4
_ITEM_ROLES = {ColumnRole.ITEM, ColumnRole.NAME, ColumnRole.ITEM_NUMBER}


def unnested(table: Table, sample: TableSample, settings: FileSettings) -> Table:
    """A table with a column for each key and a row for each line; or the table, if it is flat."""
    nested = [
        at
        for at, cells in enumerate(sample.columns[:500])
        if any("{" in cell[:3] and ":" in cell for cell in cells)
    ]
    if not nested or settings.layout not in (None, "lines"):
        return table
    top = list(islice((row for row in table.rows() if row[0] >= sample.start), SAMPLE_ROWS))
    outer: list[KeyPath] = []
    lists: dict[KeyPath, list[KeyPath]] = {}
    for at in range(sample.width):
        values = [_structure(cell) for cell in _cells(top, at)] if at in nested else []
        outer += _paths(values, (at,), lists) if any(values) else [(at,)]

    def name(path: KeyPath) -> str:
        return ".".join([sample.name(path[0]) or f"column {path[0] + 1}", *path[1:]])

    keys = {path: [".".join(own) for own in inner] for path, inner in lists.items()}
    lines = _list_of_lines(
        {path: (name(path), keys[path]) for path in keys}, list(map(name, outer)), settings
    )
    named = {
        role for at, own in enumerate(sample.names) if at not in nested for role in roles_of(own)
    }
    if lines is None and (
        all(len(path) == 1 for path in outer) or (named & _ITEM_ROLES and ColumnRole.ID in named)
    ):
        return table
    inner = [] if lines is None else lists[lines]
    flat = lines and table.flattened(outer, lines, inner)
    flat = flat or _Unnested(table, sample.body, outer, lines, inner)
    names = list(map(name, outer))
    if lines is not None:
        flat.line_keys = dict(enumerate(keys[lines], len(outer)))
        names += [f"{name(lines)}.{key}" if key in names else key for key in keys[lines]]
    flat.header = names
    return flat


def _paths(
    values: list[Any], path: KeyPath, lists: dict[KeyPath, list[KeyPath]] | None
) -> list[KeyPath]:
    """The paths to the plain values. The lists of objects on the way are added to `lists`."""
    objects = [value for value in values if isinstance(value, dict)]
    entries = [entry for value in values if isinstance(value, list) for entry in value]
    if _are_quantities(objects):
        entries = [line for value in objects for line in _lines(value) or ()]
    lines = [entry for entry in entries if isinstance(entry, dict)]
    # A stray object among plain items is a bad row, not another shape.
    if len(lines) > len(entries) / 2:
        if lists is not None:
            lists[path] = _keys_of(lines, (), None)
        return []
    return _keys_of(objects, path, lists) if objects and len(path) < _DEEPEST else [path]


def _keys_of(
    objects: list[Any], path: KeyPath, lists: dict[KeyPath, list[KeyPath]] | None
) -> list[KeyPath]:
    keys = islice((key for key in dict.fromkeys(chain(*objects)) if isinstance(key, str)), 200)
    return [own for key in keys for own in _paths(_at(objects, (key,)), (*path, key), lists)]


def _are_quantities(objects: list[dict[str, Any]]) -> bool:
    """Whether the objects are such as {"tea": 2, "jam": 1}."""
    numbers = all(isinstance(value, Real) for own in objects for value in own.values())
    keys = set(map(str, chain(*objects)))
    varied = len(set(map(frozenset, filter(None, objects)))) > 1
    return numbers and varied and sum(bool(roles_of(key)) for key in keys) < len(keys) / 3


def _list_of_lines(
    lists: dict[KeyPath, tuple[str, list[str]]], outer: list[str], settings: FileSettings
) -> KeyPath | None:
    """Of the lists, by their names and keys, the one of lines as against discounts or payments."""

    def item_points(keys: list[str]) -> int:
        if given := settings.item_column:
            return 4 * (TableSample(keys, [keys], 0).find_or_none(given) is not None)
        roles = {role for key in keys for role in roles_of(key)}
        return 3 if ColumnRole.ITEM in roles else 2 if roles & _ITEM_ROLES else 0

    def points(path: KeyPath) -> int:
        name, keys = lists[path]
        counted = any(ColumnRole.QUANTITY in roles_of(key) for key in keys)
        of_items = ColumnRole.LIST in roles_of(last := name.rpartition(".")[2])
        return item_points(keys) + counted + 3 * (of_items or meanings_of(last) == {"basket"})

    best = max(lists, key=points, default=None)
    if best is None or (item_points(outer) and points(best) <= item_points(outer)):
        return None
    return best if points(best) or len(lists) == 1 else None


class _Unnested(Table):
    """Flattens a table row by row. With no list of `lines`, each row stays one row."""

    def __init__(
        self,
        table: Table,
        body: Body,
        outer: list[KeyPath],
        lines: KeyPath | None,
        inner: list[KeyPath],
    ) -> None:
        super().__init__(table.report)
        self._table, self._body = table, body
        self._outer, self._lines, self._inner = outer, lines, inner

    def rows(self) -> Iterator[Row]:
        for numbers, sizes, outer, inner in self._batches(self._outer, self._inner):
            owners = np.repeat(np.arange(len(sizes)), sizes).tolist()
            for line, row in enumerate(owners):
                yield numbers[row], [own[row] for own in outer] + [own[line] for own in inner]

    def blocks(self, wanted: Sequence[int], body: Body) -> Iterator[RowBatch]:
        width = len(self._outer)
        of_orders, of_lines = (
            [at for at in wanted if at < width],
            [at for at in wanted if at >= width],
        )
        orders, lines, sizes = BlockBuilder(of_orders), BlockBuilder(of_lines), list[int]()
        paths = [self._outer[at] for at in of_orders], [self._inner[at - width] for at in of_lines]
        for numbers, own, outer, inner in self._batches(*paths):
            orders.add(numbers, outer)
            lines.add((), inner)
            sizes += own
        owners = np.repeat(np.arange(len(sizes)), np.array(sizes, np.int64))
        every, columns = orders.block()
        repeated = {at: column.take(owners) for at, column in columns.items()}
        yield RowBatch(every[owners], repeated | lines.block().columns)

    def _batches(
        self, outer: list[KeyPath], inner: list[KeyPath]
    ) -> Iterator[tuple[list[int], list[int], list[list[Any]], list[list[Any]]]]:
        """The rows' numbers, how many lines each has, and the values at the paths."""
        table, body = self._table, self._body
        sound = (row for row in table.rows() if row[0] >= body.start and table.is_sound(row, body))
        for batch in batches(sound):
            numbers = [number for number, _ in batch]
            opened = {path[0] for path in outer if len(path) > 1} | set((self._lines or ())[:1])
            structures = {at: list(map(_structure, _cells(batch, at))) for at in opened}
            values = [
                _at(structures[path[0]], path[1:]) if len(path) > 1 else _cells(batch, path[0])
                for path in outer
            ]
            lists: list[Any] = [[{}]] * len(batch)
            if self._lines:
                lists = list(map(_lines, _at(structures[self._lines[0]], self._lines[1:])))
            for row in (row for row, own in enumerate(lists) if own is None):
                self.report.reject(numbers[row], "its lines are not a list of objects")
                lists[row] = ()
            lines = list(chain.from_iterable(lists))
            yield numbers, list(map(len, lists)), values, [_at(lines, path) for path in inner]


def _cells(rows: Iterable[Row], at: int) -> list[Any]:
    return [cells[at] if at < len(cells) else None for _, cells in rows]


def _at(values: list[Any], keys: KeyPath) -> list[Any]:
    for key in keys:
        try:
            values = [value.get(key) for value in values]
        except AttributeError:
            values = [value.get(key) if isinstance(value, dict) else None for value in values]
    return values


def _lines(value: object) -> Sequence[Any] | None:
    """None for what is not understood."""
    if isinstance(value, dict):
        return [{"item": key, "quantity": own} for key, own in value.items()]
    if isinstance(value, list | np.ndarray):
        return list(value) if set(map(type, value)) <= {dict} else None
    return () if value in (None, "") else None


def _structure(cell: object) -> Any:
    """What a cell holds, if it is JSON or Python's printing of the like; else the cell."""
    if isinstance(cell, str) and (text := cell.strip())[:1] in ("[", "{"):
        for parse in (msgspec.json.decode, json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(text)
    return cell.tolist() if isinstance(cell, np.ndarray) else cell
