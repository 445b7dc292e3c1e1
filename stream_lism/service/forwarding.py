"""Bringing an order's messages to one partition of the ledger, however they were keyed.

An order's home is where Kafka's default partitioner would have put its id when the topic was first
seen. Baskets that arrive elsewhere are forwarded, already decoded, through a topic of our own. They
are sent before their offset is stored, so a crash can send them twice but cannot lose them, and
each has an id, so the second copy changes nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.days import groups_of
from stream_lism.baskets.orders import EARLIEST, TOMBSTONE
from stream_lism.baskets.packing import pack
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.feeds.decoder import Decoded, Reject
from stream_lism.model.records import Record
from stream_lism.service.parcels import Parcel
from stream_lism.settings.feed import Input
from stream_lism.storage.kafka.broker import Message, Topic
from stream_lism.storage.redis.ledger.definition import Definition

_LONGEST_TOPIC_NAME = 249
_SEED, _MIX = 0x9747B28C, np.uint32(0x5BD1E995)


@dataclass(frozen=True)
class Route:
    """An input topic as Kafka has it now, and where its baskets belong in the ledger."""

    input: Input
    topic: Topic
    definition: Definition
    prefix: str

    @property
    def homes(self) -> int:
        return self.definition.topics[self.input.topic].homes

    @property
    def forwarding_topic(self) -> str:
        ending = f".{self.prefix.replace(':', '-')[:100]}.by-order-{self.homes}"
        return self.input.topic[: _LONGEST_TOPIC_NAME - len(ending)] + ending

    @property
    def mark(self) -> tuple[object, ...]:
        """What must stay the same for a counter to go on."""
        return self.definition.epoch, self.definition.lineage, self.homes

    @property
    def numbers(self) -> range:
        return range(self.number(0), self.number(self.topic.partitions))

    def number(self, partition: int) -> int:
        return self.definition.number(self.input.topic, partition)

    def key(self, home: int) -> bytes:
        """What addresses a parcel. Those from before a rebuild have another lineage."""
        return f"{self.definition.lineage}:{home}".encode()


class Sorted(NamedTuple):
    """A batch's baskets that stay, with its tallies, and those that belong in other partitions."""

    staying: Decoded
    leaving: dict[int, Decoded]


def sort_out(decoded: Decoded, records: Sequence[Record], route: Route, partition: int) -> Sorted:
    """A basket with a Kafka key and no version stays, since a repeat of it has the same key."""
    baskets, grown = decoded.baskets, route.topic.partitions > route.homes
    if route.topic.partitions == 1 or not len(baskets):
        return Sorted(decoded, {})
    keyed = _are_keyed(decoded, records)
    moving = ~keyed | grown
    if baskets.versions is not None:
        moving |= ~np.isnan(baskets.versions)
    rows = np.flatnonzero(moving)
    rows = rows[baskets.ids[rows].astype(bool)]
    homes = homes_of(baskets.ids[rows].tolist(), route.homes)
    rows, homes = rows[homes != partition], homes[homes != partition]
    if not len(rows):
        return Sorted(decoded, {})
    staying = decoded.select(np.setdiff1d(np.arange(len(baskets)), rows))
    if baskets.versions is not None and route.input.feed.is_plain:
        versions = baskets.versions[rows]
        named = keyed[rows] & ~np.isnan(versions) & (versions != TOMBSTONE)
        staying = staying.followed_by(_as_named_orders(decoded.select(rows[named])))
    return Sorted(staying, {home: decoded.select(rows[own]) for home, own in groups_of(homes)})


def homes_of(ids: Sequence[str], homes: int) -> Integers:
    """Each id's partition by Kafka's default partitioner, which hashes with MurmurHash2.

    >>> homes_of(["21", "foobar", "a-little-bit-long-string"], 1_000).tolist()
    [340, 166, 112]
    """
    keys = [own.encode(errors="surrogatepass") for own in ids]
    lengths = np.fromiter(map(len, keys), np.uint32, len(keys))
    width = int(lengths.max(initial=0)) // 4 + 1
    words = np.array(keys, f"S{4 * width}").view("<u4").reshape(len(keys), width)
    hashes = lengths ^ np.uint32(_SEED)
    for at in range(width - 1):
        word = words[:, at] * _MIX
        hashes = np.where(at < lengths // 4, hashes * _MIX ^ (word ^ word >> 24) * _MIX, hashes)
    tails = words[np.arange(len(keys)), lengths // 4]
    hashes = np.where(lengths % 4, (hashes ^ tails) * _MIX, hashes)
    hashes = (hashes ^ hashes >> 13) * _MIX
    places: Integers = ((hashes ^ hashes >> 15) & 0x7FFFFFFF) % homes
    return places


class Dispatch:
    """The parcels of one write. `sent` counts what the partition has forwarded to each other."""

    def __init__(self, route: Route, partition: int, sent: dict[int, int], most_bytes: int) -> None:
        self.messages: list[Message] = []
        self.sent = dict(sent)
        self._route, self._sender, self._most_bytes = route, route.number(partition), most_bytes
        self._too_large: set[int] = set()

    def add(self, home: int, decoded: Decoded) -> None:
        """As one parcel, or as several if one does not fit the topic."""
        number, size = self._route.number(home), len(decoded.baskets)
        parcel = Parcel.of(decoded, self._sender, self.sent.get(number, 0))
        message = Message(self._route.key(home), bytes(parcel), home)
        if message.size <= self._most_bytes:
            self.messages.append(message)
            self.sent[number] = parcel.first + size
        elif size == 1:
            self._too_large.add(int(decoded.offsets[0]))
        else:
            parts = min(size, message.size // self._most_bytes + 1)
            for rows in np.array_split(np.arange(size), parts):
                self.add(home, decoded.select(rows))

    def rejects(self, records: Sequence[Record]) -> Iterator[Reject]:
        """The records with a basket that does not fit even by itself."""
        topic = self._route.forwarding_topic
        reason = f"the order is too large for the topic {topic}; raise its max.message.bytes"
        too_large = (own for own in records if own.offset in self._too_large)
        return (Reject(record, reason) for record in too_large) if self._too_large else iter(())


def _are_keyed(decoded: Decoded, records: Sequence[Record]) -> Mask:
    if all(map(attrgetter("key"), records)):
        return np.ones(len(decoded.baskets), bool)
    return np.isin(decoded.offsets, [own.offset for own in records if own.key])


def _as_named_orders(states: Decoded) -> Decoded:
    """Empty states, which take back any basket with these ids that stayed for having no version."""
    size = len(states.baskets)
    empty = replace(pack([()] * size).baskets, ids=states.baskets.ids, times=states.baskets.times)
    return replace(states, baskets=replace(empty, versions=np.full(size, EARLIEST)))
