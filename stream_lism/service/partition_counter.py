"""Counting one partition: from its records to one atomic write."""

import dataclasses
import logging
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from operator import itemgetter

import numpy as np
from msgspec.structs import replace

from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.feeds.decoder import Decoded, FeedDecoder
from stream_lism.model.errors import DamageError
from stream_lism.model.items import MAX_BASKET_ITEMS
from stream_lism.model.records import Record
from stream_lism.service import metrics
from stream_lism.service.counting_context import CountingContext
from stream_lism.service.dead_letters import Origin, Uncounted, dead_letter, origin_of
from stream_lism.service.forwarding import Dispatch, Route, sort_out
from stream_lism.service.inbox import Delivery
from stream_lism.storage.blocks.codec import decode_tables
from stream_lism.storage.blocks.format import Block
from stream_lism.storage.blocks.making import new_blocks
from stream_lism.storage.blocks.rows import Column
from stream_lism.storage.kafka.broker import Span
from stream_lism.storage.redis.connection import RedisFull, redis_errors
from stream_lism.storage.redis.ledger.intake import Intake, LedgerWrite, oldest_day
from stream_lism.storage.redis.ledger.manifests import Progress, log_damage
from stream_lism.storage.redis.ledger.partition import StoredPartition
from stream_lism.storage.redis.ledger.shopper_digests import shopper_key

log = logging.getLogger(__name__)

_RATE_SMOOTHING_SECONDS = 5.0
_WARNINGS_KEPT = 5
_REMINDER_SECONDS = 3_600
_RECORDS_PER_MERGE = 2_000
# Among this many lines, any real shop sells something twice.
_LINES_WITH_REPEATS = 5_000

_PAST_RETENTION = "baskets older than retention.days are arriving, and are ignored"
_OVERSIZED = f"orders of more than {MAX_BASKET_ITEMS:,} items are arriving, and are ignored"
_NEVER_REPEATING = (
    "item ids never repeat, so they fill Redis and make no itemsets: feed.item may name the id of "
    "a line or an order, and not of a product"
)


class PartitionCounter:
    """Counts one partition. After any error, make a new one: Redis knows what was written."""

    def __init__(
        self, shared: CountingContext, route: Route, stored: StoredPartition, span: Span
    ) -> None:
        """`span` must be read after `stored`, which could otherwise be past its end."""
        self._shared, self._settings, self._route = shared, shared.settings, route
        self._topic, self._partition = route.topic, stored.number - route.number(0)
        self.stored = stored
        self.shopper_key = shopper_key(shared.store, shared.settings.shoppers)
        self._intake = Intake(stored, self._settings.retention.days)
        self._tables_checked = -1
        self._uncounted = Uncounted(stored.held.get("uncounted", b""))
        self._decoder = FeedDecoder(route.input.feed, route.input.topic, route.input.source)
        self._find_place(span)
        # Before anything is added, so that a shorter retention can free a full Redis.
        stored.expire(self._oldest_day)
        if left_open := stored.held.get("open"):
            self._commit(*self._forward(self._decoder.reopened(left_open), (), stored.progress))

    @property
    def offset(self) -> int:
        return self.stored.progress.offset

    def count(self, records: Sequence[Record], position: int, end: int) -> None:
        """Count the records before `position`, in a log that goes on to `end`."""
        if (parts := math.ceil(len(records) / self._settings.consumer.batch_size)) > 1:
            size = math.ceil(len(records) / parts)
            for first in range(0, len(records), size):
                stop = records[first + size].offset if first + size < len(records) else position
                self.count(records[first : first + size], stop, end)
            return

        admitted, resent = self._uncounted.admit(records)
        decoded, before = self._decoder.decode(admitted), self.stored.progress
        progress = replace(
            before,
            offset=position,
            lag=max(0, end - position),
            rejected=max(0, before.rejected - resent),
            repeats=before.repeats + len(records) - len(admitted),
        )
        self._commit(*self._forward(decoded, admitted, progress))
        self._keep_merging(len(records))

    def receive(self, delivery: Delivery) -> None:
        """Count what other partitions have forwarded to this one."""
        before, parcels = self.stored.progress, delivery.parcels
        received, again, lost = dict(before.received), 0, 0
        for parcel in parcels:
            known = received.get(parcel.sender, 0)
            again += min(max(0, known - parcel.first), len(parcel))
            lost += max(0, parcel.first - known)
            received[parcel.sender] = max(known, parcel.first + len(parcel))
        progress = replace(
            self._with_loss(before, lost),
            received=received,
            inbox_id=delivery.topic_id,
            inbox_offset=delivery.offset,
        )
        if not parcels:
            self.stored.write(progress)
            return
        first, *others = (parcel.decoded() for parcel in parcels)
        senders = np.repeat([parcel.sender for parcel in parcels], list(map(len, parcels)))
        self._commit(first.followed_by(*others), progress, origins=senders + 1, again=again)
        self._keep_merging(len(senders))

    def awaits(self, sent: Mapping[int, int]) -> int:
        """How many baskets are yet to come, of those that each partition has `sent` to this one."""
        received = self.stored.progress.received
        return sum(max(0, own - received.get(sender, 0)) for sender, own in sent.items())

    def give_up_on(self, sent: Mapping[int, int]) -> None:
        """Tally as lost the awaited baskets, which the forwarding topic no longer has."""
        before = self.stored.progress
        received = {at: max(own, before.received.get(at, 0)) for at, own in sent.items()}
        progress = self._with_loss(before, self.awaits(sent))
        self.stored.write(replace(progress, received=before.received | received))

    def merge_some(self, quiet_since: float) -> bool:
        """Do a short stretch of upkeep. False if no merge was due."""
        self._put_back_tables()
        started = time.perf_counter()
        merged = self.stored.merge_some(quiet_since=quiet_since)
        if merged:
            metrics.STAGE_SECONDS.labels("merge").observe(time.perf_counter() - started)
        return merged

    def _keep_merging(self, counted: int) -> None:
        """Merging keeps pace with counting, and never holds it up for long."""
        for _ in range(1 + counted // _RECORDS_PER_MERGE):
            if not self.merge_some(quiet_since=0):
                break

    def _forward(
        self, decoded: Decoded, records: Sequence[Record], progress: Progress
    ) -> tuple[Decoded, Progress]:
        """Send on the baskets that belong in another partition, and give the rest."""
        route, topic = self._route, self._route.forwarding_topic
        decoded = dataclasses.replace(decoded, baskets=self.shopper_key.hide(decoded.baskets))
        if route.topic.partitions > 1:
            known = self._intake.inherited_repeats(decoded.baskets, decoded.arrivals)
            decoded = decoded.select(np.flatnonzero(~known)) if known.any() else decoded
            progress = replace(progress, repeats=progress.repeats + int(known.sum()))
        staying, leaving = sort_out(decoded, records, route, self._partition)
        if leaving:
            limit = self._shared.limit_of(topic, route.homes)
            dispatch = Dispatch(route, self._partition, progress.sent, limit)
            for home, own in leaving.items():
                dispatch.add(home, own)
            self._shared.send(topic, dispatch.messages)
            rejects = [*staying.rejects, *dispatch.rejects(records)]
            staying = dataclasses.replace(staying, rejects=rejects)
            progress = replace(progress, sent=dispatch.sent)
        replay = route.definition.replays.get(self.stored.number)
        if replay and self.offset < replay.end <= progress.offset:
            progress = replace(progress, replayed=progress.sent)
        return staying, progress

    def _commit(
        self, decoded: Decoded, progress: Progress, origins: Integers | None = None, again: int = 0
    ) -> None:
        """The order matters: whatever may be repeated comes before the one atomic write.

        Forwarded baskets have `origins`. `again` of them are copies that a crash has caused.
        """
        now, stage = time.time(), metrics.STAGE_SECONDS.labels
        with stage("count").time():
            baskets, limits_reached = self._shared.attribute_limits.apply(decoded.baskets)
            arrivals = np.where(decoded.arrivals > 0, decoded.arrivals, now).clip(max=now)
            places: dict[Column, Integers] = {"offset": decoded.offsets}
            places["era"] = np.full(len(baskets), progress.era)
            if origins is not None:
                places["origin"] = origins
            reused = self._route.input.feed.reuses_ids
            change = self._intake.plan(baskets, arrivals, places, reused_ids=reused)
            tables = self._shared.tables.write_changes(baskets)
            blocks = list(new_blocks(change.added, now, tables))
        counted = sum(block.info.baskets for block in blocks)
        source = self._route.input.source
        warnings = [f"source {source}: {text}" if source else text for text in decoded.warnings]
        warnings += (
            text
            for text in (*limits_reached, *self._symptoms(change, blocks))
            if now - progress.warnings.get(text, 0) > _REMINDER_SECONDS
        )
        progress = replace(
            _warned(progress, warnings, now),
            newest_day=change.newest_day,
            rejected=progress.rejected + len(decoded.rejects),
            repeats=progress.repeats + max(0, change.repeats - again),
            tombstones=progress.tombstones + decoded.tombstones,
            ignored=progress.ignored + decoded.ignored + change.ignored,
            rate=_smoothed_rate(progress, counted, now),
            updated=now,
        )
        repeats = progress.repeats - self.stored.progress.repeats

        with stage("write").time():
            self._set_aside(decoded)
            held = {"open": b"", "uncounted": bytes(self._uncounted)}
            self.stored.write(progress, blocks, amended=change.amended, held=held)
            self.stored.expire(self._oldest_day)
        metrics.BASKETS.inc(counted)
        metrics.REPEATS.inc(repeats)
        metrics.REJECTED.inc(len(decoded.rejects))

    def _symptoms(self, change: LedgerWrite, new: Sequence[Block]) -> Iterator[str]:
        if change.expired:
            yield _PAST_RETENTION
        if change.oversized:
            yield _OVERSIZED
        latest = [*(block.info for block in new), *list(self.stored.blocks)[-1:]]
        if any(
            own.items >= 0.99 * own.lines >= _LINES_WITH_REPEATS and not (own.bulk or own.removals)
            for own in latest
        ):
            yield _NEVER_REPEATING

    def _set_aside(self, decoded: Decoded) -> None:
        letters, topic = [], self._settings.kafka.dead_letter_topic
        for record, reason in decoded.rejects:
            origin = origin_of(record) or Origin(self._topic.id, self._partition, record.offset)
            if origin not in self._uncounted:
                self._uncounted.flip(origin)
            letters.append(
                dead_letter(
                    self._route.input.topic, origin, record, reason, self._shared.limit_of(topic)
                )
            )
        if letters:
            self._shared.send(topic, letters)
            first = decoded.rejects[0]
            log.warning(
                "messages rejected: %d; the first, at offset %d: %s",
                *(len(letters), first.record.offset, first.reason),
                extra={"fields": {"partition": self.stored.number, "rejected": len(letters)}},
            )

    def _put_back_tables(self) -> None:
        """Restore any names and categories that Redis has lost, from the blocks that gave them."""
        tables = self._shared.tables
        if self._tables_checked != tables.generation:
            self._tables_checked = tables.generation
            blocks = [info for info in self.stored.blocks if "tables" in info.chunks]
            blocks.sort(key=lambda info: -info.written)
            with suppress(RedisFull), redis_errors():
                for _, own in self.stored.unpacked(
                    blocks, lambda own: own.fields("tables"), decode_tables
                ):
                    tables.put_back(own)

    def _with_loss(self, progress: Progress, lost: int) -> Progress:
        if not lost:
            return progress
        metrics.LOST.inc(lost)
        topic = self._route.forwarding_topic
        warning = f"{lost:,} baskets left {topic} unread: `rebuild` counts them again"
        return replace(_warned(progress, [warning], time.time()), lost=progress.lost + lost)

    def _find_place(self, span: Span) -> None:
        """Go on from the stored offset, unless the log no longer has it."""
        before, number = self.stored.progress, self.stored.number
        progress = replace(before, topic_id=self._topic.id, begun=True)
        at = partial(Origin, self._topic.id, self._partition)
        begun, warnings = before.is_of(before.topic_id), []
        if begun and not before.is_of(self._topic.id):
            warnings.append("the input topic was made again; its baskets add to the old counts")
            progress = replace(progress, offset=0, era=before.era + 1, floor=0, log_cut_at=None)
        self._uncounted.begin(at(0))
        if progress.offset and not self.stored.held.get("uncounted"):
            self._uncounted.flip(at(0), progress.offset)
        if progress.offset > span.end and progress.log_cut_at is None:
            lost = progress.lost + progress.offset - span.end
            progress = replace(progress, log_cut_at=span.end, lost=lost)
        elif progress.offset < span.start:
            self._uncounted.flip(at(progress.offset), span.start - progress.offset)
            # What expired before counting ever began is not a loss.
            lost = span.start - progress.offset if begun else 0
            if lost:
                warnings.append(f"{lost:,} messages of partition {number} expired unread: lost")
            progress = replace(progress, offset=span.start, lost=progress.lost + lost)
        if progress != before or not self.stored.held.get("uncounted"):
            lag = max(0, span.end - progress.offset)
            progress = replace(_warned(progress, warnings, time.time()), lag=lag)
            self.stored.write(progress, held={"uncounted": bytes(self._uncounted)})
            metrics.LOST.inc(progress.lost - before.lost)
        # Once the log has grown past the stored offset, only this record would tell.
        if progress.log_cut_at is not None:
            raise DamageError(log_damage(number, progress))

    @property
    def _oldest_day(self) -> int:
        return oldest_day(self.stored.progress.newest_day, self._settings.retention.days)


def _warned(progress: Progress, warnings: Sequence[str], now: float) -> Progress:
    for warning in warnings:
        log.warning("%s", warning)
    latest = sorted((progress.warnings | dict.fromkeys(warnings, now)).items(), key=itemgetter(1))
    return replace(progress, warnings=dict(latest[-_WARNINGS_KEPT:]))


def _smoothed_rate(progress: Progress, baskets: int, now: float) -> float:
    faded = math.exp(-max(0.0, now - progress.updated) / _RATE_SMOOTHING_SECONDS)
    return progress.rate * faded + baskets / _RATE_SMOOTHING_SECONDS
