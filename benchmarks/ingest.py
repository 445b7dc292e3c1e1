"""From Kafka to durable pair counts: speed beside the peers."""

import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from benchmarks.harness import Row, in_turn, require_equal, scaled
from benchmarks.rig import fingerprint, rivals
from benchmarks.rig.deployment import deployment
from benchmarks.rig.rates import Feed, consume_all, net_rate
from benchmarks.rig.topics import (
    baskets_with_shoppers,
    new_topic,
    private_kafka,
    repeated,
    write_lines,
)
from scripts.servers.kafka import Kafka

DATA = "cj_product"

Contender = Callable[[Kafka, Feed], float]


def measure() -> list[Row]:
    with private_kafka() as kafka:
        return _speeds(kafka)


def _speeds(kafka: Kafka) -> list[Row]:
    def rate(cpu_for: Contender, sizes: tuple[int, int]) -> float:
        short, long = (_feed(kafka, size) for size in sizes)
        return net_rate(partial(cpu_for, kafka), short, long)

    our_sizes = scaled((10_000, 1_000_000), (1_000, 100_000))
    engine_sizes = scaled((15_000, 45_000), (1_000, 8_000))
    peers: list[tuple[str, Contender, tuple[int, int], float]] = [  # sizes, target
        ("A loop that only polls", partial(rivals.idle_loop, "poll"), our_sizes, 0.35),
        ("Pipelined HINCRBY", rivals.hincrby_loop, scaled((1_000, 6_000), (100, 1_000)), 75),
        ("Kafka Streams", rivals.kafka_streams, engine_sizes, 5),
        ("Quix Streams", rivals.quix_streams, engine_sizes, 5),
    ]
    contenders = [(_consume, our_sizes), *((cpu_for, sizes) for _, cpu_for, sizes, _ in peers)]
    ours, *theirs = in_turn(*(partial(rate, *contender) for contender in contenders))
    return [
        Row(
            "Ingest",
            "baskets per CPU-second",
            ours,
            name,
            rates,
            better="higher",
            target=target,
            note=f"{our_sizes[1]:,} baskets; the peer {sizes[1]:,}",
        )
        for (name, _, sizes, target), rates in zip(peers, theirs, strict=True)
    ]


@cache
def _feed(kafka: Kafka, size: int) -> Feed:
    """Baskets with shoppers, dated in the last hour so that their pairs are counted."""
    topic, baskets, start = new_topic(kafka), baskets_with_shoppers(DATA), int(time.time()) - 3_600
    messages = (
        {key: basket[key] for key in ("id", "items", "shopper")}
        | {"ts": start + 3_600 * at // size}
        for at, basket in enumerate(repeated(baskets, size))
    )
    with tempfile.TemporaryDirectory() as folder, deployment(kafka, topic) as service:
        service.run("produce", write_lines(messages, Path(folder, "feed.jsonl")))
    return Feed(topic, size, fingerprint.of_baskets(b["items"] for b in repeated(baskets, size)))


def _consume(kafka: Kafka, feed: Feed) -> float:
    with deployment(kafka, feed.topic) as service:
        cost = consume_all(service, feed)
        require_equal(service.fingerprint(), feed.expected, "Our counts")
    return cost.cpu
