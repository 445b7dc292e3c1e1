"""What the services need of a broker. Readers see committed records only."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple, Protocol

from stream_lism.model.errors import SettingsError
from stream_lism.model.records import Record

RECORDS_PER_POLL = 5_000
# What Kafka adds to a batch, and at most to each record and header in it.
BATCH_OVERHEAD, RECORD_OVERHEAD, _HEADER_OVERHEAD = 96, 32, 10


class NotAllowed(SettingsError):
    """The Kafka user lacks a right."""


class MessageTooLarge(SettingsError):
    """A message is larger than its topic allows."""

    def __init__(self, topic: str, size: int) -> None:
        super().__init__(
            f"a message of {size:,} bytes is too large for the topic {topic}. Raise its "
            "max.message.bytes, and past 1 MB also kafka.options.max_request_size."
        )


class Message(NamedTuple):
    """A record to send. With no value it is a tombstone. `timestamp` is in milliseconds."""

    key: bytes | None
    value: bytes | None
    partition: int | None = None
    timestamp: int | None = None
    headers: Sequence[tuple[str, bytes]] = ()

    @property
    def size(self) -> int:
        """The bytes that count against `Broker.max_message_bytes`."""
        size = len(self.key or b"") + len(self.value or b"")
        for name, value in self.headers:
            size += len(name.encode()) + len(value) + _HEADER_OVERHEAD
        return size


class Topic(NamedTuple):
    """A topic's id, which changes if it is deleted and made again, and its size.

    Brokers before Kafka 2.8 give no id, and it is then "".
    """

    id: str
    partitions: int


class Span(NamedTuple):
    """A partition's first offset, and the offset after its last committed record."""

    start: int
    end: int


class GroupReader(Protocol):
    """One member of a consumer group. A partition is silent from its assignment until a `seek`."""

    @property
    def generation(self) -> int:
        """A number that changes during a `poll` in which the group rebalances; 0 until it joins."""

    def assigned(self) -> set[int]: ...

    def seek(self, partition: int, offset: int) -> None: ...

    def poll(self, timeout_seconds: float) -> Mapping[int, Sequence[Record]]:
        """New records by partition. Raises `OutageError` if a position is outside the log."""

    def position(self, partition: int) -> int:
        """Where the next `poll` goes on. Offsets have gaps, so the last one does not tell."""

    def end(self, partition: int) -> int | None:
        """Where the log ended at the latest fetch, if there has been one."""

    def announce(self, offsets: Mapping[int, int]) -> None:
        """Commit offsets to the group, for lag monitors alone. It may fail in silence."""

    def close(self) -> None: ...


class TopicReader(Protocol):
    """Reads a topic outside any group."""

    def poll(self, timeout_seconds: float) -> list[Record]: ...

    def at_end(self) -> bool:
        """Whether all that the topic held when this reader was made has been read."""

    def extend(self, spans: Mapping[int, Span]) -> None:
        """Make `at_end` wait for these later ends."""

    def close(self) -> None: ...


class Writer(Protocol):
    def send(self, topic: str, messages: Iterable[Message]) -> None:
        """Return once all are acknowledged. With a transactional id, they are one transaction.

        Raises `MessageTooLarge` if any one of them does not fit the topic.
        """

    def close(self) -> None: ...


class Broker(Protocol):
    def cluster_id(self) -> str:
        """What tells this cluster from every other, or "" if it does not say."""

    def members(self, group: str) -> set[str]:
        """The client ids in a consumer group; none if the broker does not say."""

    def max_message_bytes(self, topic: str) -> int:
        """The greatest `Message.size` that the topic takes."""

    def describe(self, topic: str) -> Topic | None: ...

    def ensure(self, topic: str, partitions: int = 1, *, compacted: bool = False) -> Topic:
        """The topic, which is created if it is missing."""

    def spans(self, topic: str) -> dict[int, Span]:
        """Each partition's span; none if the topic is missing."""

    def group_reader(
        self, topics: Mapping[str, int], group: str, client_id: str = ""
    ) -> GroupReader:
        """The reader numbers each topic's partitions from the number that `topics` gives it."""

    def reader(self, topic: str, starts: Mapping[int, int] | None = None) -> TopicReader:
        """Read the given partitions from the given offsets; by default, all from their start."""

    def writer(self, transactional_id: str | None = None) -> Writer:
        """A writer with a transactional id fences off every earlier one with that id."""

    def close(self) -> None: ...


def read_to_end(reader: TopicReader) -> Iterator[list[Record]]:
    """Every batch up to the end that the topic had when the reader was made. Closes the reader."""
    with closing(reader):
        while not reader.at_end():
            yield reader.poll(0.2)
