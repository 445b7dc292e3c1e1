"""From one partition's records to baskets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, repeat
from math import inf
from operator import attrgetter, is_not
from typing import TYPE_CHECKING

import numpy as np

from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.feeds.advice import CROWDED, Advisor
from stream_lism.ingest.feeds.assembly import Assembler, Line
from stream_lism.ingest.feeds.reader import Decoded, MessageReader, Read, Reject
from stream_lism.model.errors import SettingsError
from stream_lism.model.items import MAX_BASKET_ITEMS
from stream_lism.model.records import LocalRecord, Record
from stream_lism.settings.feed import FeedSettings

if TYPE_CHECKING:
    from stream_lism.ingest.feeds.registry import RegistryTranslator

TOO_MANY_LINES = f"the line takes its basket past the limit of {MAX_BASKET_ITEMS:,} items"


class FeedDecoder:
    """Decodes one partition's records, in order. No content of a message makes it raise.

    >>> decoded = FeedDecoder(FeedSettings(), "baskets").decode_payloads([b'{"items": [7, "jam"]}'])
    >>> list(decoded.baskets)
    [['7', 'jam']]
    """

    def __init__(self, settings: FeedSettings, topic: str, state: bytes = b"") -> None:
        self._assembles = settings.one_line_per_message
        self._reader = MessageReader(settings)
        # Baskets left open from when this was a line feed can gain nothing by waiting.
        self._assembler = Assembler(settings.idle_seconds if self._assembles else 0, state)
        self._advisor = Advisor(settings)
        self._registry = None if settings.format == "json" else _translator(settings, topic)

    def decode(self, records: Sequence[Record]) -> Decoded:
        """Raises OutageError, having changed nothing, if the schema registry is away."""
        live, payloads = records, list(map(attrgetter("value"), records))
        if not all(payloads):
            present = list(map(is_not, payloads, repeat(None)))
            live, payloads = list(compress(records, present)), list(compress(payloads, present))
        if self._registry is None:
            read = self._reader.read(payloads)
        else:
            payloads, undecodable = self._registry.to_json(live)
            read = self._reader.read(payloads)
            read.faults.update(undecodable)
        offsets = np.fromiter(map(attrgetter("offset"), live), np.int64, len(live))
        timestamps = np.fromiter(map(attrgetter("timestamp"), live), np.int64, len(live))
        self._advisor.watch_delivery(read, live, timestamps)
        decoded = self._finish(read, offsets, timestamps, live.__getitem__, bounded=True)
        return replace(decoded, tombstones=len(records) - len(live))

    def decode_payloads(self, payloads: Sequence[bytes], first_offset: int = 0) -> Decoded:
        """Decode a file's JSON messages, numbered from `first_offset`.

        A file's lines may come in any order, so only an end marker or `close_idle(math.inf)`
        closes their baskets.
        """
        offsets = first_offset + np.arange(len(payloads))
        return self._finish(
            self._reader.read(payloads),
            offsets,
            np.zeros_like(offsets),
            lambda at: LocalRecord(first_offset + at, payloads[at]),
            bounded=False,
        )

    def close_idle(self, idle_seconds: float) -> Decoded:
        """At the end of the log, close the baskets whose gap this much silence completes."""
        if idle_seconds == inf:
            self._advisor.watch_end()
        decoded = self._assembler.close_idle(idle_seconds).decoded()
        return replace(decoded, warnings=self._advisor.new_warnings())

    def state(self) -> bytes:
        """The open baskets, to be stored atomically with the offset. Empty when there are none."""
        return self._assembler.state()

    def _finish(
        self,
        read: Read,
        offsets: Integers,
        timestamps: Integers,
        record_at: Callable[[int], Record],
        *,
        bounded: bool,
    ) -> Decoded:
        faults, filled = dict(read.faults), read.baskets.sizes > 0
        used = np.zeros(len(offsets), bool)
        used[read.sources[filled | read.ends]] = used[list(faults)] = True
        if self._assembles:
            closed = self._assembler.add(_lines(read, offsets, timestamps), bounded=bounded)
            decoded = closed.decoded()
            for at in np.searchsorted(offsets, closed.overflowing).tolist():
                faults[at] = TOO_MANY_LINES
            if closed.crowded:
                self._advisor.warn(CROWDED)
        else:
            sources = read.sources[filled]
            decoded = Decoded(
                read.baskets.keep(filled), offsets[sources], timestamps[sources] / 1000
            )
        self._advisor.watch_contents(read, len(offsets))
        return replace(
            decoded,
            rejects=[Reject(record_at(at), faults[at]) for at in sorted(faults)],
            ignored=len(used) - int(used.sum()),
            warnings=self._advisor.new_warnings(),
        )


def _lines(read: Read, offsets: Integers, timestamps: Integers) -> Iterator[Line]:
    """A line for every record, from baskets of one item or none."""
    baskets, size = read.baskets, len(offsets)
    vocabulary = np.array(baskets.items, object)
    labels = np.array(list(map(baskets.names.get, baskets.items)), object)
    keys, items, names, times, ends = np.full((5, size), None)
    keys[read.sources], times[read.sources] = baskets.ids, baskets.times
    ends[read.sources] = read.ends
    filled = read.sources[baskets.sizes > 0]
    items[filled], names[filled] = vocabulary[baskets.members], labels[baskets.members]
    columns = offsets, timestamps, keys, items, names, times, ends
    return zip(*(column.tolist() for column in columns), strict=True)


def _translator(settings: FeedSettings, topic: str) -> "RegistryTranslator":
    try:
        from stream_lism.ingest.feeds.registry import RegistryTranslator
    except ImportError:
        raise SettingsError(
            f"the {settings.format} format needs an extra; in a clone: pip install '.[registry]'"
        ) from None
    return RegistryTranslator(settings, topic)
