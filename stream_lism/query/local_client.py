"""Answers from baskets at hand, with no server. Each step runs when it is first needed."""

import time
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from stream_lism.baskets.batch import Baskets
from stream_lism.mining.item_index import (
    Entry,
    Lookup,
    Part,
    Positions,
    ids_by_name,
    positions_by_item,
)
from stream_lism.mining.links.explanation import Calibration
from stream_lism.model.errors import InputError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.items import clean_item
from stream_lism.model.results import Found, Itemset, PairCounts, SnapshotInfo
from stream_lism.query.answers import Answers, Item
from stream_lism.settings.feed import CatalogueSettings
from stream_lism.settings.files import FileSettings
from stream_lism.settings.mining import MiningSettings
from stream_lism.settings.window import WindowSettings

if TYPE_CHECKING:
    from stream_lism.counts.window import WindowCounts
    from stream_lism.mining.mined import Mined
    from stream_lism.mining.suggestions.fit import Model
    from stream_lism.settings.loading import Settings


class LocalClient(Answers):
    """The queries of `Client`, on a path, a data frame or any iterable of baskets.

    `options` are the settings of `[mining]` and `[files]`, such as `method` or `item_column`.
    `notes` tells how a file or frame was understood.

    >>> LocalClient([["tea", "jam"], ["tea", "milk"]]).count("tea")
    2
    """

    def __init__(
        self,
        data: Any,
        *,
        exclude: Item | Iterable[Item] = (),
        window_days: int | None = None,
        half_life_days: float | None = None,
        catalogue: str | Path | None = None,
        level: str | None = None,
        **options: object,
    ) -> None:
        for_files = {key: options.pop(key) for key in FileSettings.model_fields if key in options}
        self._mining = MiningSettings().updated(**options)
        self._window = WindowSettings().updated(days=window_days, half_life_days=half_life_days)
        entries = [exclude] if isinstance(exclude, str | int) else exclude
        self._exclusions = Exclusions(filter(None, map(clean_item, entries)))
        self._baskets, self.notes = _read(data, FileSettings().updated(**for_files), self._window)
        if catalogue or level:
            from stream_lism.ingest.catalogue.levels import load_catalogue

            chosen = CatalogueSettings().updated(path=catalogue, level=level)
            self._baskets = load_catalogue(chosen).apply(self._baskets)
        self._created = time.time()
        self._entries: dict[tuple[str, tuple[Part, ...]], Entry] = {}

    @classmethod
    def from_settings(
        cls, baskets: Baskets, settings: "Settings", exclude: Iterable[Item] = ()
    ) -> Self:
        """A client on baskets that are already read, with the service's mining and window."""
        client = cls(baskets, exclude=exclude)
        client._mining, client._window = settings.mining, settings.window
        return client

    @cached_property
    def mined(self) -> "Mined":
        """All that mining found, with its `quality` after each round and its `calibration`."""
        from stream_lism.mining.pipeline import mine_counts

        return mine_counts(self._view_to_mine, self._mining, exclusions=self._exclusions)

    def snapshot(self) -> SnapshotInfo:
        from stream_lism.storage.kafka.output_messages import digest_of

        itemsets = self.mined.itemsets
        return SnapshotInfo(
            version=1,
            created=self._created,
            method=self._mining.method,
            baskets=len(self._view_to_mine.baskets),
            itemsets=len(itemsets),
            digest=digest_of(itemsets),
            truncated=self.mined.truncated,
            notes=tuple(itemsets.notes),
        )

    def itemset(self, id: str) -> Itemset | None:
        return self._by_id.get(id)

    def item_names(self) -> dict[str, str]:
        return dict(self._names)

    def window(self) -> WindowSettings:
        return self._window

    def baskets(self) -> tuple[Baskets, float]:
        return self._baskets if self._window.everything else self._view.baskets, 1.0

    def exclusions(self) -> Exclusions:
        return self._exclusions

    def _ranked(self, offset: int, top: int | None) -> Found[Itemset]:
        itemsets = self.mined.itemsets
        return Found(itemsets[offset : None if top is None else offset + top], itemsets.notes)

    def _itemsets_of(self, item: str, end: int | None) -> list[Itemset]:
        listed, rest = self._positions
        return [self.mined.itemsets[at] for at in (listed[item] + rest[item])[:end]]

    def _look_up(self, texts: list[str], parts: tuple[Part, ...]) -> Lookup:
        return Lookup(
            [self._entries.get((text, parts)) or self._new_entry(text, parts) for text in texts],
            self._exclusions,
            self.mined.calibration if "profile" in parts else Calibration(),
            self._model.popular if "weights" in parts else None,
        )

    def _pair_counts(self, a: str, b: str | None, *, bulk: bool) -> PairCounts:
        counts = self._view_to_mine.everything if bulk else self._view.ordinary
        return counts.of_pair(a, b or a)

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
            found["itemsets"] = [self.mined.itemsets[at] for at in listed.get(item, ())]
            found["overflow"] = len(rest.get(item, ()))
        if "weights" in parts:
            found["weights"] = self._model.row(item)
            found["substitutes"] = self.mined.substitutes.get(item, ())
        elif {"related", "substitutes", "profile"} & {*parts} and (
            profile := self.mined.profile(item)
        ):
            found.update(related=profile.related, substitutes=profile.substitutes, profile=profile)
        return self._entries.setdefault((text, parts), Entry(item, self._names[item], **found))

    @cached_property
    def _view(self) -> "WindowCounts":
        from stream_lism.counts.window import count_window

        return count_window(self._baskets, self._window, self._created)

    @cached_property
    def _view_to_mine(self) -> "WindowCounts":
        """The paper's method keeps bulk orders, so it gains nothing from counting them apart."""
        from stream_lism.counts.pairs import NO_COUNTS, count
        from stream_lism.counts.window import WindowCounts

        if self._mining.method != "paper" or not self._window.everything:
            return self._view
        return WindowCounts(
            count(self._baskets), NO_COUNTS, self._baskets, names=self._baskets.names
        )

    @cached_property
    def _model(self) -> "Model":
        from stream_lism.mining.suggestions.fit import fit_model

        return fit_model(self._view, self._exclusions)

    @cached_property
    def _names(self) -> dict[str, str]:
        baskets, _ = self.baskets()
        return {item: baskets.names.get(item) or item for item in baskets.items}

    @cached_property
    def _ids(self) -> tuple[dict[str, str], dict[str, list[str]]]:
        return ids_by_name(self._names)

    @cached_property
    def _positions(self) -> tuple[Positions, Positions]:
        return positions_by_item(self.mined.itemsets)

    @cached_property
    def _by_id(self) -> dict[str, Itemset]:
        return {itemset.id: itemset for itemset in self.mined.itemsets}


def _read(data: Any, settings: FileSettings, window: WindowSettings) -> tuple[Baskets, list[str]]:
    if isinstance(data, Baskets):
        return data, []
    from stream_lism.ingest.files.values import to_reading

    reading = to_reading(data, settings)
    if reading.why_no_times and not window.everything:
        raise InputError(reading.why_no_times)
    return reading.baskets, reading.notes
