"""The snapshot in Redis and the output topic follow the counts, and each other."""

import gc
import tracemalloc

import pytest

import stream_lism
from stream_lism.model.errors import LismError, OutageError, SettingsError
from stream_lism.service import publication
from stream_lism.storage.redis.ledger import reader
from stream_lism.storage.redis.snapshot.exclusions import add_exclusions
from tests.service.harness import DAY, JANUARY, Service, intents, random_baskets, step_until


def members(itemsets):
    return {itemset.id: set(itemset.items) for itemset in itemsets}


def assert_in_step(service):
    """Returns the version that both hold."""
    replica, info = service.published(), service.client.snapshot()
    assert replica.whole
    assert replica.info == info
    assert members(replica.itemsets.values()) == members(service.client.itemsets())
    return info.version


def count_and_mine(service, baskets):
    service.send(*baskets)
    service.consume()
    service.work()


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_the_topic_the_snapshot_and_mine_agree(service, method):
    baskets = intents(800)
    service.send(*baskets)
    service.consume()
    service.work(mining={"method": method})
    assert assert_in_step(service) == 1
    mined = stream_lism.mine([basket["items"] for basket in baskets], method=method)
    assert len(mined) == 8
    assert list(service.client.itemsets()) == list(mined)
    assert service.client.suggest(["g1a", "g1b"])[0].item in ("g1c", "g1d")


def test_nothing_is_published_unless_something_changed(fake):
    fake.work()
    assert fake.records("output_topic") == []
    count_and_mine(fake, intents(800))
    fake.work()
    assert assert_in_step(fake) == 1
    fake.work(mining={"min_size": 3})
    assert assert_in_step(fake) == 2


def test_an_exclusion_needs_no_replay(fake):
    count_and_mine(fake, intents(800))
    before = fake.client.itemsets("g1a")[0]
    add_exclusions(fake.store, ["g1a"])
    fake.work()
    assert assert_in_step(fake) == 2
    assert set(fake.client.itemset(before.id).items) == {"g1b", "g1c", "g1d"}


def test_a_window_retires_a_past_season(fake):
    december = [{"ts": JANUARY - 10 * DAY, "items": ["tinsel", "tape"]}] * 100
    count_and_mine(fake, december + intents(800, ts=JANUARY + 70 * DAY))
    assert fake.client.itemsets("tinsel")
    fake.work(window={"days": 30})
    assert_in_step(fake)
    assert not fake.client.itemsets("tinsel")


@pytest.mark.slow
def test_versions_go_on_when_redis_loses_its_latest_writes(service):
    count_and_mine(service, intents(800))
    saved = service.save_redis()
    count_and_mine(service, intents(800, first=8))
    service.roll_redis_back(saved)
    service.work()
    assert assert_in_step(service) == 3


def test_a_deleted_output_topic_is_filled_again(service):
    count_and_mine(service, intents(800))
    service.delete_topic(service.topics["output_topic"])
    service.work()
    assert assert_in_step(service) == 2


def test_an_output_topic_with_several_partitions_is_refused(fake):
    fake.broker.ensure(fake.topics["output_topic"], 3)
    with pytest.raises(SettingsError, match="has 3 partitions"):
        fake.work()


@pytest.mark.slow
@pytest.mark.parametrize("stalls_after", ["read_snapshot", "write_snapshot"])
def test_a_worker_that_stalls_and_wakes_publishes_nothing(service, monkeypatch, stalls_after):
    service.send(*intents(800))
    service.consume()
    stage = getattr(publication, stalls_after)

    def stall(*arguments, **options):
        result = stage(*arguments, **options)
        monkeypatch.setattr(publication, stalls_after, stage)
        service.store.redis.delete(service.store.keys.lease)
        count_and_mine(service, intents(800, first=8))
        return result

    monkeypatch.setattr(publication, stalls_after, stall)
    with pytest.raises(OutageError):
        service.worker().step()
    assert_in_step(service)
    assert len(service.client.itemsets()) == 16


@pytest.mark.slow
def test_only_one_worker_is_active(fake):
    fake.send(*intents(800))
    fake.consume()
    active = fake.worker()
    active.step()
    with pytest.raises(LismError, match="another worker is active"):
        fake.work(worker={"lease_seconds": 1})
    active.close()
    assert assert_in_step(fake) == 1


def test_a_failed_recompute_leaves_the_last_snapshot_and_says_why(fake):
    count_and_mine(fake, intents(800))
    fake.send(*intents(800, first=8, ts=JANUARY + DAY))
    fake.consume()
    fake.store.redis.delete(fake.store.keys.block(0, fake.blocks()[-1].id))
    worker = fake.worker()
    worker.step()
    worker.close()
    assert assert_in_step(fake) == 1
    assert "is damaged" in fake.status().warnings[-1]


def test_the_old_snapshot_serves_until_a_rebuild_has_caught_up(fake):
    count_and_mine(fake, intents(800))
    before = members(fake.client.itemsets())
    fake.rebuild()
    consumer = fake.consumer()
    step_until(consumer, lambda: fake.offsets() == {0: 0} and consumer.partitions())
    fake.work()
    assert assert_in_step(fake) == 1
    assert "rebuild" in fake.status().warnings[-1]
    fake.catch_up(consumer)
    fake.work()
    assert assert_in_step(fake) == 2
    assert (members(fake.client.itemsets()), fake.status().warnings) == (before, ())


def test_a_rebuild_that_begins_during_a_recompute_retires_nothing(fake, monkeypatch):
    count_and_mine(fake, intents(800))
    fake.send(*intents(10))
    fake.consume()
    read_blocks = reader.read_blocks

    def rebuild_first(*arguments):
        fake.rebuild()
        return read_blocks(*arguments)

    monkeypatch.setattr(reader, "read_blocks", rebuild_first)
    fake.work()
    assert (assert_in_step(fake), len(fake.client.itemsets())) == (1, 8)


def test_a_past_rebuild_does_not_hold_up_a_later_topic(fake):
    fake.send(*intents(800))
    fake.rebuild()
    fake.consume()
    fake.broker.delete(fake.topic)
    count_and_mine(fake, intents(10))
    assert fake.client.snapshot().baskets == 810


@pytest.mark.parametrize("service", ["real"], indirect=True)
def test_an_output_topic_must_be_compacted(service):
    service.broker.ensure(service.topics["output_topic"])
    count_and_mine(service, intents(800))
    service.work()
    assert assert_in_step(service) == 1
    service.send(["in use"])
    with pytest.raises(SettingsError, match="policy to compact"):
        service.broker.ensure(service.topic, compacted=True)


@pytest.mark.slow
def test_with_retention_a_year_leaves_memory_and_keys_flat():
    service = Service(retention={"days": 10})
    consumer, worker = service.consumer(), service.worker()
    sizes = []
    # Compiling the kernels while memory is traced would take minutes.
    count_and_mine(Service(), intents(100))
    tracemalloc.start()
    for day in range(365):
        baskets = random_baskets(12, day, days=1, first_day=day)
        service.send(*(own | {"id": f"{day}-{n}"} for n, own in enumerate(baskets)))
        service.catch_up(consumer)
        service.broker.expire(service.topic, 0, 12 * (day + 1))
        if day % 30 == 29:
            worker.step()
            worker._leadership.refitter.finish()
            gc.collect()
            keys = [key for key in service.redis_keys() if "snapshot" not in key]
            stored = sum(len(service.store.redis.dump(key)) for key in keys)
            sizes.append((len(keys), stored, tracemalloc.get_traced_memory()[0]))
    tracemalloc.stop()
    worker.close()
    (keys, stored, memory), last = sizes[2], sizes[-1]
    assert service.status().baskets == 120
    assert last[0] == keys
    assert last[1] < 1.15 * stored
    assert last[2] - memory < 100_000
