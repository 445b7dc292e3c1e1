"""The worker: under a lease, turns the counts into a snapshot in Redis and on the output topic."""

import hashlib
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from stream_lism.analysis.calendar import date_of
from stream_lism.analysis.pipeline import Analysis
from stream_lism.analysis.scope import days_needed
from stream_lism.counts.executor import THREADS
from stream_lism.counts.ledger import Ledger
from stream_lism.model.errors import InputError, LismError, OutageError, SettingsError
from stream_lism.model.scope import Scope
from stream_lism.service import metrics
from stream_lism.service.catalogue_file import CatalogueFile
from stream_lism.service.publication import Publication
from stream_lism.service.publisher import Publisher, ensure_output_topic
from stream_lism.service.refitter import Refitter
from stream_lism.service.role import Role
from stream_lism.settings.loading import Settings
from stream_lism.settings.views import MISSIONS_VIEW
from stream_lism.storage.blocks.format import lineage_of
from stream_lism.storage.kafka.broker import Broker
from stream_lism.storage.redis.connection import RedisFull, Store, redis_errors, refuse_eviction
from stream_lism.storage.redis.ledger.definition import Definition, level_warnings, read_feed
from stream_lism.storage.redis.ledger.manifests import (
    Manifest,
    blocks_of,
    is_rebuilding,
    read_manifests,
)
from stream_lism.storage.redis.ledger.reader import LedgerReader, newest_day_of
from stream_lism.storage.redis.snapshot.exclusions import read_exclusions
from stream_lism.storage.redis.snapshot.given_names import read_given_names
from stream_lism.storage.redis.snapshot.lease import Lease
from stream_lism.storage.redis.snapshot.tables import (
    read_info,
)
from stream_lism.storage.redis.snapshot.views import keep_views, read_views
from stream_lism.storage.redis.snapshot.worker_notes import (
    note_problem,
    note_source,
    read_worker_notes,
)

if TYPE_CHECKING:
    from stream_lism.service.dask_executor import DaskExecutor

log = logging.getLogger(__name__)

_NAP_SECONDS = 0.25


@dataclass
class _Leadership:
    """A stretch as the active worker, which any outage ends.

    `source` is a digest of all that the last snapshots were made from. `view_problems` say why
    some views could not be made.
    """

    lease: Lease
    main: Publication
    source: str
    views: dict[str, Publication] = field(default_factory=dict)
    view_problems: list[str] = field(default_factory=list)
    refitter: Refitter = field(default_factory=Refitter)
    dask: "DaskExecutor | None" = None

    @property
    def publications(self) -> list[Publication]:
        return [self.main, *self.views.values()]


class Worker(Role):
    """With `once`, it stops after one look at the counts, and any failure is raised."""

    def __init__(
        self, settings: Settings, broker: Broker, store: Store, *, once: bool = False
    ) -> None:
        super().__init__("worker", settings, broker, store, one_off=once)
        self._once = once
        self._catalogue = CatalogueFile(settings.catalogue)
        self._scope = settings.scope()
        self._views = {
            name: self._scope.narrowed(view.scope()) for name, view in settings.views.items()
        }
        self._reader = LedgerReader(store)
        self._leadership: _Leadership | None = None
        self._warnings: list[str] = []
        self._next_look = 0.0
        self._standing_by_since: float | None = None

    def start(self) -> None:
        refuse_eviction(self._store)
        read_feed(self._store)
        ensure_output_topic(self._settings.kafka, self._broker)

    def step(self) -> None:
        try:
            active = self._leadership or self._take_over()
            if active and time.monotonic() >= self._next_look:
                self._next_look = time.monotonic() + self._settings.worker.interval_seconds
                self._look(active)
                if self._once:
                    active.refitter.finish()
                    self.stop()
            if active:
                active.refitter.resume()
        except BaseException:
            self.close()
            raise
        until_look = self._next_look - time.monotonic() if active else _NAP_SECONDS
        self._stop.wait(min(_NAP_SECONDS, until_look))

    def warnings(self) -> list[str]:
        return self._warnings

    def close(self) -> None:
        active, self._leadership, self._next_look = self._leadership, None, 0.0
        metrics.ACTIVE.set(0)
        self.failure = ""
        if active:
            for publication in active.publications:
                publication.close()
            if active.dask:
                active.dask.close()
            active.lease.release()

    def _take_over(self) -> _Leadership | None:
        lease = Lease(self._store, self._settings.worker.lease_seconds)
        try:
            if lease.acquire():
                source = read_worker_notes(self._store).source
                main = self._publication(lease, "", self._settings.kafka.output_topic)
                self._leadership = _Leadership(lease, main, source)
        finally:
            if not self._leadership:
                lease.release()
        if self._leadership:
            log.info("this worker is now the active one")
            metrics.ACTIVE.set(1)
            self._standing_by_since = None
        else:
            self._stand_by()
        return self._leadership

    def _stand_by(self) -> None:
        if self._standing_by_since is None:
            log.info("standing by: another worker is active")
            self._warnings = []
            self._standing_by_since = time.monotonic()
            self._reader = LedgerReader(self._store)
        waited = time.monotonic() - self._standing_by_since
        if self._once and waited > self._settings.worker.lease_seconds + 1:
            raise LismError("another worker is active, and it publishes the snapshots")

    def _look(self, active: _Leadership) -> None:
        """Recompute if need be. A failure that is no outage leaves the last snapshot in place."""
        try:
            with redis_errors():
                problem = self._recompute_if_changed(active)
                mixed_levels = level_warnings(self._store, self._settings.catalogue.level)
            self.failure = ""
            self._warnings = [
                *filter(None, [self._catalogue.problem, active.refitter.problem]),
                *active.view_problems,
                *mixed_levels,
                *(text for own in active.publications for text in own.warnings),
            ]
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

    def _recompute_if_changed(self, active: _Leadership) -> str:
        """Returns what holds a snapshot up, if anything does."""
        active.lease.confirm()
        store, settings = self._store, self._settings
        definition, manifests = read_feed(store).definition, read_manifests(store)
        blocks, info = list(blocks_of(manifests)), active.main.intact_info()
        if definition.restoring:
            return "a restore has begun and not finished"
        if is_rebuilding(definition, manifests):
            return "a rebuild is waiting for the consumers to catch up"
        if not blocks and not info:
            return "no baskets are counted yet"

        self._catalogue.refresh()
        exclusions, given_names = read_exclusions(store), read_given_names(store)
        catalogue = self._catalogue.packed.digest
        rules = repr([settings.mining, catalogue, sorted(exclusions.entries), given_names])
        inputs = repr([lineage_of(blocks), rules, self._scope, settings.views])
        source = hashlib.sha256(inputs.encode()).hexdigest()[:16]
        if info and active.source == f"{info.created}:{source}" and self._views_are_intact(active):
            return ""
        active.refitter.submit(None)
        active.main.skip_refit()
        ledger = self._read(active, definition, manifests)
        main = Analysis(
            ledger,
            self._scope,
            settings.mining,
            exclusions,
            given_names=given_names,
            executor=active.dask or THREADS,
        )
        first_day = min((own.day for own in blocks if own.baskets), default=None)
        self._recompute(active, main, rules, first_day)
        info = read_info(store)
        active.source = f"{info and info.created}:{source}"
        active.refitter.submit(partial(self._refit, active.publications, active.source))
        return ""

    def _read(
        self, active: _Leadership, definition: Definition, manifests: Sequence[Manifest]
    ) -> Ledger:
        """The days that some scope needs, with the catalogue applied."""
        with metrics.STAGE_SECONDS.labels("read").time():
            days = days_needed([self._scope, *self._views.values()], newest_day_of(manifests))
            if dask := self._dask(active):
                dask.forget_ledger()
            ledger = self._reader.read(*days)
            if dask:
                dask.use_ledger(ledger.baskets, self._reader.sources())
            if read_feed(self._store).definition != definition:
                raise OutageError("a rebuild or restore began while the counts were being read")
            return replace(ledger, baskets=self._catalogue.packed.catalogue.apply(ledger.baskets))

    def _dask(self, active: _Leadership) -> "DaskExecutor | None":
        """The cluster, if there is one. Dask's workers cannot read a store in this process."""
        address = self._settings.worker.scheduler
        if address and not active.dask and not self._store.in_process:
            try:
                from stream_lism.service.dask_executor import DaskExecutor
            except ImportError:
                raise SettingsError(
                    "worker.scheduler needs an extra; in a clone: pip install '.[dask]'"
                ) from None
            active.dask = DaskExecutor(address, self._settings.redis, self._store)
        return active.dask

    def _recompute(
        self, active: _Leadership, main: Analysis, rules: str, first_day: int | None
    ) -> None:
        """The order matters: subscribers of the main results never wait for a view."""
        choices, views = main.choices, self._views
        if choices.mission_level and choices.mission_level != self._scope.level:
            missions = self._scope.narrowed(Scope(level=choices.mission_level))
            views = {MISSIONS_VIEW: missions} | views
        choices = msgspec.structs.replace(choices, views=tuple(views))
        if first_day is not None and self._scope.window_days:
            choices = msgspec.structs.replace(choices, first_day=date_of(first_day))

        self._catalogue.packed.publish(self._store, active.lease.token)
        active.main.publish(main, choices)
        keep_views(self._store, views)
        self._open_views(active, views)
        active.view_problems = []
        for name, scope in views.items():
            view, publication = main.in_scope(scope), active.views[name]
            try:
                if not publication.is_made_from(inputs := (rules, scope, view.fingerprint())):
                    publication.publish(view, inputs=inputs)
            except InputError as error:
                active.view_problems.append(f"the view {name} cannot be made: {error}")
                log.warning("%s", active.view_problems[-1])

    def _views_are_intact(self, active: _Leadership) -> bool:
        if not active.views:
            self._open_views(active, read_views(self._store))
        broken = sum(not own.intact_info() for own in active.views.values())
        return broken <= len(active.view_problems) and self._views.keys() <= active.views.keys()

    def _open_views(self, active: _Leadership, names: Mapping[str, Scope]) -> None:
        for name in active.views.keys() - names.keys():
            active.views.pop(name).close()
        for name in names.keys() - active.views.keys():
            topic = self._settings.topic_of_view(name) if name in self._views else None
            active.views[name] = self._publication(active.lease, name, topic)

    def _publication(self, lease: Lease, view: str, topic: str | None) -> Publication:
        kafka = self._settings.kafka.model_copy(update={"output_topic": topic})
        publisher = Publisher(kafka, self._broker, self.ownership) if topic else None
        return Publication(self._store.view(view), lease.token, publisher)

    def _refit(self, publications: Sequence[Publication], source: str) -> None:
        for publication in publications:
            publication.refit()
        # Only now is all the work on these counts done, so that a successor may skip it.
        note_source(self._store, source)
