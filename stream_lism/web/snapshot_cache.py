"""What the server keeps of the current snapshot, so that a request need not read it all again."""

import threading
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from fastapi import HTTPException

from stream_lism.model.changes import Change
from stream_lism.model.results import SnapshotInfo
from stream_lism.query.client import Client
from stream_lism.web.listing import Directory, Listing

if TYPE_CHECKING:
    from stream_lism.mining.frequent.results import Rules

MOST_RULE_ITEMS = 5
MOST_RULES = 100_000
MOST_IN_LINE = 4


class CachedSnapshot(Listing):
    """A snapshot's itemsets, and its other tables once somebody asks for them."""

    def __init__(self, client: Client, info: SnapshotInfo) -> None:
        found = client.itemsets()
        super().__init__(info, found)
        self.notes = found.notes
        self._client = client

    @cached_property
    def directory(self) -> Directory:
        return Directory(self._client.item_names(), self.itemsets)

    @cached_property
    def changes(self) -> list[Change]:
        return self._client.changes()


class SnapshotCache:
    """Holds the current snapshot. Each request first checks its version, so none is stale."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._cached: CachedSnapshot | None = None
        self._loading = threading.Lock()

    def current(self) -> CachedSnapshot:
        info, cached = self.client.snapshot(), self._cached
        if cached is not None and cached.info == info:
            return cached
        with self._loading:
            # Looks again after loading: the worker may have published in between.
            while self._cached is None or self._cached.info != info:
                cached = CachedSnapshot(self.client, info)
                if (info := self.client.snapshot()) == cached.info:
                    self._cached = cached
            return self._cached


class RuleCache:
    """The last few answers about rules. Each costs a pass over the baskets, so requests queue."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._line = threading.BoundedSemaphore(MOST_IN_LINE)
        self._turn = threading.Lock()
        self._remembered = lru_cache(maxsize=8)(self._work_out)

    def rules(self, min_support: float, min_confidence: float, max_size: int) -> "Rules":
        # A long queue would use up the threads that the other routes need.
        if not self._line.acquire(blocking=False):
            raise HTTPException(429, "other rules are being worked out; try again in a moment")
        try:
            with self._turn:
                snapshot = self._client.snapshot()
                return self._remembered(snapshot, min_support, min_confidence, max_size)
        finally:
            self._line.release()

    def _work_out(
        self, snapshot: SnapshotInfo, min_support: float, min_confidence: float, max_size: int
    ) -> "Rules":
        """`snapshot` is only the key under which the answer is kept."""
        return self._client.rules(min_support, min_confidence, max_size=max_size, limit=MOST_RULES)
