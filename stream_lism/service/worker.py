"""The worker: under a lease, turns the counts into a snapshot in Redis and on the output topic."""

import hashlib
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from stream_lism.counts.window import count_window
from stream_lism.ingest.catalogue.levels import load_catalogue
from stream_lism.mining.pipeline import mine_counts
from stream_lism.mining.suggestions.fit import Model
from stream_lism.model.errors import LismError, OutageError, SettingsError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Itemset, SnapshotInfo, digest_of
from stream_lism.service import metrics
from stream_lism.service.publisher import Publisher, ensure_output_topic
from stream_lism.service.refitter import Refitter
from stream_lism.service.role import Role
from stream_lism.settings.loading import Settings
from stream_lism.storage.blocks.format import lineage_of
from stream_lism.storage.kafka.broker import Broker
from stream_lism.storage.redis.connection import RedisFull, Store, redis_errors, refuse_eviction
from stream_lism.storage.redis.ledger.definition import Definition, read_feed
from stream_lism.storage.redis.ledger.manifests import is_rebuilding, read_manifests
from stream_lism.storage.redis.ledger.reader import LedgerReader
from stream_lism.storage.redis.snapshot.exclusions import read_exclusions
from stream_lism.storage.redis.snapshot.lease import Lease
from stream_lism.storage.redis.snapshot.model import write_model
from stream_lism.storage.redis.snapshot.tables import (
    Written,
    read_info,
    read_snapshot,
    write_snapshot,
)
from stream_lism.storage.redis.snapshot.worker_notes import (
    note_problem,
    note_source,
    read_worker_notes,
)

log = logging.getLogger(__name__)

_NAP_SECONDS = 0.25


@dataclass
class _Term:
    """A stretch as the active worker, which any outage ends. `source` is what was last mined."""

    lease: Lease
    publisher: Publisher
    refitter: Refitter
    source: str
    written: Written | None = None


class Worker(Role):
    """With `once`, it stops after one look at the counts, and any failure is raised."""

    def __init__(
        self, settings: Settings, broker: Broker, store: Store, *, once: bool = False
    ) -> None:
        super().__init__("worker", settings, broker, store, one_off=once)
        self._once = once
        self._catalogue_names = load_catalogue(settings.catalogue).names
        chosen = (settings.mining, settings.window, sorted(self._catalogue_names.items()))
        self._choices = hashlib.sha256(repr(chosen).encode()).hexdigest()[:16]
        self._views = LedgerReader(store)
        self._term: _Term | None = None
        self._warnings: list[str] = []
        self._next_look = 0.0
        self._standing_by_since: float | None = None

    def start(self) -> None:
        refuse_eviction(self._store)
        read_feed(self._store)
        ensure_output_topic(self._settings.kafka, self._broker)

    def step(self) -> None:
        try:
            term = self._term or self._begin_term()
            if term and time.monotonic() >= self._next_look:
                self._next_look = time.monotonic() + self._settings.worker.interval_seconds
                self._look(term)
                if self._once:
                    term.refitter.finish()
                    self.stop()
            if term:
                term.refitter.resume()
        except BaseException:
            self.close()
            raise
        until_look = self._next_look - time.monotonic() if term else _NAP_SECONDS
        self._stop.wait(min(_NAP_SECONDS, until_look))

    def warnings(self) -> list[str]:
        return self._warnings

    def close(self) -> None:
        term, self._term, self._next_look = self._term, None, 0.0
        metrics.ACTIVE.set(0)
        self.failure = ""
        if term:
            term.publisher.close()
            term.lease.release()

    def _begin_term(self) -> _Term | None:
        lease = Lease(self._store, self._settings.worker.lease_seconds)
        try:
            if lease.acquire():
                publisher = Publisher(self._settings.kafka, self._broker, self.ownership)
                source = read_worker_notes(self._store).source
                self._term = _Term(lease, publisher, Refitter(), source)
        finally:
            if not self._term:
                lease.release()
        if self._term:
            log.info("this worker is now the active one")
            metrics.ACTIVE.set(1)
            self._standing_by_since = None
        else:
            self._stand_by()
        return self._term

    def _stand_by(self) -> None:
        if self._standing_by_since is None:
            log.info("standing by: another worker is active")
            self._warnings = []
            self._standing_by_since = time.monotonic()
            self._views = LedgerReader(self._store)
        waited = time.monotonic() - self._standing_by_since
        if self._once and waited > self._settings.worker.lease_seconds + 1:
            raise LismError("another worker is active, and it publishes the snapshots")

    def _look(self, term: _Term) -> None:
        """Recompute if need be. A failure that is no outage leaves the last snapshot in place."""
        try:
            with redis_errors():
                problem = self._recompute_if_changed(term)
            self.failure, self._warnings = "", term.publisher.warnings
        except Exception as error:
            full = isinstance(error, RedisFull)
            if isinstance(error, OutageError | SettingsError) and not full:
                raise
            metrics.FAILED_RECOMPUTES.inc()
            problem = f"the snapshot does not fit: {error}" if full else str(error)
            self.failure = problem = problem or type(error).__name__
            if self._once:
                raise
            log.error(
                "the last snapshot stays: %s", problem, exc_info=not isinstance(error, LismError)
            )
        if problem != read_worker_notes(self._store).problem:
            note_problem(self._store, problem)
            if problem:
                log.info("no new snapshot: %s", problem)

    def _recompute_if_changed(self, term: _Term) -> str:
        """Returns what holds a snapshot up, if anything does."""
        term.lease.confirm()
        definition, manifests = read_feed(self._store).definition, read_manifests(self._store)
        blocks = [info for own in manifests for info in own.blocks.values()]
        info = read_info(self._store)
        if definition.restoring:
            return "a restore has begun and not finished"
        if is_rebuilding(definition, manifests):
            return "a rebuild is waiting for the consumers to catch up"
        if not blocks:
            return "no baskets are counted yet"

        exclusions = read_exclusions(self._store)
        inputs = (lineage_of(blocks), self._choices, sorted(exclusions.entries))
        source = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
        if not (info and term.publisher.holds(info) and term.source == f"{info.created}:{source}"):
            self._recompute(term, definition, exclusions, source)
        return ""

    def _recompute(
        self, term: _Term, definition: Definition, exclusions: Exclusions, source: str
    ) -> SnapshotInfo:
        """The order matters: Redis checks the lease, and only then does the topic hear."""
        settings, stage, started = self._settings, metrics.STAGE_SECONDS.labels, time.monotonic()
        term.refitter.submit(None)
        with stage("read").time():
            view = count_window(self._views.read(), settings.window)
            if read_feed(self._store).definition != definition:
                raise OutageError("a rebuild or restore began while the counts were being read")
            view = replace(view, names={**view.names, **self._catalogue_names})
            last, previous = self._latest(term.publisher)
        with stage("mine").time():
            same_method = last is not None and last.method == settings.mining.method
            mined = mine_counts(
                view,
                settings.mining,
                exclusions=exclusions,
                previous=previous if same_method else (),
            )
        info = SnapshotInfo(
            version=(last.version if last else 0) + 1,
            created=time.time(),
            method=settings.mining.method,
            baskets=round(view.size),
            itemsets=len(mined.itemsets),
            digest=digest_of(mined.itemsets),
            truncated=mined.truncated,
            notes=tuple(mined.itemsets.notes),
        )
        with stage("store").time():
            term.written = write_snapshot(
                self._store,
                term.lease.token,
                info,
                mined,
                window=settings.window,
                exclusions=exclusions,
                previous=previous,
                onto=term.written,
            )
        with stage("publish").time():
            sent = term.publisher.publish(mined.itemsets, info)
        term.source = f"{info.created}:{source}"
        model = Model(view, exclusions, mined)
        term.refitter.submit(partial(self._refit, term.lease, model, info.version, term.source))
        log.info(
            "published version %d: %d itemsets from %d baskets, %d sent, in %.2f s",
            *(info.version, info.itemsets, info.baskets, sent, time.monotonic() - started),
        )
        return info

    def _latest(self, publisher: Publisher) -> tuple[SnapshotInfo | None, Sequence[Itemset]]:
        """Redis's snapshot, unless Redis has lost writes and the topic's is newer."""
        stored = read_snapshot(self._store)
        if stored and stored[0].version >= publisher.version:
            return stored
        itemsets = sorted(publisher.replica.itemsets.values(), key=lambda own: -own.score)
        return publisher.replica.info, itemsets

    def _refit(self, lease: Lease, model: Model, version: int, source: str) -> None:
        write_model(self._store, lease.token, model, version)
        # Only now is all the work on these counts done, so that a successor may skip it.
        note_source(self._store, source)
