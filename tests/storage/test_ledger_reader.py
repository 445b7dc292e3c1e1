"""The worker's running sums equal a fresh count, and it reads only what is new."""

import random

import pytest

from stream_lism.model.errors import DamageError
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.redis.ledger import mirror
from stream_lism.storage.redis.ledger.reader import LedgerReader
from tests.service.harness import DAY, JANUARY, as_counters, independent_count, random_baskets


@pytest.fixture
def fetched(monkeypatch):
    """The blocks that views have read from Redis."""
    blocks, read_fields = [], mirror.read_fields

    def spy(store, partition, wanted):
        blocks.extend(info for info, _ in wanted)
        return read_fields(store, partition, wanted)

    monkeypatch.setattr(mirror, "read_fields", spy)
    return blocks


@pytest.mark.parametrize(
    "window", [{}, {"days": 2}, {"half_life_days": 1}, {"days": 3, "half_life_days": 1}], ids=str
)
def test_running_sums_survive_merges_new_days_and_rollbacks(fake, window):
    chance, baskets = random.Random(1), []
    window = WindowSettings(**window)
    reader, consumer = LedgerReader(fake.store, window), fake.consumer()
    saved = None
    for turn in range(90):
        more = random_baskets(4, turn, items=25, days=2, first_day=turn // 30)
        baskets += more
        fake.send(*more)
        fake.catch_up(consumer)
        if turn == 40:
            saved = fake.save_redis(), len(baskets)
        if chance.random() < 0.3:
            assert_view_holds(reader.read(), baskets, window)
    assert_view_holds(reader.read(), baskets, window)
    fake.roll_redis_back(saved[0])
    assert_view_holds(reader.read(), baskets[: saved[1]], window)


def assert_view_holds(view, baskets, window):
    days = [basket["ts"] // DAY for basket in baskets]
    weights = [window.weight(max(days) - day) for day in days]
    assert as_counters(view.everything) == independent_count(baskets, weights)
    inside = [
        sorted(set(own["items"])) for own, weight in zip(baskets, weights, strict=True) if weight
    ]
    assert sorted(view.baskets) == sorted(inside)


def test_neither_summed_blocks_nor_their_merge_are_read_again(fake, fetched):
    reader, consumer = LedgerReader(fake.store, WindowSettings()), fake.consumer()
    for seed in range(3):
        fake.send(*random_baskets(30, seed, days=1))
        fake.catch_up(consumer)
        reader.read()
    consumer.close()
    fake.consume()
    assert len(fake.blocks()) == 1
    assert reader.read().everything.baskets == 90
    assert [info.baskets for info in fetched] == [30, 30, 30]


def test_a_block_that_is_merged_during_a_read_is_no_damage(fake, monkeypatch):
    consumer = fake.consumer()
    for seed in range(2):
        fake.send(*random_baskets(30, seed, days=1))
        fake.catch_up(consumer)
    consumer.close()
    read_fields = mirror.read_fields

    def merge_first(*arguments):
        fake.consume()
        return read_fields(*arguments)

    monkeypatch.setattr(mirror, "read_fields", merge_first)
    assert fake.view().everything.baskets == 60


@pytest.mark.parametrize("harm", ["deleted", "a field deleted", "a bit flipped"])
def test_damage_is_named(service, harm):
    service.send(["tea", "jam"])
    service.consume()
    redis, key = service.store.redis, service.store.keys.block(0, service.blocks()[0].id)
    chunk = bytearray(redis.hget(key, "pairs:0"))
    chunk[-5] ^= 1
    {
        "deleted": lambda: redis.delete(key),
        "a field deleted": lambda: redis.hdel(key, "pairs:0"),
        "a bit flipped": lambda: redis.hset(key, "pairs:0", bytes(chunk)),
    }[harm]()
    for read in (service.view, lambda: service.client.count("tea", "jam")):
        with pytest.raises(DamageError, match=key):
            read()


def test_past_the_budget_baskets_are_thinned_and_counts_stay_exact(fake):
    baskets = random_baskets(4_000, days=4)
    reader = LedgerReader(fake.store, WindowSettings())
    for first in range(0, 4_000, 800):
        fake.send(*baskets[first : first + 800])
        fake.consume(retention={"kept_baskets": 600})
        view = reader.read()
    assert as_counters(view.everything) == independent_count(baskets)
    assert view.sample == 1 / 8
    assert len(view.baskets) == pytest.approx(500, rel=0.15)
    assert sorted(view.baskets) == sorted(fake.view().baskets)
    assert {info.thinning for info in fake.blocks()} == {3}


def test_a_basket_dated_2099_does_not_move_the_window(fake):
    future = {"ts": "2099-01-01T00:00:00Z", "items": ["a", "b"]}
    fake.send({"ts": JANUARY, "items": ["a", "b"]}, future)
    fake.consume()
    assert fake.view(days=1).everything.of_pair("a", "b").together == 2
