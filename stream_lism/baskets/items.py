"""What makes an item id."""

import unicodedata
from numbers import Integral, Real

from stream_lism.baskets.limits import MAX_ITEM_LENGTH
from stream_lism.errors import InputError


def clean_item(value: object) -> str:
    """An item's id as it is counted, or "" for a blank. The number 7 is the item "7"."""
    if isinstance(value, str):
        text = value.strip()
        if len(text) > MAX_ITEM_LENGTH:
            raise InputError(
                f"an item has {len(text):,} characters; the limit is {MAX_ITEM_LENGTH}"
            )
        return text if text.isascii() else unicodedata.normalize("NFC", text)
    if type(value) is int and abs(value) < 1 << 64:
        return str(value)
    if value is None or value != value:
        return ""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"an item must be text or a number, not {type(value).__name__}")
    whole = isinstance(value, Integral) or float(value).is_integer()
    return clean_item(str(int(value) if whole else value))  # type: ignore[call-overload]
