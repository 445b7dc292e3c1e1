"""Orders whose id is written only on their first line, as merged cells are saved."""

import re
from collections.abc import Sequence

import numpy as np

from stream_lism.baskets.numbering import Column, coded
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.tables import keys
from stream_lism.ingest.files.tables.roles import ColumnRole, columns_for, has_role, plain
from stream_lism.ingest.files.tables.sample import TableSample

_ORDER_CODE = re.compile(r"[#A-Za-z][-#\w]*\d[-\w]*")


def first_lines(receipts: Column, beside: Sequence[Column]) -> Integers | None:
    """For each row, the row that opens its order, if a blank id can only mean "as above".

    It can if the first row has an id, no id is written twice running, and on a row with no id the
    columns `beside` it, such as the date, are blank or as in the opening row.
    """
    texts, codes = keys.as_text(receipts)
    if all(texts):
        return None
    written = Column(texts, codes).map(bool, bool)
    if written.all() or not written[0] or not np.diff(codes[written].astype(np.int64)).all():
        return None
    firsts = np.maximum.accumulate(np.where(written, np.arange(len(codes)), 0))
    for column in beside:
        texts, codes = keys.as_text(column)
        if np.any(Column(texts, codes).map(bool, bool) & (codes != codes[firsts])):
            return None
    return firsts


def is_written_once(sample: TableSample, receipt: int, beside: Sequence[int]) -> bool:
    columns = [coded(sample.columns[at]) for at in (receipt, *beside)]
    return first_lines(columns[0], columns[1:]) is not None


def order_name_column(sample: TableSample) -> int | None:
    """Shopify calls an order's number its name, and writes its other ids on the first line only."""
    names = list(map(plain, sample.names))
    if "name" not in names or {"lineitemname", "lineitemsku"}.isdisjoint(names):
        return None
    at = names.index("name")
    numbered = sum(any(map(str.isdigit, cell)) for cell in sample.columns[at])
    return at if numbered > len(sample.rows) * 0.9 else None


def grouping_column(sample: TableSample, receipt: int) -> int | None:
    """A column of codes on every line that changes just where the id in `receipt` is written."""
    opens = list(map(bool, sample.columns[receipt]))
    if all(opens):
        return None
    for at, cells in enumerate(sample.columns):
        name = sample.name(at)
        is_id = bool(columns_for(ColumnRole.ID, [name]))
        if not all(cells) or not (is_id or all(map(_ORDER_CODE.fullmatch, cells))):
            continue
        changes = [cell != above for cell, above in zip(cells, ("", *cells), strict=False)]
        if changes == opens and len(set(cells)) == sum(opens) and (is_id or not has_role(name)):
            return at
    return None
