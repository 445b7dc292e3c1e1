"""Reading a file of carts, in which order matters and an empty cart is still a cart."""

import csv
import io

import msgspec

from stream_lism.ingest.files.input_file import open_source
from stream_lism.model.errors import InputError
from stream_lism.model.items import cart_items


class _Message(msgspec.Struct):
    items: list[object]


_decode = msgspec.json.Decoder(_Message | list[object]).decode


def read_carts(path: str) -> list[list[str]]:
    """Each line is a cart: `{"items": [...]}`, a JSON array, or items between commas."""
    try:
        with open_source(path) as source:
            text = source.open().read().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except UnicodeError:
        raise InputError(f"cannot read {path}: carts must be UTF-8 text") from None
    lines = io.StringIO(text, newline="")
    rows = map(_json_cart, filter(str.strip, lines)) if _is_json(text) else csv.reader(lines)
    carts: list[list[str]] = []
    try:
        for row in rows:
            carts.append(cart_items(row))
    except (msgspec.DecodeError, csv.Error, InputError, RecursionError) as error:
        raise InputError(f"{path}, cart {len(carts) + 1}: {error}") from None
    return carts


def _is_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def _json_cart(line: str) -> list[object]:
    cart: _Message | list[object] = _decode(line)
    return cart.items if isinstance(cart, _Message) else cart
