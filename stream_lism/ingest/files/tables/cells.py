"""What a single cell means."""

import ast
import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import Enum
from itertools import islice

import numpy as np

from stream_lism.ingest.rules.quantities import is_bought

SEPARATORS = ("\t", ";", "|", ",")

_YES = {"1", "1.0", "true", "t", "yes", "y", "x"}
_NO = {"0", "0.0", "false", "f", "no", "n", "?", "-"}
MISSING = {"na", "n/a", "nan", "null", "(null)", "none", "<na>", "\\n"}
FLAGS = _YES | _NO | MISSING

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_DATE = re.compile(
    r"\d{1,4}([-/.]| (?=[a-zA-Z]{3} ))(\d\d?|[a-zA-Z]{3})\1\d{1,4}(\b|T\d).*|\d\d?:\d\d.*"
)
_CODE = re.compile(r"[^\s\d]*\d\S*")
_QUOTED_ITEM = re.compile(r"""'[^']*'|"[^"]*\"""")
_CLOSING = {"[": "]", "{": "}", "(": ")"}


class Kind(Enum):
    NUMBER = "number"
    DATE = "date"
    CODE = "code"
    TEXT = "text"


def text_of(cell: object) -> str:
    """The cell as a user would see it, or "" for a blank."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float):
        return "" if cell != cell else str(int(cell) if cell.is_integer() else cell)
    return "" if cell is None else str(cell)


def quoted(cell: object) -> str:
    """A cell for a message: short, on one line, and with no control characters."""
    text = text_of(cell)
    return repr(text if len(text) <= 40 else f"{text[:39]}…")


def kind_of(text: str) -> Kind:
    if _NUMBER.fullmatch(text):
        return Kind.NUMBER
    if _DATE.fullmatch(text):
        return Kind.DATE
    return Kind.CODE if _CODE.fullmatch(text) else Kind.TEXT


def usual_kind(texts: Iterable[str]) -> Kind | None:
    """The kind of four in five of the filled cells, if they have one."""
    kinds = Counter(map(kind_of, islice(filter(None, texts), 300)))
    return next((kind for kind, seen in kinds.items() if seen >= 0.8 * kinds.total()), None)


def flag_bought(cell: object) -> bool | None:
    """Whether a cell of a one-hot table marks a purchase; None if it is no flag or quantity."""
    text = text_of(cell).lower()
    return text in _YES if not text or text in FLAGS else is_bought(cell)


def is_bracketed(text: str) -> bool:
    return len(text) > 1 and _CLOSING.get(text[0]) == text[-1]


def split_list(cell: object, separator: str) -> Sequence[object]:
    """The items of `a,b`, `["a", "b"]`, `{a,b}` or a real list."""
    if not isinstance(cell, str):
        return list(cell) if isinstance(cell, list | tuple | set | np.ndarray) else [cell]
    text = cell.strip()
    if '"' not in text and text[:1] not in _CLOSING:
        return text.split(separator)
    if is_bracketed(text) and (text[0] != "(" or text[1] in "'\""):
        text = text[1:-1].strip()
        if text.startswith(("'", '"')) and (literal := _literal_list(text)) is not None:
            return literal
    if '"' in text and len(separator) == 1:
        with suppress(csv.Error, ValueError):
            return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return text.split(separator)


def _literal_list(text: str) -> list[object] | None:
    """Quoted items as JSON or Python writes them. numpy prints them with no commas."""
    if "\\" not in text and not _QUOTED_ITEM.sub("", text).strip(", \n"):
        return [item[1:-1] for item in _QUOTED_ITEM.findall(text)]
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return list(parse(f"[{text}]"))
    return None


def list_separator(texts: Iterable[str]) -> str | None:
    """The separator that most cells hold, if any does. A space parts only numbers."""
    filled = list(filter(None, texts))
    holding = {separator: sum(separator in text for text in filled) for separator in SEPARATORS}
    best = max(holding, key=holding.__getitem__)
    if holding[best] or any(map(is_bracketed, filled)):
        return best if holding[best] else ","
    spaced = [text for text in filled if " " in text]
    return " " if spaced and all(text.replace(" ", "").isdigit() for text in spaced) else None
