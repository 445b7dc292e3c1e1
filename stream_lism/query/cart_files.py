"""Reading a list of items; or carts, whose order matters, and of which some may be empty."""

import csv
import io
from contextlib import ExitStack

import msgspec

from stream_lism.ingest.files.input_file import InputFile
from stream_lism.ingest.files.sources import on_disk
from stream_lism.model.errors import InputError
from stream_lism.model.items import cart_items, clean_item


class _Message(msgspec.Struct):
    items: list[object]


_decode = msgspec.json.Decoder(_Message | list[object]).decode


def read_carts(path: str) -> list[list[str]]:
    """Each line is a cart: `{"items": [...]}`, a JSON array, or items between commas."""
    text = _text_of(path)
    lines = io.StringIO(text, newline="")
    rows = map(_json_cart, filter(str.strip, lines)) if _is_json(text) else csv.reader(lines)
    carts: list[list[str]] = []
    try:
        for row in rows:
            carts.append(cart_items(row))
    except (msgspec.DecodeError, csv.Error, InputError, RecursionError) as error:
        raise InputError(f"{path}, cart {len(carts) + 1}: {error}") from None
    return carts


def read_items(path: str) -> list[str]:
    """A list of items: one a line, or in the column of a CSV whose heading names items."""
    from stream_lism.ingest.files.tables.roles import is_item_id, plain

    text = _text_of(path)
    first = text.lstrip().partition("\n")[0]
    try:
        for delimiter in ",;\t":
            rows = filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
            header = next(rows, []) if delimiter in first or delimiter == "\t" else []
            fitting = [at for at, own in enumerate(header) if is_item_id(own) or plain(own) == "id"]
            if fitting:
                at = max(fitting, key=lambda at: plain(header[at]) != "id")
                return [item for row in rows if (item := clean_item("".join(row[at : at + 1])))]
    except csv.Error as error:
        raise InputError(f"cannot read {path}: {error}") from None
    return list(filter(None, map(clean_item, text.split("\n"))))


def _text_of(path: str) -> str:
    try:
        with ExitStack() as cleanup:
            return InputFile(on_disk(path, cleanup), path).open().read().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except UnicodeError:
        raise InputError(f"cannot read {path}: it must be UTF-8 text") from None


def _is_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def _json_cart(line: str) -> list[object]:
    cart: _Message | list[object] = _decode(line)
    return cart.items if isinstance(cart, _Message) else cart
