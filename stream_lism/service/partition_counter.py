"""Counting one partition: from its records to one atomic write."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from operator import itemgetter

import numpy as np
from msgspec.structs import replace

from stream_lism.ingest.feeds.advice import NOT_KEYED_BY_ORDER
from stream_lism.ingest.feeds.decoder import FeedDecoder
from stream_lism.ingest.feeds.reader import Decoded
from stream_lism.model.errors import DamageError, OutageError
from stream_lism.model.items import MAX_BASKET_ITEMS
from stream_lism.model.records import Record
from stream_lism.service import metrics
from stream_lism.service.dead_letters import Origin, Uncounted, dead_letter, origin_of
from stream_lism.settings.loading import Settings
from stream_lism.storage.blocks.codec import decode_tables
from stream_lism.storage.blocks.format import Block
from stream_lism.storage.blocks.making import new_blocks
from stream_lism.storage.kafka.broker import Message, Span, Topic
from stream_lism.storage.redis.connection import RedisFull, Store, redis_errors
from stream_lism.storage.redis.ledger.attributes import AttributeLimits
from stream_lism.storage.redis.ledger.history import ImportedHistory
from stream_lism.storage.redis.ledger.intake import Change, Intake, oldest_day
from stream_lism.storage.redis.ledger.item_tables import StoredTables
from stream_lism.storage.redis.ledger.manifests import Progress, log_damage, until_undisturbed
from stream_lism.storage.redis.ledger.partition import StoredPartition
from stream_lism.storage.redis.ledger.retention import claim_retention, release_retention
from stream_lism.storage.redis.ledger.shoppers import shopper_key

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


class CountingContext:
    """What the partition counters of one consumer share."""

    def __init__(
        self, settings: Settings, store: Store, send_dead_letters: Callable[[list[Message]], None]
    ) -> None:
        self.settings, self.store, self.send_dead_letters = settings, store, send_dead_letters
        self.tables, self.attribute_limits = StoredTables(store), AttributeLimits(store)
        self.imports = ImportedHistory(store, settings.retention.days)
        self._claimed = False

    def check(self) -> None:
        """To be called every second or so, and before any partition is opened."""
        claim_retention(self.store, self.settings.retention.days)
        self._claimed = True
        self.tables.check()

    def settle(self) -> None:
        """Do all the upkeep of imported history that is due."""
        with suppress(RedisFull):
            until_undisturbed(self.imports.settle)

    def forget(self) -> None:
        """Drop what is known of Redis, which may have lost it."""
        self.tables.clear()
        self.attribute_limits.clear()

    def close(self) -> None:
        with suppress(OutageError), redis_errors():
            if self._claimed:
                release_retention(self.store, self.settings.retention.days)


class PartitionCounter:
    """Counts one partition. After any error, make a new one: Redis knows what was written."""

    def __init__(
        self, shared: CountingContext, topic: Topic, stored: StoredPartition, span: Span
    ) -> None:
        """`span` must be read after `stored`, which could otherwise be past its end."""
        self._shared, self._settings, self._topic = shared, shared.settings, topic
        self.stored = stored
        self.shopper_key = shopper_key(shared.store, shared.settings.shoppers)
        self._intake = Intake(stored, self._settings.retention.days)
        self._tables_checked = -1
        self._take_up_held()
        self._find_place(span)
        # Before anything is added, so that a shorter retention can free a full Redis.
        stored.expire(self._oldest_day)

    @property
    def offset(self) -> int:
        return self.stored.progress.offset

    @property
    def has_open_baskets(self) -> bool:
        return bool(self.stored.held.get("open"))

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
        self._commit(decoded, progress)
        # Merging keeps pace with counting, and never holds it up for long.
        for _ in range(1 + len(records) // _RECORDS_PER_MERGE):
            if not self.merge_some(quiet_since=0):
                break

    def close_idle(self, idle_seconds: float) -> None:
        """Count the open baskets that have waited long enough at the end of the log."""
        decoded = self._decoder.close_idle(idle_seconds)
        if len(decoded.baskets) or self._decoder.state() != self.stored.held.get("open", b""):
            self._commit(decoded, self.stored.progress)

    def merge_some(self, quiet_since: float) -> bool:
        """Do a short stretch of upkeep. False if no merge was due."""
        self._put_back_tables()
        started = time.perf_counter()
        merged = self.stored.merge_some(quiet_since=quiet_since, oldest_day=self._oldest_day)
        if merged:
            metrics.STAGE_SECONDS.labels("merge").observe(time.perf_counter() - started)
        return merged

    def _commit(self, decoded: Decoded, progress: Progress) -> None:
        """The order matters: whatever may be repeated comes before the one atomic write."""
        now, stage = time.time(), metrics.STAGE_SECONDS.labels
        with stage("count").time():
            baskets = self.shopper_key.hide(decoded.baskets)
            baskets, limits_reached = self._shared.attribute_limits.apply(baskets)
            arrivals = np.where(decoded.arrivals > 0, decoded.arrivals, now).clip(max=now)
            eras = np.full(len(baskets), progress.era)
            change = self._intake.plan(baskets, arrivals, {"offset": decoded.offsets, "era": eras})
            tables = self._shared.tables.write_changes(baskets)
            blocks = list(new_blocks(change.added, now, tables))
        counted = sum(block.info.baskets for block in blocks)
        harmless = (NOT_KEYED_BY_ORDER,) if self._topic.partitions == 1 else ()
        warnings = [text for text in decoded.warnings if text not in harmless]
        warnings += (
            text
            for text in (*limits_reached, *self._symptoms(change, blocks))
            if now - progress.warnings.get(text, 0) > _REMINDER_SECONDS
        )
        progress = replace(
            _warned(progress, warnings, now),
            newest_day=change.newest_day,
            rejected=progress.rejected + len(decoded.rejects),
            repeats=progress.repeats + change.repeats,
            tombstones=progress.tombstones + decoded.tombstones,
            ignored=progress.ignored + decoded.ignored + change.ignored,
            rate=_smoothed_rate(progress, counted, now),
            updated=now,
        )
        repeats = progress.repeats - self.stored.progress.repeats

        with stage("write").time():
            self._set_aside(decoded)
            held = {"open": self._decoder.state(), "uncounted": bytes(self._uncounted)}
            self.stored.write(progress, blocks, amended=change.amended, held=held)
            self.stored.expire(self._oldest_day)
        metrics.BASKETS.inc(counted)
        metrics.REPEATS.inc(repeats)
        metrics.REJECTED.inc(len(decoded.rejects))

    def _symptoms(self, change: Change, new: Sequence[Block]) -> Iterator[str]:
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
        letters = []
        for record, reason in decoded.rejects:
            origin = origin_of(record) or Origin(self._topic.id, self.stored.number, record.offset)
            if origin not in self._uncounted:
                self._uncounted.flip(origin)
            letters.append(dead_letter(self._settings.kafka.input_topic, origin, record, reason))
        if letters:
            self._shared.send_dead_letters(letters)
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

    def _take_up_held(self) -> None:
        """Go on from the open baskets and uncounted offsets as they were last written."""
        held, topic = self.stored.held, self._settings.kafka.input_topic
        self._uncounted = Uncounted(held.get("uncounted", b""))
        self._decoder = FeedDecoder(self._settings.feed, topic, held.get("open", b""))

    def _find_place(self, span: Span) -> None:
        """Go on from the stored offset, unless the log no longer has it."""
        before, number = self.stored.progress, self.stored.number
        progress = replace(before, topic_id=self._topic.id, begun=True)
        at = partial(Origin, self._topic.id, number)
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
