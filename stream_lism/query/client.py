"""Answers from a running service, read from its Redis."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from stream_lism.mining.item_index import Lookup, Part
from stream_lism.mining.links.explanation import Calibration
from stream_lism.model.changes import Change
from stream_lism.model.errors import InputError, NoSnapshotError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Itemset, PairCounts, SnapshotInfo, Status
from stream_lism.model.scope import Scope, ScopeChoices
from stream_lism.model.tables import Found
from stream_lism.query.answers import Answers
from stream_lism.settings.feed import CatalogueSettings
from stream_lism.settings.loading import load_settings
from stream_lism.settings.mining import MiningSettings
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.redis.connection import Store, open_store
from stream_lism.storage.redis.snapshot import given_names
from stream_lism.storage.redis.snapshot import tables as snapshots
from stream_lism.storage.redis.snapshot.exclusions import read_exclusions
from stream_lism.storage.redis.snapshot.lookups import Lookups
from stream_lism.storage.redis.snapshot.views import read_views
from stream_lism.storage.redis.status import read_status
from stream_lism.storage.redis.unavailable import StoredAvailability

if TYPE_CHECKING:
    from stream_lism.analysis.pipeline import Analysis
    from stream_lism.mining.mined import Mined
    from stream_lism.query.live_ledger import LiveLedger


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
        store = open_store(load_settings(only="redis").redis.updated(url=url, prefix=prefix))
        self._attach(store, None if window.everything else window)

    @classmethod
    def from_store(
        cls,
        store: Store,
        *,
        window: WindowSettings | None = None,
        catalogue: CatalogueSettings | None = None,
    ) -> Self:
        """A client on a connection that is already open. It needs no `catalogue` of its own."""
        client = cls.__new__(cls)
        client._attach(store, window, catalogue)
        return client

    def _attach(
        self,
        store: Store,
        window: WindowSettings | None,
        catalogue: CatalogueSettings | None = None,
        main: "Client | None" = None,
    ) -> None:
        self._store, self._window, self._lookups = store, window, Lookups(store)
        self._availability = StoredAvailability(store)
        self._catalogue = catalogue or CatalogueSettings.model_construct()
        self._main, self._origin = main or self, main
        self._last_analysis: Analysis | None = None

    def __repr__(self) -> str:
        keys = self._store.keys
        return f"<Client of {keys.prefix}{keys.view and f', view {keys.view}'}>"

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def status(self) -> Status:
        """The feed's totals and health."""
        return read_status(self._store)

    def changes(self) -> Found[Change]:
        """The itemsets lately added, changed or retired, newest version first."""
        return Found(snapshots.read_changes(self._store), row_type=Change)

    def snapshot(self) -> SnapshotInfo:
        return snapshots.read_about(self._store).info

    def itemset(self, id: str) -> Itemset | None:
        return snapshots.read_itemset(self._store, id)

    def item_names(self) -> dict[str, str]:
        return snapshots.read_names(self._store)

    def scope(self) -> Scope:
        about = self._about()
        scope = about.scope if about else Scope.of(level=self._catalogue.level)
        if (window := self._window) is None:
            return scope
        return replace(scope, window_days=window.days, half_life_days=window.half_life_days)

    def choices(self) -> ScopeChoices:
        return snapshots.read_choices(self._main._store)

    def view(self, name: str) -> "Client":
        if name not in (views := read_views(self._store)):
            known = f"it keeps {', '.join(views)}" if views else "define it as [views.NAME]"
            raise InputError(f"the worker keeps no view called {name}: {known}")
        client = Client.__new__(Client)
        client._attach(self._store.view(name), self._window, self._catalogue, self._main)
        return client

    def analysis(self) -> "Analysis":
        fresh, last = self._analysis_of(self.scope()), self._last_analysis
        if last is None or not fresh.has_inputs_of(last):
            last = self._last_analysis = fresh
        return last

    def given_names(self) -> dict[str, str]:
        """The names that people have given to itemsets, by id."""
        return given_names.read_given_names(self._store)

    def set_name(self, itemset: str, text: str) -> Itemset:
        """Name an itemset of any view, by its id or present name, from the next snapshot on."""
        for client in [self, self._main, *map(self.view, read_views(self._store))]:
            named = [client.itemset(itemset)]
            if named == [None] and client._about():
                named = [own for own in client.itemsets() if own.name == itemset]
            if len(named) > 1:
                raise InputError(f"several itemsets are called {itemset}; give the id of one")
            if named and named[0]:
                given_names.give_name(self._store, named[0].id, text)
                return named[0]
        self.snapshot()
        raise InputError(f"no itemset has the id or name {itemset}; `itemsets` lists them")

    def remove_name(self, itemset: str) -> bool:
        """Take a given name away, by the itemset's id or by that name. Tells if there was one."""
        ids = [id for id, text in self.given_names().items() if itemset in (id, text)]
        return sum(given_names.remove_name(self._store, id) for id in ids) > 0

    def _about(self) -> snapshots.About | None:
        try:
            return snapshots.read_about(self._store)
        except NoSnapshotError:
            return None

    @cached_property
    def _ledger(self) -> "LiveLedger":
        from stream_lism.query.live_ledger import LiveLedger

        return LiveLedger(self._store, self._catalogue)

    def _analysis_of(self, scope: Scope) -> "Analysis":
        """The live baskets, to be mined here with the worker's settings."""
        from stream_lism.analysis.pipeline import Analysis

        about = self._about()
        return Analysis(
            self._main._ledger.read(scope),
            scope,
            MiningSettings(**about.mining if about else {}),
            self.exclusions(),
            given_names=self.given_names(),
        )

    def _in_scope(self, scope: Scope) -> Answers:
        from stream_lism.query.local_client import LocalClient

        return LocalClient.of(scope, lambda: self._analysis_of(scope), self)

    def _basis(self) -> tuple[Scope, Exclusions]:
        about = self._lookups.about or self._about()
        return (about.scope, about.exclusions) if about else (Scope(), Exclusions())

    def _count(self, items: list[str]) -> float:
        if len(items) > 2 or not _has_stored_counts(self.scope()):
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
        if _has_stored_counts(scope := self.scope()):
            return self._live_counts(a, b, self.window(), bulk=bulk)
        from stream_lism.query.local_client import LocalClient

        return LocalClient.of(scope, self.analysis)._pair_counts(a, b, bulk=bulk)

    def _shopper_counts(self, a: str, b: str, calibration: Calibration) -> PairCounts:
        if not _has_stored_counts(self.scope()):
            return super()._shopper_counts(a, b, calibration)
        bulk, cards = calibration.with_bulk, calibration.shared_cards
        return self._live_counts(a, b, self.window(), bulk=bulk, shared_cards=cards)

    def _live_counts(
        self, a: str, b: str | None, window: WindowSettings, **options: Any
    ) -> PairCounts:
        # The queries that read only the snapshot start faster without numpy.
        from stream_lism.storage.redis.ledger.live_counts import live_counts

        return live_counts(self._store, a, b, window, **options)

    def _count_ever(self, a: str, b: str) -> float:
        if self.scope().rolls_up:
            return super()._count_ever(a, b)
        return self._live_counts(a, b, WindowSettings()).together

    def _with_graph(self) -> "Mined":
        self.snapshot()
        return self.analysis().mined


def _has_stored_counts(scope: Scope) -> bool:
    """The consumers count the items as they were sold, by UTC day alone."""
    return not (scope.rolls_up or scope.where or scope.first_day or scope.last_day)
