"""Real `stream-lism consume` processes, on real Kafka and Redis."""

import gzip
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from itertools import zip_longest

import msgspec
import pytest
from confluent_kafka import Producer
from kafka import KafkaAdminClient

from stream_lism.counts.window import count_window
from stream_lism.ingest.feeds.decoder import FeedDecoder
from stream_lism.settings.feed import FeedSettings
from stream_lism.settings.servers import KafkaSettings, RedisSettings
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.kafka.cluster import KafkaBroker
from stream_lism.storage.redis.connection import open_store
from stream_lism.storage.redis.ledger.manifests import read_manifests
from stream_lism.storage.redis.ledger.reader import read_window
from stream_lism.storage.redis.status import read_status
from tests.ingest.feeds.mock_registry import running_registry

PARTITIONS = 2
TILLS = 50
AVRO_BASKET = {
    "type": "record",
    "name": "Basket",
    "fields": [{"name": "items", "type": {"type": "array", "items": "string"}}],
}


class Service:
    """One test's topics, key prefix and consumer processes."""

    def __init__(self, address, redis_url, name, folder, cleanup):
        self.topic, self.dead_topic = name, f"{name}.dead"
        self.broker = cleanup.enter_context(
            closing(KafkaBroker(KafkaSettings(bootstrap_servers=address)))
        )
        self.broker.ensure(self.topic, PARTITIONS)
        self.broker.ensure(self.dead_topic)
        self.store = open_store(RedisSettings(url=redis_url, prefix=name))
        self.log, self._cleanup, self._address = folder / "consumer.log", cleanup, address
        self._environment = os.environ | {
            "LISM_KAFKA__BOOTSTRAP_SERVERS": address,
            "LISM_KAFKA__INPUT_TOPIC": self.topic,
            "LISM_KAFKA__DEAD_LETTER_TOPIC": self.dead_topic,
            "LISM_KAFKA__GROUP_ID": name,
            "LISM_KAFKA__SESSION_TIMEOUT_SECONDS": "6",
            "LISM_REDIS__URL": redis_url,
            "LISM_REDIS__PREFIX": name,
        }
        cleanup.callback(self._delete)

    def send(self, messages):
        """Sends (key, value, timestamp) through librdkafka, which is quick at half a million."""
        producer = Producer(
            {"bootstrap.servers": self._address, "queue.buffering.max.messages": 0}
            | {"enable.idempotence": True}
        )
        for key, value, timestamp in messages:
            producer.produce(self.topic, value, key, timestamp=timestamp)
        assert producer.flush(60) == 0

    def consume(self, *flags, **settings):
        process = subprocess.Popen(
            [sys.executable, "-m", "stream_lism", "consume", *flags],
            env=self._environment | {f"LISM_{name}": value for name, value in settings.items()},
            stderr=self._cleanup.enter_context(self.log.open("a")),
        )
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        return process

    def wait_until(self, condition, process):
        deadline = time.monotonic() + 180
        while not condition():
            assert process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)

    def stored_offsets(self):
        return sum(manifest.progress.offset for manifest in read_manifests(self.store))

    def dead_letters(self):
        return sum(span.end for span in self.broker.spans(self.dead_topic).values())

    def _delete(self):
        for key in self.store.redis.scan_iter(f"{self.topic}:*", count=10_000):
            self.store.redis.unlink(key)
        self.store.redis.close()
        with closing(KafkaAdminClient(bootstrap_servers=self._address)) as admin:
            admin.delete_topics([own for own in admin.list_topics() if own.startswith(self.topic)])


@pytest.fixture
def service(kafka_address, redis_url, unique_name, tmp_path):
    with ExitStack() as cleanup:
        yield Service(kafka_address, redis_url, unique_name, tmp_path, cleanup)


def scanned_lines(orders):
    """The lines of many tills at once, a millisecond apart, so that baskets are always open."""
    tills = (
        ((order, item) for order in orders[till::TILLS] for item in order["items"])
        for till in range(TILLS)
    )
    lines = (line for turn in zip_longest(*tills) for line in turn if line)
    for timestamp, (order, item) in enumerate(lines, int(time.time() - 3_600) * 1000):
        line = {"id": order["id"], "ts": order["ts"], "sku": item}
        yield order["id"], msgspec.json.encode(line), timestamp


def test_online_retail_by_the_line_with_a_crash_gives_the_counts_of_whole_baskets(service, shared):
    whole = gzip.decompress((shared / "data" / "online_retail.jsonl.gz").read_bytes()).splitlines()
    expected = count_window(
        FeedDecoder(FeedSettings(), "").decode_payloads(whole).baskets
    ).everything
    lines = list(scanned_lines(list(map(json.loads, whole))))
    service.send(lines)
    settings = {
        "FEED__ONE_LINE_PER_MESSAGE": "true",
        "FEED__ITEM": "sku",
        "FEED__IDLE_SECONDS": "3",
    }

    first = service.consume(**settings)
    service.wait_until(lambda: service.stored_offsets() > len(lines) // 4, first)
    first.kill()
    first.wait()
    assert service.stored_offsets() < len(lines)

    assert service.consume("--until-caught-up", **settings).wait(300) == 0, service.log.read_text()
    counts = read_window(service.store, WindowSettings()).everything
    assert counts.baskets == expected.baskets == len(whole)
    assert list(counts.items) == list(expected.items)
    assert (counts.pairs != expected.pairs).nnz == 0
    assert counts.occurrences.tolist() == expected.occurrences.tolist()
    assert service.dead_letters() == 0


def test_a_registry_outage_pauses_the_consumer_and_sets_nothing_aside(service):
    def send(schema_id):
        message = registry.add_avro(schema_id, AVRO_BASKET)({"items": ["tea", "jam"]})
        service.send((str(number), message, 0) for number in range(10))

    def counted():
        return read_status(service.store).baskets

    with running_registry() as registry:
        registry.credentials = b"reader:hunter2"
        send(1)
        consumer = service.consume(
            FEED__FORMAT="avro",
            FEED__REGISTRY__URL=registry.url,
            FEED__REGISTRY__USERNAME="reader",
            FEED__REGISTRY__PASSWORD="hunter2",
            MONITORING__LOG_LEVEL="debug",
        )
        service.wait_until(lambda: counted() == 10, consumer)

        registry.failure, asked = "hang up", len(registry.requests)
        send(2)
        service.wait_until(lambda: len(registry.requests) >= asked + 3, consumer)
        assert counted() == 10

        registry.failure = None
        service.wait_until(lambda: counted() == 20, consumer)
    assert read_status(service.store).rejected == service.dead_letters() == 0
    assert "schema registry" in service.log.read_text()
    assert "hunter2" not in service.log.read_text()
