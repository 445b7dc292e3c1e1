"""What a column holds, going by its header. The words, in many languages, are in headers.toml."""

import re
import tomllib
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from stream_lism.ingest.rules.words import folded, listed, words_in

Meanings = frozenset[str]

_REMARK = re.compile(r"\([^()]*\)")
_NUMBER_SIGN = re.compile(r"#|№|\bn\.? ?[°º]", re.IGNORECASE)
_LONGEST_HEADER = 80
_LINK = frozenset({"link"})


class ColumnRole(Enum):
    """A part that a column can play. Each has an entry in headers.toml."""

    ID = auto()
    ITEM = auto()
    NAME = auto()
    ITEM_NUMBER = auto()
    LIST = auto()
    QUANTITY = auto()
    DATE = auto()
    CLOCK = auto()
    CALENDAR = auto()
    CUSTOMER = auto()
    STORE = auto()
    TILL = auto()
    LOCATION = auto()
    CHANNEL = auto()
    COUNTRY = auto()
    AMOUNT = auto()
    PRICE = auto()
    CATEGORY = auto()
    VERSION = auto()
    STATUS = auto()
    EVENT = auto()
    TYPE = auto()
    CANCELLED = auto()
    VOIDED = auto()
    SOLD = auto()
    CANCELLED_QUANTITY = auto()
    PARENT = auto()


def plain(name: str) -> str:
    """A name's letters and digits, so that "Order ID" is order_id and "Time (UTC)" is time."""
    return re.sub(r"[\W_]", "", _REMARK.sub("", name.casefold()))


@lru_cache(maxsize=4096)
def meanings_of(name: str) -> Meanings:
    """
    >>> [sorted(meanings_of(name)) for name in ("Nº de pedido", "Bestellnummer", "snack_id")]
    [['basket', 'number'], ['basket', 'number'], ['id', 'other']]
    """
    name = _NUMBER_SIGN.sub(" number ", _REMARK.sub("", name[:_LONGEST_HEADER]))
    if whole := _cut_into_words(folded(name)):
        return whole - _LINK
    words = re.findall(r"\d+|\D+", " ".join(words_in(name)))
    found = (_meanings_of_word(word) for run in words for word in run.split())
    return frozenset().union(*found) - _LINK


def roles_of(name: str) -> dict[ColumnRole, int]:
    """The roles that a header names, each with its rank: 0 for the role's most telling name."""
    return _roles_for(meanings_of(name))


def has_role(name: str) -> bool:
    """Whether the header is made only of known words, and names a role."""
    return bool(roles_of(name)) and "other" not in meanings_of(name)


def is_item_id(name: str) -> bool:
    return has_role(name) and bool(
        roles_of(name).keys() & {ColumnRole.ITEM, ColumnRole.ITEM_NUMBER}
    )


def columns_for(role: ColumnRole, names: Sequence[str]) -> list[int]:
    """The positions of the names that fit the role best."""
    ranks = {at: own[role] for at, own in enumerate(map(roles_of, names)) if role in own}
    return [at for at, rank in ranks.items() if rank == min(ranks.values())]


def _meanings_of_word(word: str) -> Meanings:
    return _cut_into_words(word) or frozenset({"digit" if word.isdigit() else "other"})


def _cut_into_words(text: str, *, inside: bool = False) -> Meanings | None:
    """The meanings of the known words that make up the text, trying the longest first."""
    words = _words()
    if text in words:
        return None if inside and words[text] == _LINK else words[text]
    for cut in range(len(text) - 1, 0, -1):
        first = words.get(text[:cut])
        if first is None or (first == _LINK and not inside) or text[cut:].startswith(text[:cut]):
            continue
        if rest := _rest(text[cut:]):
            return first | rest
    return None


@lru_cache(maxsize=4096)
def _rest(text: str) -> Meanings | None:
    return _cut_into_words(text, inside=True)


@cache
def _roles_for(meanings: Meanings) -> dict[ColumnRole, int]:
    def fits(pattern: str) -> bool:
        needed = [set(term.split("|")) for term in pattern.split() if not term.endswith("?")]
        allowed = set(re.findall(r"\w+", pattern))
        return meanings <= allowed and all(meanings & either for either in needed)

    ranks = {}
    for role in ColumnRole:
        if True in (fitting := list(map(fits, _data()["roles"][role.name.lower()]))):
            ranks[role] = fitting.index(True)
    return ranks


@cache
def _words() -> dict[str, Meanings]:
    return {
        folded(word): frozenset(meanings.split())
        for meanings, words in _data()["meanings"].items()
        for word in listed(words)
    }


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("headers.toml").read_text("utf-8"))
