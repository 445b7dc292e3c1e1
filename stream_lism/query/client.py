"""Answers from a running service, read from its Redis."""

from typing import TYPE_CHECKING, Self

from stream_lism.mining.item_index import Lookup, Part
from stream_lism.model.changes import Change
from stream_lism.model.errors import InputError, NoSnapshotError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Found, Itemset, PairCounts, SnapshotInfo, Status
from stream_lism.model.scope import Scope, ScopeChoices
from stream_lism.query.answers import Answers
from stream_lism.settings.loading import load_settings
from stream_lism.settings.mining import MiningSettings
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.redis.connection import Store, open_store
from stream_lism.storage.redis.ledger.live_counts import live_counts
from stream_lism.storage.redis.snapshot import tables as snapshots
from stream_lism.storage.redis.snapshot.exclusions import read_exclusions
from stream_lism.storage.redis.snapshot.lookups import Lookups
from stream_lism.storage.redis.status import read_status
from stream_lism.storage.redis.unavailable import StoredAvailability

if TYPE_CHECKING:
    from stream_lism.analysis.pipeline import Analysis
    from stream_lism.baskets.batch import Baskets
    from stream_lism.mining.mined import Mined


class Client(Answers):
    """Queries the service's current snapshot and live counts. Threads may share one client.

    `url` and `prefix` default to `LISM_REDIS__URL` and `LISM_REDIS__PREFIX`. Counts and baskets
    come from the window that the snapshot was mined with, unless another is given.
    """

    def __init__(
        self,
        url: str | None = None,
        prefix: str | None = None,
        *,
        window_days: int | None = None,
        half_life_days: float | None = None,
    ) -> None:
        window = WindowSettings().updated(days=window_days, half_life_days=half_life_days)
        store = open_store(load_settings().redis.updated(url=url, prefix=prefix))
        self._attach(store, None if window.everything else window)

    @classmethod
    def from_store(cls, store: Store, *, window: WindowSettings | None = None) -> Self:
        """A client on a connection that is already open."""
        client = cls.__new__(cls)
        client._attach(store, window)
        return client

    def _attach(self, store: Store, window: WindowSettings | None) -> None:
        self._store, self._window, self._lookups = store, window, Lookups(store)
        self._availability = StoredAvailability(store)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def status(self) -> Status:
        """The feed's totals and health."""
        return read_status(self._store)

    def changes(self) -> list[Change]:
        """The itemsets lately added, changed or retired, newest version first."""
        return snapshots.read_changes(self._store)

    def snapshot(self) -> SnapshotInfo:
        return snapshots.read_about(self._store).info

    def itemset(self, id: str) -> Itemset | None:
        return snapshots.read_itemset(self._store, id)

    def item_names(self) -> dict[str, str]:
        return snapshots.read_names(self._store)

    def window(self) -> WindowSettings:
        if self._window is not None:
            return self._window
        try:
            return WindowSettings(**snapshots.read_about(self._store).window)
        except NoSnapshotError:
            return WindowSettings()

    def baskets(self) -> "tuple[Baskets, float]":
        from stream_lism.storage.redis.ledger.reader import read_baskets

        return read_baskets(self._store, self.window())

    def scope(self) -> Scope:
        return self.window().scope()

    def choices(self) -> ScopeChoices:
        return self.analysis().choices

    def view(self, name: str) -> Answers:
        raise InputError(f"there is no view called {name}")

    def analysis(self) -> "Analysis":
        return self._analysis_of(Scope())

    def _analysis_of(self, scope: Scope) -> "Analysis":
        from stream_lism.analysis.pipeline import Analysis
        from stream_lism.counts.ledger import Ledger

        return Analysis(Ledger(self.baskets()[0]), scope, MiningSettings(), self.exclusions())

    def _in_scope(self, scope: Scope) -> Answers:
        from stream_lism.query.local_client import LocalClient

        return LocalClient.of(scope, lambda: self._analysis_of(scope))

    def _basis(self) -> tuple[Scope, Exclusions]:
        about = self._lookups.about or snapshots.read_about(self._store)
        return WindowSettings.model_construct(**about.window).scope(), about.exclusions

    def _count(self, items: list[str]) -> float:
        if len(items) > 2:
            return super()._count(items)
        counts = self._pair_counts(items[0], items[1] if items[1:] else None, bulk=True)
        return counts.together if items[1:] else counts.occurrences[0]

    def exclusions(self) -> Exclusions:
        return read_exclusions(self._store)

    def _ranked(self, offset: int, top: int | None) -> Found[Itemset]:
        info, itemsets = snapshots.read_top(self._store, offset, top)
        return Found(itemsets, info.notes)

    def _itemsets_of(self, item: str, end: int | None) -> list[Itemset]:
        return snapshots.read_itemsets_of(self._store, item, end)

    def _look_up(self, texts: list[str], parts: tuple[Part, ...]) -> Lookup:
        return self._lookups.read(texts, parts)

    def _look_up_one(self, text: str, parts: tuple[Part, ...]) -> Lookup:
        return self._lookups.read_one(text, parts)

    def _pair_counts(self, a: str, b: str | None, *, bulk: bool) -> PairCounts:
        return live_counts(self._store, a, b, self.window(), bulk=bulk)

    def _with_graph(self) -> "Mined":
        """The live counts, mined here with the snapshot's settings."""
        from stream_lism.mining.pipeline import mine_counts
        from stream_lism.storage.redis.ledger.reader import read_window

        used = snapshots.read_about(self._store).calibration
        settings = MiningSettings().updated(
            method=used.method,
            measure=used.scale.measure,
            smoothing=used.scale.smoothing,
            min_count=used.min_count,
            min_consistency=used.min_consistency,
            max_itemsets=1,
        )
        view = read_window(self._store, self.window())
        return mine_counts(view, settings, exclusions=self.exclusions())
