"""The items of a cart or a question, cleaned by the same rules as a basket's."""

from collections.abc import Iterable, Mapping

from stream_lism.baskets.items import clean_item
from stream_lism.baskets.limits import MAX_BASKET_ITEMS
from stream_lism.errors import InputError


def cleaned_items(cart: Iterable[object]) -> list[str]:
    """The distinct item ids, in the order given.

    >>> cleaned_items([" tea", 7, None, "tea"])
    ['tea', '7']
    """
    if isinstance(cart, str | bytes | Mapping) or not isinstance(cart, Iterable):
        raise InputError(f"a cart must be a collection of items, not {type(cart).__name__}")
    items = [item for item in dict.fromkeys(map(clean_item, cart)) if item]
    if len(items) > MAX_BASKET_ITEMS:
        raise InputError(f"the cart has {len(items):,} items; the limit is {MAX_BASKET_ITEMS:,}")
    _check_text("".join(items))
    return items


def cleaned_item(item: object) -> str:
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
