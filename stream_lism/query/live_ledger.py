"""The service's baskets with its catalogue applied, for a client that works on them itself."""

import threading
from dataclasses import replace

from stream_lism.analysis.scope import days_needed
from stream_lism.counts.ledger import Ledger
from stream_lism.ingest.catalogue.catalogue import Catalogue, load_catalogue
from stream_lism.model.scope import Scope
from stream_lism.settings.feed import CatalogueSettings
from stream_lism.storage.blocks.format import lineage_of
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.ledger.manifests import blocks_of, read_manifests
from stream_lism.storage.redis.ledger.reader import LedgerReader, newest_day_of
from stream_lism.storage.redis.snapshot.catalogue import read_catalogue, stored_digest


class LiveLedger:
    """A copy of the ledger that fetches only what has changed. Threads may share it.

    The catalogue is the worker's, unless `catalogue` names a file.
    """

    def __init__(self, store: Store, catalogue: CatalogueSettings) -> None:
        self._store, self._reader, self._lock = store, LedgerReader(store), threading.Lock()
        self._from_file = catalogue.path is not None
        self._digest, self._catalogue = (
            "",
            load_catalogue(catalogue) if self._from_file else Catalogue(),
        )
        self._last: tuple[object, Ledger] | None = None

    def read(self, scope: Scope) -> Ledger:
        """At least the days of the scope. While nothing changes, it is the same object."""
        with self._lock, redis_errors():
            if not self._from_file and stored_digest(self._store) != self._digest:
                self._digest, self._catalogue = read_catalogue(self._store)
            manifests = read_manifests(self._store)
            days = days_needed([scope], newest_day_of(manifests))
            state = lineage_of(list(blocks_of(manifests))), self._digest, days
            if self._last is None or self._last[0] != state:
                self._last = None
                ledger = self._reader.read(*days)
                self._last = state, replace(ledger, baskets=self._catalogue.apply(ledger.baskets))
            return self._last[1]
