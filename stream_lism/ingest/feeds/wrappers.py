"""Other forms in which a feed's JSON travels: Confluent's framing, and BigQuery's rows of GA4."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from stream_lism.ingest.feeds.faults import size_fault
from stream_lism.ingest.feeds.reader import PARSE_ERRORS
from stream_lism.settings.feed import FeedSettings

# Confluent's serializers put a zero and the schema's id of four bytes first.
_FRAME_BYTES = 5
GA4_LINES = "events[].params.items[]"


class _Parameter(msgspec.Struct):
    key: str
    value: dict[str, Any] | None = None


class _ExportedEvent(msgspec.Struct):
    """The columns of BigQuery's export that the Measurement Protocol has too."""

    event_name: str
    event_timestamp: Any = None
    user_id: Any = None
    user_pseudo_id: Any = None
    event_params: list[_Parameter] | None = None
    ecommerce: dict[str, Any] | None = None
    items: Any = None


_exported_event = msgspec.json.Decoder(_ExportedEvent).decode


def unwrapped(payloads: Sequence[bytes], feed: FeedSettings) -> Sequence[bytes]:
    """The payloads as the JSON that the mapping describes."""
    if min(payloads, default=b"{") < b"\1":
        payloads = list(map(_without_frame, payloads))
    if feed.lines == GA4_LINES:
        payloads = [_as_request(own) if b'"event_name"' in own else own for own in payloads]
    return payloads


def _without_frame(payload: bytes) -> bytes:
    """JSON Schema's messages need no registry to be read."""
    framed = payload.startswith(b"\0") and payload.startswith(b"{", _FRAME_BYTES)
    return payload[_FRAME_BYTES:] if framed else payload


def _as_request(payload: bytes) -> bytes:
    """BigQuery has one event a row, where a Measurement Protocol request has a list of them."""
    with suppress(*PARSE_ERRORS):
        if not size_fault(payload):
            row = _exported_event(payload)
            given = {
                own.key: next((value for value in own.value.values() if value is not None), None)
                for own in row.event_params or ()
                if own.value
            }
            stated = {name: value for name, value in (row.ecommerce or {}).items() if value}
            event = {"name": row.event_name, "params": given | stated | {"items": row.items}}
            sender = {"user_id": row.user_id, "client_id": row.user_pseudo_id}
            return msgspec.json.encode(
                sender | {"timestamp_micros": row.event_timestamp, "events": [event]}
            )
    return payload
