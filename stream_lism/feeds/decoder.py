"""From one partition's records to baskets."""

from collections.abc import Sequence
from itertools import count
from operator import attrgetter

import numpy as np

from stream_lism.feeds.decoded import Decoded, Reject
from stream_lism.feeds.limits import MAX_MESSAGE_BYTES
from stream_lism.feeds.reader import MessageReader
from stream_lism.feeds.records import LocalRecord, Record
from stream_lism.settings.feed import FeedSettings


class FeedDecoder:
    """Decodes one partition's records, in order. No content of a message makes it raise."""

    def __init__(self, settings: FeedSettings, topic: str, state: bytes = b"") -> None:
        self._reader = MessageReader(settings)

    def decode(self, records: Sequence[Record]) -> Decoded:
        live = [record for record in records if record.value is not None]
        payloads = list(map(attrgetter("value"), live))
        refused = {}
        if max(map(len, payloads), default=0) > MAX_MESSAGE_BYTES:
            for at, payload in enumerate(payloads):
                if len(payload) > MAX_MESSAGE_BYTES:
                    refused[at], payloads[at] = "the message is too large", b""
        read = self._reader.read(payloads)
        faults = read.faults | refused
        filled = read.baskets.sizes > 0
        sources = read.sources[filled]
        offsets = np.fromiter(map(attrgetter("offset"), live), np.int64, len(live))
        stamps = np.fromiter(map(attrgetter("timestamp"), live), np.int64, len(live))
        return Decoded(
            read.baskets.keep(filled),
            offsets[sources],
            stamps[sources] / 1000,
            [Reject(live[at], faults[at]) for at in sorted(faults)],
            len(records) - len(live),
            len(live) - len(faults) - len(np.unique(sources)),
        )

    def decode_payloads(self, payloads: Sequence[bytes], first_offset: int = 0) -> Decoded:
        """Decode the lines of a file, numbered from `first_offset`."""
        return self.decode(list(map(LocalRecord, count(first_offset), payloads)))

    def close_idle(self, idle_seconds: float) -> Decoded:
        return self.decode([])

    def state(self) -> bytes:
        return b""
