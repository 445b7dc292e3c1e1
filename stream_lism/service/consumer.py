"""The consumer: polls its share of the input topic, and decides when each partition is written."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from stream_lism.ingest.feeds.decoder import FeedDecoder
from stream_lism.model.errors import OutageError
from stream_lism.model.records import Record
from stream_lism.service import metrics
from stream_lism.service.partition_counter import CountingContext, PartitionCounter
from stream_lism.service.role import Role
from stream_lism.settings.loading import Settings
from stream_lism.storage.kafka.broker import (
    RECORDS_PER_POLL,
    Broker,
    GroupReader,
    Message,
    Topic,
    Writer,
)
from stream_lism.storage.redis.connection import Store, redis_errors, refuse_eviction
from stream_lism.storage.redis.ledger.definition import join_feed
from stream_lism.storage.redis.ledger.manifests import Superseded, read_manifests
from stream_lism.storage.redis.ledger.rebuild import adopt_if_empty, open_partition

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_CHECK_SECONDS = 1.0
# Behind the log, larger writes matter more than prompt ones.
_FLUSH_SECONDS_WHEN_BEHIND = 5.0
_PENDING_BYTES = 64 << 20
_QUIET_DAY_SECONDS = 30


@dataclass
class _Assigned:
    """An assigned partition, with the records that are polled but not yet written."""

    counter: PartitionCounter
    pending: list[Record] = field(default_factory=list)
    pending_bytes: int = 0
    pending_since: float = 0.0
    silent_seconds: float = 0.0


def counting_identity(settings: Settings) -> dict[str, str]:
    """The settings that decide what a count means."""
    topic = {"kafka.input_topic": settings.kafka.input_topic}
    return topic | settings.feed.counting_identity()


class Consumer(Role):
    """With `until_caught_up`, it stops once all that the topic held at its start is counted."""

    def __init__(
        self, settings: Settings, broker: Broker, store: Store, *, until_caught_up: bool = False
    ) -> None:
        super().__init__("consumer", settings, broker, store, one_off=until_caught_up)
        self._until_caught_up = until_caught_up
        self._shared = CountingContext(settings, store, self._send)
        self._identity = counting_identity(settings)
        FeedDecoder(settings.feed, settings.kafka.input_topic)  # A bad mapping fails here.
        self._topic = Topic("", 0)
        self._reader: GroupReader | None = None
        self._writer: Writer | None = None
        self._assigned: dict[int, _Assigned] = {}
        self._targets: dict[int, int] = {}
        self._epoch = self._generation = 0
        self._next_check = self._last_poll = 0.0

    def start(self) -> None:
        kafka = self._settings.kafka
        refuse_eviction(self._store)
        adopt_if_empty(self._store, self._identity)
        self._check_servers()
        self._broker.ensure(kafka.dead_letter_topic)
        self._targets = {at: span.end for at, span in self._broker.spans(kafka.input_topic).items()}

    def step(self) -> None:
        try:
            checking = time.monotonic() >= self._next_check
            if checking:
                self._check_servers()
            reader = self._reader = self._reader or self._broker.group_reader(
                self._settings.kafka.input_topic, self.ownership.group, self.ownership.client_id
            )
            if unopened := reader.assigned() - self._assigned.keys():
                self._open_partitions(reader, unopened)
                return
            self._poll(reader)
            self._write(reader, [at for at in self._assigned if self._is_due(reader, at)])
            if checking:
                self._maintain(reader)
            if self._until_caught_up and self._caught_up(reader):
                self._finish_merges()
                self.stop()
        except BaseException:
            self._forget()
            raise

    def close(self) -> None:
        try:
            with redis_errors():
                if self._reader:
                    self._write(
                        self._reader, [at for at, own in self._assigned.items() if own.pending]
                    )
        except OutageError as outage:
            log.warning("the last baskets will be read again: %s", outage)
        finally:
            self._forget()
            self._leave_group()
            self._shared.close()

    def partitions(self) -> list[int]:
        return list(self._assigned)

    def _check_servers(self) -> None:
        """Notice a topic that was made again or has grown, a rebuild, and a restore."""
        kafka = self._settings.kafka
        if self.ownership.check():
            self._leave_group()
            self._forget()
        topic = self._broker.ensure(kafka.input_topic, kafka.input_partitions)
        definition = join_feed(self._store, self._identity, {kafka.input_topic: topic.partitions})
        if definition.restoring:
            raise OutageError("a restore has begun and not finished")
        self._shared.check()
        if topic != self._topic:
            self._leave_group()
        if (topic, definition.epoch) != (self._topic, self._epoch):
            self._forget()
        self._topic, self._epoch = topic, definition.epoch
        self._next_check = time.monotonic() + _CHECK_SECONDS

    def _open_partitions(self, reader: GroupReader, partitions: set[int]) -> None:
        refuse_eviction(self._store)
        loaded = {}
        for at in sorted(partitions):
            with self._reloading_if_superseded(at):
                loaded[at] = open_partition(self._store, at, self._epoch)
        spans = self._broker.spans(self._settings.kafka.input_topic)
        for at, stored in loaded.items() if self._is_same_topic() else ():
            with self._reloading_if_superseded(at):
                counter = PartitionCounter(self._shared, self._topic, stored, spans[at])
                reader.seek(at, counter.offset)
                self._assigned[at] = _Assigned(counter)
                level = logging.DEBUG if self.in_outage else logging.INFO
                log.log(level, "counting partition %d from offset %d", at, counter.offset)
        # A rebalance or an outage may have swallowed the last announcement.
        reader.announce({at: own.counter.offset for at, own in self._assigned.items()})
        # What was just loaded may belong to a rebuild under other settings.
        self._next_check = 0.0

    def _poll(self, reader: GroupReader) -> None:
        try:
            fetched = reader.poll(_POLL_SECONDS)
        except OutageError:
            self._leave_group()
            raise
        if reader.generation != self._generation:
            self._generation = reader.generation
            self._forget()
        now = time.monotonic()
        # Time spent away from the topic, busy or stalled, is no sign that it was silent.
        listened, self._last_poll = min(now - self._last_poll, 2 * _POLL_SECONDS), now
        for own in self._assigned.values():
            own.silent_seconds += listened
        for at, records in fetched.items():
            if at in self._assigned:
                own = self._assigned[at]
                own.pending_since = own.pending_since if own.pending else now
                own.pending += records
                own.pending_bytes += sum([len(record.value or b"") for record in records])
                own.silent_seconds = 0.0

    def _is_due(self, reader: GroupReader, partition: int) -> bool:
        own, limits = self._assigned[partition], self._settings.consumer
        if not own.pending:
            return False
        unread = (reader.end(partition) or 0) - own.pending[-1].offset
        behind = unread > len(own.pending) // 8 + 100
        patience = _FLUSH_SECONDS_WHEN_BEHIND if behind else limits.flush_seconds
        # An overfull batch would go as two half-size writes, so it does not wait for that.
        expected = RECORDS_PER_POLL if behind else 1
        return (
            len(own.pending) + expected > limits.batch_size
            or own.pending_bytes * len(self._assigned) >= _PENDING_BYTES
            or time.monotonic() - own.pending_since >= patience
        )

    def _write(self, reader: GroupReader, partitions: list[int]) -> None:
        # Offsets mean nothing in a topic that was made again while these records were polled.
        if not partitions or not self._is_same_topic():
            return
        for at in partitions:
            own, position, end = self._assigned[at], reader.position(at), reader.end(at) or 0
            records, own.pending, own.pending_bytes = own.pending, [], 0
            with self._reloading_if_superseded(at):
                own.counter.count(records, position, end)
        reader.announce({at: own.counter.offset for at, own in self._assigned.items()})

    def _maintain(self, reader: GroupReader) -> None:
        """Look after the partitions that have nothing to write."""
        idle = [at for at, own in self._assigned.items() if not own.pending]
        # A position also moves past transaction markers and aborted records.
        self._write(
            reader, [at for at in idle if reader.position(at) != self._assigned[at].counter.offset]
        )
        lag = 0
        for at, own in list(self._assigned.items()):
            end = reader.end(at)
            lag += max(0, (end or 0) - own.counter.offset)
            with self._reloading_if_superseded(at):
                if not own.counter.stored.is_current():
                    raise Superseded
                if own.counter.has_open_baskets and end is not None and own.counter.offset >= end:
                    own.counter.close_idle(own.silent_seconds)
                if time.monotonic() < self._next_check - _CHECK_SECONDS / 2:
                    own.counter.merge_some(quiet_since=time.time() - _QUIET_DAY_SECONDS)
        self._shared.imports.tend()
        metrics.LAG.set(lag)
        blocks = (info for own in self._assigned.values() for info in own.counter.stored.blocks)
        metrics.STORE_BYTES.set(sum(info.size for info in blocks))

    def _caught_up(self, reader: GroupReader) -> bool:
        """Whether every partition, ours or not, is stored up to its target."""
        if not self._generation or reader.assigned() != self._assigned.keys():
            return False
        for at, own in self._assigned.items():
            target = self._targets.get(at, 0)
            waiting = own.counter.has_open_baskets and own.counter.offset == target
            if waiting or own.counter.offset < target:
                return False
        stored = {
            own.partition: own.progress.offset
            for own in read_manifests(self._store)
            if own.progress.is_of(self._topic.id)
        }
        return all(stored.get(at, 0) >= target for at, target in self._targets.items())

    def _finish_merges(self) -> None:
        for at, own in list(self._assigned.items()):
            with self._reloading_if_superseded(at):
                while not self._stop.is_set() and own.counter.merge_some(quiet_since=math.inf):
                    pass
        self._shared.settle()

    def _is_same_topic(self) -> bool:
        same = self._broker.describe(self._settings.kafka.input_topic) == self._topic
        if not same:
            self._forget()
        return same

    @contextmanager
    def _reloading_if_superseded(self, partition: int) -> Iterator[None]:
        try:
            yield
        except Superseded:
            log.info(
                "partition %d has changed in Redis; going back to its stored offset", partition
            )
            metrics.REFUSED_WRITES.inc()
            self._assigned.pop(partition, None)
            self._shared.forget()

    def _send(self, letters: list[Message]) -> None:
        topic = self._settings.kafka.dead_letter_topic
        if not self._writer:
            self._broker.ensure(topic)
            self._writer = self._broker.writer()
        self._writer.send(topic, letters)

    def _forget(self) -> None:
        """Drop all that is not in Redis. The next step checks the servers, reloads and seeks."""
        self._assigned.clear()
        self._shared.forget()
        self._next_check = 0.0
        if self._writer:
            self._writer.close()
            self._writer = None

    def _leave_group(self) -> None:
        reader, self._reader, self._generation = self._reader, None, 0
        if reader:
            with suppress(OutageError):
                reader.close()
