"""Debezium's change events, rewritten as plain states of rows that a mapping can read."""

import re
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_lism.baskets.batch import Floats
from stream_lism.baskets.days import SECONDS_PER_DAY
from stream_lism.ingest.feeds.faults import Faults, size_fault
from stream_lism.ingest.feeds.reader import PARSE_ERRORS, MessageReader, Read
from stream_lism.ingest.rules.quantities import is_bought
from stream_lism.settings.feed import FeedSettings

UNPLACED_DELETE = (
    "the delete does not say which line of which order it removes; have the database send whole"
    " rows (in Postgres: ALTER TABLE ... REPLICA IDENTITY FULL), and check feed.line_id"
)
BARE_TOMBSTONE = (
    "the tombstone does not say which line of which order it removes; set the flattening"
    " transform's delete.tombstone.handling.mode to rewrite"
)
_ROW = "after."
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4}){0,16}(?:[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?")
_DECIMAL = "org.apache.kafka.connect.data.Decimal"
# As a count of days this is the year 2243, and as seconds it is the second day of 1970.
_MOST_DAYS = 100_000
_LARGEST_SCALE = 100

Row = dict[str, Any]

_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode, _encode = msgspec.json.decode, msgspec.json.encode


class _Change(NamedTuple):
    """A row's state as a message for the mapping, and its position in the database's log."""

    payload: bytes
    deleted: bool = False
    position: float = 0.0


class _Column(msgspec.Struct):
    """A field of a Kafka Connect schema."""

    field: str = ""
    name: str = ""
    parameters: dict[str, str] = {}
    fields: "list[_Column]" = []


class _Unplaced(Exception):
    """A delete that does not name its line."""


class ChangeReader:
    """Reads inserts, snapshots, updates and deletes, in their envelope or flattened.

    `hides_deletes` is set while the events are flattened in a way that leaves only tombstones.
    """

    def __init__(self, feed: FeedSettings) -> None:
        self.hides_deletes = False
        self._envelope = feed.envelope or "payload"
        self._enveloped = feed.id[0].startswith(_ROW)
        self._order, self._line, self._item = map(self._columns, (feed.id, feed.line_id, feed.item))
        self._quantity, self._times = map(self._columns, (feed.quantity, feed.time))
        self._money = self._columns([*feed.amounts, *feed.price])
        self._prices = self._columns(feed.price)
        # The kind of change is told here, so the mapping need not test for it.
        only, cancelled = (
            {path: wanted for path, wanted in tested.items() if path not in ("op", "__deleted")}
            for tested in (feed.only, feed.cancelled)
        )
        version = feed.version or ("source.ts_ms" if self._enveloped else "__source_ts_ms",)
        self._placing = [*self._order, *self._line, *self._item, *self._columns(version)]
        changes = {"only": only, "cancelled": cancelled, "version": version, "envelope": None}
        self._reader = MessageReader(feed.model_copy(update=changes), rows_change=True)

    def read(self, payloads: Sequence[bytes]) -> tuple[Read, Floats]:
        """A row for each state that the payloads give, and its position in the database's log."""
        changes, sources, unplaced = list[_Change](), list[int](), Faults()
        for at, payload in enumerate(payloads):
            try:
                own = [_Change(payload)] if size_fault(payload) else self._changes(payload)
            except _Unplaced:
                own, unplaced[at] = [], UNPLACED_DELETE
            except PARSE_ERRORS:
                own = [_Change(payload)]  # The reader says what is wrong with it.
            changes += own
            sources += [at] * len(own)
        read = self._reader.read([change.payload for change in changes])
        faults = {sources[at]: reason for at, reason in read.faults.items()} | unplaced
        deleted = np.array([change.deleted for change in changes], bool)[read.sources]
        positions = np.zeros(len(payloads))
        positions[sources] = [change.position for change in changes]
        original = np.array(sources, np.int64)[read.sources]
        read = read._replace(sources=original, buys=read.buys & ~deleted, faults={}).without(faults)
        return read, positions[read.sources]

    def _columns(self, paths: Sequence[str]) -> list[str]:
        return [
            path.removeprefix(_ROW) for path in paths if path.startswith(_ROW) == self._enveloped
        ]

    def _changes(self, payload: bytes) -> list[_Change]:
        fields, scales = _fields(payload), dict[str, int]()
        if self._envelope in fields:
            scales = _scales(bytes(fields.get("schema", b"")))
            fields = _decode(fields[self._envelope], type=dict[str, msgspec.Raw] | None) or {}
        event: Row = dict(fields)
        if self._enveloped and "op" in fields and fields.keys() & {"before", "after"}:
            self.hides_deletes, kind = False, _decode(fields["op"])
            before, after = (
                _decode(event.pop(image, b"null"), type=Row | None) for image in ("before", "after")
            )
            source = _decode(fields.get("source", b"null"), type=Row | None) or {}
        else:
            row = {name: _decode(value) for name, value in fields.items()}
            deleted = row.get("__deleted") in (True, "true") or row.get("__op") == "d"
            if not deleted and row.keys().isdisjoint([*self._order, *self._item]):
                return []  # Not a row, but such as a heartbeat or a transaction's boundary.
            self.hides_deletes = "__deleted" not in row
            kind, before, after = ("d", row, None) if deleted else ("c", None, row)
            source = {"ts_ms": row.get("__source_ts_ms"), "lsn": row.get("__lsn")}
            event = {"source": source}

        position = source.get("lsn") or source.get("pos")
        position = float(position) if type(position) is int and position < 1 << 64 else 0.0
        states = [(after, False)] if after is not None and kind in ("c", "r", "u") else []
        if kind == "d" and not (before and self._names_a_line(before)):
            raise _Unplaced
        if before and (kind == "d" or (kind == "u" and self._has_moved(before, after or {}))):
            # Its other columns may be filled with zeros, which are not the order's time or store.
            states.insert(0, ({name: before.get(name) for name in self._placing}, True))
        readable = ((self._readable(row, scales), deleted) for row, deleted in states)
        return [
            _Change(_encode(event | {"after": row} if self._enveloped else row), deleted, position)
            for row, deleted in readable
        ]

    def _names_a_line(self, row: Row) -> bool:
        """A delete that has only the row's key gives every other column as null, 0 or ""."""
        order = list(map(row.get, self._order))
        if None in order or "" in order:
            return False
        if any(map(row.get, [*self._item, *self._quantity])):
            return True
        return all(order) and any(row.get(name) is not None for name in self._line)

    def _has_moved(self, before: Row, after: Row) -> bool:
        """Whether an update leaves a line behind, in another order or under another key."""
        keys = *self._order, *self._line, *self._item
        return self._names_a_line(before) and any(before.get(key) != after.get(key) for key in keys)

    def _readable(self, row: Row, scales: dict[str, int]) -> Row:
        """The row with Kafka Connect's decimals and dates as plain numbers."""
        for name, value in row.items():
            if type(value) is dict and value.keys() == {"scale", "value"}:
                row[name] = _decimal(value["value"], value["scale"], value)
            elif name in scales:
                row[name] = _decimal(value, scales[name], value)
        for name in self._times:
            if type(days := row.get(name)) is int and 0 < days < _MOST_DAYS:
                row[name] = days * SECONDS_PER_DAY
        # Where no schema gives a decimal's scale, only its sign is known.
        for name in self._money:
            if _is_unscaled(row.get(name)):
                row[name] = None
        for name in self._quantity:
            if _is_unscaled(row.get(name)):
                row |= dict.fromkeys(self._prices) | {name: int(_decimal(row[name], 0, 0) > 0)}
        return row


def _is_unscaled(value: object) -> bool:
    return isinstance(value, str) and bool(_BASE64.fullmatch(value)) and is_bought(value) is None


def _decimal(text: object, scale: object, otherwise: Any) -> Any:
    """The number whose digits are a big-endian integer in base64, with `scale` after the point."""
    if not (isinstance(text, str) and text and _BASE64.fullmatch(text)):
        return otherwise
    if type(scale) is not int or abs(scale) > _LARGEST_SCALE:
        return otherwise
    number = int.from_bytes(b64decode(text), "big", signed=True) / Fraction(10) ** scale
    return int(number) if number.denominator == 1 else float(number)


@lru_cache(16)
def _scales(schema: bytes) -> dict[str, int]:
    """The scale of each decimal column, from the schema that comes with a message."""
    with suppress(*PARSE_ERRORS):
        top = _decode(schema, type=_Column).fields
        return {
            column.field: int(column.parameters.get("scale", 0))
            for column in [*top, *(inner for own in top for inner in own.fields)]
            if column.name == _DECIMAL
        }
    return {}
