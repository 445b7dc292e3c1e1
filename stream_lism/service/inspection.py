"""Reading the input topics as a consumer would, with no group and no write."""

from collections.abc import Sequence

from stream_lism.baskets.batch import concatenate
from stream_lism.baskets.orders import settled
from stream_lism.baskets.repeats import digests_of, first_deliveries
from stream_lism.ingest.feeds.decoder import Decoded, FeedDecoder
from stream_lism.ingest.files.outcome import Reading, Rejected, counted
from stream_lism.model.errors import InputError
from stream_lism.settings.feed import Input
from stream_lism.storage.kafka.broker import Broker, read_to_end


def inspect_topics(inputs: Sequence[Input], broker: Broker, newest: int) -> Reading:
    """The baskets in each partition's `newest` messages, and what would be rejected."""
    readings = [_inspect(own, broker, newest) for own in inputs]
    return Reading(
        concatenate([own.baskets for own in readings]),
        [note for own in readings for note in own.notes],
        [rejected for own in readings for rejected in own.rejected],
    )


def _inspect(given: Input, broker: Broker, newest: int) -> Reading:
    topic, feed, source = given
    if not (spans := broker.spans(topic)):
        setting = f"sources.{source}.topic" if source else "kafka.input_topic"
        raise InputError(f"the topic {topic} does not exist; {setting} names it")
    decoder, parts, rejected = FeedDecoder(feed, topic, source), list[Decoded](), list[Rejected]()
    for partition, (start, end) in spans.items():
        if start < end:
            reader = broker.reader(topic, {partition: max(start, end - newest)})
            parts += (own := list(map(decoder.decode, read_to_end(reader))))
            place = f"{topic}, partition {partition}" if source else f"partition {partition}"
            rejected += (
                Rejected(f"{place}, offset {record.offset}", reason)
                for part in own
                for record, reason in part.rejects
            )

    outcome = settled(concatenate([part.baskets for part in parts]))
    baskets = outcome.added.keep(outcome.added.sizes > 0)
    first = first_deliveries(digests_of(baskets))
    whole = all(end - start <= newest for start, end in spans.values())
    read = "all" if whole else f"each partition's newest {counted(newest, 'message')}"
    summary = (
        f"Read {read} of {topic}. Left out "
        f"{counted(outcome.repeats + len(first) - int(first.sum()), 'repeat')}, "
        f"{counted(sum(part.tombstones for part in parts), 'tombstone')} and "
        f"{counted(sum(part.ignored for part in parts), 'message')} with no purchase."
    )
    warnings = [text for part in parts for text in part.warnings] + decoder.last_warnings()
    return Reading(baskets.keep(first), [summary, *warnings], rejected)
