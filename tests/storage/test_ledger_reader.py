"""A reader's ledger equals what was sent, and it fetches only what is new."""

import random

import pytest

from stream_lism.model.errors import DamageError
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.blocks import joining
from stream_lism.storage.redis.ledger import reader as reading
from stream_lism.storage.redis.ledger.live_counts import live_counts
from stream_lism.storage.redis.ledger.reader import LedgerReader
from stream_lism.storage.redis.ledger.shopper_digests import shopper_key
from tests.service.harness import DAY, JANUARY, independent_count, intents, random_baskets
from tests.storage.orders import as_sent, as_stored, detailed_baskets


@pytest.fixture
def fetched(monkeypatch):
    """The blocks that readers have fetched from Redis."""
    blocks, read_blocks = [], reading.read_blocks

    def spy(store, partition, wanted):
        blocks.extend(info for info, _ in wanted)
        return read_blocks(store, partition, wanted)

    monkeypatch.setattr(reading, "read_blocks", spy)
    return blocks


def test_a_reader_follows_merges_new_days_and_rollbacks(fake, monkeypatch):
    monkeypatch.setattr(joining, "_VALUES_AT_ONCE", 30)
    chance, baskets = random.Random(1), []
    reader, consumer = LedgerReader(fake.store), fake.consumer()
    for turn in range(60):
        more = detailed_baskets(4, turn, first_day=turn // 20)
        baskets += more
        fake.send(*more)
        fake.catch_up(consumer)
        if turn == 25:
            saved, then = fake.save_redis(), list(baskets)
        if chance.random() < 0.3:
            assert as_stored(reader.read().baskets) == as_sent(fake, baskets)
    fake.roll_redis_back(saved)
    assert as_stored(rolled_back := reader.read().baskets) == as_sent(fake, then)
    assert set(rolled_back.items) == {item for own in then for item in own["items"]}


def test_a_range_of_days_gives_only_their_baskets(fake):
    baskets, first = detailed_baskets(200, days=9), JANUARY // DAY
    fake.send(*baskets)
    fake.consume()
    reader = LedgerReader(fake.store)
    for start, end in (2, 4), (3, 20), (30, 40):
        inside = [own for own in baskets if start <= own["ts"] // DAY - first <= end]
        assert as_stored(reader.read(first + start, first + end).baskets) == as_sent(fake, inside)


@pytest.mark.parametrize("window", [{"days": 2}, {"days": 4, "half_life_days": 1}], ids=str)
def test_a_live_count_weighs_each_day_of_a_block(fake, window):
    baskets, window = random_baskets(300, items=8, days=6), WindowSettings(**window)
    fake.send(*baskets)
    fake.consume()
    weights = [window.weight((JANUARY + 5 * DAY) // DAY - own["ts"] // DAY) for own in baskets]
    pairs, marginals, occurrences, total = independent_count(baskets, weights)
    found = live_counts(fake.store, "i1", "i2", window)
    assert (found.together, found.baskets, found.total) == (pairs["i1", "i2"], total, pairs.total())
    assert found.marginals == (marginals["i1"], marginals["i2"])
    assert found.occurrences == (occurrences["i1"], occurrences["i2"])


@pytest.mark.parametrize("half_life", [None, 1])
def test_a_live_count_of_shoppers_takes_each_once_but_a_shared_card(fake, half_life):
    baskets, window = (
        detailed_baskets(300, days=4, items=5),
        WindowSettings(half_life_days=half_life),
    )
    fake.send(*baskets)
    fake.consume()
    heaviest = {}
    for at, own in enumerate(baskets):
        if {"i1", "i2"} <= set(own["items"]):
            who = at if own.get("shopper", "card-0") == "card-0" else own["shopper"]
            weight = window.weight(JANUARY // DAY + 3 - own["ts"] // DAY)
            heaviest[who] = max(weight, heaviest.get(who, 0))
    card = shopper_key(fake.store, fake.settings().shoppers).digests(["card-0"]).tolist()
    found = live_counts(fake.store, "i1", "i2", window, shared_cards=card)
    assert found.together > found.shoppers == sum(heaviest.values())


@pytest.mark.slow
def test_a_live_explanation_counts_the_shoppers_that_mining_did(fake, fetched):
    chance = random.Random(0)
    baskets = intents(400)
    for own in baskets:
        own["shopper"] = "till card" if chance.random() < 0.3 else f"c{chance.randrange(60)}"
    fake.send(*baskets)
    fake.consume()
    fake.work()
    both = [own["shopper"] for own in baskets if {"g1a", "g1b"} <= set(own["items"])]
    assert both.count("till card") > 1
    fetched.clear()
    expected = len(set(both) - {"till card"}) + both.count("till card")
    assert (fake.client.explain("g1a", "g1b").shoppers, fetched) == (expected, [])


def test_blocks_that_have_been_read_are_not_fetched_again(fake, fetched):
    reader, consumer = LedgerReader(fake.store), fake.consumer()
    for seed in range(3):
        fake.send(*random_baskets(30 + seed, seed, days=1))
        fake.catch_up(consumer)
        reader.read()
    assert len(reader.read()) == 93
    assert [info.baskets for info in fetched] == [30, 31, 32]


def test_categories_keep_their_order_and_the_latest_value(fake):
    def message(aisle):
        return {"items": ["tea"], "categories": {"tea": {"department": "food", "aisle": aisle}}}

    for aisle in ("drinks", "hot drinks"):
        fake.send(message(aisle))
        fake.consume()
    assert list(fake.ledger().baskets.categories.items()) == [
        ("department", {"tea": "food"}),
        ("aisle", {"tea": "hot drinks"}),
    ]


def test_a_block_that_is_merged_during_a_read_is_no_damage(fake, monkeypatch):
    consumer = fake.consumer()
    for seed in range(2):
        fake.send(*random_baskets(30, seed, days=1))
        fake.catch_up(consumer)
    consumer.close()
    read_blocks = reading.read_blocks

    def merge_first(*arguments):
        fake.consume()
        return read_blocks(*arguments)

    monkeypatch.setattr(reading, "read_blocks", merge_first)
    assert fake.view().everything.baskets == 60


@pytest.mark.parametrize("harm", ["deleted", "a field deleted", "a bit flipped"])
def test_damage_is_named(service, harm):
    service.send(["tea", "jam"])
    service.consume()
    redis, key = service.store.redis, service.store.keys.block(0, service.blocks()[0].id)
    chunk = bytearray(redis.hget(key, "members:0"))
    chunk[-5] ^= 1
    {
        "deleted": lambda: redis.delete(key),
        "a field deleted": lambda: redis.hdel(key, "members:0"),
        "a bit flipped": lambda: redis.hset(key, "members:0", bytes(chunk)),
    }[harm]()
    for read in (service.view, lambda: service.client.count("tea", "jam")):
        with pytest.raises(DamageError, match=key):
            read()


def test_a_basket_dated_2099_does_not_move_the_window(fake):
    future = {"ts": "2099-01-01T00:00:00Z", "items": ["a", "b"]}
    fake.send({"ts": JANUARY, "items": ["a", "b"]}, future)
    fake.consume()
    assert fake.view(days=1).everything.of_pair("a", "b").together == 2
