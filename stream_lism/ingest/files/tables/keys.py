"""The cells that identify a basket or an item, and the ways in which exports damage them."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.numbering import Column, coded
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.files.tables.cells import MISSING, quoted, text_of, unguarded
from stream_lism.ingest.rules.ids import ids_of

_SPREADSHEET_ERRORS = {"#n/a", "#ref!", "#value!", "#name?", "#div/0!", "#num!", "#null!"}
_TOTALS = {"total", "totals", "total:", "grand total", "subtotal", "sum"}
_ROUNDED = re.compile(r"\d([.,]\d{1,5})?E\+[12]\d")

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


def id_faults(texts: Sequence[str], header: str) -> dict[int, str]:
    """The positions of the texts that cannot be a basket's id, and why."""
    faults = {}
    for at, text in enumerate(texts):
        if text.isdigit() and text != header:
            continue
        if not text or text.lower() in MISSING:
            faults[at] = "it has no basket id"
        elif text == header:
            faults[at] = _HEADER_AGAIN
        elif is_total(text):
            faults[at] = _ROW_OF_TOTALS
        elif reason := damage(text):
            faults[at] = reason
    return faults


def _id_text(value: object) -> str:
    """A tool that takes ids for numbers writes 12 as 12.0."""
    text = text_of(value)
    if text.startswith(("=", "'")):
        return unguarded(text)
    return text[:-2] if text[-2:] == ".0" and text[:-2].isdigit() else text


def as_text(column: Column) -> tuple[list[str], Integers]:
    """The column with values that differ only in spaces or in type made one."""
    texts = list(map(_id_text, column.values))
    if len(set(texts)) == len(texts):
        return texts, column.codes
    distinct, merged = coded(texts)
    return list(map(str, distinct)), merged[column.codes]


def combined(parts: Sequence[tuple[list[str], Integers]]) -> Integers:
    """For each row, a number below 2**31 that stands for its values in all the columns."""
    keys = parts[0][1]
    for texts, codes in parts[1:]:
        keys = keys.astype(np.int64) * len(texts) + codes
        if keys.max(initial=0) >> 31:
            keys = np.unique(keys, return_inverse=True)[1]
    return keys


def ids_at(parts: Sequence[tuple[list[str], Integers]], rows: Integers) -> NDArray[np.object_]:
    """The ids of these rows. A blank till or store leaves the receipt's number usable."""
    *tills, receipts = (np.array(texts, object)[codes[rows]] for texts, codes in parts)
    tills = [np.where(till == "", "-", till) for till in tills]
    return ids_of([part.tolist() for part in (*tills, receipts)], len(rows))[0]
