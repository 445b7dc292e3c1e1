"""What the server keeps of each scope's snapshot, so that a request need not work it out again."""

import threading
import time
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar

from msgspec.structs import replace

from stream_lism.model.errors import InputError
from stream_lism.model.results import SnapshotInfo
from stream_lism.model.scope import ITEM_LEVEL, Scope
from stream_lism.query.answers import Answers
from stream_lism.query.client import Client
from stream_lism.settings.views import MISSIONS_VIEW
from stream_lism.web.listing import Directory, Listing, item_sales
from stream_lism.web.replies import Stated

Value = TypeVar("Value")
# Waits for a request's turn in the queue of costly work.
Turn = Callable[[], AbstractContextManager[None]]

MOST_SCOPES = 8
MOST_RESULTS = 64
# Which items sell best changes slowly, and counting them reads every basket.
SALES_HOLD_SECONDS = 600


class CachedSnapshot:
    """One scope's answers as of one published snapshot, with the results already worked out."""

    def __init__(self, answers: Answers, published: SnapshotInfo) -> None:
        self.answers = answers
        self.published = published
        self.checked = time.monotonic()
        self.stated = Stated.of(answers)
        self.sales: tuple[float, dict[str, int]] | None = None
        self._reading = threading.Lock()
        self._listing: Listing | None = None
        self._names: dict[str, str] | None = None
        # Each key's list is empty until its result is known.
        self._results: Callable[[Hashable], list[Any]] = lru_cache(MOST_RESULTS)(lambda _: [])

    def listing(self) -> Listing:
        with self._reading:
            while self._listing is None:
                info, found = self.answers.snapshot(), self.answers.itemsets()
                if self.answers.snapshot() == info:  # Or else the worker published in between.
                    self._listing = Listing(info, found)
            return self._listing

    def item_names(self) -> dict[str, str]:
        with self._reading:
            if self._names is None:
                self._names = self.answers.item_names()
            return self._names

    def result(self, key: Hashable, work: Callable[[], Value], turn: Turn) -> Value:
        """A known result at once; otherwise after a turn, by when someone may have asked too."""
        known: list[Value] = self._results(key)
        if not known:
            with turn():
                if not known:
                    known.append(work())
        return known[0]

    def directory(self, turn: Turn) -> Directory:
        def build() -> Directory:
            if not self.sales or time.monotonic() - self.sales[0] > SALES_HOLD_SECONDS:
                self.sales = time.monotonic(), item_sales(self.answers)
            return Directory(self.item_names(), self.sales[1])

        return self.result("directory", build, turn)


@dataclass
class _Slot:
    """The place of one scope's latest `CachedSnapshot`."""

    cached: CachedSnapshot | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class SnapshotCache:
    """The latest `CachedSnapshot` of the scopes that were last asked for."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._slots = lru_cache(MOST_SCOPES)(lambda view, scope: _Slot())

    def sources(self, view: str | None, scope: Scope) -> tuple[Answers, Client]:
        """A scope's answers, and the published snapshot that they are or that they narrow.

        The worker keeps some scopes current. Any other is mined here, from the ledger.
        """
        source = self._client.view(view) if view else self._client
        if scope.level == (ITEM_LEVEL,) and not source.scope().level:
            scope = replace(scope, level=())
        answers = source.scoped(scope)
        if not (view or isinstance(answers, Client)) and (missions := self._missions()):
            answers = missions if missions.scope() == answers.scope() else answers
        return answers, answers if isinstance(answers, Client) else source

    def _missions(self) -> Client | None:
        """The view that the worker keeps at the level of the missions, if there are categories."""
        try:
            return self._client.view(MISSIONS_VIEW)
        except InputError:
            return None

    def current(self, view: str | None, scope: Scope, turn: Turn, stale: float) -> CachedSnapshot:
        """It is checked against Redis, unless that was done in the last `stale` seconds."""
        slot = self._slots(view, scope)
        if (seen := slot.cached) and time.monotonic() - seen.checked < stale:
            return seen
        answers, publisher = self.sources(view, scope)
        kept, published = answers is publisher, publisher.snapshot()
        if seen and seen.published == published:
            seen.checked = time.monotonic()
            return seen
        with slot.lock if kept else turn():
            if (last := slot.cached) and last is not seen and _no_older(last, published):
                return last
            cached = CachedSnapshot(answers, published)
            cached.sales = last.sales if last else None
            if not kept:
                cached.listing()
            slot.cached = cached
            return cached


def _no_older(cached: CachedSnapshot, published: SnapshotInfo) -> bool:
    return cached.published.created >= published.created
