"""JSON messages in a file, decoded as the consumer would decode them from a topic."""

import math
from collections.abc import Iterable, Sequence

from stream_lism.baskets.batch import Baskets, concatenate
from stream_lism.ingest.feeds.decoder import FeedDecoder
from stream_lism.ingest.files.outcome import Report, counted
from stream_lism.settings.feed import FeedSettings


def read_messages(
    batches: Iterable[Sequence[bytes]], feed: FeedSettings, report: Report
) -> Baskets:
    """The baskets of payloads that are numbered from 1. Blank payloads are skipped."""
    # A file holds JSON even where the topic holds Avro.
    decoder = FeedDecoder(feed.model_copy(update={"format": "json"}), "")
    parts, first = [], 1
    for payloads in batches:
        parts.append(decoder.decode_payloads(payloads, first))
        first += len(payloads)
    parts.append(decoder.close_idle(math.inf))
    for part in parts:
        for reject in part.rejects:
            if (reject.record.value or b"").strip():
                report.reject(reject.record.offset, reject.reason)
        for warning in part.warnings:
            report.note(f"{warning[0].upper()}{warning[1:]}.")
    if ignored := sum(part.ignored for part in parts):
        report.note(f"Left out {counted(ignored, 'message')} with no purchase.")
    return concatenate([part.baskets for part in parts if len(part.baskets)])
