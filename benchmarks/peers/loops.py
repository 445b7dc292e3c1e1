"""Plain kafka-python consumers. Arguments: loop, broker, topic, number of messages, Redis URL.

`poll` only fetches, `parse` also decodes the JSON, and `hincrby` counts with one HINCRBY a pair.
"""

import sys
import uuid
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import msgspec
import redis
from kafka import KafkaConsumer

Polls = Iterator[list[Any]]


def polls_of(broker: str, topic: str, messages: int) -> Polls:
    consumer = KafkaConsumer(
        topic, bootstrap_servers=broker, group_id=str(uuid.uuid4()), auto_offset_reset="earliest"
    )
    while messages > 0:
        for records in consumer.poll(timeout_ms=1000).values():
            messages -= len(records)
            yield records
    consumer.close()


def poll(polls: Polls, url: str) -> None:
    for _ in polls:
        pass


def parse(polls: Polls, url: str) -> None:
    decode = msgspec.json.Decoder().decode
    for records in polls:
        for record in records:
            decode(record.value)


def hincrby(polls: Polls, url: str) -> None:
    pipeline = redis.Redis.from_url(url).pipeline(transaction=False)
    for records in polls:
        for record in records:
            items = sorted(set(msgspec.json.decode(record.value)["items"]))
            for pair in combinations(items, 2):
                pipeline.hincrby("pairs", "\t".join(pair))
        pipeline.execute()


def main(loop: str, broker: str, topic: str, messages: str, url: str) -> None:
    loops = {"poll": poll, "parse": parse, "hincrby": hincrby}
    loops[loop](polls_of(broker, topic, int(messages)), url)


if __name__ == "__main__":
    main(*sys.argv[1:])
