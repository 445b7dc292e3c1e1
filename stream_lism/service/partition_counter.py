"""Counting one partition: from its records to one atomic write."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from msgspec.structs import replace

from stream_lism.baskets.days import SECONDS_PER_DAY, days_of
from stream_lism.baskets.repeats import Seen, digests_of
from stream_lism.ingest.catalogue.levels import Catalogue
from stream_lism.ingest.feeds.advice import NOT_KEYED_BY_ORDER
from stream_lism.ingest.feeds.decoder import FeedDecoder
from stream_lism.ingest.feeds.reader import Decoded
from stream_lism.model.errors import DamageError
from stream_lism.model.records import Record
from stream_lism.service import metrics
from stream_lism.service.dead_letters import Origin, Uncounted, dead_letter, origin_of
from stream_lism.settings.loading import Settings
from stream_lism.storage.blocks.making import Arrivals, new_blocks
from stream_lism.storage.blocks.sampling import ranks_of, thinning_for
from stream_lism.storage.kafka.broker import Message, Span, Topic
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.ledger.manifests import Progress
from stream_lism.storage.redis.ledger.names import write_names
from stream_lism.storage.redis.ledger.partition import StoredPartition

log = logging.getLogger(__name__)

_RATE_SMOOTHING_SECONDS = 5.0
_WARNINGS_KEPT = 5
_REMINDER_SECONDS = 3_600
_RECORDS_PER_MERGE = 2_000
# A few large orders can hold more pairs than a day of baskets, so pairs bound a write's memory.
_PAIRS_PER_WRITE = 20_000_000
_PAST_RETENTION = "baskets older than retention.days are arriving, and are ignored"


@dataclass(frozen=True)
class CountingContext:
    """What the counters of one consumer have in common. `names` are those known to be stored."""

    settings: Settings
    store: Store
    catalogue: Catalogue
    send_dead_letters: Callable[[list[Message]], None]
    names: dict[str, str]


class PartitionCounter:
    """After any error, drop it and make a new one: Redis knows what was written."""

    def __init__(
        self, shared: CountingContext, topic: Topic, stored: StoredPartition, span: Span
    ) -> None:
        """`span` must be read after `stored`, which could otherwise be past its end."""
        self._shared, self._settings, self._topic = shared, shared.settings, topic
        self.stored = stored
        self._seen = Seen(stored.stored_digests)
        self._take_up_held()
        self._find_place(span)

    @property
    def offset(self) -> int:
        return self.stored.progress.offset

    @property
    def has_open_baskets(self) -> bool:
        return bool(self.stored.held.get("open"))

    def count(self, records: Sequence[Record], position: int, end: int) -> None:
        """Count the records before `position`, in a log that goes on to `end`."""
        if (parts := math.ceil(len(records) / self._settings.consumer.batch_size)) <= 1:
            admitted, resent = self._uncounted.admit(records)
            decoded = self._decoder.decode(admitted)
            sizes = decoded.baskets.sizes
            parts = min(len(records), 1 + int(sizes @ (sizes - 1)) // 2 // _PAIRS_PER_WRITE)
            if parts > 1:
                self._take_up_held()
        if parts > 1:
            size = math.ceil(len(records) / parts)
            for first in range(0, len(records), size):
                stop = records[first + size].offset if first + size < len(records) else position
                self.count(records[first : first + size], stop, end)
            return

        before = self.stored.progress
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
        started = time.perf_counter()
        merged = self.stored.merge_some(quiet_since=quiet_since, thinning=self._thinning(0))
        if merged:
            metrics.STAGE_SECONDS.labels("merge").observe(time.perf_counter() - started)
        return merged

    def _commit(self, decoded: Decoded, progress: Progress) -> None:
        """The order matters: whatever may be repeated comes before the one atomic write."""
        now, first = time.time(), self.offset
        with metrics.STAGE_SECONDS.labels("count").time():
            arrivals, progress = self._new_arrivals(decoded, progress, now)
            counted = len(arrivals.baskets)
            offsets = min(first, progress.offset), progress.offset
            blocks = list(new_blocks(arrivals, offsets, self._thinning(counted), now))
        oldest = self._oldest_day(progress)
        expired = [info.id for info in self.stored.blocks if info.day < oldest]
        if expired:
            self._seen.forget_before(oldest)
        harmless = (NOT_KEYED_BY_ORDER,) if self._topic.partitions == 1 else ()
        progress = replace(
            _warned(progress, [text for text in decoded.warnings if text not in harmless], now),
            rejected=progress.rejected + len(decoded.rejects),
            tombstones=progress.tombstones + decoded.tombstones,
            ignored=progress.ignored + decoded.ignored,
            rate=_smoothed_rate(progress, counted, now),
            updated=now,
        )
        repeats = progress.repeats - self.stored.progress.repeats

        with metrics.STAGE_SECONDS.labels("write").time():
            self._set_aside(decoded)
            self._store_names(arrivals)
            held = {"open": self._decoder.state(), "uncounted": bytes(self._uncounted)}
            self.stored.write(progress, blocks, expired, held)
        metrics.BASKETS.inc(counted)
        metrics.REPEATS.inc(repeats)
        metrics.REJECTED.inc(len(decoded.rejects))

    def _new_arrivals(
        self, decoded: Decoded, progress: Progress, now: float
    ) -> tuple[Arrivals, Progress]:
        """The baskets that are neither repeats nor past retention, and the tallies of the rest."""
        baskets = decoded.baskets
        arrived = np.where(decoded.arrivals > 0, decoded.arrivals, now).clip(max=now)
        days = days_of(baskets.times, arrived, progress.newest_day)
        progress = replace(progress, newest_day=int(days.max(initial=progress.newest_day)))
        # Digests come before the roll-up, which may change with the catalogue.
        digests = digests_of(baskets)
        kept = days >= self._oldest_day(progress)
        if not kept.all() and now - progress.warnings.get(_PAST_RETENTION, 0) > _REMINDER_SECONDS:
            progress = _warned(progress, [_PAST_RETENTION], now)
        undated = baskets.times // SECONDS_PER_DAY != days
        new = kept.copy()
        new[kept] = self._seen.admit(digests[kept], days[kept], undated[kept])
        arrivals = Arrivals(
            self._shared.catalogue.apply(baskets.keep(new)),
            days[new],
            ranks_of(self.stored.number, decoded.offsets[new]),
            digests[new],
        )
        return arrivals, replace(
            progress,
            repeats=progress.repeats + int(kept.sum() - new.sum()),
            ignored=progress.ignored + int(len(kept) - kept.sum()),
        )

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

    def _store_names(self, arrivals: Arrivals) -> None:
        stored = self._shared.names
        given = arrivals.baskets.names.items()
        changed = {item: name for item, name in given if stored.get(item) != name}
        write_names(self._shared.store, changed)
        stored.update(changed)

    def _take_up_held(self) -> None:
        """Go on from the open baskets and uncounted offsets as they were last written."""
        held, topic = self.stored.held, self._settings.kafka.input_topic
        self._uncounted = Uncounted(held.get("uncounted", b""))
        self._decoder = FeedDecoder(self._settings.feed, topic, held.get("open", b""))

    def _find_place(self, span: Span) -> None:
        """Go on from the stored offset, unless the log no longer has it."""
        progress, number = self.stored.progress, self.stored.number
        warnings = []
        if progress.topic_id != self._topic.id:
            if progress.topic_id:
                warnings.append("the input topic was made again; its baskets add to the old counts")
            progress = replace(progress, topic_id=self._topic.id, offset=0)
            self._uncounted.begin(Origin(self._topic.id, number, 0))
        if progress.offset > span.end:
            raise DamageError(
                f"partition {number} is counted to offset {progress.offset:,}, but its log ends at "
                f"{span.end:,}: Kafka has lost messages. Run `stream-lism rebuild`."
            )
        if progress.offset < span.start:
            unread = Origin(self._topic.id, number, progress.offset)
            self._uncounted.flip(unread, span.start - progress.offset)
            # What expired before counting ever began is not a loss.
            lost = span.start - progress.offset if self.stored.progress.topic_id else 0
            if lost:
                warnings.append(f"{lost:,} messages of partition {number} expired unread: lost")
            progress = replace(progress, offset=span.start, lost=progress.lost + lost)
        if progress != self.stored.progress:
            lost = progress.lost - self.stored.progress.lost
            progress = replace(
                _warned(progress, warnings, time.time()), lag=span.end - progress.offset
            )
            self.stored.write(progress, held={"uncounted": bytes(self._uncounted)})
            metrics.LOST.inc(lost)

    def _oldest_day(self, progress: Progress) -> int:
        days = self._settings.retention.days
        return progress.newest_day - days + 1 if days else 0

    def _thinning(self, more_baskets: int) -> int:
        baskets = more_baskets + sum(info.baskets for info in self.stored.blocks)
        return thinning_for(baskets, self._settings.retention.kept_baskets / self._topic.partitions)


def _warned(progress: Progress, warnings: Sequence[str], now: float) -> Progress:
    for warning in warnings:
        log.warning("%s", warning)
    latest = sorted((progress.warnings | dict.fromkeys(warnings, now)).items(), key=itemgetter(1))
    return replace(progress, warnings=dict(latest[-_WARNINGS_KEPT:]))


def _smoothed_rate(progress: Progress, baskets: int, now: float) -> float:
    faded = math.exp(-max(0.0, now - progress.updated) / _RATE_SMOOTHING_SECONDS)
    return progress.rate * faded + baskets / _RATE_SMOOTHING_SECONDS
