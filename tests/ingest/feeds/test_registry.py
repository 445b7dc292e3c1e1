import logging
import random
import sys
import traceback
import uuid
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from google.protobuf import descriptor_pool, message_factory, text_format, timestamp_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from stream_lism.model.errors import OutageError, SettingsError
from stream_lism.settings.feed import FeedSettings
from tests.ingest.feeds.feeding import MARCH_FIRST, decoder, pair_counts, reasons, record, records
from tests.ingest.feeds.mock_registry import framing, running_registry

MAPPING = {"lines": "order_lines[]", "item": "sku", "name": "title", "quantity": "quantity"}
DECIMAL = {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}
AVRO_LINE = {
    "type": "record",
    "name": "Line",
    "fields": [
        {"name": "sku", "type": "string"},
        {"name": "title", "type": ["null", "string"]},
        {"name": "quantity", "type": DECIMAL},
    ],
}
AVRO_ORDER = {
    "type": "record",
    "name": "Order",
    "fields": [
        {"name": "id", "type": "long"},
        {"name": "ts", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "signature", "type": "bytes"},
        {"name": "order_lines", "type": {"type": "array", "items": AVRO_LINE}},
    ],
}
LINE_PROTO = """
name: "line.proto" package: "shop" syntax: "proto3"
message_type {
  name: "Line"
  field { name: "sku" number: 1 type: TYPE_STRING }
  field { name: "title" number: 2 type: TYPE_STRING }
  field { name: "quantity" number: 3 type: TYPE_INT32 }
}"""
ORDER_PROTO = """
name: "order.proto" package: "shop" syntax: "proto3"
dependency: ["line.proto", "google/protobuf/timestamp.proto"]
message_type { name: "Heartbeat" }
message_type {
  name: "Events"
  nested_type {
    name: "Order"
    field { name: "id" number: 1 type: TYPE_INT64 }
    field { name: "ts" number: 2 type_name: ".google.protobuf.Timestamp" }
    field { name: "order_lines" number: 3 label: LABEL_REPEATED type_name: ".shop.Line" }
  }
}"""
# Zigzag varints: a path of two steps, to the second message and then its first nested one.
EVENTS_ORDER = bytes([4, 2, 0])
LINES = [("t1", "Tea", 1), ("j1", "Jam", 2), ("s1", "Scone", 0)]


@pytest.fixture
def registry():
    with running_registry() as registry:
        yield registry


def avro_order(registry):
    lines = [{"sku": sku, "title": title, "quantity": Decimal(n)} for sku, title, n in LINES]
    time = datetime.fromtimestamp(MARCH_FIRST, UTC)
    order = {"id": 17, "ts": time, "signature": b"\xff\0", "order_lines": lines}
    return registry.add_avro(1, AVRO_ORDER)(order)


def protobuf_order(registry):
    line, order = (
        text_format.Parse(text, FileDescriptorProto()) for text in (LINE_PROTO, ORDER_PROTO)
    )
    reference = {"name": "line.proto", "subject": "line", "version": 1}
    registry.add_protobuf("/subjects/line/versions/1", line, subject="line", version=1, id=2)
    registry.add_protobuf("/schemas/ids/1", order, references=[reference])
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    pool.Add(line)
    pool.Add(order)
    message = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Events.Order"))(
        id=17,
        ts={"seconds": MARCH_FIRST},
        order_lines=[{"sku": sku, "title": title, "quantity": n} for sku, title, n in LINES],
    )
    return framing(1) + EVENTS_ORDER + message.SerializeToString()


@pytest.fixture(params=["avro", "protobuf"])
def feed(request, registry):
    """A function that makes a decoder, and one good message."""

    def make(**access):
        return decoder(format=request.param, registry={"url": registry.url, **access}, **MAPPING)

    return make, {"avro": avro_order, "protobuf": protobuf_order}[request.param](registry)


def test_from_message_to_counts_with_each_schema_fetched_once(feed, registry):
    make, message = feed
    decoded = make().decode(records([message, None, message]))
    assert pair_counts(decoded) == {("j1", "t1"): 1}
    assert decoded.baskets.names == {"t1": "Tea", "j1": "Jam"}
    assert (decoded.baskets.ids[0], decoded.baskets.times[0]) == ("17", MARCH_FIRST)
    assert (decoded.offsets.tolist(), decoded.tombstones) == ([0, 2], 1)
    assert len(registry.requests) == len(set(registry.requests))


def test_the_schema_may_be_named_in_a_header(feed, registry):
    make, message = feed
    guid = uuid.UUID(int=7)
    registry.resources[f"/schemas/guids/{guid}"] = registry.resources["/schemas/ids/1"]
    body = message[5:].removeprefix(EVENTS_ORDER)
    header = "__value_schema_id", b"\1" + guid.bytes + message[5 : -len(body)]
    decoded = make().decode([record(0, body)._replace(headers=[header])])
    assert list(decoded.baskets) == [["j1", "t1"]]


def test_undecodable_messages_are_rejected(feed, registry):
    make, message = feed
    unknown = framing(99) + message[5:]
    decoded = make().decode(
        records([message[:-3], b'{"SECRET": 1}', b"", unknown, unknown, message])
    )
    assert decoded.offsets.tolist() == [5]
    assert all("fits a registered schema" in reason for reason in reasons(decoded)[:3])
    assert reasons(decoded)[3:] == ["the schema registry has no schema 99"] * 2
    assert "SECRET" not in str(reasons(decoded))
    assert registry.requests.count("/schemas/ids/99") == 1


@pytest.mark.slow
def test_no_damage_to_a_message_raises(feed):
    make, message = feed
    rng = random.Random(1)
    cuts = [rng.randrange(len(message)) for _ in range(300)]
    log = records(message[:at] + rng.randbytes(1) + message[at + 1 :] for at in cuts)
    decoded = make().decode(log)
    assert len(decoded.baskets) + len(decoded.rejects) + decoded.ignored == len(log)


@pytest.mark.slow
@pytest.mark.parametrize(
    "failure",
    ["hang up", (503, "busy"), (429, {}), (404, "<h1>No route</h1>"), (200, "<h1>Sign in</h1>")],
)
def test_an_outage_raises_and_the_same_records_count_after_it(feed, registry, failure):
    make, message = feed
    reading, registry.failure = make(), failure
    with pytest.raises(OutageError, match="schema registry"):
        reading.decode(records([message]))
    registry.failure = None
    assert len(reading.decode(records([message])).baskets) == 1


def test_refused_credentials_raise_and_are_shown_nowhere(feed, registry, caplog):
    make, message = feed
    caplog.set_level(logging.DEBUG)
    registry.credentials = b"reader:right"
    assert len(make(username="reader", password="right").decode(records([message])).baskets) == 1
    access = {"username": "reader", "password": "hunter2"}
    with pytest.raises(OutageError, match=r"refused feed\.registry\.username") as raised:
        make(**access).decode(records([message]))
    shown = "".join(traceback.format_exception(raised.value)) + caplog.text
    assert "hunter2" not in shown + repr(FeedSettings(registry=access))
    assert "Basic" not in shown


@pytest.mark.parametrize(
    ("access", "cause"),
    [
        ({"url": "https://reader:hunter2@127.0.0.1"}, "not inside url"),
        ({"url": "hunter2"}, "must start with"),
        ({"url": "http://127.0.0.1,hunter2"}, "not a list of HTTP addresses"),
        ({"url": "http://127.0.0.1", "password": "hunter2"}, "go together"),
        ({"url": "https://127.0.0.1", "ca_file": "missing.pem"}, "ca_file cannot be used"),
    ],
)
def test_wrong_registry_settings_are_named_without_their_values(access, cause):
    with pytest.raises(SettingsError, match=cause) as raised:
        decoder(**dict(FeedSettings().updated(format="avro", registry=access)))
    assert "hunter2" not in str(raised.value)


def test_a_missing_extra_is_named(monkeypatch, registry):
    monkeypatch.setitem(sys.modules, "stream_lism.ingest.feeds.registry", None)
    with pytest.raises(SettingsError, match=r"pip install .\.\[registry\]"):
        decoder(format="avro", registry={"url": registry.url})
