"""Answers from baskets at hand, with no server. Each step runs when it is first needed."""

import time
from collections.abc import Callable, Iterable
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from stream_lism.analysis.pipeline import Analysis
from stream_lism.baskets.batch import Baskets
from stream_lism.counts.ledger import Ledger
from stream_lism.mining.item_index import (
    RECOMMENDING,
    Entry,
    Lookup,
    Part,
    Positions,
    ids_by_name,
    positions_by_item,
)
from stream_lism.mining.links.explanation import Calibration
from stream_lism.mining.suggestions.array_scores import ArrayScores
from stream_lism.model.errors import InputError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.items import clean_item
from stream_lism.model.results import Itemset, PairCounts, SnapshotInfo
from stream_lism.model.scope import Conditions, Scope, ScopeChoices
from stream_lism.model.tables import Found
from stream_lism.query.answers import Answers, Item
from stream_lism.settings.feed import CatalogueSettings
from stream_lism.settings.files import FileSettings
from stream_lism.settings.mining import MiningSettings
from stream_lism.settings.window import WindowSettings

if TYPE_CHECKING:
    from stream_lism.mining.mined import Mined

_NOT_CALIBRATED = Calibration()


class LocalClient(Answers):
    """The queries of `Client`, on paths, a data frame or any iterable of baskets.

    `options` are the settings of `[mining]` and `[files]`, such as `method` or `item_column`.
    `notes` tells how a file or frame was understood.

    >>> LocalClient([["tea", "jam"], ["tea", "milk"]]).count("tea")
    2
    """

    _scoring = ArrayScores

    def __init__(
        self,
        data: Any,
        *,
        exclude: Item | Iterable[Item] = (),
        catalogue: str | Path | None = None,
        level: str | Iterable[str] | None = None,
        where: Conditions | None = None,
        first_day: date | str | None = None,
        last_day: date | str | None = None,
        window_days: int | None = None,
        half_life_days: float | None = None,
        time_zone: str | None = None,
        **options: object,
    ) -> None:
        for_files = {key: options.pop(key) for key in FileSettings.model_fields if key in options}
        mining = MiningSettings().updated(**options)
        window = WindowSettings().updated(
            days=window_days, half_life_days=half_life_days, time_zone=time_zone
        )
        scope = window.scope(level=level, where=where, first_day=first_day, last_day=last_day)
        baskets, notes = _read(data, FileSettings().updated(**for_files), scope)
        if catalogue:
            from stream_lism.ingest.catalogue.catalogue import load_catalogue

            chosen = CatalogueSettings().updated(path=catalogue, level=",".join(scope.level))
            baskets = load_catalogue(chosen).apply(baskets)
        analysis = analysis_of(baskets, scope, mining, exclude)
        self._attach(scope, lambda: analysis)
        self.notes = notes

    @classmethod
    def of(
        cls, scope: Scope, analyse: Callable[[], Analysis], origin: Answers | None = None
    ) -> Self:
        """A client on an analysis of `scope`, which is made when it is first needed.

        `origin` gives other scopes, for an analysis that may hold only the days of its own.
        """
        client = cls.__new__(cls)
        client._attach(scope, analyse)
        client._origin = origin
        return client

    def _attach(self, scope: Scope, analyse: Callable[[], Analysis]) -> None:
        self._scope, self._analyse, self._created = scope, analyse, time.time()
        self._entries: dict[tuple[str, tuple[Part, ...]], Entry] = {}
        self.notes = []

    def __repr__(self) -> str:
        return f"<LocalClient of {self._scope}>"

    @property
    def mined(self) -> "Mined":
        """All that mining found, with its `quality` after each round and its `calibration`."""
        return self._analysis.mined

    def analysis(self) -> Analysis:
        return self._analysis

    def scope(self) -> Scope:
        return self._scope

    def choices(self) -> ScopeChoices:
        return self._analysis.choices

    def view(self, name: str) -> Answers:
        raise InputError(f"only a running service keeps views such as {name}")

    def snapshot(self) -> SnapshotInfo:
        return self._analysis.snapshot_info(1, self._created)

    def itemset(self, id: str) -> Itemset | None:
        return self._by_id.get(id)

    def item_names(self) -> dict[str, str]:
        return dict(self._names)

    def exclusions(self) -> Exclusions:
        return self._analysis.exclusions

    def _in_scope(self, scope: Scope) -> Answers:
        if self._origin:
            return self._origin._in_scope(scope)
        return LocalClient.of(scope, lambda: self._analysis.in_scope(scope), self)

    def _ranked(self, offset: int, top: int | None) -> Found[Itemset]:
        return self._analysis.itemsets[offset : None if top is None else offset + top]

    def _itemsets_of(self, item: str, end: int | None) -> list[Itemset]:
        listed, rest = self._positions
        return [self._analysis.itemsets[at] for at in (listed[item] + rest[item])[:end]]

    def _look_up(self, texts: list[str], parts: tuple[Part, ...]) -> Lookup:
        assortment = None
        if not RECOMMENDING.isdisjoint(parts):
            model = self._analysis.model
            assortment = model.assortment if "weights" in parts else model.sales
        return Lookup(
            [self._entries.get((text, parts)) or self._new_entry(text, parts) for text in texts],
            self.exclusions(),
            self.mined.calibration if "profile" in parts else _NOT_CALIBRATED,
            assortment,
            version=1,
        )

    def _pair_counts(self, a: str, b: str | None, *, bulk: bool) -> PairCounts:
        return self._analysis.counts.of_pair(a, b or a, bulk=bulk)

    def _with_graph(self) -> "Mined":
        return self.mined

    def _new_entry(self, text: str, parts: tuple[Part, ...]) -> Entry:
        ids, namesakes = self._ids
        item = ids.get(text, text)
        if item not in self._names:
            return Entry(text, namesakes=namesakes.get(text, ()))
        found: dict[str, Any] = {}
        if "itemsets" in parts:
            listed, rest = self._positions
            found["itemsets"] = [self._analysis.itemsets[at] for at in listed.get(item, ())]
            found["overflow"] = len(rest.get(item, ()))
        if "weights" in parts:
            found["weights"] = self._analysis.model.row(item)
        if "substitutes" in parts:
            found["substitutes"] = self._analysis.model.substitutes.of(item)
        if ("related" in parts or "profile" in parts) and (profile := self.mined.profile(item)):
            found.update(related=profile.related, profile=profile)
        return self._entries.setdefault((text, parts), Entry(item, self._names[item], **found))

    @cached_property
    def _analysis(self) -> Analysis:
        return self._analyse()

    @cached_property
    def _names(self) -> dict[str, str]:
        baskets, _ = self.baskets()
        return {item: baskets.names.get(item) or item for item in baskets.items}

    @cached_property
    def _ids(self) -> tuple[dict[str, str], dict[str, list[str]]]:
        return ids_by_name(self._names)

    @cached_property
    def _positions(self) -> tuple[Positions, Positions]:
        return positions_by_item(self._analysis.itemsets)

    @cached_property
    def _by_id(self) -> dict[str, Itemset]:
        return {itemset.id: itemset for itemset in self._analysis.itemsets}


def analysis_of(
    baskets: Baskets, scope: Scope, mining: MiningSettings, exclude: Item | Iterable[Item] = ()
) -> Analysis:
    """An analysis of baskets that were just read."""
    entries = [exclude] if isinstance(exclude, str | int) else exclude
    exclusions = Exclusions(filter(None, map(clean_item, entries)))
    return Analysis(Ledger(baskets), scope, mining, exclusions, now=time.time())


def _read(data: Any, settings: FileSettings, scope: Scope) -> tuple[Baskets, list[str]]:
    if isinstance(data, Baskets):
        return data, []
    from stream_lism.ingest.files.values import to_reading

    reading = to_reading(data, settings.within(scope))
    if reading.why_no_times and scope.needs_times:
        raise InputError(reading.why_no_times)
    return reading.baskets, reading.notes
