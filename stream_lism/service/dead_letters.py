"""Messages that could not be counted: setting them aside, listing them, sending them again."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import msgspec

from stream_lism.model.records import Record
from stream_lism.settings.loading import Settings
from stream_lism.settings.servers import KafkaSettings
from stream_lism.storage.kafka.broker import Broker, Message, read_to_end
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.ledger.commits import read_held
from stream_lism.storage.redis.ledger.definition import read_feed

ORIGIN_HEADER = "lism-origin"
# Older runs of rejected offsets are forgotten, and then only a rebuild counts their messages.
_MAX_RANGES = 50_000
_ANY_OFFSET = [0, 1 << 62]


class Origin(NamedTuple):
    """Where a message first stood in the input topic."""

    topic_id: str
    partition: int
    offset: int

    def __bytes__(self) -> bytes:
        return f"{self.log}:{self.offset}".encode()

    @property
    def log(self) -> str:
        return f"{self.topic_id}:{self.partition}"


class DeadLetter(msgspec.Struct, frozen=True):
    """`key` and `value` are the message's own bytes, in base64; null if they were too large."""

    topic: str
    topic_id: str
    partition: int
    offset: int
    reason: str
    timestamp: int
    key: bytes | None
    value: bytes | None

    @property
    def origin(self) -> Origin:
        return Origin(self.topic_id, self.partition, self.offset)


class Uncounted:
    """The offsets of one partition whose messages were rejected or never read.

    A re-sent message counts only if its original is among them, which it then no longer is. So a
    rebuild that can now read the original skips the copy.
    """

    def __init__(self, stored: bytes = b"") -> None:
        # By log, the sorted edges of half-open ranges: start, end, start, end...
        self._edges = msgspec.json.decode(stored or b"{}", type=dict[str, list[int]])
        self._stored = stored

    def __bytes__(self) -> bytes:
        self._stored = self._stored or msgspec.json.encode(self._edges)
        return self._stored

    def __contains__(self, origin: Origin) -> bool:
        return bisect_right(self._edges.get(origin.log, _ANY_OFFSET), origin.offset) % 2 == 1

    def begin(self, first: Origin) -> None:
        """From here on this log is read, so its offsets count unless they are added."""
        self._edges.setdefault(first.log, [])
        self._stored = b""

    def flip(self, first: Origin, length: int = 1) -> None:
        """Add a run of offsets that is wholly outside, or remove one that is wholly inside."""
        edges, self._stored = self._edges.setdefault(first.log, list(_ANY_OFFSET)), b""
        for edge in (first.offset, first.offset + length):
            at = bisect_right(edges, edge)
            if at and edges[at - 1] == edge:
                del edges[at - 1]
            else:
                edges.insert(at, edge)
        del edges[: -2 * _MAX_RANGES]

    def admit(self, records: Sequence[Record]) -> tuple[Sequence[Record], int]:
        """The records less any re-sent one that is counted already; and the re-sent ones let in."""
        if not any(map(attrgetter("headers"), records)):
            return records, 0
        admitted, resent = [], 0
        for record in records:
            if origin := origin_of(record):
                if origin not in self:
                    continue
                self.flip(origin)
                resent += 1
            admitted.append(record)
        return admitted, resent


def origin_of(record: Record) -> Origin | None:
    """Where a re-sent message first stood."""
    for name, value in record.headers:
        if name == ORIGIN_HEADER:
            try:
                topic_id, partition, offset = value.decode().split(":")
                return Origin(topic_id, int(partition), int(offset))
            except (AttributeError, ValueError):
                return None
    return None


def dead_letter(topic: str, origin: Origin, record: Record, reason: str, limit: int) -> Message:
    """A letter of at most `limit` bytes, which has no payload if that would not fit."""
    letter = DeadLetter(topic, *origin, reason, record.timestamp, record.key, record.value)
    message = Message(bytes(origin), msgspec.json.encode(letter))
    if message.size <= limit:
        return message
    bare = msgspec.structs.replace(letter, key=None, value=None)
    return Message(bytes(origin), msgspec.json.encode(bare))


def waiting_letters(settings: Settings, broker: Broker, store: Store) -> list[DeadLetter]:
    """The dead letters that have not been counted since, each once, with its latest reason."""
    kafka, topics = settings.kafka, {own.topic for own in settings.inputs}
    letters: dict[tuple[str, Origin], DeadLetter] = {}
    if not broker.describe(kafka.dead_letter_topic):
        return []
    for record in chain.from_iterable(read_to_end(broker.reader(kafka.dead_letter_topic))):
        # Another program may share the topic.
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            letter = msgspec.json.decode(record.value or b"", type=DeadLetter)
            if letter.topic in topics:
                letters[letter.topic, letter.origin] = letter
    sizes = {name: broker.ensure(name, kafka.input_partitions).partitions for name in topics}
    definition = read_feed(store).definition

    @cache
    def uncounted(topic: str, partition: int) -> Uncounted:
        held = read_held(store, definition.number(topic, partition))
        return Uncounted(held.get("uncounted", b""))

    # If the topic was made again with fewer partitions, another one takes a partition's letters.
    return [
        letters[topic, own]
        for topic, own in sorted(letters)
        if all(own in uncounted(topic, at) for at in (own.partition, own.partition % sizes[topic]))
    ]


def send_again(settings: KafkaSettings, broker: Broker, letters: Sequence[DeadLetter]) -> int:
    """Send each payload as it was, to the partition that knows whether it has been counted."""
    kept = [letter for letter in letters if letter.value is not None]
    with closing(broker.writer()) as writer:
        for topic in dict.fromkeys(letter.topic for letter in kept):
            partitions = broker.ensure(topic, settings.input_partitions).partitions
            messages = [
                Message(
                    letter.key,
                    letter.value,
                    letter.partition % partitions,
                    letter.timestamp if letter.timestamp > 0 else None,
                    [(ORIGIN_HEADER, bytes(letter.origin))],
                )
                for letter in kept
                if letter.topic == topic
            ]
            writer.send(topic, messages)
    return len(kept)
