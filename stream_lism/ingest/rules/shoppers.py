"""Who made a purchase, where the field that should say so may hold a stand-in such as "Guest"."""

import re
from collections.abc import Iterable

import numpy as np

from stream_lism.baskets.labels import Labels
from stream_lism.baskets.numbering import Column, coded
from stream_lism.ingest.rules.ids import id_text, is_stand_in
from stream_lism.ingest.rules.words import folded, spellings

# What a cashier types to get past a required field.
_FILLER = re.compile(r"9{5,}|x{3,}|(no-?reply|no-?e?mail|none|guest|anonymous|na)@.*")
# No stand-in has a digit from 1 to 8, so most ids need only this one test.
_is_ordinary = re.compile(r"(?!-)[A-Za-z09_-]*[1-8][\w-]*", re.ASCII).fullmatch


def shopper_of(value: object) -> str | None:
    """A shopper's id as it is counted, or None for a stand-in. An e-mail address has no case.

    >>> [shopper_of(value) for value in (17850.0, " Ann@Example.com", "Guest", 0, "-")]
    ['17850', 'ann@example.com', None, None, None]
    """
    text = id_text(value)
    if "@" in text:
        text = text.lower()
    if is_stand_in(text) or _FILLER.fullmatch(text.lower()):
        return None
    return None if not text.isdigit() and folded(text) in spellings("no_shopper") else text


def shoppers_of(values: Iterable[object] | Column) -> Labels:
    """The shopper of each row."""
    distinct, codes = values if isinstance(values, Column) else coded(values)
    texts = list(map(str, distinct))
    if all(map(_is_ordinary, texts)) and len(set(texts)) == len(texts):
        return Labels(np.fromiter(texts, object, len(texts)), codes)
    pairs = zip(distinct, texts, strict=True)
    shoppers = Labels.of(text if _is_ordinary(text) else shopper_of(own) for own, text in pairs)
    return Labels(shoppers.values, np.take(shoppers.codes, codes))


def stand_in_shoppers(values: Iterable[object]) -> list[object]:
    """Those of the values that are no shopper."""
    return [own for own in values if not (_is_ordinary(str(own)) or shopper_of(own))]
