"""One consumer's share of one input topic: what is polled of it, and when to write a partition."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from stream_lism.model.records import Record
from stream_lism.service import metrics
from stream_lism.service.counting_context import CountingContext
from stream_lism.service.forwarding import Route
from stream_lism.service.inbox import Delivery, Inbox
from stream_lism.service.partition_counter import PartitionCounter
from stream_lism.storage.kafka.broker import RECORDS_PER_POLL, GroupReader
from stream_lism.storage.redis.connection import refuse_eviction
from stream_lism.storage.redis.ledger.manifests import Progress, Superseded, glance_at, in_transit
from stream_lism.storage.redis.ledger.rebuild import open_partition

log = logging.getLogger(__name__)

# Behind the log, larger writes matter more than prompt ones.
_FLUSH_SECONDS_WHEN_BEHIND = 5.0
_PENDING_BYTES = 64 << 20
_QUIET_DAY_SECONDS = 30


@dataclass
class _Assigned:
    """An assigned partition, with the records and parcels that are polled but not yet written."""

    counter: PartitionCounter
    pending: list[Record] = field(default_factory=list)
    pending_bytes: int = 0
    pending_since: float = 0.0
    delivery: Delivery | None = None
    delivered_since: float = 0.0


class TopicConsumer:
    """The partitions of one topic that a consumer has, by their numbers in the ledger.

    `doubt` is called when the servers should be checked before anything more is counted.
    """

    def __init__(self, shared: CountingContext, route: Route, doubt: Callable[[], None]) -> None:
        self.route, self._name = route, route.input.topic
        self._shared, self._broker, self._doubt = shared, shared.broker, doubt
        self._settings = shared.settings
        self._inbox: Inbox | None = None
        self._assigned: dict[int, _Assigned] = {}
        self._owed: dict[int, dict[int, int]] | None = None

    def counters(self) -> list[PartitionCounter]:
        return [own.counter for own in list(self._assigned.values())]

    def open_partitions(self, reader: GroupReader) -> bool:
        """Take up newly assigned partitions from their stored offsets. False if there are none."""
        if not (partitions := self._share(reader) - self._assigned.keys()):
            return False
        store, route, loaded = self._shared.store, self.route, {}
        refuse_eviction(store)
        self._close_inbox()
        for at in sorted(partitions):
            with self._reloading_if_superseded(at):
                loaded[at] = open_partition(store, at, route.definition.epoch)
        spans = self._broker.spans(self._name)
        for at, stored in loaded.items() if self._is_same_topic() else ():
            with self._reloading_if_superseded(at):
                counter = PartitionCounter(self._shared, route, stored, spans[at - route.number(0)])
                reader.seek(at, counter.offset)
                self._assigned[at] = _Assigned(counter)
                level = logging.DEBUG if self._shared.in_outage else logging.INFO
                place = at, counter.offset, self._name
                log.log(level, "counting partition %d from offset %d of %s", *place)
        # A rebalance or an outage may have swallowed the last announcement.
        reader.announce({at: own.counter.offset for at, own in self._assigned.items()})
        # What was just loaded may belong to a rebuild under other settings.
        self._doubt()
        return True

    def take(self, reader: GroupReader, fetched: Mapping[int, Sequence[Record]]) -> bool:
        """Hold polled records and parcels, and write those that are due. True if parcels came."""
        now = time.monotonic()
        for at, records in fetched.items():
            if own := self._assigned.get(at):
                own.pending_since = own.pending_since if own.pending else now
                own.pending += records
                own.pending_bytes += sum([len(record.value or b"") for record in records])
        delivered = self._poll_inbox()
        self._write(reader, [at for at in self._assigned if self._is_due(reader, at)])
        self._receive([at for at, own in self._assigned.items() if self._is_delivery_due(own)])
        return delivered

    def flush(self, reader: GroupReader) -> None:
        self._write(reader, [at for at, own in self._assigned.items() if own.pending])
        self._receive([at for at, own in self._assigned.items() if own.delivery])

    def maintain(self, reader: GroupReader, deadline: float) -> int:
        """Look after the partitions that have nothing to write. Returns the lag of them all."""
        idle = [at for at, own in self._assigned.items() if not own.pending]
        # A position also moves past transaction markers and aborted records.
        self._write(
            reader, [at for at in idle if reader.position(at) != self._assigned[at].counter.offset]
        )
        lag = self._watch_inbox(self._progress()) if self.route.topic.partitions > 1 else 0
        for at, own in list(self._assigned.items()):
            lag += max(0, (reader.end(at) or 0) - own.counter.offset)
            with self._reloading_if_superseded(at):
                if not own.counter.stored.is_current():
                    raise Superseded
                if time.monotonic() < deadline:
                    own.counter.merge_some(quiet_since=time.time() - _QUIET_DAY_SECONDS)
        return lag

    def has_reached(self, reader: GroupReader, ends: dict[int, int]) -> bool:
        """Whether every partition, ours or not, has stored all that came before its end."""
        targets = {self.route.number(at): end for at, end in ends.items()}
        if self._share(reader) != self._assigned.keys():
            return False
        if any(own.counter.offset < targets.get(at, 0) for at, own in self._assigned.items()):
            return False
        progress = self._progress()
        for at, target in targets.items():
            own = progress.get(at, Progress())
            if not own.is_of(self.route.topic.id) or own.offset < target:
                return False
        # What is forwarded from now on came later, and a busy feed would never leave off.
        if self._owed is None:
            self._owed = {at: own.sent for at, own in progress.items()}
        if waiting := in_transit(self._owed, progress):
            self._watch_inbox(progress)
        return not waiting

    def finish_merges(self, stopping: Callable[[], bool]) -> None:
        for at, own in list(self._assigned.items()):
            with self._reloading_if_superseded(at):
                while not stopping() and own.counter.merge_some(quiet_since=math.inf):
                    pass

    def forget(self) -> None:
        """Drop all that is not in Redis. The next step checks the servers, reloads and seeks."""
        self._assigned.clear()
        self._owed = None
        self._close_inbox()
        self._shared.forget()
        self._doubt()

    def _share(self, reader: GroupReader) -> set[int]:
        return reader.assigned().intersection(self.route.numbers)

    def _poll_inbox(self) -> bool:
        deliveries = self._inbox.poll(0) if self._inbox else {}
        for at, delivery in deliveries.items():
            if own := self._assigned.get(at):
                earlier = own.delivery.parcels if own.delivery else []
                own.delivered_since = own.delivered_since if own.delivery else time.monotonic()
                own.delivery = delivery._replace(parcels=earlier + delivery.parcels)
        return bool(deliveries)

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

    def _is_delivery_due(self, own: _Assigned) -> bool:
        limits = self._settings.consumer
        return own.delivery is not None and (
            sum(map(len, own.delivery.parcels)) >= limits.batch_size
            or time.monotonic() - own.delivered_since >= limits.flush_seconds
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

    def _receive(self, partitions: list[int]) -> None:
        for at in partitions:
            own = self._assigned[at]
            delivery, own.delivery = own.delivery, None
            with self._reloading_if_superseded(at):
                if delivery:
                    own.counter.receive(delivery)

    def _watch_inbox(self, progress: dict[int, Progress]) -> int:
        """Read the forwarding topic once Redis says that it is in use. Returns what is awaited."""
        sent = {
            at: {sender: own.sent.get(at, 0) for sender, own in progress.items()}
            for at in self._assigned
        }
        awaited = {at: own.counter.awaits(sent[at]) for at, own in self._assigned.items()}
        if not any(awaited.values()):
            return 0
        if not (self._inbox and self._inbox.is_current()):
            self._close_inbox()
            stored = {at: own.counter.stored.progress for at, own in self._assigned.items()}
            self._inbox = Inbox(self._broker, self.route, stored)
        # Parcels are sent before Redis counts them as sent, so these would have been polled.
        for at in self._inbox.drained():
            if awaited.get(at) and not self._assigned[at].delivery:
                with self._reloading_if_superseded(at):
                    self._assigned[at].counter.give_up_on(sent[at])
        return sum(awaited.values())

    def _close_inbox(self) -> None:
        inbox, self._inbox = self._inbox, None
        for own in self._assigned.values():
            own.delivery = None
        if inbox:
            inbox.close()

    def _progress(self) -> dict[int, Progress]:
        return glance_at(self._shared.store, self.route.numbers, self.route.definition.epoch)

    def _is_same_topic(self) -> bool:
        same = self._broker.describe(self._name) == self.route.topic
        if not same:
            self.forget()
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
