"""Imported history counts once: beside itself, beside a feed, and through a rebuild."""

import json
import time

import pytest

from stream_lism.ingest.files.reading import read_file
from stream_lism.storage.redis.ledger import history
from stream_lism.storage.redis.ledger.history import Import
from tests.service.harness import (
    DAY,
    JANUARY,
    Service,
    independent_count,
    random_baskets,
    step_until,
)
from tests.storage.orders import as_sent, as_stored, detailed_baskets

TEA = ["tea", "jam"]


@pytest.fixture
def load(tmp_path):
    def run(service, messages, **sections):
        (path := tmp_path / "history.jsonl").write_text("\n".join(map(json.dumps, messages)))
        settings = service.settings(**sections)
        return Import(service.store, settings, read_file(path, settings.files).baskets).run()

    return run


def with_ids(baskets, spelling):
    return [own | {"id": spelling.format(number)} for number, own in enumerate(baskets)]


@pytest.mark.parametrize("given", [("id", "ts"), ("id",), ("ts",), ()], ids=str)
def test_a_second_import_adds_nothing_even_days_later(fake, load, monkeypatch, given):
    baskets = with_ids(random_baskets(300, items=4), "r{}")
    baskets = [{name: own[name] for name in ("items", *given)} for own in baskets]
    assert load(fake, baskets).added == 300
    later = time.time() + 9 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    again = load(fake, baskets[::-1])
    assert (again.added, again.repeats) == (0, 300)
    assert fake.counted() == independent_count(baskets)


def test_different_files_with_neither_ids_nor_times_both_count(fake, load):
    for size in (3, 5):
        load(fake, [{"items": TEA}] * size)
    assert fake.client.count(*TEA) == 8


def test_an_import_that_was_cut_short_can_be_run_again(service, load, monkeypatch):
    baskets, new_blocks, writes = detailed_baskets(200, days=9), history.new_blocks, iter(range(2))
    monkeypatch.setattr(history, "_LINES_AT_ONCE", 200)
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(history, "new_blocks", lambda *given: [next(writes), new_blocks(*given)][1])
        load(service, baskets)
    stored = service.status().baskets
    assert (0 < stored < 200) and load(service, baskets).added == 200 - stored
    assert as_stored(service.ledger().baskets) == as_sent(service, baskets)


@pytest.mark.slow
@pytest.mark.parametrize("first", ["file", "feed"])
@pytest.mark.parametrize("grain", [1, 60, DAY])
def test_history_that_overlaps_a_feed_counts_once(load, first, grain):
    service = Service(partitions=3)
    baskets = sorted(random_baskets(900, items=6, days=9), key=lambda own: own["ts"])
    # Among so few items, many baskets of one day are alike.
    file = [own | {"ts": own["ts"] // grain * grain} for own in with_ids(baskets, "{:06}")]
    days = [own["ts"] // DAY - JANUARY // DAY for own in baskets]
    file, fed = file[: days.index(6)], with_ids(baskets, "store-1/{}")[days.index(3) :]
    if first == "file":
        load(service, file)
    for part in fed[:100], fed[100:]:
        service.send(*part)
        service.consume()
    result = load(service, file)
    assert service.counted() == independent_count(baskets)
    overlap = len(file) + len(fed) - len(baskets)
    expected = (0, 0) if first == "file" else (len(file) - overlap, overlap)
    assert (result.added, result.in_feed) == expected


@pytest.mark.parametrize(("grain", "hours"), [(1, -8), (60, 5.5)])
def test_a_file_in_local_time_overlaps_a_feed_in_utc(fake, load, grain, hours):
    baskets = random_baskets(200, days=4)
    fake.send(*(own for own in baskets if own["ts"] >= JANUARY + 2 * DAY))
    fake.consume()
    load(fake, [own | {"ts": own["ts"] // grain * grain + 3_600 * hours} for own in baskets])
    assert fake.counted() == independent_count(baskets)


def test_a_file_overlaps_baskets_that_are_known_only_by_their_day(fake, load):
    """Those of format 1 are like these, which have no time but their records'."""
    baskets = random_baskets(60, days=1)
    fake.send(*(own["items"] for own in baskets[20:]), timestamp=1000 * JANUARY)
    fake.consume()
    assert load(fake, baskets).in_feed == 40
    assert fake.counted() == independent_count(baskets)


def test_receipts_with_the_numbers_of_a_web_shops_orders_are_no_overlap(fake, load):
    receipts = [{"id": str(n), "ts": JANUARY + n, "items": TEA} for n in range(1, 6)]
    web = {"ts": JANUARY + 90 * DAY, "version": 1, "items": ["mug", "pot"]}
    edited = receipts[0] | web | {"items": ["tea", "scones"]}
    orders = [edited, *(own | web for own in receipts[1:])]
    fake.send(*orders)
    fake.consume()
    assert load(fake, receipts).in_feed == 1
    assert fake.counted() == independent_count(orders + receipts[1:])


def test_a_running_consumer_sees_to_the_overlap(fake, load):
    baskets, consumer = random_baskets(50), fake.consumer()
    load(fake, baskets)
    fake.send(*baskets, TEA)
    fake.catch_up(consumer)
    step_until(consumer, lambda: fake.status().baskets == 51)


def test_another_shops_history_of_the_same_days_is_no_overlap(fake, load):
    def day_of(shop):
        own = [{"ts": JANUARY, "items": [f"{shop}{n}", "tea"]} for n in range(20)]
        return [*own, {"ts": JANUARY, "items": TEA}]

    fake.send(*day_of("web"))
    fake.consume()
    assert load(fake, day_of("till")).added == 21


def test_a_feed_edits_and_cancels_imported_orders(fake, load):
    orders = [
        {"id": f"o{n}", "ts": JANUARY + n, "items": TEA, "shopper": f"c{n}"} for n in range(4)
    ]
    load(fake, orders)
    edited = {"version": 2, "items": ["tea", "scones"]}
    fake.send(orders[0] | edited | {"id": "#o0"}, orders[1] | {"id": "#o1", "version": 1})
    fake.consume()
    fake.send({"id": "#o1"} | edited, {"id": "o2", "cancelled": True})
    fake.consume()
    assert fake.counted() == independent_count([["tea", "scones"], ["tea", "scones"], TEA])


def test_a_rebuild_keeps_imports_unless_told_otherwise(fake, load):
    baskets = random_baskets(60)
    load(fake, baskets[:40])
    fake.send(*baskets[20:])
    fake.consume()
    fake.rebuild()
    fake.consume()
    assert fake.counted() == independent_count(baskets)

    fake.broker.expire(fake.topic, 0, 30)
    fake.rebuild(drop_history=True)
    fake.consume()
    assert fake.counted() == independent_count(baskets[:40] + baskets[50:])
    fake.rebuild(drop_imports=True)
    fake.consume()
    assert fake.counted() == independent_count(baskets[50:])


def test_retention_applies_to_imports(fake, load):
    retention, baskets = {"retention": {"days": 3}}, random_baskets(200, days=5)
    result = load(fake, baskets, **retention)
    assert result.expired == sum(own["ts"] < JANUARY + 2 * DAY for own in baskets)
    fake.send(newer := {"ts": JANUARY + 6 * DAY, "items": TEA})
    fake.consume(**retention)
    last_day = [own for own in baskets if own["ts"] >= JANUARY + 4 * DAY]
    assert fake.counted() == independent_count([*last_day, newer])
