"""A private broker, and topics on it that hold a feed."""

import csv
import gzip
import subprocess
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from kafka import KafkaAdminClient

from benchmarks.harness import data_set
from scripts.servers.kafka import Kafka, java

PARTITIONS = 4

Message = dict[str, Any]


@contextmanager
def private_kafka() -> Iterator[Kafka]:
    with tempfile.TemporaryDirectory() as folder, Kafka(Path(folder), heap="1g") as kafka:
        yield kafka


@cache
def baskets_of(name: str) -> list[Message]:
    with gzip.open(data_set(name)) as lines:
        return [msgspec.json.decode(line) for line in lines]


@cache
def baskets_with_shoppers(name: str) -> list[Message]:
    """The grocery baskets, each with its household and its store."""
    with gzip.open(data_set(name).with_name("cj.shoppers.csv.gz"), "rt") as lines:
        rows = {row["id"]: row for row in csv.DictReader(lines)}
    return [
        basket | {"shopper": row["shopper"], "attributes": {"store": row["store"]}}
        for basket in baskets_of(name)
        if (row := rows[basket["id"]])
    ]


def repeated(baskets: list[Message], size: int) -> Iterator[Message]:
    """The baskets over and over, with fresh ids so that none is dropped as a repeat."""
    for number in range(size):
        lap, position = divmod(number, len(baskets))
        yield baskets[position] | {"id": f"{baskets[position]['id']}-{lap}"}


def write_lines(messages: Iterable[Message], path: Path) -> Path:
    with path.open("wb") as lines:
        lines.writelines(msgspec.json.encode(message) + b"\n" for message in messages)
    return path


def new_topic(kafka: Kafka) -> str:
    topic = f"baskets-{uuid.uuid4().hex[:8]}"
    with closing(KafkaAdminClient(bootstrap_servers=kafka.address)) as admin:
        admin.create_topics({topic: {"num_partitions": PARTITIONS, "replication_factor": 1}})
    return topic


def send(kafka: Kafka, topic: str, messages: Iterable[Message]) -> str:
    """Send messages, keyed by id, through Kafka's own producer. Returns the topic."""
    command = java(
        "org.apache.kafka.tools.ConsoleProducer",
        *("--bootstrap-server", kafka.address, "--topic", topic, "--property", "parse.key=true"),
        *("--compression-codec", "lz4", "--batch-size", str(128 << 10), "--timeout", "100"),
        *("--request-timeout-ms", "60000"),
    )
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as producer:
        assert producer.stdin is not None
        producer.stdin.writelines(
            b"%s\t%s\n" % (str(message["id"]).encode(), msgspec.json.encode(message))
            for message in messages
        )
    if producer.returncode:
        raise RuntimeError(f"Kafka's console producer exited {producer.returncode}")
    return topic
