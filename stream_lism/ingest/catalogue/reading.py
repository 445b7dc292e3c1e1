"""Finding the ids, names and parents in a catalogue table."""

import re
from collections.abc import Iterable
from itertools import filterfalse
from pathlib import Path

from stream_lism.ingest.files.reading import read_cells
from stream_lism.ingest.files.tables.cells import quoted
from stream_lism.ingest.files.tables.roles import ColumnRole, plain
from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.model.errors import InputError
from stream_lism.model.items import MAX_ITEM_LENGTH, clean_item
from stream_lism.settings.feed import CatalogueSettings
from stream_lism.settings.files import FileSettings

Table = dict[str, str]

# Patterns for a column's name. In a list, the most telling comes first.
VARIANT_ID = "(variant|variation)(id|sku|barcode)|catalogobjectid"
ID = "|".join(
    [*ColumnRole.ITEM.value, *ColumnRole.ITEM_NUMBER.value, VARIANT_ID, "id|code|key|ref"]
)
NAME = [ColumnRole.NAME.value[0], "(display)?name|title|label", *ColumnRole.NAME.value[1:]]
# A feed with no codes has names for ids.
NAME_AS_ID = ["item|product|article", *NAME]
ID_SUFFIX = re.compile("(id|code|key|no|number)$")
# Whole numbers as spreadsheets and data frames write them: 1001.0 or 1,001; and past repair.
FORMATTED_NUMBER = re.compile(r"(\d+|\d{1,3}(?:[,.'\s]\d{3})+)(?:[.,]00?)?")
ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+")
SET_ITEM_COLUMN = "Set catalogue.item_column"


def read_catalogue(path: Path, settings: CatalogueSettings) -> tuple[Table, Table, str | None]:
    """The names of the items as they are counted, each item's parent, and the level's name."""
    reading = FileSettings().updated(sheet=settings.sheet, encoding=settings.encoding)
    try:
        header, rows = read_cells(path, reading)
    except InputError as error:
        cause = re.sub("--(sheet|encoding)", r"catalogue.\1", str(error))
        raise InputError(f"catalogue: {cause.replace('no baskets', 'no rows')}") from None
    table = TableSample(header, [row for row in rows if row != header], 0)
    try:
        level = table.find(settings.level) if settings.level else None
        ids = _id_columns(table, settings, level)
        name = _name_column(table, settings, taken=[*ids, level])
        names = {} if name is None else _first_names(_pairs(table, ids, name))
        if level is None:
            if not names:
                raise table.unclear(
                    "no column holds names", "Set catalogue.name_column, or a level to roll up to"
                )
            return _with_plain_numbers(names), {}, None
        parents = _parents(table, ids, level)
        names = {item: name for item, name in names.items() if item not in parents}
        names = _with_plain_numbers(names) | _parent_names(table, level, name)
        return names, _with_plain_numbers(parents), plain(header[level])
    except InputError as error:
        raise InputError(f"cannot use the catalogue {path}: {error}") from None


def _fitting(table: TableSample, patterns: list[str], taken: Iterable[int | None]) -> list[int]:
    """The free columns whose names fit the first pattern that any of them fits."""
    free = sorted(set(range(len(table.names))).difference(taken))
    for pattern in patterns:
        if found := [at for at in free if re.fullmatch(pattern, plain(table.names[at]))]:
            return found
    return []


def _id_columns(table: TableSample, settings: CatalogueSettings, level: int | None) -> list[int]:
    """Every column of ids, so that a feed may use a SKU, a barcode or a product id."""
    if settings.item_column:
        return [table.find(settings.item_column)]
    ids = _fitting(table, [ID], [level]) or _fitting(table, NAME_AS_ID, [level])[:1]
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


def _name_column(
    table: TableSample, settings: CatalogueSettings, taken: list[int | None]
) -> int | None:
    if settings.name_column:
        return table.find(settings.name_column)
    found = _fitting(table, NAME, taken)
    if len(found) > 1:
        raise table.unclear("several columns could hold names", "Set catalogue.name_column")
    return found[0] if found else None


def _pairs(table: TableSample, ids: Iterable[int], values: int) -> Iterable[tuple[str, str]]:
    """Each clean id with the value in its row, where neither is blank."""
    for at in ids:
        for cell, value in zip(table.columns[at], table.columns[values], strict=True):
            if ROUNDED_NUMBER.fullmatch(cell):
                raise InputError(
                    f"a spreadsheet has rounded the id {quoted(cell)} in {table.label(at)}."
                    " Format that column as text, and save it again."
                )
            if cell and value:
                yield clean_item(cell), value


def _with_plain_numbers(by_item: Table) -> Table:
    """Each formatted number is also found by its digits, as a feed would send it."""
    numbers = filter(None, map(FORMATTED_NUMBER.fullmatch, filterfalse(str.isdigit, by_item)))
    return {re.sub(r"\D", "", number[1]): by_item[number[0]] for number in numbers} | by_item


def _first_names(pairs: Iterable[tuple[str, str]]) -> Table:
    names: Table = {}
    for item, name in pairs:
        names.setdefault(item, name[:MAX_ITEM_LENGTH])
    return names


def _parents(table: TableSample, ids: list[int], level: int) -> Table:
    parents: Table = {}
    for item, cell in _pairs(table, ids, level):
        if parents.setdefault(item, parent := clean_item(cell)) != parent:
            raise InputError(
                f"{quoted(item)} is under both {quoted(parents[item])} and {quoted(parent)} in"
                f" {table.label(level)}. Keep one, or set catalogue.item_column."
            )
    if not parents:
        raise InputError(f"the column {table.label(level)} is empty")
    return parents


def _parent_names(table: TableSample, level: int, name: int | None) -> Table:
    """From a column such as category_name for category_id, or names that all variants share."""
    stem = ID_SUFFIX.sub("", plain(table.names[level]))
    own = _fitting(table, [f"{stem}(name|title)", stem], [level])
    if own:
        return _first_names(_pairs(table, [level], own[0]))
    pairs = [] if name is None else list(_pairs(table, [level], name))
    shared = _first_names(pairs)
    return shared if len(set(pairs)) == len(shared) < len(table.rows) else {}
