"""Reading the input topic as a consumer would, with no group and no write."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from stream_lism.baskets.batch import Baskets, concatenate
from stream_lism.baskets.repeats import digests_of, first_deliveries
from stream_lism.ingest.feeds.decoder import FeedDecoder
from stream_lism.ingest.feeds.reader import Decoded
from stream_lism.ingest.files.outcome import Reading, Rejected, counted
from stream_lism.model.errors import InputError
from stream_lism.settings.loading import Settings
from stream_lism.storage.kafka.broker import Broker, Span, read_to_end


@dataclass
class _Findings:
    baskets: list[Baskets] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    warnings: dict[str, None] = field(default_factory=dict)
    tombstones: int = 0
    ignored: int = 0


def inspect_topic(settings: Settings, broker: Broker, newest: int) -> Reading:
    """The baskets in each partition's `newest` messages, and what would be rejected."""
    topic = settings.kafka.input_topic
    if not (spans := broker.spans(topic)):
        raise InputError(f"the topic {topic} does not exist; kafka.input_topic names it")
    found = _Findings()
    for partition, (start, end) in spans.items():
        for decoded in _decoded(settings, broker, partition, Span(max(start, end - newest), end)):
            found.baskets.append(decoded.baskets)
            found.rejected += (
                Rejected(f"partition {partition}, offset {record.offset}", reason)
                for record, reason in decoded.rejects
            )
            found.warnings |= dict.fromkeys(decoded.warnings)
            found.tombstones += decoded.tombstones
            found.ignored += decoded.ignored

    baskets = concatenate(found.baskets)
    first = first_deliveries(digests_of(baskets))
    whole = all(end - start <= newest for start, end in spans.values())
    read = "all" if whole else f"each partition's newest {counted(newest, 'message')}"
    summary = (
        f"Read {read} of {topic}. Left out {counted(len(first) - int(first.sum()), 'repeat')}, "
        f"{counted(found.tombstones, 'tombstone')} and {counted(found.ignored, 'message')} with no "
        "purchase."
    )
    return Reading(baskets.keep(first), [summary, *found.warnings], found.rejected)


def _decoded(settings: Settings, broker: Broker, partition: int, span: Span) -> Iterator[Decoded]:
    topic = settings.kafka.input_topic
    decoder = FeedDecoder(settings.feed, topic)
    if span.start < span.end:
        yield from map(decoder.decode, read_to_end(broker.reader(topic, {partition: span.start})))
    yield decoder.close_idle(math.inf)
