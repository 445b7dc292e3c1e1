"""One scope of a ledger, from its baskets to its results. Files and the worker both come here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import msgspec
import numpy as np
import xxhash
from msgspec import structs

from stream_lism.analysis.levels import (
    Level,
    at_level,
    level_names,
    level_of,
    mission_level,
    rolled_up,
)
from stream_lism.analysis.scope import in_scope, scope_choices
from stream_lism.analysis.showing import SecondPass
from stream_lism.analysis.sizing import Sizing
from stream_lism.baskets.batch import concatenate
from stream_lism.baskets.ragged import starts_of
from stream_lism.baskets.shoppers import digests_lost, without_shared_cards
from stream_lism.baskets.texts import Texts
from stream_lism.counts.executor import THREADS, Executor
from stream_lism.counts.ledger import Ledger, ThinnedDay
from stream_lism.counts.pairs import count
from stream_lism.counts.window import WindowCounts, count_window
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
    executor: Executor = THREADS

    @property
    def leaves(self) -> Ledger:
        """The scope's baskets, item by item."""
        return self._picked[0]

    @cached_property
    def ledger(self) -> Ledger:
        """The scope's baskets, at its level."""
        leaves = self.leaves
        if self._level is None:
            return leaves
        thinned = _thinned_at_level(leaves, self.scope.level)
        return Ledger(rolled_up(leaves.baskets, self._level), thinned)

    @cached_property
    def counts(self) -> WindowCounts:
        return count_window(self.ledger, self._decay, executor=self.executor)

    @cached_property
    def mined(self) -> "Mined":
        from stream_lism.mining.pipeline import mine_counts

        mined = mine_counts(
            self.counts, self.settings, exclusions=self.exclusions, previous=self.previous
        )
        calibration = structs.replace(mined.calibration, shared_cards=self._picked[2])
        return replace(mined, calibration=calibration)

    @cached_property
    def itemsets(self) -> Found[Itemset]:
        """The finished itemsets, best first."""
        mined, names = self.mined.itemsets, self.given_names
        # Thinned days have no products to tell of, once they are rolled up.
        level = None if self.ledger.thinned else self._level
        paper, zone = self.settings.method == "paper", self.scope.time_zone
        second = self.second_pass(mined)
        sizing = Sizing(second, self.leaves.baskets, level, self.exclusions, zone, paper)
        found = sizing.finish(mined, {own.id: own.name for own in self.previous})
        named = (
            msgspec.structs.replace(own, name=names[own.id]) if own.id in names else own
            for own in found
        )
        return Found(named if names else found, [*self._picked[1], *mined.notes])

    @cached_property
    def model(self) -> "Model":
        from stream_lism.mining.suggestions.fit import Model

        return Model(self.counts, self.exclusions, self.mined)

    @cached_property
    def choices(self) -> ScopeChoices:
        return msgspec.structs.replace(
            scope_choices(self.whole, self.scope.time_zone),
            levels=level_names(self.whole.baskets),
            mission_level=mission_level(self.whole.baskets),
        )

    def second_pass(self, itemsets: Sequence[Itemset]) -> SecondPass:
        """The scope's baskets, to be matched with any itemsets of its level."""
        window, members = self.counts, [own.items for own in itemsets]
        return SecondPass(window.baskets, members, window.stands_for, window.executor)

    def in_scope(self, scope: Scope) -> "Analysis":
        """The same baskets and rules, for another scope."""
        return replace(self, scope=scope, previous=())

    def has_inputs_of(self, other: "Analysis") -> bool:
        """Whether the two would give the same results."""
        ours, theirs = (
            (id(own.whole), own.scope, own.settings, own.exclusions.entries, own.given_names)
            for own in (self, other)
        )
        return ours == theirs

    def fingerprint(self) -> int:
        """A digest of the scope's baskets, which changes whenever they do."""
        baskets, digest = self.leaves.baskets, xxhash.xxh3_64(b"%d" % len(self.leaves))
        columns = [Texts.of(baskets.items).words, baskets.starts, baskets.members, baskets.times]
        if baskets.shoppers is not None:
            columns.append(np.unique(baskets.shoppers.codes, return_inverse=True)[1])
        for column in columns if baskets.amounts is None else [*columns, baskets.amounts]:
            digest.update(np.ascontiguousarray(column).data)
        digest.update(msgspec.msgpack.encode(list(map(baskets.names.get, baskets.items))))
        return digest.intdigest()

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
        total = self.counts.count(items)
        return total if self.scope.half_life_days else round(total)

    @cached_property
    def _level(self) -> Level | None:
        return level_of(self.leaves.baskets, self.scope.level)

    @property
    def _decay(self) -> WindowSettings:
        return WindowSettings().updated(half_life_days=self.scope.half_life_days)

    @cached_property
    def _picked(self) -> tuple[Ledger, list[str], tuple[int, ...]]:
        ledger, notes = in_scope(self.whole, self.scope, self.now)
        baskets, on_cards = without_shared_cards(ledger.baskets)
        return (
            replace(ledger, baskets=baskets),
            notes + on_cards,
            digests_lost(ledger.baskets, baskets),
        )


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
