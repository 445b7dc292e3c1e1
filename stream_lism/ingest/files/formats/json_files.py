"""JSON Lines and JSON arrays, whose entries are basket messages, lists of items or flat records."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import msgspec

from stream_lism.baskets.batch import Baskets
from stream_lism.ingest.feeds.reader import PARSE_ERRORS
from stream_lism.ingest.files.formats.json_orders import derived_feed
from stream_lism.ingest.files.formats.messages import read_messages
from stream_lism.ingest.files.formats.text import SMALL_BLOCK_BYTES, checked_blocks, opening_text
from stream_lism.ingest.files.input_file import MAX_JSON_DOCUMENT_BYTES, InputFile
from stream_lism.ingest.files.outcome import Report
from stream_lism.model.errors import InputError
from stream_lism.settings.feed import FeedSettings
from stream_lism.settings.files import FileSettings

_SAMPLE_ENTRIES = 200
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
            yield from map(bytes.splitlines, checked_blocks(self._source, self._encoding, size))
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


def read_json(
    source: InputFile, settings: FileSettings, feed: FeedSettings, report: Report
) -> Baskets:
    entries = Entries(source, settings, report)
    sample = entries.sample()
    records = [entry for entry in sample if isinstance(entry, dict)]
    default = FeedSettings()
    mapped = (feed.preset, feed.lines, feed.item) != (default.preset, default.lines, default.item)
    keyed = len(records) > len(sample) / 2
    if keyed and not mapped and (derived := derived_feed(records, settings, feed, report)):
        return read_messages(entries.batches(MESSAGE_BATCH_BYTES), derived, report)
    plain = any("items" in record for record in records) and not settings.describes_table
    if keyed and not plain and (settings.describes_table or not mapped):
        from stream_lism.ingest.files.formats.json_records import read_records

        return read_records(entries.batches, records, settings, report)
    report.note(f"Each {report.unit} is a JSON message ({feed.preset or feed.lines}).")
    batches = entries.batches(MESSAGE_BATCH_BYTES)
    if any(isinstance(entry, list) for entry in sample) and not mapped:
        batches = (list(map(_as_message, batch)) for batch in batches)
    return read_messages(batches, feed, report)


def _as_message(payload: bytes) -> bytes:
    return b'{"items":%b}' % payload if payload.lstrip().startswith(b"[") else payload
