"""What a status, an event's name or a line's title says about whether something was bought."""

import re
from enum import IntEnum
from functools import lru_cache

from stream_lism.ingest.rules.words import folded, spellings, words_in

# Scripts from here on are written with no spaces, so their words are looked for inside a value.
_UNSPACED = "\u0e00"
_PERCENTAGE = re.compile(r"[\d.,]+ ?%")


class RowStatus(IntEnum):
    """The meaning of a value in a column of statuses or events."""

    BLANK = 0
    UNKNOWN = 1
    STANDING = 2
    PURCHASE = 3
    NOT_BOUGHT = 4
    CANCELLED = 5


@lru_cache(maxsize=4096)
def status_of(text: str) -> RowStatus:
    """
    >>> [status_of(text).name for text in ("wc-cancelled", "Partially voided", "add_to_cart", "7")]
    ['CANCELLED', 'STANDING', 'NOT_BOUGHT', 'UNKNOWN']
    """
    whole, words = folded(text), set(words_in(text))

    def says(meaning: str) -> bool:
        known = spellings(meaning)
        inside = (word in whole for word in known if word >= _UNSPACED)
        return whole in known or not words.isdisjoint(known) or any(inside)

    if not whole or whole in spellings("no_id") or whole in ("na", "nan", "none"):
        return RowStatus.BLANK
    if whole in spellings("purchase"):
        return RowStatus.PURCHASE
    for meaning, status in ("cancelled", RowStatus.CANCELLED), ("not_bought", RowStatus.NOT_BOUGHT):
        if says(meaning):
            return RowStatus.STANDING if says("negation") else status
    return RowStatus.STANDING if says("standing") or says("purchase") else RowStatus.UNKNOWN


def is_no_product(name: object) -> bool:
    """Whether a line with this title is a tip, such as "Gratuity (18%)"."""
    if not isinstance(name, str) or len(name) > 24:
        return False
    return folded(_PERCENTAGE.sub("", name) if "%" in name else name) in spellings("tip")
