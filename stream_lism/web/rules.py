"""Association rules over HTTP. They cost a pass over the baskets, so requests take turns."""

import threading
from functools import lru_cache
from typing import TYPE_CHECKING

from fastapi import HTTPException

from stream_lism.model.results import SnapshotInfo
from stream_lism.query.client import Client

if TYPE_CHECKING:
    from stream_lism.mining.frequent.results import Rules

MOST_RULE_ITEMS = 5
MOST_RULES = 100_000
MOST_IN_LINE = 4


class RuleDesk:
    """Works out one answer at a time, and keeps the last few so that paging is free."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._line = threading.BoundedSemaphore(MOST_IN_LINE)
        self._turn = threading.Lock()
        self._remembered = lru_cache(maxsize=8)(self._work_out)

    def rules(self, min_support: float, min_confidence: float, max_size: int) -> "Rules":
        # A long line would use up the threads that the other routes need.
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
