"""JSON messages in a file, decoded as the consumer would decode them from a topic."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from stream_lism.baskets.batch import Baskets, concatenate
from stream_lism.baskets.orders import settled
from stream_lism.ingest.feeds.decoder import FeedDecoder
from stream_lism.ingest.files.outcome import Report, counted
from stream_lism.model.items import MAX_BASKET_ITEMS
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
    for part in parts:
        for reject in part.rejects:
            if (reject.record.value or b"").strip():
                report.reject(reject.record.offset, reject.reason)
    for warning in [text for part in parts for text in part.warnings] + decoder.last_warnings():
        report.note(f"{warning[0].upper()}{warning[1:]}.")
    if ignored := sum(part.ignored for part in parts):
        report.note(f"Left out {counted(ignored, 'message')} with no purchase.")
    baskets = concatenate([part.baskets for part in parts if len(part.baskets)])
    if baskets.line_states is None:
        return baskets
    joined = settled(baskets)
    if joined.oversized:
        orders = counted(joined.oversized, "order")
        report.note(f"Left out {orders} of more than {MAX_BASKET_ITEMS:,} items.")
    versions = None if feed.reuses_ids else joined.added.versions
    return replace(joined.added, versions=versions, cancelled=None, line_states=None)
