"""Seeded properties: nothing breaks the decoder, and batches and restarts change nothing."""

import json
import math
import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_lism.ingest.feeds import assembly
from tests.ingest.feeds import orders
from tests.ingest.feeds.feeding import MARCH_FIRST, decode, decoder, record, records, rows

TEA, JAM = orders.shopify_line(1, "Tea"), orders.shopify_line(None, "Jam", sku="J")
SAMPLES = {
    None: {"id": "r", "ts": "2026-03-01T09:30:00Z", "items": ["a", 7], "names": {"a": "A"}},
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


def outcome(log, cuts, **feed):
    """All that comes of a log cut into batches, with a new decoder for each."""
    state, parts = b"", []
    for start, end in pairwise([0, *sorted(cuts), len(log)]):
        restarted = decoder(state, **feed)
        parts.append(restarted.decode(log[start:end]))
        state = restarted.state()
    parts.append(decoder(state, **feed).close_idle(math.inf))
    return (
        [row for part in parts for row in rows(part)],
        [reject for part in parts for reject in part.rejects],
        sum(part.ignored for part in parts),
        sum(part.tombstones for part in parts),
    )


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
    counted = len(decoded.baskets) + len(decoded.rejects) + decoded.ignored + decoded.tombstones
    assert counted == len(payloads) + 1


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.lists(st.text("ab ,\n🌮", max_size=3) | st.integers(0, 9) | st.none())))
def test_a_basket_is_the_set_of_its_trimmed_items(lists):
    expected = [{str(item).strip() for item in items if item is not None} - {""} for items in lists]
    decoded = decode(*({"items": items} for items in lists))
    assert list(decoded.baskets) == [sorted(items) for items in expected if items]


def random_till_log(rng, steps):
    seconds, log = 0, []
    for offset in range(150):
        seconds += rng.choice(steps)
        line = orders.till_line(
            rng.randrange(6),
            rng.choice(["tea", "jam", "egg", "ham", "fig", None]),
            quantity=rng.choice([1, 1, 1, -1]),
            last=rng.random() < 0.1,
            time=rng.choice([None, MARCH_FIRST + rng.randrange(100)]),
        )
        log.append(record(offset, rng.choices([line, None, b"{"], [20, 1, 1])[0], seconds))
    return log


@pytest.mark.parametrize("seed", range(30))
def test_any_cut_of_a_line_feed_with_restarts_gives_the_same_baskets(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(assembly, "MAX_OPEN_BASKETS", rng.choice([3, 100]))
    monkeypatch.setattr(assembly, "MAX_OPEN_LINES", rng.choice([6, 100]))
    log = random_till_log(rng, steps=[0, 0, 1, 20, 60, 130, -150])
    whole = outcome(log, [], preset="till-lines")
    assert len(whole[0]) > 10
    assert outcome(log, rng.sample(range(150), rng.randrange(1, 40)), preset="till-lines") == whole


@pytest.mark.parametrize("seed", range(10))
def test_assembled_baskets_are_each_receipts_runs_of_lines(seed):
    log = random_till_log(random.Random(seed), steps=[0, 1, 20, 60])
    runs, latest = [], {}
    for each in log:
        if each.value not in (None, b"{"):
            line = json.loads(each.value)
            items, until = latest.get(line["receipt"], (None, 0))
            if each.timestamp > until:
                runs.append(items := set())
            if line["sku"] and line["quantity"] > 0:
                items.add(line["sku"])
            latest[line["receipt"]] = items, 0 if line["last"] else each.timestamp + 120_000
    assembled = [items for _, _, items, *_ in outcome(log, [], preset="till-lines")[0]]
    assert sorted(assembled) == sorted(sorted(items) for items in runs if items)
