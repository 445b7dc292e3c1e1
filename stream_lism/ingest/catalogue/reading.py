"""Reading the names, categories and other properties of items from a table."""

import re
from collections.abc import Sequence
from itertools import filterfalse
from pathlib import Path

from stream_lism.baskets.categories import groups_by, sentence_case
from stream_lism.ingest.catalogue.catalogue import Catalogue
from stream_lism.ingest.catalogue.columns import choose_columns
from stream_lism.ingest.files.reading import read_cells
from stream_lism.ingest.files.tables.cells import quoted
from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.model.errors import InputError
from stream_lism.model.items import MAX_ITEM_LENGTH, clean_item
from stream_lism.settings.feed import CatalogueSettings
from stream_lism.settings.files import FileSettings

ByItem = dict[str, str]

# Whole numbers as spreadsheets and data frames write them: 1001.0 or 1,001; and past repair.
_FORMATTED_NUMBER = re.compile(r"(\d+|\d{1,3}(?:[,.'\s]\d{3})+)(?:[.,]00?)?")
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+")
_DIGIT = re.compile(r"\d")
# Leaves room in an item's id for the parents that tell two such values apart.
_LONGEST_VALUE = MAX_ITEM_LENGTH // 2


def read_catalogue(path: Path, settings: CatalogueSettings) -> Catalogue:
    reading = FileSettings().updated(sheet=settings.sheet, encoding=settings.encoding)
    try:
        header, rows = read_cells(path, reading)
    except InputError as error:
        cause = re.sub("--(sheet|encoding)", r"catalogue.\1", str(error))
        raise InputError(f"catalogue: {cause.replace('no baskets', 'no rows')}") from None
    distinct = dict.fromkeys(tuple(row) for row in rows if row != header)
    table = TableSample(header, list(map(list, distinct)), 0)
    try:
        columns = choose_columns(table, settings)
        cells = _Cells(table, columns.ids, columns.level)
        categories = {header[at]: cells.values(at) for at in columns.categories}
        properties = {header[at]: cells.values(at) for at in columns.properties}
        if columns.names:
            names = _joined(list(map(cells.first, columns.names)), " ")
            return Catalogue(names, categories, properties)
        details = [properties[header[at]] for at in columns.details if header[at] in properties]
        descriptions = _descriptions(list(categories.values()), details)
        return Catalogue({}, categories, properties, descriptions)
    except InputError as error:
        raise InputError(f"cannot use the catalogue {path}: {error}") from None


class _Cells:
    """A table's cells by item. Each id of a row, in any id column, leads to that row."""

    def __init__(self, table: TableSample, ids: Sequence[int], level: Sequence[int]) -> None:
        self._table, self._level = table, level
        self._items: list[str] = []
        self._rows: list[int] = []
        for at in ids:
            for row, cell in enumerate(table.columns[at]):
                if cell:
                    self._items.append(clean_item(cell))
                    self._rows.append(row)
            for cell in filter(_ROUNDED_NUMBER.fullmatch, table.columns[at]):
                raise InputError(
                    f"a spreadsheet has rounded the id {quoted(cell)} in {table.label(at)}."
                    " Format that column as text, and save it again."
                )
        # A formatted number is also found by its digits, as a feed would send it.
        known = set(self._items)
        written = dict(zip(self._items, self._rows, strict=True))
        for item in filterfalse(str.isdigit, written):
            number = _FORMATTED_NUMBER.fullmatch(item)
            if number and (digits := re.sub(r"\D", "", number[1])) not in known:
                self._items.append(digits)
                self._rows.append(written[item])

    def first(self, at: int) -> ByItem:
        """Each item's first cell in the column that is not blank."""
        return dict(reversed(self._pairs(self._table.columns[at])))

    def values(self, at: int) -> ByItem:
        """Each item's value in the column. An item that has two has none, as a product's size."""
        column = self._table.columns[at]
        clean = {cell: clean_item(cell[:_LONGEST_VALUE]) for cell in set(column)}
        pairs = self._pairs(list(map(clean.__getitem__, column)))
        values = dict(pairs)
        if len(values) == len(pairs):
            return values
        torn = {item: value for item, value in reversed(pairs) if values[item] != value}
        if torn and at in self._level:
            item = min(torn)
            raise InputError(
                f"{quoted(item)} is under both {quoted(torn[item])} and {quoted(values[item])} in"
                f" {self._table.label(at)}. Keep one, or set catalogue.item_column."
            )
        return {item: value for item, value in values.items() if item not in torn}

    def _pairs(self, column: Sequence[str]) -> list[tuple[str, str]]:
        pairs = zip(self._items, map(column.__getitem__, self._rows), strict=True)
        return [pair for pair in pairs if pair[1]]


def _joined(parts: Sequence[ByItem], separator: str) -> ByItem:
    """Each item's parts as one text."""
    texts: ByItem = {}
    for part in parts:
        texts |= {
            item: f"{texts[item]}{separator}{text}" if item in texts else text
            for item, text in part.items()
        }
    return {item: text[:MAX_ITEM_LENGTH] for item, text in texts.items()}


def _descriptions(categories: list[ByItem], details: list[ByItem]) -> ByItem:
    """Such as "Premium bacon, Hormel, 12 oz", for each id that is a code and not a word."""
    kinds = _in_sentence_case({item: own for column in categories for item, own in column.items()})
    groups = groups_by(categories[-1:], categories[:-1])
    kinds |= {item: own.plain_name for item, own in groups.items()}
    described = _joined([kinds, *map(_in_sentence_case, details)], ", ")
    return {item: described[item] for item in filter(_DIGIT.search, kinds)}


def _in_sentence_case(column: ByItem) -> ByItem:
    written = {value: sentence_case(value) for value in set(column.values())}
    return {item: written[value] for item, value in column.items()}
