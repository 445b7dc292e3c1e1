"""The questions that can be asked, whatever holds the answers."""

from abc import abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stream_lism.mining.item_index import Entry, Lookup, Part
from stream_lism.mining.links import explanation
from stream_lism.mining.links.explanation import ItemProfile
from stream_lism.model.errors import InputError, NoSnapshotError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.items import cart_items, required_item
from stream_lism.model.results import Explanation, Itemset, Link, PairCounts, SnapshotInfo
from stream_lism.model.scope import Conditions, Scope, ScopeChoices
from stream_lism.model.tables import Found, check_range
from stream_lism.query.recommending import Recommending
from stream_lism.query.second_pass import SecondPassQueries
from stream_lism.settings.window import WindowSettings

if TYPE_CHECKING:
    import networkx as nx

    from stream_lism.analysis.pipeline import Analysis
    from stream_lism.baskets.batch import Baskets
    from stream_lism.counts.ledger import Ledger
    from stream_lism.mining.frequent.results import FrequentItemsets, Rules
    from stream_lism.mining.mined import Mined

Item = str | int


class Answers(Recommending, SecondPassQueries):
    """The queries of `Client` and `LocalClient`.

    An item is given by its id, or by a display name that belongs to one item only. A result is a
    list whose `notes` say why it is empty or cut short.
    """

    def itemsets(
        self, item: Item | None = None, *, top: int | None = None, offset: int = 0
    ) -> Found[Itemset]:
        """All the itemsets, or those that hold one item, best first."""
        check_range(top, offset)
        found = self._listed(item, top, offset)
        found.row_type = Itemset
        return found.about(*self._basis())

    def _listed(self, item: Item | None, top: int | None, offset: int) -> Found[Itemset]:
        if item is None:
            ranked = self._ranked(offset, top)
            ranked.first_rank = offset + 1
            return ranked
        entry, obstacle = self._entry(item, "itemsets", "overflow")
        if not entry.itemsets:
            return Found([], [obstacle or f"{entry.name} is in no itemset."])
        own, end = entry.itemsets, None if top is None else offset + top
        if entry.overflow and (end is None or end > len(own)):
            own = self._itemsets_of(entry.item, end)
        return Found(own)[offset:end]

    def explain(self, a: Item, b: Item) -> Explanation:
        """Why a pair is linked or not: its counts, and the stage that kept or dropped it."""
        lookup = self._look_up([required_item(a), required_item(b)], ("profile",))
        first, second = map(Entry.unambiguous, lookup.entries)
        a, b, calibration = first.item, second.item, lookup.calibration
        whole = mined = self._pair_counts(a, b, bulk=True)
        if calibration.shoppers and whole.together:
            mined = self._shopper_counts(a, b, calibration)
        elif not calibration.with_bulk:
            mined = self._pair_counts(a, b, bulk=False)
        scope = self.scope()
        ever = self._count_ever(a, b) if scope.where or scope.needs_times else whole.together
        one, other = (e.profile or ItemProfile(e.name or e.item) for e in (first, second))
        counts = explanation.Counted(whole, mined, ever, str(scope))
        return explanation.explain(a, b, counts, one, other, calibration)

    def _shopper_counts(self, a: str, b: str, calibration: explanation.Calibration) -> PairCounts:
        """The counts as mining has them, with the pair's distinct shoppers."""
        return self.analysis().counts.of_pair(a, b, bulk=calibration.with_bulk)

    def _count_ever(self, a: str, b: str) -> float:
        """The baskets that hold both, whatever their dates and attributes."""
        return self._in_scope(Scope(level=self.scope().level)).analysis().count([a, b])

    def count(self, a: Item, b: Item | None = None, *more: Item) -> float:
        """How many baskets hold all the items. It is whole, but under a half-life."""
        items = [required_item(item) for item in (a, b, *more) if item is not None]
        with suppress(NoSnapshotError):
            items = [entry.unambiguous().item for entry in self._look_up(items, ()).entries]
        return self._count(items)

    def links(self, items: Iterable[Item]) -> Found[Link]:
        """The edges of the consistency graph among these items."""
        entries = self._look_up(cart_items(items), ("profile",)).entries
        linked = {entry.item: entry.profile.links for entry in entries if entry.profile}
        found = (
            Link((a, b), links[b])
            for a, links in linked.items()
            for b in sorted(links.keys() & linked.keys())
            if a < b
        )
        return Found(found, row_type=Link).about(*self._basis())

    def frequent(self, min_support: float, **options: Any) -> "FrequentItemsets":
        """Frequent itemsets. `min_support` is a count, or a share below 1."""
        from stream_lism.mining.frequent.itemsets import frequent_itemsets

        baskets, sample = self.baskets()
        exclusions = self.exclusions()
        return frequent_itemsets(
            baskets, min_support, sample=sample, exclusions=exclusions, **options
        ).about(self.scope(), exclusions)

    def rules(self, min_support: float, min_confidence: float = 0.5, **options: Any) -> "Rules":
        """Association rules, with their support, confidence, interest and lift."""
        from stream_lism.mining.frequent.rules import association_rules

        baskets, sample = self.baskets()
        exclusions = self.exclusions()
        return association_rules(
            baskets, min_support, min_confidence, sample=sample, exclusions=exclusions, **options
        ).about(self.scope(), exclusions)

    def graph(self) -> "nx.Graph[str]":
        """The consistency graph. Nodes have `name` and `baskets`, edges `weight` and `count`."""
        return self._with_graph().graph()

    def write_graphml(self, path: str | Path) -> None:
        """Write the consistency graph as GraphML."""
        mined = self._with_graph()
        try:
            mined.write_graphml(path)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror or error}") from None

    def scoped(
        self,
        scope: Scope | None = None,
        *,
        level: str | Iterable[str] | None = None,
        where: Conditions | None = None,
        first_day: date | str | None = None,
        last_day: date | str | None = None,
        window_days: int | None = None,
        half_life_days: float | None = None,
    ) -> "Answers":
        """The same queries on fewer baskets, or at another level. They are mined when first asked.

        Give a `Scope` or its parts. Those that are not given stay as they are here.
        """
        window = WindowSettings().updated(days=window_days, half_life_days=half_life_days)
        parts = window.scope(level=level, where=where, first_day=first_day, last_day=last_day)
        if (scope or parts) == parts == Scope():
            return self
        own = self.scope()
        narrowed = own.narrowed(scope or Scope()).narrowed(parts)
        answers = self if narrowed == own else self._in_scope(narrowed)
        answers._availability = self._availability
        return answers

    def window(self) -> WindowSettings:
        """The stretch of time that counts and baskets are read from."""
        own = self.scope()
        return WindowSettings().updated(days=own.window_days, half_life_days=own.half_life_days)

    def ledger(self) -> "Ledger":
        """The scope's baskets, item by item, with the catalogue applied."""
        return self.analysis().leaves

    def baskets(self) -> "tuple[Baskets, float]":
        """The scope's baskets at its level, and what share of them was kept."""
        analysis = self.analysis()
        if not analysis.ledger.thinned:
            return analysis.ledger.baskets, 1.0
        return analysis.counts.baskets, analysis.counts.sample

    @abstractmethod
    def scope(self) -> Scope:
        """Which baskets the answers are about, and at which level."""

    @abstractmethod
    def choices(self) -> ScopeChoices:
        """The levels, views, attributes and dates that can be asked for."""

    @abstractmethod
    def view(self, name: str) -> "Answers":
        """The same queries on a scope that the worker keeps current."""

    @abstractmethod
    def analysis(self) -> "Analysis":
        """The scope's baskets as they are now, and all that can be worked out from them."""

    def _basis(self) -> tuple[Scope, Exclusions]:
        return self.scope(), self.exclusions()

    def _count(self, items: list[str]) -> float:
        return self.analysis().count(items)

    @abstractmethod
    def snapshot(self) -> SnapshotInfo:
        """Which version of the itemsets the answers come from."""

    @abstractmethod
    def itemset(self, id: str) -> Itemset | None:
        """The itemset with this id, unless it is retired."""

    @abstractmethod
    def item_names(self) -> dict[str, str]:
        """Every item's id, with its display name."""

    @abstractmethod
    def exclusions(self) -> Exclusions:
        """The items and patterns that are left out."""

    @abstractmethod
    def _ranked(self, offset: int, top: int | None) -> Found[Itemset]: ...

    @abstractmethod
    def _itemsets_of(self, item: str, end: int | None) -> list[Itemset]: ...

    @abstractmethod
    def _pair_counts(self, a: str, b: str | None, *, bulk: bool) -> PairCounts: ...

    @abstractmethod
    def _with_graph(self) -> "Mined": ...

    def _look_up_one(self, text: str, parts: tuple[Part, ...]) -> Lookup:
        """The first part answers a question; the others matter only if it is empty or cut."""
        return self._look_up([text], parts)

    def _entry(self, item: Item, *parts: Part) -> tuple[Entry, str | None]:
        """An item's entry, and the reason if it can have no results."""
        lookup = self._look_up_one(required_item(item), parts)
        entry = lookup.entries[0].unambiguous()
        return entry, lookup.obstacle(entry)
