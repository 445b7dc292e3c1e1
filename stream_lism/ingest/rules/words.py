"""The words that values and headers are compared with, which are kept as data in TOML files."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path

# Accents on Latin, Greek and Cyrillic letters, and all that is no letter, digit or vowel sign.
_IGNORED = re.compile(r"[^\w\u0900-\u0dff\u0e00-\u0e7f\u3099\u309a]|_")
_PARTS = re.compile(r"[\s_\-./:,;()\[\]]+|(?<=[a-z])(?=[A-Z])")
_STROKED = str.maketrans("łđø\N{LATIN SMALL LETTER DOTLESS I}", "ldoi")


def folded(text: str) -> str:
    """The text with no regard to letter case, accents, spaces or punctuation.

    >>> folded("Número de orden"), folded("(not set)")
    ('numerodeorden', 'notset')
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text).casefold().translate(_STROKED)
    return _IGNORED.sub("", text.lower())


def words_in(text: str) -> list[str]:
    """The folded words of a text, parted at punctuation and in camelCase."""
    return list(filter(None, map(folded, _PARTS.split(text))))


def listed(entries: str) -> list[str]:
    """The entries of a list in a data file."""
    return list(filter(None, map(str.strip, entries.split(","))))


@cache
def spellings(*meanings: str) -> frozenset[str]:
    """The folded values that have one of these meanings in words.toml."""
    return frozenset(folded(entry) for meaning in meanings for entry in listed(_values()[meaning]))


@cache
def _values() -> dict[str, str]:
    text = Path(__file__).with_suffix(".toml").read_text("utf-8")
    return dict(tomllib.loads(text)["values"])
