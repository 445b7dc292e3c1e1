"""Imported history: loading it into its own partition, and looking after it there."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.days import SECONDS_PER_DAY, newest_day
from stream_lism.baskets.ragged import Integers, batches
from stream_lism.baskets.repeats import ANONYMOUS, Digests, grain_of, id_digests, made_up_ids
from stream_lism.model.errors import InputError
from stream_lism.model.items import MAX_BASKET_ITEMS
from stream_lism.settings.loading import Settings
from stream_lism.storage.blocks.making import new_blocks
from stream_lism.storage.blocks.merging import LARGEST_BLOCK
from stream_lism.storage.redis.connection import RedisFull, Store, redis_errors
from stream_lism.storage.redis.ledger.attributes import AttributeLimits
from stream_lism.storage.redis.ledger.definition import (
    IMPORTS,
    list_partitions,
    read_feed,
    redefine,
)
from stream_lism.storage.redis.ledger.intake import Intake
from stream_lism.storage.redis.ledger.item_tables import StoredTables
from stream_lism.storage.redis.ledger.manifests import (
    Superseded,
    read_manifests,
    until_undisturbed,
)
from stream_lism.storage.redis.ledger.overlap import Overlap
from stream_lism.storage.redis.ledger.partition import StoredPartition
from stream_lism.storage.redis.ledger.rebuild import open_partition
from stream_lism.storage.redis.ledger.retention import expire_idle_partitions
from stream_lism.storage.redis.ledger.shopper_digests import shopper_key

# With room for the last basket, so that each part is one block.
_LINES_AT_ONCE = LARGEST_BLOCK - MAX_BASKET_ITEMS - 2
# Looking after imported history takes a consumer at most one part in this many of its time.
_UPKEEP_SHARE = 10
_UPKEEP_SECONDS = 0.5
_QUIET_SECONDS = 30


@dataclass
class Imported:
    """How many of a file's baskets were `added`, and why the others were left out."""

    added: int = 0
    repeats: int = 0
    in_feed: int = 0
    expired: int = 0
    forgotten: int = 0
    warnings: set[str] = field(default_factory=set)


class Import:
    """Loads one file's baskets, a block at a time. If it is cut short, it can be run again."""

    def __init__(self, store: Store, settings: Settings, baskets: Baskets) -> None:
        self._store, self._retention_days, self._now = store, settings.retention.days, time.time()
        with redis_errors():
            if read_feed(store).definition.restoring:
                raise InputError("a restore has begun and not finished")
            self._baskets = shopper_key(store, settings.shoppers).hide(baskets)
        self._grain = grain_of(baskets.times)
        self._ids = _ids(baskets, self._grain)
        dated = baskets.times[baskets.times <= self._now + SECONDS_PER_DAY]
        days, counts = np.unique(dated.clip(min=0) // SECONDS_PER_DAY, return_counts=True)
        self._newest = newest_day(days.astype(np.int64), counts, self._now // SECONDS_PER_DAY)
        self._limits, self._result = AttributeLimits(store), Imported()
        self._writer: tuple[StoredPartition, Intake] | None = None

    def run(self, advance: Callable[[int], None] = lambda _: None) -> Imported:
        """`advance` hears of each further number of baskets that is done."""
        with redis_errors():
            redefine(self._store, lambda definition: definition)
            list_partitions(self._store, {IMPORTS})
            self._tables = StoredTables(self._store).write_changes(self._baskets)
        before, order = self._covered(), self._baskets.times.argsort(kind="stable")
        for start, end in batches(self._baskets.sizes[order] + 1, _LINES_AT_ONCE):
            until_undisturbed(lambda: self._write(order[start:end]))  # noqa: B023
            advance(end - start)
        until_undisturbed(ImportedHistory(self._store, None).settle)
        self._result.in_feed = min(max(0, self._covered() - before), self._result.added)
        self._result.added -= self._result.in_feed
        return self._result

    def _write(self, positions: Integers) -> None:
        (stored, intake), self._writer = self._writer or self._open(), None
        baskets, warnings = self._limits.apply(self._baskets.select(positions))
        # As in a file that is mined, a basket with no time is as new as the newest.
        undated = (self._newest + 0.5) * SECONDS_PER_DAY if self._newest else self._now
        arrivals = np.where(np.isnan(baskets.times), undated, self._now)
        grains = np.full(len(positions), self._grain)
        change = intake.plan(baskets, arrivals, {"id": self._ids[positions], "grain": grains})
        blocks = list(new_blocks(change.added, self._now, self._tables))
        stored.write(stored.progress, blocks, amended=change.amended)
        result, self._writer = self._result, (stored, intake)
        self._tables = {} if blocks else self._tables
        result.added += sum(block.info.baskets for block in blocks)
        result.repeats += change.repeats
        result.expired += change.expired
        result.forgotten += change.forgotten
        result.warnings.update(warnings)

    def _open(self) -> tuple[StoredPartition, Intake]:
        stored = open_partition(self._store, IMPORTS, read_feed(self._store).definition.epoch)
        newest = max(
            self._newest, *(own.progress.newest_day for own in read_manifests(self._store))
        )
        stored.write(replace(stored.progress, newest_day=newest))
        return stored, Intake(stored, self._retention_days)

    def _covered(self) -> int:
        with redis_errors():
            blocks = StoredPartition(self._store, IMPORTS).blocks
        return sum(info.rows - info.removals for info in blocks if info.covered)


class ImportedHistory:
    """The upkeep of history that no feed adds to: retention, overlap with the feeds, and merges."""

    def __init__(self, store: Store, retention_days: int | None) -> None:
        self._store, self._retention_days = store, retention_days
        self._open: tuple[StoredPartition, Overlap] | None = None
        self._rest_until = 0.0

    def tend(self) -> None:
        """Do a short stretch of what is due. Any consumer may, so a lost race is no matter."""
        if (started := time.monotonic()) >= self._rest_until:
            with suppress(Superseded, RedisFull):
                self.settle(started + _UPKEEP_SECONDS, time.time() - _QUIET_SECONDS)
            self._rest_until = started + _UPKEEP_SHARE * (time.monotonic() - started)

    def settle(self, deadline: float = np.inf, quiet_since: float = np.inf) -> None:
        feed, (known, self._open) = read_feed(self._store), (self._open, None)
        if feed.definition.restoring:
            return
        oldest = expire_idle_partitions(self._store, self._retention_days)
        if IMPORTS not in feed.partitions:
            return
        epoch = feed.definition.epoch
        if not (known and known[0].is_current() and known[0].progress.epoch >= epoch):
            stored = open_partition(self._store, IMPORTS, epoch)
            known = stored, Overlap(stored)
        stored, overlap = known
        stored.expire(oldest)
        for _ in overlap.steps(time.time()) if stored.blocks else ():
            if time.monotonic() > deadline:
                break
        while time.monotonic() < deadline and stored.merge_some(quiet_since=quiet_since):
            pass
        self._open = known


def _ids(baskets: Baskets, grain: int) -> Digests:
    """The ids' digests. A basket with no id gets one that a second import gives it too."""
    ids = id_digests(baskets)
    if (anonymous := ids == ANONYMOUS).any():
        ids[anonymous] = made_up_ids(baskets.keep(anonymous), grain)
    return ids
