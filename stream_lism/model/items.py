"""What makes an item id and a cart, and the limits on baskets. It needs no numpy."""

import unicodedata
from collections.abc import Iterable, Mapping
from numbers import Integral, Real

from stream_lism.model.errors import InputError

MAX_ITEM_LENGTH = 500
MAX_BASKET_ITEMS = 5_000

# A larger basket is a restocking order. It is counted exactly, but apart from the rest.
LARGEST_ORDINARY_BASKET = 100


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


def cart_items(cart: Iterable[object]) -> list[str]:
    """The distinct item ids, in the order given.

    >>> cart_items([" tea", 7, None, "tea"])
    ['tea', '7']
    """
    if isinstance(cart, str | bytes | Mapping) or not isinstance(cart, Iterable):
        raise InputError(f"a cart must be a collection of items, not {type(cart).__name__}")
    items = [item for item in dict.fromkeys(map(clean_item, cart)) if item]
    if len(items) > MAX_BASKET_ITEMS:
        raise InputError(f"the cart has {len(items):,} items; the limit is {MAX_BASKET_ITEMS:,}")
    _check_text("".join(items))
    return items


def required_item(item: object) -> str:
    """The id of an item that is given by itself."""
    if not (text := clean_item(item)):
        raise InputError("an item cannot be blank")
    _check_text(text)
    return text


def _check_text(text: str) -> None:
    """A command line's stray bytes arrive as characters that cannot be encoded."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError("an item is not valid Unicode text") from None
