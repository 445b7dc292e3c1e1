"""The broker contract on Apache Kafka."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition, errors
from kafka.admin import ConfigResource

from stream_lism.model.errors import OutageError, SettingsError
from stream_lism.settings.servers import KafkaSettings
from stream_lism.storage.kafka.broker import Message, Span, Topic
from stream_lism.storage.kafka.connection import TIMEOUT_MS, connect, kafka_errors
from stream_lism.storage.kafka.readers import KafkaGroupReader, KafkaTopicReader

_EARLIEST, _LATEST = -2, -1


class KafkaBroker:
    """A Kafka cluster. It connects on first use, and again after any error."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._client: Any = None
        self._lock = threading.RLock()

    def describe(self, topic: str) -> Topic | None:
        with self._admin() as admin:
            [found] = admin.describe_topics([topic])
            problem = errors.for_code(found["error_code"])  # type: ignore[no-untyped-call]
            if problem is errors.UnknownTopicOrPartitionError:
                return None
            if problem is not errors.NoError:
                raise problem(topic)
        return Topic(str(found.get("topic_id")), len(found["partitions"]))

    def ensure(self, topic: str, partitions: int = 1, *, compacted: bool = False) -> Topic:
        if found := self.describe(topic):
            if compacted:
                self._require_compaction(topic)
            return found
        configs = {"cleanup.policy": "compact"} if compacted else {}
        with self._admin() as admin:
            try:
                admin.create_topics({topic: {"num_partitions": partitions, "configs": configs}})
            except errors.TopicAlreadyExistsError:
                pass
            except (errors.AuthorizationError, errors.PolicyViolationError):
                shape = " with one partition and cleanup.policy=compact" if compacted else ""
                raise SettingsError(
                    f"the topic {topic} is missing and this user cannot make it. Create it{shape}."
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

    def group_reader(self, topic: str, group: str) -> KafkaGroupReader:
        return KafkaGroupReader(self._settings, topic, group)

    def reader(self, topic: str, starts: Mapping[int, int] | None = None) -> KafkaTopicReader:
        spans = self.spans(topic)
        if starts is not None:
            spans = {at: Span(start, spans[at].end) for at, start in starts.items()}
        return KafkaTopicReader(self._settings, topic, spans)

    def writer(self, transactional_id: str | None = None) -> "KafkaWriter":
        return KafkaWriter(self._settings, transactional_id)

    def close(self) -> None:
        with self._lock, suppress(errors.KafkaError):
            client, self._client = self._client, None
            if client:
                client.close()

    def _require_compaction(self, topic: str) -> None:
        """A subscriber that starts first can make a broker create the topic with its defaults."""
        policy = ConfigResource("TOPIC", topic, {"cleanup.policy": "compact"})
        with self._admin() as admin, suppress(errors.AuthorizationError):

            def is_compacted() -> bool:
                configs = admin.describe_configs([policy], config_filter="all")["topic"][topic]
                return bool(configs.get("cleanup.policy", {}).get("value") in ("compact", None))

            if is_compacted():
                return
            unused = not any(span.end for span in self.spans(topic).values())
            if not unused or admin.alter_configs([policy])["topic"][topic] != "OK":
                raise SettingsError(
                    f"the topic {topic} would delete itemsets as they age. Set its "
                    "cleanup.policy to compact."
                )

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

    def __init__(self, settings: KafkaSettings, transactional_id: str | None) -> None:
        self._transactional = transactional_id is not None
        with kafka_errors():
            self._client = connect(
                KafkaProducer,
                settings,
                transactional_id=transactional_id,
                allow_auto_create_topics=False,
                metrics_enabled=False,
                batch_size=256 * 1024,
                linger_ms=50,
                request_timeout_ms=TIMEOUT_MS,
                max_block_ms=2 * TIMEOUT_MS,
                delivery_timeout_ms=3 * TIMEOUT_MS,
            )
            try:
                if self._transactional:
                    self._client.init_transactions()
            except BaseException:
                self.close()
                raise

    def send(self, topic: str, messages: Iterable[Message]) -> None:
        send = self._client.send
        with kafka_errors():
            if self._transactional:
                self._client.begin_transaction()
            receipts = [
                send(topic, value, key, list(headers), partition, timestamp)
                for key, value, partition, timestamp, headers in messages
            ]
            self._client.flush(timeout=4 * TIMEOUT_MS / 1000)
            # `flush` only logs a failure.
            for receipt in receipts:
                receipt.get(timeout=0)
            if self._transactional:
                self._commit()

    def close(self) -> None:
        try:
            self._client.close(timeout=1)
        except errors.KafkaError:
            # With messages still unsent, `close` gives up before it has stopped its thread.
            self._client._sender.force_close()

    def _commit(self) -> None:
        """The client's commit has no time limit, and would sit through an outage in silence."""
        outcome: Future[None] = Future()

        def commit() -> None:
            try:
                outcome.set_result(self._client.commit_transaction())
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=commit, name="commit", daemon=True).start()
        outcome.result(2 * TIMEOUT_MS / 1000)
