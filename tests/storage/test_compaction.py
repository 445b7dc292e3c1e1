import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient

from stream_lism import Client, Subscriber
from stream_lism.service.worker import Worker
from stream_lism.settings.loading import load_settings
from stream_lism.storage.kafka.broker import read_to_end
from stream_lism.storage.kafka.cluster import KafkaBroker
from stream_lism.storage.redis.snapshot.exclusions import add_exclusions
from tests.query.shop import ROWS, consume

EAGER_COMPACTION = {
    "cleanup.policy": "compact",
    "segment.ms": "1",
    "min.cleanable.dirty.ratio": "0",
    "delete.retention.ms": "0",
}


@pytest.fixture
def settings(live_store, kafka_address, monkeypatch):
    live_store.redis.delete(live_store.keys.lease)
    monkeypatch.setenv("LISM_KAFKA__BOOTSTRAP_SERVERS", kafka_address)
    topic = load_settings().kafka.output_topic
    with closing(KafkaAdminClient(bootstrap_servers=kafka_address)) as admin:
        admin.create_topics({topic: {"num_partitions": 1, "configs": EAGER_COMPACTION}})
        admin.wait_for_topics([topic])
        yield load_settings()
        admin.delete_topics([topic])


def members(itemsets):
    return {itemset.id: set(itemset.items) for itemset in itemsets}


def test_an_early_and_a_late_subscriber_both_equal_redis(live_store, settings):
    def publish_without(*items):
        add_exclusions(live_store, items)
        Worker(settings, broker, live_store, once=True).run()

    def keys_on_the_topic():
        batches = read_to_end(broker.reader(settings.kafka.output_topic))
        return [record.key.decode() for batch in batches for record in batch if record.value]

    consume(live_store, [{"items": row} for row in ROWS])
    retired, changed = [], []
    early = Subscriber(on_retired=retired.append, on_changed=lambda _, new: changed.append(new))
    with closing(KafkaBroker(settings.kafka)) as broker, early:
        publish_without()
        early.wait(1)
        publish_without("left 1", "beans")
        publish_without("left 2")
        early.wait(3)
        gone, give_up_at = retired[0].id, time.monotonic() + 90
        while gone in keys_on_the_topic():
            assert time.monotonic() < give_up_at, "Kafka has not compacted the topic"
            time.sleep(0.5)
        with Subscriber() as late:
            late.wait(3)

    client = Client.from_store(live_store)
    assert early.snapshot() == late.snapshot() == client.snapshot()
    assert members(early.itemsets()) == members(late.itemsets()) == members(client.itemsets())
    assert [sorted(old.items) for old in retired] == [["left 1", "right 1"], ["left 2", "right 2"]]
    assert {"avocado", "salsa", "tortillas"} in members(changed).values()
