"""From one partition's records to baskets."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress, repeat
from operator import attrgetter, is_not
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from stream_lism.baskets.batch import Baskets, Floats, concatenate
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.orders import TOMBSTONE
from stream_lism.baskets.packing import pack
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.feeds.advice import Advisor
from stream_lism.ingest.feeds.debezium import BARE_TOMBSTONE, ChangeReader
from stream_lism.ingest.feeds.faults import Faults
from stream_lism.ingest.feeds.line_feeds import as_lines, reopened
from stream_lism.ingest.feeds.reader import PARSE_ERRORS, MessageReader
from stream_lism.ingest.feeds.wrappers import GA4_LINES, unwrapped
from stream_lism.ingest.rules.ids import ids_of
from stream_lism.model.errors import SettingsError
from stream_lism.model.records import LocalRecord, Record
from stream_lism.settings.feed import FeedSettings

if TYPE_CHECKING:
    from stream_lism.ingest.feeds.registry import RegistryTranslator

SOURCE_ATTRIBUTE = "source"


class Reject(NamedTuple):
    """A record that cannot be counted. The reason holds none of its content."""

    record: Record
    reason: str


@dataclass(frozen=True)
class Decoded:
    """Baskets, each with the offset and the time in seconds of the record that it came in.

    Those with a version are states or lines of orders, which may be empty, and are yet to be
    settled. `ignored` counts the messages that were filtered out or held no purchase. `warnings`
    point to a likely mistake in the feed or its settings; a decoder gives each one once.
    """

    baskets: Baskets
    offsets: Integers
    arrivals: Floats
    rejects: Sequence[Reject] = ()
    tombstones: int = 0
    ignored: int = 0
    warnings: Sequence[str] = ()

    def select(self, rows: Integers) -> "Decoded":
        baskets, offsets = self.baskets.select(rows), self.offsets[rows]
        return replace(self, baskets=baskets, offsets=offsets, arrivals=self.arrivals[rows])

    def followed_by(self, *others: "Decoded") -> "Decoded":
        """The same tallies, with the others' baskets added."""
        parts = [own for own in (self, *others) if len(own.baskets)] or [self]
        return replace(
            self,
            baskets=concatenate([own.baskets for own in parts]),
            offsets=np.concatenate([own.offsets for own in parts]),
            arrivals=np.concatenate([own.arrivals for own in parts]),
        )


class FeedDecoder:
    """Decodes one partition's records. No content of a message makes it raise.

    >>> decoded = FeedDecoder(FeedSettings(), "baskets").decode_payloads([b'{"items": [7, "jam"]}'])
    >>> list(decoded.baskets)
    [['7', 'jam']]
    """

    def __init__(self, feed: FeedSettings, topic: str, source: str = "") -> None:
        """Each basket gets the name of its `source`, if there is one, as an attribute."""
        self._feed, self._source = feed, source
        self._reader = ChangeReader(feed) if feed.is_debezium else MessageReader(feed)
        self._advisor = Advisor(feed)
        self._registry = None if feed.format == "json" else _translator(feed, topic)

    def decode(self, records: Sequence[Record]) -> Decoded:
        """Raises OutageError, having changed nothing, if the schema registry is away."""
        live, payloads = records, list(map(attrgetter("value"), records))
        if not all(payloads):
            present = list(map(is_not, payloads, repeat(None)))
            live, payloads = list(compress(records, present)), list(compress(payloads, present))
        faults = Faults()
        if self._registry is not None:
            payloads, faults = self._registry.to_json(live)
        decoded = self._decode(payloads, *_places(live), live.__getitem__, faults)
        if len(live) < len(records):
            decoded = self._with_tombstones(decoded, [own for own in records if own.value is None])
        return decoded

    def decode_payloads(self, payloads: Sequence[bytes], first_offset: int = 0) -> Decoded:
        """Decode a file's JSON messages, numbered from `first_offset`."""
        return self._decode(
            payloads,
            first_offset + np.arange(len(payloads)),
            np.zeros(len(payloads)),
            lambda at: LocalRecord(first_offset + at, payloads[at]),
            {},
        )

    def reopened(self, stored: bytes) -> Decoded:
        """The baskets that format 1 kept open beside its offset."""
        baskets, offsets, arrivals = reopened(stored, self._feed)
        return Decoded(self._with_source(baskets), offsets, arrivals)

    def last_warnings(self) -> list[str]:
        """What there is to warn of once no more messages will come."""
        self._advisor.watch_end()
        return self._advisor.new_warnings()

    def _decode(
        self,
        payloads: Sequence[bytes],
        offsets: Integers,
        arrivals: Floats,
        record_at: Callable[[int], Record],
        faults: Faults,
    ) -> Decoded:
        payloads = unwrapped(payloads, self._feed)
        if isinstance(self._reader, ChangeReader):
            read, positions = self._reader.read(payloads)
        else:
            read = self._reader.read(payloads)
            positions = np.zeros(len(read.sources))
        self._advisor.watch(read, len(payloads))
        baskets, faults = read.baskets, read.faults | faults
        offsets, arrivals = offsets[read.sources], arrivals[read.sources]

        kept = telling = read.buys | read.ends
        # GA4 has no edits: an empty purchase is a page reloaded after its cart was cleared.
        if baskets.versions is not None and (self._feed.lines != GA4_LINES or self._feed.cancelled):
            kept = kept | ~np.isnan(baskets.versions)
            telling = kept if self._feed.is_debezium else telling | np.asarray(baskets.cancelled)
        if self._feed.one_line_per_message:
            baskets = as_lines(read, self._feed, offsets, arrivals, positions)
        elif baskets.versions is not None and self._feed.version == self._feed.time:
            # A version that is the order's time falls back as that does, to the record's.
            undated = np.isnan(baskets.times) & np.isfinite(baskets.versions.clip(min=0))
            versions = np.where(undated, baskets.versions.clip(min=0) + arrivals, baskets.versions)
            baskets = replace(baskets, versions=versions)

        used = np.zeros(len(payloads), bool)
        used[read.sources[telling]] = used[list(faults)] = True
        return Decoded(
            self._with_source(baskets.keep(kept)),
            offsets[kept],
            arrivals[kept],
            [Reject(record_at(at), faults[at]) for at in sorted(faults)],
            ignored=len(used) - int(used.sum()),
            warnings=self._advisor.new_warnings(),
        )

    def _with_tombstones(self, decoded: Decoded, records: list[Record]) -> Decoded:
        """A tombstone ends the order that its key names. Debezium's only follows a delete."""
        if isinstance(self._reader, ChangeReader) and self._reader.hides_deletes:
            rejects = [*decoded.rejects, *(Reject(own, BARE_TOMBSTONE) for own in records)]
            return replace(decoded, rejects=sorted(rejects, key=lambda own: own.record.offset))
        decoded = replace(decoded, tombstones=len(records))
        if self._feed.is_debezium or not (self._feed.version or self._feed.cancelled):
            return decoded
        ids = ids_of([[_id_in(own.key) for own in records]], len(records))[0]
        ended = replace(
            pack([()] * len(records)).baskets,
            ids=ids,
            versions=np.full(len(records), TOMBSTONE),
            cancelled=np.ones(len(records), bool),
        )
        named = Decoded(ended, *_places(records)).select(np.flatnonzero(ids.astype(bool)))
        decoded = decoded.followed_by(named)
        return decoded.select(np.argsort(decoded.offsets, kind="stable"))

    def _with_source(self, baskets: Baskets) -> Baskets:
        if not self._source:
            return baskets
        source = Labels(np.array([self._source], object), np.zeros(len(baskets), np.int32))
        return replace(baskets, attributes={**baskets.attributes, SOURCE_ATTRIBUTE: source})


def _places(records: Sequence[Record]) -> tuple[Integers, Floats]:
    offsets = np.fromiter(map(attrgetter("offset"), records), np.int64, len(records))
    timestamps = np.fromiter(map(attrgetter("timestamp"), records), np.int64, len(records))
    return offsets, timestamps / 1000


def _id_in(key: bytes | None) -> object:
    """The id in a Kafka key: its text, a JSON string, or the one value of a JSON object."""
    with suppress(*PARSE_ERRORS):
        if key and key.startswith((b"{", b'"')):
            value = msgspec.json.decode(key)
            if isinstance(value, dict) and len(value) == 1:
                [value] = value.values()
            return value if type(value) in (str, int) else None
        return key.decode() if key else None
    return None


def _translator(feed: FeedSettings, topic: str) -> "RegistryTranslator":
    try:
        from stream_lism.ingest.feeds.registry import RegistryTranslator
    except ImportError:
        raise SettingsError(
            f"the {feed.format} format needs an extra; in a clone: pip install '.[registry]'"
        ) from None
    return RegistryTranslator(feed, topic)
