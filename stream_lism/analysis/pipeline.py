"""One scope of a ledger, from its baskets to its results. Files and the worker both come here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from stream_lism.analysis.levels import at_level, level_names, mission_level
from stream_lism.analysis.scope import in_scope, scope_choices
from stream_lism.baskets.batch import Baskets, concatenate
from stream_lism.baskets.ragged import starts_of
from stream_lism.baskets.shoppers import without_shared_cards
from stream_lism.counts.ledger import Ledger, ThinnedDay
from stream_lism.counts.pairs import count
from stream_lism.counts.window import WindowCounts, basket_weights, count_window
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Itemset, SnapshotInfo, digest_of
from stream_lism.model.scope import Scope, ScopeChoices
from stream_lism.model.tables import Found
from stream_lism.settings.mining import MiningSettings
from stream_lism.settings.window import WindowSettings

if TYPE_CHECKING:
    from stream_lism.mining.mined import Mined
    from stream_lism.mining.suggestions.fit import Model


@dataclass(frozen=True)
class Analysis:
    """What is known of one scope. Each step runs when it is first needed, and only once.

    `whole` is every basket, item by item, with the catalogue applied. Mining starts from the
    `previous` itemsets, and `given_names` are the names that people gave to itemsets, by id.
    """

    whole: Ledger
    scope: Scope
    settings: MiningSettings
    exclusions: Exclusions
    previous: Sequence[Itemset] = ()
    given_names: Mapping[str, str] = field(default_factory=dict)
    now: float = np.inf

    @property
    def leaves(self) -> Ledger:
        """The scope's baskets, item by item."""
        return self._picked[0]

    @cached_property
    def ledger(self) -> Ledger:
        """The scope's baskets, at its level."""
        leaves, level = self.leaves, self.scope.level
        if not self.scope.rolls_up:
            return leaves
        return Ledger(at_level(leaves.baskets, level), _thinned_at_level(leaves, level))

    @cached_property
    def counts(self) -> WindowCounts:
        return count_window(self.ledger.baskets, self._decay)

    @cached_property
    def mined(self) -> "Mined":
        from stream_lism.mining.pipeline import mine_counts

        return mine_counts(
            self.counts, self.settings, exclusions=self.exclusions, previous=self.previous
        )

    @cached_property
    def itemsets(self) -> Found[Itemset]:
        """The finished itemsets, best first."""
        found, names = self.mined.itemsets, self.given_names
        named = (
            msgspec.structs.replace(own, name=names[own.id]) if own.id in names else own
            for own in found
        )
        return Found(named if names else found, [*self._picked[1], *found.notes])

    @cached_property
    def model(self) -> "Model":
        from stream_lism.mining.suggestions.fit import fit_model

        return fit_model(self.counts, self.exclusions)

    @cached_property
    def choices(self) -> ScopeChoices:
        return msgspec.structs.replace(
            scope_choices(self.whole, self.scope.time_zone),
            levels=level_names(self.whole.baskets),
            mission_level=mission_level(self.whole.baskets),
        )

    def snapshot_info(self, version: int, created: float) -> SnapshotInfo:
        return SnapshotInfo(
            version=version,
            created=created,
            method=self.settings.method,
            baskets=len(self.leaves),
            itemsets=len(self.itemsets),
            digest=digest_of(self.itemsets),
            truncated=self.mined.truncated,
            notes=tuple(self.itemsets.notes),
        )

    def count(self, items: Sequence[str]) -> float:
        """The baskets that hold all these items. It is whole, but under a half-life."""
        ledger = self.ledger
        holding = _holding(ledger.baskets, items)
        if not self.scope.half_life_days and not ledger.thinned:
            return int(holding.sum())
        total = float(basket_weights(ledger.baskets, self._decay, np.inf)[holding].sum())
        days = [own.day for own in ledger.thinned]
        newest = max([*days, int(np.nanmax(ledger.baskets.times, initial=0)) // 86_400])
        for own in ledger.thinned:
            if len(items) > 2:
                held = _holding(own.sample, items).sum() / own.share
            else:
                pair = own.counts.of_pair(items[0], items[-1])
                held = pair.together if len(items) == 2 else pair.occurrences[0]
            total += held * self._decay.weight(newest - own.day)
        return total if self.scope.half_life_days else round(total)

    @property
    def _decay(self) -> WindowSettings:
        return WindowSettings().updated(half_life_days=self.scope.half_life_days)

    @cached_property
    def _picked(self) -> tuple[Ledger, list[str]]:
        ledger, notes = in_scope(self.whole, self.scope, self.now)
        baskets, on_cards = without_shared_cards(ledger.baskets)
        return replace(ledger, baskets=baskets), notes + on_cards


def _thinned_at_level(ledger: Ledger, level: Sequence[str]) -> list[ThinnedDay]:
    """Pair counts cannot be rolled up, so these days' are estimated from their samples.

    Days that were counted at the level already keep their exact counts.
    """
    if not ledger.thinned:
        return []
    samples = concatenate([own.sample for own in ledger.thinned])
    columns = {name: getattr(ledger.baskets, name) for name in ("categories", "properties")}
    rolled = at_level(replace(samples, **columns), level)
    if rolled.items == samples.items:
        return list(ledger.thinned)
    starts = starts_of(np.array([len(own.sample) for own in ledger.thinned]))
    days = (rolled.select(np.arange(*span)) for span in pairwise(starts))
    return [
        replace(own, sample=sample, counts=count(sample).scaled(1 / own.share))
        for own, sample in zip(ledger.thinned, days, strict=True)
    ]


def _holding(baskets: Baskets, items: Sequence[str]) -> np.ndarray:
    wanted = np.fromiter(map(set(items).__contains__, baskets.items), bool, len(baskets.items))
    lines = np.flatnonzero(wanted[baskets.members])
    held = np.bincount(np.searchsorted(baskets.starts, lines, "right") - 1, minlength=len(baskets))
    return np.asarray(held == len(items))
