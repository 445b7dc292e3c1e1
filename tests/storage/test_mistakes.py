"""No command, clock or setting destroys history by surprise, and a full Redis can be freed."""

import time
from functools import partial

import pytest
from msgspec.structs import replace
from redis.exceptions import OutOfMemoryError

from scripts.servers.redis import Redis
from stream_lism.baskets.days import newest_day
from stream_lism.model.errors import DamageError, InputError, SettingsError
from stream_lism.settings.servers import RedisSettings
from stream_lism.storage.redis import backup
from stream_lism.storage.redis.connection import open_store
from stream_lism.storage.redis.ledger import commits
from stream_lism.storage.redis.ledger.manifests import read_manifest
from tests.service.harness import (
    DAY,
    JANUARY,
    Service,
    independent_count,
    random_baskets,
    step_until,
)

TEA = ["tea", "jam"]
NAMED = {"ts": JANUARY, "items": TEA, "names": {"tea": "Tea"}}


def test_a_backup_during_a_rebuild_is_refused_and_the_old_file_stays(fake, tmp_path):
    fake.send(TEA)
    fake.consume()
    backup.back_up(fake.store, path := tmp_path / "state.zip")
    fake.rebuild()
    with pytest.raises(InputError, match="rebuild"):
        backup.back_up(fake.store, path)
    assert backup.read_index(path).baskets == 1


def test_a_rebuild_keeps_what_the_topic_can_no_longer_give(service):
    baskets = random_baskets(100)
    service.send(*baskets)
    service.consume()
    for expired in (60, 60, 80):
        service.expire(expired)
        service.rebuild()
        assert service.status().baskets == expired
        service.consume()
        assert service.counted() == independent_count(baskets)
    service.rebuild(drop_history=True)
    service.consume()
    assert service.counted() == independent_count(baskets[80:])


def test_a_rebuild_keeps_orders_whose_messages_are_left_in_only_some_partitions():
    service = Service(partitions=2)
    orders = [{"id": f"o{n}", "ts": JANUARY + n // 10 * 9 * DAY} for n in range(20)]
    for version, items in enumerate([["tea", "soap"], TEA]):
        for n, order in enumerate(orders):
            service.send(order | {"version": version, "items": items}, partition=(n + version) % 2)
        service.consume()
    service.broker.expire(service.topic, 1, 15)
    service.rebuild()
    service.consume()
    assert service.counted() == independent_count([TEA] * 20)


def test_a_rebuild_keeps_an_earlier_topics_baskets(fake):
    for size in (10, 12):
        fake.send(*[TEA] * size)
        fake.consume()
        if size == 10:
            fake.broker.delete(fake.topic)
    fake.rebuild()
    fake.consume()
    assert fake.client.count(*TEA) == 22


def test_a_rebuild_does_not_mix_kept_history_with_another_mapping(fake):
    other = {"feed": {"lines": "kinds[]"}}
    fake.send(*[{"items": TEA, "kinds": ["drink", "spread"]}] * 2)
    fake.consume()
    fake.broker.expire(fake.topic, 0, 1)
    with pytest.raises(InputError, match=r"feed\.lines.*--drop-history"):
        fake.rebuild(**other)
    assert fake.client.count(*TEA) == 2
    fake.rebuild(drop_history=True, **other)
    fake.consume(**other)
    assert fake.counted() == independent_count([["drink", "spread"]])


def test_a_rebuild_mends_a_damaged_block(fake):
    fake.send(TEA, TEA)
    fake.consume()
    fake.broker.expire(fake.topic, 0, 1)
    fake.store.redis.hset(fake.store.keys.block(0, fake.blocks()[0].id), "members:0", b"noise")
    fake.rebuild()
    fake.consume()
    assert fake.client.count(*TEA) == 1


@pytest.mark.parametrize(("fast", "live"), [(20, False), (400, True)], ids=["replayed", "live"])
def test_a_fast_till_moves_neither_retention_nor_the_window(fake, monkeypatch, fast, live):
    evening = JANUARY + 18 * 3_600
    if live:
        monkeypatch.setattr(time, "time", lambda: evening + 60)
    for number, ts in (1_000, evening), (fast, evening + 12 * 3_600), (1_000, evening + 1):
        fake.send(*[{"ts": ts, "items": TEA}] * number)
        fake.consume(retention={"days": 1})
    assert fake.status().baskets == 2_000 + fast
    assert (
        type(fake.client)
        .from_store(fake.store, window=fake.settings(window={"days": 1}).window)
        .count(*TEA)
        == 2_000 + fast
    )


def test_time_moves_on_with_real_trade_but_not_with_strays():
    december = list(range(31))
    assert newest_day([*december, 380, 700], [3] * 31 + [1, 1]) == 30
    assert newest_day([*december, 380], [100] * 31 + [25]) == 380
    assert newest_day([*december, 31], [100] * 31 + [10]) == 31
    assert newest_day([5, 14], [1, 1]) == 14


def test_first_baskets_that_are_dated_far_ahead_count_once_on_their_day_of_arrival(fake):
    ahead = [{"id": f"r{n}", "ts": "2099-01-01T00:00:00Z", "items": TEA} for n in range(3)]
    for day, messages in (0, ahead), (5, [TEA, *ahead]):
        fake.send(*messages, timestamp=(JANUARY + day * DAY) * 1000)
        fake.consume()
    assert sorted(fake.ledger().baskets.times) == [JANUARY] * 3 + [JANUARY + 5 * DAY]


def test_messages_that_kafka_has_lost_stay_on_record_until_a_rebuild(fake):
    fake.send(*[["a", "b"]] * 5)
    fake.consume()
    del fake.broker.logs(fake.topic)[0].records[2:]
    for more in (0, 8):
        fake.send(*[TEA] * more)
        with pytest.raises(DamageError, match="Kafka has lost messages"):
            fake.consume()
    assert fake.status().lost == 3
    assert "Kafka has lost" in "".join(fake.status().warnings)
    fake.rebuild()
    fake.consume()
    assert (fake.client.count("a", "b"), fake.client.count(*TEA)) == (5, 8)


@pytest.mark.parametrize("unknown", ["None", ""])
def test_a_broker_that_gains_topic_ids_has_the_same_topic(fake, unknown):
    fake.send(*[TEA] * 10)
    fake.consume()
    manifest = read_manifest(fake.store, 0)
    commits.commit(fake.store, manifest, replace(manifest.progress, topic_id=unknown))
    fake.consume()
    assert (fake.client.count(*TEA), fake.status().lag) == (10, 0)


def test_consumers_that_run_together_must_agree_on_retention(service):
    service.send(*random_baskets(90))
    service.catch_up(consumer := service.consumer())
    with pytest.raises(SettingsError, match=r"retention\.days is 1 here but unset"):
        service.consume(retention={"days": 1})
    assert service.status().baskets == 90
    consumer.close()
    service.consume(retention={"days": 1})
    last_day = [own for own in random_baskets(90) if own["ts"] >= JANUARY + 2 * DAY]
    assert service.counted() == independent_count(last_day)
    assert sum(info.rows for info in service.blocks()) == len(last_day)


def test_a_changed_filter_is_refused_over_existing_counts(fake):
    fake.send({"items": TEA, "kind": "sale"})
    fake.consume()
    with pytest.raises(SettingsError, match=r"feed\.only"):
        fake.consume(feed={"only": {"kind": "sale"}})


@pytest.mark.parametrize("restarted", [False, True])
def test_names_that_a_failover_loses_come_back(fake, restarted):
    consumer = fake.consumer()
    fake.send(NAMED)
    fake.catch_up(consumer)
    fake.store.redis.hdel(fake.store.keys.names, "tea")
    if restarted:
        consumer.close()
        consumer = fake.consumer()
    step_until(consumer, lambda: fake.ledger().baskets.names == {"tea": "Tea"}, seconds=20)


def test_scripts_touch_only_the_keys_that_they_declare(fake, monkeypatch):
    keys, redis, evaluate = fake.store.keys, fake.store.redis, fake.store.redis.eval
    redis.hset(abandoned := keys.block(0, "abandoned"), "head", "")
    redis.sadd(keys.unlisted(0), abandoned)

    def checked(script, count, *arguments):
        before = fake.redis_keys()
        reply = evaluate(script, count, *arguments)
        assert before ^ fake.redis_keys() <= set(arguments[:count])
        return reply

    monkeypatch.setattr(redis, "eval", checked)
    fake.send(TEA)
    fake.consume()
    assert abandoned not in fake.redis_keys()


@pytest.mark.parametrize("distinct", [1_000, 10**9])
def test_item_ids_that_never_repeat_bring_a_warning(fake, distinct):
    fake.send(*random_baskets(2_000, items=distinct))
    fake.consume()
    assert any("feed.item" in text for text in fake.status().warnings) == (distinct > 1_000)


@pytest.fixture(scope="module")
def own_redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis"), config=["appendonly no"]) as server:
        yield server


@pytest.fixture
def full(own_redis, unique_name):
    """A service with three days counted, on a Redis that `fill` leaves no room in."""
    service = Service(store=open_store(RedisSettings(url=own_redis.url, prefix=unique_name)))
    service.baskets = [NAMED, *random_baskets(6_000, items=5_000)]

    service.fill = partial(own_redis.command, "CONFIG", "SET", "maxmemory", 1)
    service.free = partial(own_redis.command, "CONFIG", "SET", "maxmemory", 0)
    service.send(*service.baskets)
    service.consume()
    yield service
    service.free()
    own_redis.command("FLUSHALL")


@pytest.mark.slow
def test_a_rebuild_frees_a_full_redis_and_loses_no_name_that_is_needed(full):
    full.broker.expire(full.topic, 0, 1)
    full.fill()
    full.rebuild()
    assert (full.status().baskets, full.ledger().baskets.names) == (1, {"tea": "Tea"})
    assert full.status().store_bytes < 1_000
    full.free()
    full.consume()
    assert full.counted() == independent_count(full.baskets)


@pytest.mark.slow
def test_a_shorter_retention_works_on_a_full_redis(full):
    before = full.status().store_bytes
    full.fill()
    full.consume(retention={"days": 1})
    assert full.status().store_bytes < before / 2
    assert full.status().baskets == sum(own["ts"] >= JANUARY + 2 * DAY for own in full.baskets)


@pytest.mark.slow
def test_a_restore_works_on_a_full_redis_unless_the_backup_cannot_fit(full, tmp_path):
    backup.back_up(full.store, path := tmp_path / "state.zip")
    full.send(*random_baskets(500, seed=1))
    full.consume()
    full.fill()
    backup.restore(full.store, path, backup.read_index(path))
    assert full.counted() == independent_count(full.baskets)
    assert full.ledger().baskets.names == {"tea": "Tea"}

    full.free()
    full.consume(retention={"days": 1})
    left = full.status().baskets
    full.fill()
    with pytest.raises(InputError, match="maxmemory"):
        backup.restore(full.store, path, backup.read_index(path))
    assert full.status().baskets == left


def test_a_merge_that_does_not_fit_is_put_off_and_counting_goes_on(fake, monkeypatch):
    consumer, redis, evaluate = fake.consumer(), fake.store.redis, fake.store.redis.eval
    for seed in range(2):
        fake.send(*random_baskets(200, seed))
        fake.catch_up(consumer)
    consumer.close()
    refused = []

    def nearly_full(script, count, *arguments):
        if "SADD" in script and redis.scard(fake.store.keys.unlisted(0)):
            refused.append(arguments)
            raise OutOfMemoryError("command not allowed when used memory > 'maxmemory'")
        return evaluate(script, count, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(redis, "eval", nearly_full)
        patch.setattr(commits, "BYTES_AT_ONCE", 4_000)
        fake.consume()
        assert refused and len([key for key in fake.redis_keys() if ":block:" in key]) == 2
        fake.send(TEA)
        fake.consume()
    assert fake.status().baskets == 401
