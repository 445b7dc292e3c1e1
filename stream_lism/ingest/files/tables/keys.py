"""The cells that identify a basket, and the ways in which exports damage or leave them out."""

import re
from collections.abc import Sequence
from itertools import compress, count, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.numbering import Column, coded
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.tables.cells import quoted
from stream_lism.ingest.files.tables.roles import ColumnRole, columns_for, has_role
from stream_lism.ingest.files.tables.sample import TableSample
from stream_lism.ingest.rules.ids import id_text, ids_of, is_stand_in, is_zero
from stream_lism.ingest.rules.shoppers import shopper_of

# The position under which the clean items are kept among a table's columns.
ITEMS = -1

_SPREADSHEET_ERRORS = {"#n/a", "#ref!", "#value!", "#name?", "#div/0!", "#num!", "#null!"}
_TOTALS = {"total", "totals", "total:", "grand total", "subtotal", "sum"}
_ROUNDED = re.compile(r"\d([.,]\d{1,5})?E\+[12]\d")
# Any other text is a sound id, which spares millions of ids a closer look.
SUSPECT = re.compile(rf"[^1-9]*|-1(?:\.0)?|{_ROUNDED.pattern}")
_ORDER_CODE = re.compile(r"[#A-Za-z][-#\w]*\d[-\w]*")

_NO_ID = "it has no basket id"
_HEADER_AGAIN = "it repeats the header"
_ROW_OF_TOTALS = "it is a row of totals"
NOT_DATA = (_HEADER_AGAIN, _ROW_OF_TOTALS)


def damage(text: str) -> str | None:
    """Why a spreadsheet's rendering of an id no longer tells it from other ids."""
    if text.lower() in _SPREADSHEET_ERRORS:
        return f"{quoted(text)} is a spreadsheet's error"
    if "E+" in text and _ROUNDED.fullmatch(text):
        return f"{quoted(text)} is a long number that a spreadsheet has rounded"
    return None


def is_total(text: str) -> bool:
    return text.lower() in _TOTALS


def counts_from_zero(texts: Sequence[str]) -> bool:
    """Whether 0 could be the first of these ids, and not a stand-in for a missing one."""
    return not frozenset("123456789").isdisjoint(texts) or all(map(is_zero, filter(None, texts)))


def id_faults(ids: Column, header: str, *, of_shoppers: bool = False) -> dict[int, str]:
    """The positions of the texts that cannot be a basket's id, and why."""
    texts, faults = ids.values, {}
    for at in compress(count(), map(SUSPECT.fullmatch, texts)):
        text = texts[at]
        if text and text == header:
            faults[at] = _HEADER_AGAIN
        elif is_total(text):
            faults[at] = _ROW_OF_TOTALS
        elif reason := damage(text):
            faults[at] = reason
        elif is_stand_in(text, zero=text == "-1" or not _is_first_id(ids, at)):
            faults[at] = _NO_ID
    if of_shoppers:
        unknown = (at for at, text in enumerate(texts) if not shopper_of(text))
        faults = dict.fromkeys(unknown, "it has no basket id and no known shopper") | faults
    return faults


def _is_first_id(ids: Column, at: int) -> bool:
    """A 0 that stands in for missing ids is scattered more widely than any real id."""
    if not is_zero(ids.values[at]):
        return False
    runs = np.bincount(ids.codes[changes(ids.codes)], minlength=len(ids.values))
    return counts_from_zero(ids.values) and runs[at] <= np.delete(runs, at).max(initial=1) * 1.5


def as_text(column: Column) -> Column:
    """The column as texts, with values that differ only in spaces or in type made one."""
    values: Any = column.values
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu":
        return Column(list(map(str, values.tolist())), column.codes)
    kinds = set(map(type, values := list(values)))
    if kinds == {int}:
        return Column(list(map(str, values)), column.codes)
    if kinds == {str}:
        whole = "\n".join([*values, ""])
        if (
            whole.isascii()
            and list(map(str.strip, values)) == values
            and not any(own in whole for own in ("=", "'", ".0\n"))
        ):
            return Column(values, column.codes)
    distinct, merged = coded(map(id_text, values))
    return Column(list(distinct), merged[column.codes])


def changes(*columns: NDArray[Any]) -> Mask:
    """Which rows differ from the row above in any of the columns. The first does."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def combined(parts: Sequence[Column]) -> Integers:
    """For each row, a number below 2**31 that stands for its values in all the columns."""
    keys = parts[0].codes
    for texts, codes in parts[1:]:
        keys = keys.astype(np.int64) * len(texts) + codes
        if keys.max(initial=0) >> 31:
            keys = np.unique(keys, return_inverse=True)[1]
    return keys


def ids_of_rows(parts: Sequence[Column]) -> NDArray[np.object_]:
    """Each row's id. A blank till or store leaves the receipt's number usable."""
    *tills, receipts = parts
    filled = [Column([text or "-" for text in texts], codes) for texts, codes in tills]
    texts = [
        np.fromiter(own, object, len(own))[codes].tolist() for own, codes in (*filled, receipts)
    ]
    return ids_of(texts, len(receipts.codes))[0]


def first_lines(receipts: Column, beside: Sequence[Column]) -> Integers | None:
    """For each row, the row that opens its order, if a blank id can only mean "as above".

    It can if the first row has an id, no id is written twice running, and on a row with no id the
    columns `beside` it, such as the date, are blank or as in the opening row.
    """
    written = receipts.map(bool, bool)
    if written.all() or not written[0] or not changes(receipts.codes[written]).all():
        return None
    firsts = np.maximum.accumulate(np.where(written, np.arange(len(written)), 0))
    for column in map(as_text, beside):
        if np.any(column.map(bool, bool) & (column.codes != column.codes[firsts])):
            return None
    return firsts


def is_written_once(sample: TableSample, receipt: int, beside: Sequence[int]) -> bool:
    columns = [as_text(coded(sample.columns[at])) for at in (receipt, *beside)]
    return first_lines(columns[0], columns[1:]) is not None


def is_blank_below(cells: Sequence[str], receipts: Sequence[str]) -> bool:
    """Whether a value is left out on the further lines of a receipt whose number is not."""
    rows = pairwise(zip(cells, receipts, strict=True))
    return any(above and not cell and own and own == first for (above, first), (cell, own) in rows)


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
