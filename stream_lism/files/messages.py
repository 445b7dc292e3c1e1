"""JSON messages in a file, decoded as the consumer would decode them from a topic."""

import math
from collections.abc import Iterable, Sequence

import msgspec

from stream_lism.baskets.batch import Baskets, concatenate
from stream_lism.feeds.decoder import Decoded, FeedDecoder
from stream_lism.files.outcome import Report, counted
from stream_lism.settings.feed import FeedSettings


class _Record(msgspec.Struct, gc=False):
    offset: int
    value: bytes
    timestamp: int = 0
    key: bytes | None = None
    headers: tuple[tuple[str, bytes], ...] = ()


def read_messages(
    batches: Iterable[Sequence[bytes]], feed: FeedSettings, report: Report
) -> Baskets:
    """The baskets of payloads that are numbered from 1. Blank payloads are skipped."""
    decoder = FeedDecoder(feed, "file")
    parts: list[Decoded] = []
    first = 1
    for payloads in batches:
        numbered = enumerate(payloads, first)
        parts.append(decoder.decode([_Record(n, line) for n, line in numbered if line.strip()]))
        first += len(payloads)
    parts.append(decoder.close_idle(math.inf))
    for part in parts:
        for reject in part.rejects:
            report.reject(reject.record.offset, reject.reason)
        for warning in part.warnings:
            report.note(warning)
    if ignored := sum(part.ignored for part in parts):
        report.note(f"Left out {counted(ignored, 'message')}: empty, or not a purchase.")
    return concatenate([part.baskets for part in parts if len(part.baskets)])
