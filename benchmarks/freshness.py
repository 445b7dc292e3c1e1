"""How soon a new intent shows, in `count` and on the output topic, under a steady load."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import msgspec
from confluent_kafka import Producer
from kafka import KafkaConsumer, TopicPartition

from benchmarks.harness import Row, percentile, runs, scaled
from benchmarks.rig.deployment import Deployment, deployment
from benchmarks.rig.topics import Message, baskets_of, new_topic, private_kafka, send
from scripts.servers.kafka import Kafka

RATE = 5_000
TICKS_A_SECOND = 20
INTERVAL_SECONDS = 2
WARM_UP = 20_000
BASKETS_AN_INTENT = 50
PATIENCE_SECONDS = 60

Intent = tuple[str, ...]
Times = dict[Intent, float]


def measure() -> list[Row]:
    seconds = scaled(26, 6)
    with private_kafka() as kafka:
        # In runs of their own, since asking for counts without a pause takes a whole core.
        counted, published = (
            [_one_run(kafka, seconds, on_topic) for _ in runs(2)] for on_topic in (False, True)
        )
    note = f"{seconds} new intents at {RATE:,} baskets a second"
    interval = f"{note}; the worker's interval is {INTERVAL_SECONDS} s"
    return [
        Row("A new basket shows in `count`, p95", "s", counted, "Limit", [1], target=1, note=note),
        Row(
            "A new intent is published, p95", "s", published, "Limit", [5], target=1, note=interval
        ),
    ]


def _one_run(kafka: Kafka, seconds: int, on_topic: bool) -> float:
    baskets = baskets_of("cj_type")
    intents = [tuple(f"intent {n} item {part}" for part in "abc") for n in range(seconds)]
    topic = send(kafka, new_topic(kafka), baskets[:WARM_UP])
    with (
        deployment(kafka, topic, LISM_WORKER__INTERVAL_SECONDS=str(INTERVAL_SECONDS)) as service,
        service.running("consume"),
        service.running("worker"),
        ThreadPoolExecutor() as threads,
    ):
        service.wait_for_snapshot(WARM_UP)
        sent: Times = {}
        give_up = threading.Event()
        looks = _on_topic(kafka, service.output_topic) if on_topic else _in_counts(service, sent)
        watcher = threads.submit(_first_sightings, intents, looks, give_up)
        try:
            _stream(kafka, topic, iter(baskets[WARM_UP:]), intents, sent)
            seen = watcher.result(PATIENCE_SECONDS)
        finally:
            give_up.set()
    return percentile([seen[intent] - sent[intent] for intent in intents], 95)


def _stream(
    kafka: Kafka, topic: str, baskets: Iterator[Message], intents: Sequence[Intent], sent: Times
) -> None:
    """Send at a steady rate, with a burst of baskets that proves a new intent every second."""
    # librdkafka's producer leaves the cores to the service.
    producer = Producer({"bootstrap.servers": kafka.address, "linger.ms": 10, "log_level": 3})
    start = time.perf_counter()
    for tick in range(len(intents) * TICKS_A_SECOND):
        time.sleep(max(0, start + tick / TICKS_A_SECOND - time.perf_counter()))
        batch = list(islice(baskets, RATE // TICKS_A_SECOND))
        second, part = divmod(tick, TICKS_A_SECOND)
        if not part:
            proof = batch[0] | {"items": intents[second]}
            batch[:0] = (proof | {"id": f"{second}-{n}"} for n in range(BASKETS_AN_INTENT))
            sent[intents[second]] = time.perf_counter()
        for basket in batch:
            producer.produce(topic, msgspec.json.encode(basket), basket["id"].encode())
        producer.poll(0)
    producer.flush()
    if (late := time.perf_counter() - start - len(intents)) > 0.1 * len(intents):
        raise RuntimeError(f"The load fell {late:.1f} s behind: this machine is too busy")


def _first_sightings(
    intents: Sequence[Intent],
    looks: Iterator[Callable[[Intent], bool]],
    give_up: threading.Event,
) -> Times:
    seen: Times = {}
    while len(seen) < len(intents) and not give_up.is_set():
        shows = next(looks)
        seen |= {i: time.perf_counter() for i in intents if i not in seen and shows(i)}
    return seen


def _in_counts(service: Deployment, sent: Times) -> Iterator[Callable[[Intent], bool]]:
    while True:
        time.sleep(0.05)
        yield lambda intent: intent in sent and service.client.count(*intent[:2]) > 0


def _on_topic(kafka: Kafka, topic: str) -> Iterator[Callable[[Intent], bool]]:
    reader = KafkaConsumer(
        bootstrap_servers=kafka.address,
        isolation_level="read_committed",
        auto_offset_reset="earliest",
    )
    with closing(reader):
        reader.assign([TopicPartition(topic, 0)])
        values: list[bytes] = []
        while True:
            polled = reader.poll(timeout_ms=200, max_records=10_000).values()
            values[:] = (r.value for rs in polled for r in rs if b"intent " in (r.value or b""))
            yield lambda intent: any(all(i.encode() in value for i in intent) for value in values)
