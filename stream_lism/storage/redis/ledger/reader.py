"""The whole ledger at one point in time, kept up to date by fetching only what is new."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from stream_lism.baskets.batch import Baskets, concatenate
from stream_lism.baskets.days import SECONDS_PER_DAY, newest_day
from stream_lism.counts.ledger import Ledger, ThinnedDay
from stream_lism.counts.window import WindowCounts, count_window
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.blocks.codec import BOOKKEEPING, PAIR_COUNTS, decode, present
from stream_lism.storage.blocks.format import Block, BlockInfo
from stream_lism.storage.blocks.format_1 import decode_thinned
from stream_lism.storage.blocks.joining import BasketJoiner
from stream_lism.storage.blocks.merging import weight_of
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.ledger.item_tables import read_tables, with_tables
from stream_lism.storage.redis.ledger.manifests import (
    Manifest,
    Superseded,
    baskets_by_day,
    blocks_of,
    naming_damage,
    read_blocks,
    read_manifests,
    until_undisturbed,
)


class _Part(NamedTuple):
    """Some days of a block, with the rows that it had at that lineage."""

    block_id: str
    lineage: int
    first_day: float
    last_day: float


class StoredRows(NamedTuple):
    """Where the baskets from `start` to `end` of a ledger came from: some days of a block."""

    partition: int
    info: BlockInfo
    first_day: float
    last_day: float
    start: int
    end: int


class LedgerReader:
    """Reads the ledger. It keeps what it last read, and fetches only blocks that differ from that.

    The baskets come in no set order, with digests for shoppers and no ids. Each one's time is on
    the day that it is stored under. Callers share the arrays with it, and must not change them.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._baskets = concatenate([])
        self._rows_of: dict[_Part, tuple[int, int]] = {}
        self._thinned: dict[str, ThinnedDay] = {}
        self._listed: list[tuple[int, BlockInfo]] = []

    def read(self, first_day: int | None = None, last_day: int | None = None) -> Ledger:
        """Every basket, or those from the first UTC day to the last, counted from 1970."""
        first = -math.inf if first_day is None else first_day
        last = math.inf if last_day is None else last_day
        until_undisturbed(lambda: self._catch_up(first, last))
        # Names are stored before their baskets, so reading them last finds them all.
        with redis_errors():
            tables = read_tables(self._store)
        return Ledger(with_tables(self._baskets, tables), list(self._thinned.values()))

    def sources(self) -> list[StoredRows]:
        """The blocks of the baskets that were last read, in their order."""
        listed = {info.id: (partition, info) for partition, info in self._listed}
        return [
            StoredRows(*listed[part.block_id], part.first_day, part.last_day, *rows)
            for part, rows in self._rows_of.items()
        ]

    def _catch_up(self, first: float, last: float) -> None:
        listed = self._listed = [
            (manifest.partition, info)
            for manifest in read_manifests(self._store)
            for info in manifest.blocks.values()
            if info.baskets and info.overlaps(first, last)
        ]
        parts = {
            info.id: _Part(info.id, info.lineage, max(first, info.day), min(last, info.last_day))
            for _, info in listed
            if not info.thinning
        }
        wanted = set(parts.values())
        self._thinned = {
            own.id: self._thinned[own.id] for _, own in listed if own.id in self._thinned
        }
        unread = [
            (partition, info)
            for partition, info in listed
            if parts.get(info.id) not in self._rows_of and info.id not in self._thinned
        ]
        if not unread and wanted == self._rows_of.keys():
            return

        whole = [info for _, info in listed if not info.thinning]
        # Format 1 did not record its lines. Room that is never written to takes no memory.
        joiner = BasketJoiner(sum(own.baskets for own in whole), sum(map(weight_of, whole)))
        rows_of, disturbed = {}, False
        try:
            for partition, block in fetch_rows(self._store, unread):
                with naming_damage(self._store, partition, [block.info]):
                    if block.info.thinning:
                        self._thinned[block.info.id] = decode_thinned(block)
                        continue
                    start = joiner.size
                    joiner.add(counted_rows(block, first, last))
                    rows_of[parts[block.info.id]] = start, joiner.size
        except Superseded:
            # What has been read is kept, so a busy consumer cannot hold a long read up for good.
            disturbed = True
        for part, (start, end) in self._rows_of.items():
            if part in wanted:
                rows_of[part] = joiner.size, joiner.size + end - start
                joiner.add(self._baskets, start, end)
        self._baskets, self._rows_of = concatenate([]), {}
        self._baskets, self._rows_of = joiner.finish(), rows_of
        if disturbed:
            raise Superseded


def fetch_rows(store: Store, blocks: list[tuple[int, BlockInfo]]) -> Iterator[tuple[int, Block]]:
    """Small blocks go first, since they are the first to be merged away."""
    blocks = sorted(blocks, key=lambda own: (own[1].size.bit_length() // 4, own[0]))
    for partition, group in groupby(blocks, key=lambda own: own[0]):
        wanted = [
            (info, info.fields_without(*BOOKKEEPING, *(() if info.thinning else PAIR_COUNTS)))
            for _, info in group
        ]
        for block in read_blocks(store, partition, wanted):
            yield partition, block


def newest_day_of(manifests: Iterable[Manifest]) -> int:
    """The day on which a window ends."""
    baskets = baskets_by_day(blocks_of(manifests))
    days = sorted(baskets)
    return newest_day(days, [baskets[day] for day in days], time.time() // SECONDS_PER_DAY)


def read_window(store: Store, window: WindowSettings) -> WindowCounts:
    return count_window(LedgerReader(store).read(), window)


def counted_rows(block: Block, first_day: float, last_day: float) -> Baskets:
    rows = decode(block)
    wanted = (rows.baskets.sizes > 0) & (first_day <= rows.days) & (rows.days <= last_day)
    if block.info.removals:
        wanted &= present(block.info)
    return replace(rows.baskets, times=np.divide(rows.moments, 1000)).keep(wanted)
