"""Reading Kafka, in a consumer group and outside one."""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError

from stream_lism.model.errors import OutageError
from stream_lism.model.records import Record
from stream_lism.settings.servers import KafkaSettings
from stream_lism.storage.kafka.broker import Span
from stream_lism.storage.kafka.connection import (
    CLIENT_ID,
    READER_OPTIONS,
    TIMEOUT_MS,
    connect,
    kafka_errors,
)

_POLLS_WHILE_JOINING = 6
_JOINING_POLL_MS = 500
_JOIN_PATIENCE_SECONDS = 60


class KafkaGroupReader(ConsumerRebalanceListener):
    def __init__(
        self, settings: KafkaSettings, topics: Mapping[str, int], group: str, client_id: str
    ) -> None:
        self.generation = 0
        self._firsts = dict(topics)
        self._joining, self._last_member = True, time.monotonic()
        self._group, self._patience = (
            group,
            _JOIN_PATIENCE_SECONDS + settings.session_timeout_seconds,
        )
        self._announced: dict[TopicPartition, OffsetAndMetadata] = {}
        session_ms = int(settings.session_timeout_seconds * 1000)
        with kafka_errors():
            self._client = connect(
                KafkaConsumer,
                settings,
                group_id=group,
                client_id=client_id or CLIENT_ID,
                session_timeout_ms=session_ms,
                heartbeat_interval_ms=min(1_000, session_ms // 4),
                **READER_OPTIONS,
            )
            self._client.subscribe(list(topics), listener=self)

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self._joining, self._announced = True, {}
        # The client also calls this before its first join.
        self.generation += bool(self.generation)

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        # The group's leader may share partitions out before it has heard of any, and then retries.
        if not assigned and not all(
            map(self._client._cluster.partitions_for_topic, self._client.subscription())
        ):
            return
        # Redis knows where to go on, but this is the heartbeat's thread: just hold each one still.
        for partition in assigned:
            self._client.pause(partition)
            self._client.seek(partition, 0)
        self._joining = False
        self.generation += 1

    def assigned(self) -> set[int]:
        return set() if self._joining else set(map(self._number, self._client.assignment()))

    def seek(self, partition: int, offset: int) -> None:
        self._client.seek(self._named(partition), offset)
        self._client.resume(self._named(partition))

    def poll(self, timeout_seconds: float) -> Mapping[int, Sequence[Record]]:
        if not self._joining:
            self._last_member = time.monotonic()
        with kafka_errors():
            fetched = self._client.poll(timeout_seconds * 1000)
            # The client throws away a join that completes between polls, so leave no gap.
            for _ in range(_POLLS_WHILE_JOINING):
                if self._joining:
                    fetched = self._client.poll(_JOINING_POLL_MS)
        if self._joining and time.monotonic() - self._last_member > self._patience:
            raise OutageError(f"Kafka has not let this consumer join the group {self._group}")
        return {self._number(own): records for own, records in fetched.items()}

    def position(self, partition: int) -> int:
        return _position(self._client, self._named(partition))

    def end(self, partition: int) -> int | None:
        highwater: int | None = self._client.highwater(self._named(partition))
        return highwater

    def announce(self, offsets: Mapping[int, int]) -> None:
        for partition, offset in offsets.items():
            self._announced[self._named(partition)] = OffsetAndMetadata(offset, "", -1)
        with suppress(KafkaError):
            self._client.commit_async(dict(self._announced))

    def close(self) -> None:
        with suppress(KafkaError):
            if self._announced:
                self._client.commit(self._announced, timeout_ms=1_000)
        with suppress(KafkaError):
            self._client.close(autocommit=False, timeout_ms=2_000)

    def _named(self, partition: int) -> TopicPartition:
        first, topic = max((own, name) for name, own in self._firsts.items() if own <= partition)
        return TopicPartition(topic, partition - first)

    def _number(self, named: TopicPartition) -> int:
        return int(self._firsts[named.topic] + named.partition)


class KafkaTopicReader:
    def __init__(self, settings: KafkaSettings, topic: str, spans: Mapping[int, Span]) -> None:
        self._spans = {TopicPartition(topic, at): span for at, span in spans.items()}
        with kafka_errors():
            self._client = connect(KafkaConsumer, settings, **READER_OPTIONS)
            self._client.assign(list(self._spans))
            for partition, span in self._spans.items():
                self._client.seek(partition, span.start)

    def poll(self, timeout_seconds: float) -> list[Record]:
        with kafka_errors():
            return list(chain.from_iterable(self._client.poll(timeout_seconds * 1000).values()))

    def at_end(self) -> bool:
        return all(_position(self._client, at) >= span.end for at, span in self._spans.items())

    def extend(self, spans: Mapping[int, Span]) -> None:
        self._spans = {at: spans.get(at.partition, span) for at, span in self._spans.items()}

    def close(self) -> None:
        with suppress(KafkaError):
            self._client.close(timeout_ms=2_000)


def _position(client: Any, partition: TopicPartition) -> int:
    with kafka_errors():
        position: int | None = client.position(partition, timeout_ms=TIMEOUT_MS)
    if position is None:
        raise OutageError(f"Kafka cannot tell the position in partition {partition.partition}")
    return position
