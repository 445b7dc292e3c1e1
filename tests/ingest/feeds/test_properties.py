"""Seeded properties: nothing breaks the decoder, and batches and restarts change nothing."""

import json
import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ingest.feeds import orders, streams
from tests.ingest.feeds.feeding import (
    MARCH_FIRST,
    counted,
    decode,
    decoder,
    described,
    record,
    records,
    rows,
)

TEA, JAM = orders.shopify_line(1, "Tea"), orders.shopify_line(None, "Jam", sku="J")
SAMPLES = {
    None: {"id": "r", "ts": "2026-03-01T09:30:00Z", "items": ["a", 7], "names": {"a": "A"}}
    | {"shopper": "c", "attributes": {"store": 1}, "amounts": {"a": 2}, "version": 1}
    | {"cancelled": False, "categories": {"a": {"aisle": "A"}}},
    "shopify": orders.shopify_order(1, [TEA, JAM]),
    "square": {"order": orders.square_order("a", line_items=[orders.square_line("T", "Tea")])},
    "ga4": orders.ga4_request(*(orders.ga4_event("purchase", n, "a", "b") for n in (1, 2))),
    "segment": orders.segment_call("Order Completed", order_id=1, products=[{"sku": "a"}]),
    "debezium": {"payload": orders.debezium_event("c", 1, 2)},
    "till-lines": orders.till_line(1, "tea", last=True),
}
ODD_VALUES = [
    *(None, True, False, 0, -1, 1.5, 1e308, 2**64, 10**600, MARCH_FIRST, [], {}, [[]], [None]),
    *("", " ", "nan", "inf", "1_0", "٣", "\ud800", "\0", "x" * 501, "9999-12-31T23:59:59-23:59"),
    *({"a": {}}, [{}], ["a"], "2026-03-01", "20260301"),
]


def places(value):
    """Every (container, key) in a message."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def damaged(sample, rng):
    message = json.loads(json.dumps(sample))
    for container, key in rng.sample(list(places(message)), rng.randrange(4)):
        container[key] = json.loads(json.dumps(rng.choice(ODD_VALUES)))
    payload = bytearray(json.dumps(message).encode())
    if rng.random() < 0.2:
        payload[rng.randrange(len(payload))] = rng.randrange(256)
    return bytes(payload[: rng.randrange(len(payload))] if rng.random() < 0.05 else payload)


def in_batches(log, cuts, **feed):
    """A log cut into batches, with a new decoder for each."""
    return [decoder(**feed).decode(log[a:b]) for a, b in pairwise([0, *sorted(cuts), len(log)])]


def outcome(log, cuts, **feed):
    parts = in_batches(log, cuts, **feed)
    return (
        [row for part in parts for row in zip(rows(part), described(part.baskets), strict=True)],
        [reject for part in parts for reject in part.rejects],
        sum(part.ignored for part in parts),
        sum(part.tombstones for part in parts),
    )


@pytest.mark.slow
@pytest.mark.parametrize("preset", SAMPLES)
def test_a_damaged_message_means_the_same_alone_as_in_a_batch(preset):
    rng = random.Random(4)
    log = records(damaged(SAMPLES[preset], rng) for _ in range(300))
    together = outcome(log, [], preset=preset)
    assert together == outcome(log, range(len(log)), preset=preset)
    assert together[0]
    assert together[1]


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.binary(max_size=20) | st.none(), max_size=8))
def test_every_record_is_accounted_for(payloads):
    decoded = decode(*payloads, {"items": ["tea"]})
    others = len(decoded.rejects) + decoded.ignored + decoded.tombstones
    assert len(counted(decoded)) + others == len(payloads) + 1


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.lists(st.text("ab ,\n🌮", max_size=3) | st.integers(0, 9) | st.none())))
def test_a_basket_is_the_set_of_its_trimmed_items(lists):
    expected = [{str(item).strip() for item in items if item is not None} - {""} for items in lists]
    decoded = decode(*({"items": items} for items in lists))
    assert list(decoded.baskets) == [sorted(items) for items in expected if items]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("preset", streams.PRESETS)
def test_any_interleaving_and_batching_of_a_vendors_stream_gives_the_final_states(preset, seed):
    stream, rng = streams.stream(preset, seed), random.Random(seed)
    log = [record(at, value, at, key) for at, (key, value) in enumerate(stream.messages)]
    parts = in_batches(log, rng.sample(range(len(log)), 8), preset=preset)
    assert sorted(counted(*parts)) == stream.baskets
    assert not any(part.rejects for part in parts)
    assert sum(part.ignored for part in parts) >= stream.others
