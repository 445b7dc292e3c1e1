"""JSON Lines and JSON arrays, whose entries are basket messages, lists of items or flat records."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import msgspec

from stream_lism.baskets.batch import Baskets
from stream_lism.ingest.feeds.reader import PARSE_ERRORS
from stream_lism.ingest.files.formats.messages import read_messages
from stream_lism.ingest.files.formats.text import SMALL_BLOCK_BYTES, checked_blocks, opening_text
from stream_lism.ingest.files.input_file import MAX_JSON_DOCUMENT_BYTES, InputFile
from stream_lism.ingest.files.outcome import Report
from stream_lism.model.errors import InputError
from stream_lism.settings.feed import FeedSettings
from stream_lism.settings.files import FileSettings

if TYPE_CHECKING:
    from stream_lism.ingest.files.tables.table import Table

_SAMPLE_ENTRIES = 1_000
_MESSAGE_KEYS = {
    "id",
    "ts",
    "items",
    "names",
    "shopper",
    "attributes",
    "amounts",
    "categories",
    "version",
    "cancelled",
}
# The paths that a vendor's messages all have; a bar parts alternatives.
_VENDOR_SIGNS = {
    "shopify": ("id", "line_items.product_id", "test|cancelled_at|financial_status"),
    "square": ("id", "state", "line_items.catalog_object_id"),
    "ga4": ("events.name", "events.params"),
    "segment": ("event", "properties", "type|messageId|anonymousId|userId"),
    "debezium": ("op|__deleted", "after|before|product_id", "after|before|order_id"),
}
# Each batch of messages cleans and sorts its own vocabulary, so few large ones are faster.
MESSAGE_BATCH_BYTES = 32 << 20


class Entries:
    """A file's lines, or the elements of its array, each still encoded."""

    def __init__(self, source: InputFile, settings: FileSettings, report: Report) -> None:
        self._source = source
        encoding = settings.encoding or json.detect_encoding(source.head)
        # UTF-8 goes to the parser as it is, so a bad byte costs only its own line.
        self._encoding = None if encoding.startswith("utf-8") else encoding
        self._array: list[msgspec.Raw] | None = None
        if not self._has_an_entry_a_line(settings):
            self._array = self._elements(report)
        self._array_bytes = sum(map(len, self._array or ()))
        report.unit = "line" if self._array is None else "entry"

    def batches(self, size: int = SMALL_BLOCK_BYTES) -> Iterator[Sequence[bytes]]:
        if self._array is None:
            for block in checked_blocks(self._source, self._encoding, size):
                # Splitting at one byte is several times as fast.
                yield (
                    block.splitlines() if b"\r" in block else block.removesuffix(b"\n").split(b"\n")
                )
            return
        step = size * len(self._array) // max(self._array_bytes, 1) + 1
        for first in range(0, len(self._array), step):
            yield list(map(bytes, self._array[first : first + step]))

    def sample(self) -> list[Any]:
        """The first entries that can be parsed."""
        top = islice(chain.from_iterable(self.batches()), _SAMPLE_ENTRIES)
        return [entry for entry in map(parsed, top) if entry is not None]

    def _has_an_entry_a_line(self, settings: FileSettings) -> bool:
        if settings.format:
            return settings.format == "jsonl"
        first, _, rest = opening_text(self._source, settings.encoding).partition("\n")
        if self._source.suffix in (".jsonl", ".ndjson"):
            return first.strip() not in ("[", "{")
        if rest.strip():
            second = parsed(rest.partition("\n")[0].encode())
            cut_short = first.startswith('{"') and "[{" not in first and isinstance(second, dict)
            return parsed(first.encode()) is not None or cut_short
        stream = self._source.open()
        return len(stream.readline(1 << 20)) < 1 << 20 and bool(stream.read(4096).strip(b"\0 \r\n"))

    def _elements(self, report: Report) -> list[msgspec.Raw]:
        data = self._source.open().read(MAX_JSON_DOCUMENT_BYTES + 1)
        if len(data) > MAX_JSON_DOCUMENT_BYTES:
            raise InputError("one JSON value is past the limit of 1 GiB; write it as JSON Lines")
        try:
            if self._encoding:
                data = data.decode(self._encoding).encode()
            data = data.removeprefix(b"\xef\xbb\xbf")
            document = msgspec.json.decode(data, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
            if isinstance(document, list):
                return document
            return _wrapped_array(document, report) or [msgspec.Raw(data)]
        except PARSE_ERRORS as error:
            raise InputError(f"it is not a JSON array or object ({error})") from None


def _wrapped_array(document: dict[str, msgspec.Raw], report: Report) -> list[msgspec.Raw] | None:
    """The array in {"orders": [...]}, as an API returns it. An object with an id is one order."""
    arrays = {
        key: msgspec.json.decode(raw, type=list[msgspec.Raw])
        for key, raw in document.items()
        if bytes(memoryview(raw)[:1]) == b"["
    }
    nested = [key for key, array in arrays.items() if array and bytes(array[0])[:1] in b"[{"]
    if len(nested) != 1 or "id" in document:
        return None
    report.note(f"Read the array under {nested[0][:40]!r}.")
    return arrays[nested[0]]


def parsed(payload: bytes) -> Any:
    """None for what is not JSON."""
    try:
        return msgspec.json.decode(payload)
    except PARSE_ERRORS:
        return None


def json_content(
    source: InputFile, settings: FileSettings, feed: FeedSettings | None, report: Report
) -> "Table | Callable[[], Baskets]":
    """What reads the file as messages, if it holds those and there is a `feed`; or else a table."""
    entries = Entries(source, settings, report)
    sample = entries.sample()
    records = [entry for entry in sample if isinstance(entry, dict)]
    keyed, default = len(records) > len(sample) / 2, FeedSettings()
    if feed is not None and not (keyed and settings.describes_table):
        mapped = (feed.preset, feed.lines, feed.item) != (
            default.preset,
            default.lines,
            default.item,
        )
        if not mapped and (preset := _vendor_of(records)):
            feed, mapped = feed.updated(preset=preset), True
        if mapped or not keyed or _are_plain_messages(records, feed):
            bare = not mapped and any(isinstance(entry, list) for entry in sample)
            return partial(_read_messages, entries, feed, report, bare=bare)
    from stream_lism.ingest.files.formats.json_records import Records

    return Records(entries.batches, records, source.size, report)


def _vendor_of(records: list[dict[str, Any]]) -> str | None:
    """The preset for these messages, which also knows what is cancelled, edited or deleted."""

    def has(value: object, path: list[str]) -> bool:
        if isinstance(value, list):
            return any(has(entry, path) for entry in value[:5])
        return not path or (
            isinstance(value, dict) and path[0] in value and has(value[path[0]], path[1:])
        )

    insides = [record.get("order") or record.get("payload") or record for record in records[:200]]
    for preset, signs in _VENDOR_SIGNS.items():
        for inside in insides:
            if all(any(has(inside, path.split(".")) for path in sign.split("|")) for sign in signs):
                return preset
    return None


def _are_plain_messages(records: list[dict[str, Any]], feed: FeedSettings) -> bool:
    """Records with a list of items are a table if they have their own names for the rest."""
    held = [record["items"] for record in records if record.get("items")]
    objects = [
        own
        for own in held
        if isinstance(own, dict) or (isinstance(own, list) and isinstance(own[0], dict))
    ]
    if not any("items" in record for record in records) or len(objects) > len(held) / 2:
        return False
    keys = set(chain.from_iterable(records))
    if keys <= _MESSAGE_KEYS or feed != FeedSettings():
        return True
    from stream_lism.ingest.files.tables.roles import ColumnRole, roles_of

    roles = {role for key in keys - _MESSAGE_KEYS for role in roles_of(key)}
    filters = {ColumnRole.STATUS, ColumnRole.EVENT, ColumnRole.CANCELLED, ColumnRole.VOIDED}
    return not (roles & filters if keys & {"id", "ts"} else roles)


def _read_messages(entries: Entries, feed: FeedSettings, report: Report, *, bare: bool) -> Baskets:
    """Entries that are `bare` lists of items are made messages first."""
    report.note(f"Each {report.unit} is a JSON message ({feed.preset or feed.lines}).")
    batches = entries.batches(MESSAGE_BATCH_BYTES)
    if bare:
        batches = (list(map(_as_message, batch)) for batch in batches)
    return read_messages(batches, feed, report)


def _as_message(payload: bytes) -> bytes:
    return b'{"items":%b}' % payload if payload.lstrip().startswith(b"[") else payload
