"""The queries that go back to the baskets with a fixed list of itemsets."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from datetime import date
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from stream_lism.model.analysis import Bundle, Comparison, Series, Tags, Trend
from stream_lism.model.errors import InputError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Itemset
from stream_lism.model.scope import Scope
from stream_lism.model.tables import Found, check_range

if TYPE_CHECKING:
    from stream_lism.analysis.pipeline import Analysis
    from stream_lism.query.answers import Answers

Row = TypeVar("Row")
Chosen = Itemset | str | Iterable[Itemset | str] | None


class SecondPassQueries(ABC):
    """The part of `Answers` that tells where, when and in which baskets itemsets are bought.

    An itemset is given as itself, or by its id or its name. It may come from another scope of the
    same level.
    """

    # The answers that these were narrowed from.
    _origin: "Answers | None" = None

    def weekly(self, itemsets: Chosen = None, *, top: int | None = None) -> Found[Series]:
        """Each itemset's reach week by week, and whether it is seasonal."""
        from stream_lism.analysis.seasons import weekly_series

        chosen, analysis = self._chosen(itemsets, top), self.analysis()
        rows = weekly_series(analysis.second_pass(chosen), chosen, analysis.scope.time_zone)
        notes = ["These baskets have no times."] if rows and not rows[0].weeks else chosen.notes
        return self._stated(Series, rows, notes)

    def compare(
        self, by: str, itemsets: Chosen = None, *, top: int | None = None
    ) -> Found[Comparison]:
        """Each itemset in each group of baskets: by an attribute, `week`, `month` or `weekday`."""
        from stream_lism.analysis.comparison import compare

        chosen, analysis = self._chosen(itemsets, top), self.analysis()
        rows, notes = compare(analysis.second_pass(chosen), chosen, by, analysis.scope.time_zone)
        return self._stated(Comparison, rows, [*notes, *chosen.notes])

    def trend(
        self,
        first_day: date | str | None = None,
        last_day: date | str | None = None,
        *,
        itemsets: Chosen = None,
        top: int | None = None,
    ) -> Found[Trend]:
        """The itemsets that rise in a period, the surest first, and then those that fall.

        The period is the scope's dates, or else the newest 28 days. It is set against the period
        before, and against a year earlier, whatever the scope's dates and window.
        """
        from stream_lism.analysis.trends import periods, trends

        check_range(top)
        chosen, analysis = self._chosen(itemsets, None), self.analysis()
        own, asked = analysis.scope, Scope.of(first_day=first_day, last_day=last_day)
        dates = asked if first_day or last_day else own
        if own.needs_times:
            analysis = self._in_scope(
                Scope(own.level, own.where, time_zone=own.time_zone)
            ).analysis()
        if not len(analysis.ledger):
            return self._stated(Trend, [], chosen.notes)
        second = analysis.second_pass(chosen)
        spans = periods(
            second.baskets, dates.first_day, dates.last_day, own.time_zone, analysis.now
        )
        rows, notes = trends(second, chosen, spans, own.time_zone)
        if top and len(rows) > top:
            notes.append(f"These are the surest {top:,} of {len(rows):,} that moved.")
        rows = sorted(
            rows[:top], key=lambda row: (row.direction or row.year_direction) == "falling"
        )
        return self._stated(Trend, rows, [*notes, *chosen.notes])

    def bundle(
        self, itemset: Itemset | str, size: int | None = None, *, top: int = 5
    ) -> Found[Bundle]:
        """The itemset's best few members to sell together, three by default, best first."""
        from stream_lism.analysis.bundles import best_bundles

        check_range(top)
        own, window = self.find_itemset(itemset), self.analysis().counts
        rows = best_bundles(window.baskets, own, size, top, window.stands_for)
        none = f"No {size or 2} of its members have been bought together by three shoppers."
        return self._stated(Bundle, rows, [] if rows else [none])

    def tag(self, data: Any = None, **options: object) -> Found[Tags]:
        """The itemsets that each basket shows, with the members that it holds and lacks.

        `data` and `options` are as for `LocalClient`. With no data, it tags the scope's baskets.
        """
        return self._stated(Tags, self.tags(data, **options), [])

    def tags(self, data: Any = None, **options: object) -> Iterator[Tags]:
        """The rows of `tag` one at a time, for more baskets than their rows would fit in memory."""
        from stream_lism.analysis.levels import at_level
        from stream_lism.analysis.tags import tag_baskets, with_own_ids
        from stream_lism.ingest.catalogue.catalogue import Catalogue
        from stream_lism.ingest.files.outcome import Reading
        from stream_lism.ingest.files.values import to_reading
        from stream_lism.settings.files import FileSettings

        itemsets, scope = self.itemsets(), self.scope()
        if data is None:
            return tag_baskets(self.analysis().counts.baskets, itemsets)
        if not isinstance(data, Reading):
            data = to_reading(data, FileSettings().updated(**options))
        baskets = with_own_ids(data.baskets) if data.ids_have_store else data.baskets
        if scope.rolls_up:
            known = self.analysis().whole.baskets
            columns: Any = known.categories, known.properties
            baskets = at_level(Catalogue({}, *columns).apply(baskets), scope.level)
        return tag_baskets(baskets, itemsets)

    def find_itemset(self, wanted: Itemset | str) -> Itemset:
        """The itemset with this id or name, here or else in all stores and dates.

        Raises InputError if there is none.
        """
        if isinstance(wanted, Itemset):
            return wanted
        name = wanted.strip().casefold()
        for answers in self._and_wider():
            if found := answers.itemset(wanted.strip()):
                return found
            named = [own for own in answers.itemsets() if own.name.casefold() == name]
            if len(named) == 1:
                return named[0]
            if named:
                raise InputError(
                    f"several itemsets are called {wanted}: give an id, as {named[0].id}"
                )
        raise InputError(
            f"no itemset has the id or name {wanted} in this scope ({self.scope()}):"
            " `itemsets` lists them"
        )

    def _and_wider(self) -> Iterator["SecondPassQueries"]:
        """These answers, and then those of the same level that a person narrowed them from."""
        yield self
        own = self.scope()
        if self._origin and self._origin.scope().level == own.level:
            yield from self._origin._and_wider()
        elif own.where or own.first_day or own.last_day:
            yield self._in_scope(replace(own, where={}, first_day=None, last_day=None))

    def _chosen(self, itemsets: Chosen, top: int | None) -> Found[Itemset]:
        check_range(top)
        if itemsets is None:
            found = self.itemsets(top=top)
            # Mining's notes matter here only if they say why there is nothing.
            return Found(found) if found else found
        listed = [itemsets] if isinstance(itemsets, Itemset | str) else list(itemsets)
        return Found(map(self.find_itemset, listed[:top]))

    def _stated(self, kind: type[Row], rows: Iterable[Row], notes: Iterable[str]) -> Found[Row]:
        return Found(rows, notes, kind).about(self.scope(), self.exclusions())

    @abstractmethod
    def itemsets(self, *, top: int | None = None) -> Found[Itemset]: ...

    @abstractmethod
    def itemset(self, id: str) -> Itemset | None: ...

    @abstractmethod
    def scope(self) -> Scope: ...

    @abstractmethod
    def analysis(self) -> "Analysis": ...

    @abstractmethod
    def _in_scope(self, scope: Scope) -> "Answers": ...

    @abstractmethod
    def exclusions(self) -> Exclusions: ...
