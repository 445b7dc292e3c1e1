"""One scope's results as the active worker keeps them: a snapshot in Redis, and a topic."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace

from stream_lism.analysis.pipeline import Analysis
from stream_lism.model.results import Itemset, SnapshotInfo
from stream_lism.model.scope import ScopeChoices
from stream_lism.service import metrics
from stream_lism.service.publisher import Publisher
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.snapshot.model import write_model
from stream_lism.storage.redis.snapshot.tables import (
    Written,
    read_info,
    read_snapshot,
    write_snapshot,
)

log = logging.getLogger(__name__)


class Publication:
    """The main results or a view. `store` has its keys, and `token` is the worker's lease.

    The suggestion model is fitted later than the rest is published, by `refit`.
    """

    def __init__(self, store: Store, token: str, publisher: Publisher | None) -> None:
        self.publisher = publisher
        self._store, self._token = store, token
        self._written: Written | None = None
        self._unfitted: list[tuple[Analysis, int]] = []
        self._made_from: tuple[object, SnapshotInfo] | None = None

    @property
    def warnings(self) -> list[str]:
        return self.publisher.warnings if self.publisher else []

    def intact_info(self) -> SnapshotInfo | None:
        """The version in Redis, if the topic holds exactly that version too."""
        info = read_info(self._store)
        return info if info and (not self.publisher or self.publisher.holds(info)) else None

    def is_made_from(self, inputs: object) -> bool:
        return self._made_from is not None and self._made_from == (inputs, self.intact_info())

    def publish(
        self, analysis: Analysis, choices: ScopeChoices | None = None, inputs: object = None
    ) -> None:
        """The order matters: Redis checks the lease, and only then does the topic hear."""
        stage, started = metrics.STAGE_SECONDS.labels, time.monotonic()
        last, previous = self._latest()
        with stage("mine").time():
            if last and last.method == analysis.settings.method:
                analysis = replace(analysis, previous=previous)
            info = analysis.snapshot_info((last.version if last else 0) + 1, time.time())
        with stage("store").time():
            self._written = write_snapshot(
                self._store, self._token, info, analysis, choices, previous, self._written
            )
        with stage("publish").time():
            sent = self.publisher.publish(analysis.itemsets, info) if self.publisher else 0
        self._made_from, self._unfitted = (inputs, info), [(analysis, info.version)]
        view = self._store.keys.view
        log.log(
            logging.DEBUG if view else logging.INFO,
            "published version %d%s: %d itemsets from %d baskets, %d sent, in %.2f s",
            *(info.version, view and f" of the view {view}", info.itemsets, info.baskets, sent),
            time.monotonic() - started,
        )

    def refit(self) -> None:
        """Safe beside `publish` on another thread, which only ever replaces the list."""
        waiting = self._unfitted
        for analysis, version in waiting[:]:
            write_model(self._store, self._token, analysis.model, version)
        waiting.clear()

    def skip_refit(self) -> None:
        """Let go of baskets that are about to be replaced."""
        self._unfitted = []

    def close(self) -> None:
        if self.publisher:
            self.publisher.close()

    def _latest(self) -> tuple[SnapshotInfo | None, Sequence[Itemset]]:
        """Redis's snapshot, unless Redis has lost writes and the topic's is newer."""
        stored, publisher = read_snapshot(self._store), self.publisher
        if publisher is None or (stored and stored[0].version >= publisher.version):
            return stored or (None, ())
        itemsets = sorted(publisher.replica.itemsets.values(), key=lambda own: -own.score)
        return publisher.replica.info, itemsets
