"""An in-process broker, for the demo, for `run FILE` and for tests."""

import itertools
import sys
import threading
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from stream_lism.model.errors import OutageError
from stream_lism.model.records import LocalRecord, Record
from stream_lism.storage.kafka.broker import RECORDS_PER_POLL, Message, MessageTooLarge, Span, Topic


@dataclass
class _Log:
    start: int = 0
    records: list[Record] = field(default_factory=list)

    @property
    def end(self) -> int:
        return self.start + len(self.records)


class MemoryBroker:
    """Keeps the `Broker` contract between the threads of one process. It never compacts."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.groups: defaultdict[str, list[_GroupReader]] = defaultdict(list)
        self.transactions: dict[str, _Writer] = {}
        self.limits: dict[str, int] = {}
        self._topics: dict[str, tuple[str, list[_Log]]] = {}
        self._id = uuid.uuid4().hex

    def cluster_id(self) -> str:
        return self._id

    def members(self, group: str) -> set[str]:
        return {member.client_id for member in self.groups[group]}

    def max_message_bytes(self, topic: str) -> int:
        return self.limits.get(topic, sys.maxsize)

    def describe(self, topic: str) -> Topic | None:
        found = self._topics.get(topic)
        return Topic(found[0], len(found[1])) if found else None

    def ensure(self, topic: str, partitions: int = 1, *, compacted: bool = False) -> Topic:
        fresh = uuid.uuid4().hex, [_Log() for _ in range(partitions)]
        topic_id, logs = self._topics.setdefault(topic, fresh)
        return Topic(topic_id, len(logs))

    def spans(self, topic: str) -> dict[int, Span]:
        with self.changed:
            return {at: Span(log.start, log.end) for at, log in enumerate(self.logs(topic))}

    def group_reader(
        self, topics: Mapping[str, int], group: str, client_id: str = ""
    ) -> "_GroupReader":
        return _GroupReader(self, topics, self.groups[group], client_id)

    def reader(self, topic: str, starts: Mapping[int, int] | None = None) -> "_TopicReader":
        return _TopicReader(self, topic, starts)

    def writer(self, transactional_id: str | None = None) -> "_Writer":
        return _Writer(self, transactional_id)

    def close(self) -> None:
        """There is no connection to close."""

    def delete(self, topic: str) -> None:
        del self._topics[topic]

    def expire(self, topic: str, partition: int, before: int) -> None:
        """Forget the records before an offset, as Kafka's retention does."""
        with self.changed:
            log = self.logs(topic)[partition]
            del log.records[: before - log.start]
            log.start = before

    def logs(self, topic: str) -> list[_Log]:
        return self._topics.get(topic, ("", []))[1]

    def numbered(self, topics: Mapping[str, int]) -> dict[int, _Log]:
        """Each topic's logs, numbered from the number that it is given."""
        return {at: log for name in topics for at, log in enumerate(self.logs(name), topics[name])}

    def fetch(
        self, topics: Mapping[str, int], positions: dict[int, int], wait: float
    ) -> dict[int, list[Record]]:
        """The records at `positions`, which move past them."""

        def ready() -> dict[int, _Log]:
            logs = self.numbered(topics).items()
            return {at: log for at, log in logs if positions.get(at, log.end) != log.end}

        with self.changed:
            fetched = {}
            for partition, log in self.changed.wait_for(ready, wait).items():
                if not log.start <= positions[partition] <= log.end:
                    raise OutageError(f"the position in partition {partition} is outside the log")
                first = positions[partition] - log.start
                fetched[partition] = log.records[first : first + RECORDS_PER_POLL]
                positions[partition] += len(fetched[partition])
            return fetched


class _GroupReader:
    def __init__(
        self,
        broker: MemoryBroker,
        topics: Mapping[str, int],
        members: "list[_GroupReader]",
        client_id: str,
    ) -> None:
        self.generation, self.client_id = 0, client_id
        self._broker, self._topics, self._members = broker, topics, members
        self._assigned: set[int] = set()
        self._positions: dict[int, int] = {}
        members.append(self)

    def assigned(self) -> set[int]:
        return self._assigned

    def seek(self, partition: int, offset: int) -> None:
        self._positions[partition] = offset

    def poll(self, timeout_seconds: float) -> dict[int, list[Record]]:
        members, partitions = list(self._members), list(self._broker.numbered(self._topics))
        share = set(partitions[members.index(self) :: len(members)])
        if share != self._assigned:
            self._assigned, self._positions = share, {}
            self.generation += 1
            return {}
        return self._broker.fetch(self._topics, self._positions, timeout_seconds)

    def position(self, partition: int) -> int:
        return self._positions[partition]

    def end(self, partition: int) -> int | None:
        log = self._broker.numbered(self._topics).get(partition)
        return log.end if log else None

    def announce(self, offsets: Mapping[int, int]) -> None:
        """Nothing monitors an in-process group."""

    def close(self) -> None:
        self._members.remove(self)


class _TopicReader:
    def __init__(self, broker: MemoryBroker, topic: str, starts: Mapping[int, int] | None) -> None:
        self._broker, self._topic = broker, topic
        self._spans = broker.spans(topic)
        self._positions = dict(starts or {at: span.start for at, span in self._spans.items()})

    def poll(self, timeout_seconds: float) -> list[Record]:
        fetched = self._broker.fetch({self._topic: 0}, self._positions, timeout_seconds)
        return list(itertools.chain.from_iterable(fetched.values()))

    def at_end(self) -> bool:
        return all(position >= self._spans[at].end for at, position in self._positions.items())

    def extend(self, spans: Mapping[int, Span]) -> None:
        self._spans.update(spans)

    def close(self) -> None:
        """There is no connection to close."""


class _Writer:
    def __init__(self, broker: MemoryBroker, transactional_id: str | None) -> None:
        self._broker, self._id = broker, transactional_id
        self._turns = itertools.count()
        if transactional_id:
            broker.transactions[transactional_id] = self

    def send(self, topic: str, messages: Iterable[Message]) -> None:
        listed, now = list(messages), int(time.time() * 1000)
        limit = self._broker.limits.get(topic)
        if limit and (largest := max((own.size for own in listed), default=0)) > limit:
            raise MessageTooLarge(topic, largest)
        with self._broker.changed:
            if self._id and self._broker.transactions[self._id] is not self:
                raise OutageError("a newer writer has taken over this transactional id")
            if not (logs := self._broker.logs(topic)):
                raise OutageError(f"the topic {topic} does not exist")
            for key, value, partition, timestamp, headers in listed:
                if partition is None:
                    partition = (zlib.crc32(key) if key else next(self._turns)) % len(logs)
                log = logs[partition]
                log.records.append(LocalRecord(log.end, value, timestamp or now, key, headers))
            self._broker.changed.notify_all()

    def close(self) -> None:
        """There is no connection to close."""
