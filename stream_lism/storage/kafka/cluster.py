"""The broker contract on Apache Kafka."""

import threading
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition, errors
from kafka.admin import ConfigResource

from stream_lism.model.errors import OutageError, SettingsError
from stream_lism.settings.servers import KafkaSettings
from stream_lism.storage.kafka.broker import (
    BATCH_OVERHEAD,
    RECORD_OVERHEAD,
    Message,
    MessageTooLarge,
    Span,
    Topic,
)
from stream_lism.storage.kafka.connection import (
    MAX_REQUEST_BYTES,
    TIMEOUT_MS,
    connect,
    kafka_errors,
    users_options,
)
from stream_lism.storage.kafka.readers import KafkaGroupReader, KafkaTopicReader

_EARLIEST, _LATEST = -2, -1
_BATCH_BYTES = 256 * 1024
_LIMITS_HOLD_SECONDS = 10


class KafkaBroker:
    """A Kafka cluster. It connects on first use, and again after any error."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._client: Any = None
        self._lock = threading.RLock()
        self._limits: dict[str, tuple[float, int]] = {}
        self._refused: dict[str, int] = {}

    def cluster_id(self) -> str:
        with self._admin() as admin:
            return str(admin.describe_cluster().get("cluster_id") or "")

    def members(self, group: str) -> set[str]:
        with self._admin() as admin:
            # A new broker has no coordinator yet, and a worker may have no right to ask.
            with suppress(errors.BrokerResponseError, errors.IncompatibleBrokerVersion):
                return {
                    own["client_id"] for own in admin.describe_groups([group])[group]["members"]
                }
            return set()

    def max_message_bytes(self, topic: str) -> int:
        read_at, limit = self._limits.get(topic, (0.0, 0))
        if not limit or time.monotonic() - read_at > _LIMITS_HOLD_SECONDS:
            ours = users_options(self._settings).get("max_request_size", MAX_REQUEST_BYTES)
            limit = ours - BATCH_OVERHEAD - RECORD_OVERHEAD
            if stated := self._config(topic, "max.message.bytes"):
                limit = min(limit, int(stated) - BATCH_OVERHEAD - RECORD_OVERHEAD)
            elif topic in self._refused:
                limit = self._refused[topic] - 1
            self._limits[topic] = time.monotonic(), limit
        return limit

    def note_refusal(self, topic: str, size: int) -> None:
        """Learn from a message that was too large: not every user may read a topic's limit."""
        self._refused[topic] = size
        self._limits.pop(topic, None)

    def describe(self, topic: str) -> Topic | None:
        with self._admin() as admin:
            [found] = admin.describe_topics([topic])
            problem = errors.for_code(found["error_code"])  # type: ignore[no-untyped-call]
            if problem is errors.UnknownTopicOrPartitionError:
                return None
            if problem is not errors.NoError:
                raise problem(topic)
        topic_id = str(found.get("topic_id") or "")
        return Topic(
            "" if topic_id == str(uuid.UUID(int=0)) else topic_id, len(found["partitions"])
        )

    def ensure(self, topic: str, partitions: int = 1, *, compacted: bool = False) -> Topic:
        if found := self.describe(topic):
            if compacted:
                self._require_compaction(topic)
            return found
        configs = {"cleanup.policy": "compact"} if compacted else {}
        shape: dict[str, object] = {
            "num_partitions": partitions,
            "replication_factor": self._settings.replication_factor or -1,
        }
        with self._admin() as admin:
            try:
                admin.create_topics({topic: shape | {"configs": configs}})
            except errors.TopicAlreadyExistsError:
                pass
            except (errors.AuthorizationError, errors.PolicyViolationError):
                how = " with one partition and cleanup.policy=compact" if compacted else ""
                raise SettingsError(
                    f"the topic {topic} is missing and this user cannot make it, or not with "
                    f"this kafka.replication_factor. Create it{how}."
                ) from None
            admin.wait_for_topics([topic])
        if found := self.describe(topic):
            return found
        raise OutageError(f"the topic {topic} is not ready yet")

    def spans(self, topic: str) -> dict[int, Span]:
        if not (found := self.describe(topic)):
            return {}
        partitions = [TopicPartition(topic, at) for at in range(found.partitions)]
        with self._admin() as admin:
            starts, ends = (
                admin.list_partition_offsets(dict.fromkeys(partitions, edge), "read_committed")
                for edge in (_EARLIEST, _LATEST)
            )
        return {at.partition: Span(starts[at].offset, ends[at].offset) for at in partitions}

    def group_reader(
        self, topics: Mapping[str, int], group: str, client_id: str = ""
    ) -> KafkaGroupReader:
        return KafkaGroupReader(self._settings, topics, group, client_id)

    def reader(self, topic: str, starts: Mapping[int, int] | None = None) -> KafkaTopicReader:
        spans = self.spans(topic)
        if starts is not None:
            spans = {at: Span(start, spans[at].end) for at, start in starts.items()}
        return KafkaTopicReader(self._settings, topic, spans)

    def writer(self, transactional_id: str | None = None) -> "KafkaWriter":
        return KafkaWriter(self, self._settings, transactional_id)

    def close(self) -> None:
        with self._lock, suppress(errors.KafkaError):
            client, self._client = self._client, None
            if client:
                client.close()

    def _require_compaction(self, topic: str) -> None:
        """A subscriber that starts first can make a broker create the topic with its defaults."""
        if self._config(topic, "cleanup.policy") in ("compact", None):
            return
        policy = ConfigResource("TOPIC", topic, {"cleanup.policy": "compact"})
        unused = not any(span.end for span in self.spans(topic).values())
        with self._admin() as admin, suppress(errors.AuthorizationError):
            if not unused or admin.alter_configs([policy])["topic"][topic] != "OK":
                raise SettingsError(
                    f"the topic {topic} would delete itemsets as they age. Set its "
                    "cleanup.policy to compact."
                )

    def _config(self, topic: str, name: str) -> str | None:
        """A setting of the topic, unless this user may not read it."""
        wanted = ConfigResource("TOPIC", topic, {name: ""})
        with self._admin() as admin:
            with suppress(errors.BrokerResponseError, errors.IncompatibleBrokerVersion):
                configs = admin.describe_configs([wanted], config_filter="all")["topic"][topic]
                value: str | None = configs.get(name, {}).get("value")
                return value
            return None

    @contextmanager
    def _admin(self) -> Iterator[Any]:
        with self._lock:
            try:
                with kafka_errors():
                    self._client = self._client or connect(
                        KafkaAdminClient, self._settings, request_timeout_ms=TIMEOUT_MS
                    )
                    yield self._client
            except OutageError:
                self.close()
                raise


class KafkaWriter:
    """A Kafka producer. After an error, close it and make another."""

    def __init__(
        self, broker: KafkaBroker, settings: KafkaSettings, transactional_id: str | None
    ) -> None:
        self._broker, self._transactional = broker, transactional_id is not None
        self._timeout_ms = users_options(settings).get("request_timeout_ms", TIMEOUT_MS)
        with kafka_errors():
            self._client = connect(
                KafkaProducer,
                settings,
                transactional_id=transactional_id,
                allow_auto_create_topics=False,
                metrics_enabled=False,
                batch_size=_BATCH_BYTES,
                max_request_size=MAX_REQUEST_BYTES,
                # With more, a batch that the broker makes the client split would lose its turn.
                max_in_flight_requests_per_connection=1,
                linger_ms=50,
                request_timeout_ms=TIMEOUT_MS,
                max_block_ms=2 * self._timeout_ms,
                delivery_timeout_ms=3 * self._timeout_ms,
            )
            try:
                if self._transactional:
                    self._client.init_transactions()
            except BaseException:
                self.close()
                raise

    def send(self, topic: str, messages: Iterable[Message]) -> None:
        listed, limit = list(messages), self._broker.max_message_bytes(topic)
        sizes = [message.size for message in listed]
        if max(sizes, default=0) > limit:
            raise MessageTooLarge(topic, max(sizes))
        with kafka_errors():
            if self._transactional:
                self._client.begin_transaction()
            first = 0
            # The limit holds for a whole batch, so under a small one no more is sent at a time.
            if limit < self._client.config["batch_size"]:
                filled = 0
                for at, size in enumerate(sizes):
                    if filled + size > limit:
                        self._deliver(topic, listed[first:at])
                        first, filled = at, 0
                    filled += size + RECORD_OVERHEAD
            self._deliver(topic, listed[first:])
            if self._transactional:
                self._commit()

    def close(self) -> None:
        try:
            self._client.close(timeout=1)
        except errors.KafkaError:
            # With messages still unsent, `close` gives up before it has stopped its thread.
            self._client._sender.force_close()

    def _deliver(self, topic: str, messages: Sequence[Message]) -> None:
        send = self._client.send
        receipts = [
            send(topic, value, key, list(headers), partition, timestamp)
            for key, value, partition, timestamp, headers in messages
        ]
        patience = 4 * self._timeout_ms / 1000
        # `flush` only logs a failure, and raises this when a batch has merely been split.
        with suppress(errors.UnknownError):
            self._client.flush(timeout=patience)
        for message, receipt in zip(messages, receipts, strict=True):
            try:
                if not receipt.succeeded():
                    receipt.get(timeout=patience)
            except (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError):
                self._broker.note_refusal(topic, message.size)
                raise MessageTooLarge(topic, message.size) from None

    def _commit(self) -> None:
        """The client's commit has no time limit, and would sit through an outage in silence."""
        outcome: Future[None] = Future()

        def commit() -> None:
            try:
                outcome.set_result(self._client.commit_transaction())
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=commit, name="commit", daemon=True).start()
        outcome.result(2 * self._timeout_ms / 1000)
