"""Counting a basket once when both imported history and a feed have it.

The feed's row counts, since edits find it there. The imported one moves to a block that is marked
as covered, where a second import still knows it. This follows from what is stored alone, so it
does not matter which came first, or who was interrupted.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.orders import TOMBSTONE
from stream_lism.baskets.ragged import Integers, batches
from stream_lism.baskets.repeats import Digests, among, content_digests, scrambled, turns_of
from stream_lism.storage.blocks.chunks import read_columns
from stream_lism.storage.blocks.codec import PAIR_COUNTS, decode, decode_column, present
from stream_lism.storage.blocks.format import Block, BlockInfo
from stream_lism.storage.blocks.making import new_blocks
from stream_lism.storage.blocks.rows import Rows, joined
from stream_lism.storage.redis.ledger.definition import IMPORTS
from stream_lism.storage.redis.ledger.manifests import (
    Manifest,
    baskets_by_day,
    blocks_of,
    naming_damage,
    read_blocks,
    read_manifests,
)
from stream_lism.storage.redis.ledger.order_index import OrderIndex
from stream_lism.storage.redis.ledger.partition import StoredPartition

_BASKETS_AT_ONCE = 500_000
_IDS_AT_ONCE = 2_000_000
# Two baskets of this many items are not the same by chance.
_TELLING_SIZE = 4
_COMPARED = "compared"


class _Stored(NamedTuple):
    """Some present rows of a block, and their places in it."""

    info: BlockInfo
    places: Integers
    rows: Rows


class Overlap:
    """Covers the imported rows that the feeds have too. After any error, make a new one."""

    def __init__(self, imports: StoredPartition) -> None:
        self._imports, self._orders = imports, OrderIndex(imports)
        self._searched: set[str] = set()

    def steps(self, now: float) -> Iterator[None]:
        """Do all that is due, pausing after each bounded part."""
        feeds = [own for own in read_manifests(self._imports.store) if own.partition != IMPORTS]
        yield from self._by_content(feeds, now)
        yield from self._by_order_id(feeds, now)

    def _by_content(self, feeds: list[Manifest], now: float) -> Iterator[None]:
        """Compare each day on which either side has changed since it was last compared."""
        imports, feed_blocks = self._imports, blocks_of(feeds)
        compared = msgspec.json.decode(imports.held.get(_COMPARED) or b"{}", type=dict[int, str])
        ours, theirs = baskets_by_day(imports.blocks), baskets_by_day(feed_blocks)
        before, lineages = _lineages(list(imports.blocks)), _lineages(feed_blocks)
        due = [
            day
            for day in sorted(ours.keys() & lineages.keys())
            if compared.get(day) != f"{lineages[day]}:{before[day]}"
        ]
        costs = np.array([ours[day] + theirs[day] for day in due], np.int64)
        for start, end in batches(costs, _BASKETS_AT_ONCE) if due else ():
            days = np.array(due[start:end])
            imported = self._rows_on(days, imports.manifest)
            fed = [own.rows for manifest in feeds for own in self._rows_on(days, manifest)]
            lengths = [len(own.rows) for own in imported]
            covered = np.repeat([own.info.covered for own in imported], lengths)
            if fed:
                rows = joined([own.rows for own in imported])
                found = np.split(
                    _matches(rows, covered, joined(fed)) & ~covered, np.cumsum(lengths)
                )
                self._cover(
                    [
                        _Stored(own.info, own.places[mask], own.rows.select(mask))
                        for own, mask in zip(imported, found, strict=False)
                    ],
                    now,
                )
            after = _lineages(list(imports.blocks))
            compared |= {day: f"{lineages[day]}:{after.get(day)}" for day in days.tolist()}
            imports.write(imports.progress, held={_COMPARED: msgspec.json.encode(compared)})
            yield

    def _by_order_id(self, feeds: list[Manifest], now: float) -> Iterator[None]:
        """An id with a version names one order, whatever day its latest state is on."""
        store = self._imports.store
        self._searched &= {info.id for info in blocks_of(feeds)}
        for manifest in feeds:
            blocks = [
                own
                for own in manifest.blocks.values()
                if own.orders and own.id not in self._searched
            ]
            for start, end in (
                batches(np.array([own.rows for own in blocks]), _IDS_AT_ONCE) if blocks else ()
            ):
                wanted = [
                    (own, own.fields("id", "versions", "state_lengths"))
                    for own in blocks[start:end]
                ]
                with naming_damage(store, manifest.partition, blocks[start:end]):
                    ids = [
                        _order_ids(block)
                        for block in read_blocks(store, manifest.partition, wanted)
                    ]
                counted = [info for info in self._imports.blocks if not info.covered]
                found = self._orders.find(np.sort(np.concatenate(ids)), counted)
                self._cover([_Stored(*own) for own in found], now)
                self._searched.update(own.id for own in blocks[start:end])
                yield

    def _rows_on(self, days: Integers, manifest: Manifest) -> list[_Stored]:
        store, found = self._imports.store, []
        wanted = [
            (info, info.fields_without(*PAIR_COUNTS, "tables"))
            for info in manifest.blocks.values()
            if ((info.day <= days) & (days <= info.last_day)).any()
        ]
        for block in read_blocks(store, manifest.partition, wanted):
            with naming_damage(store, manifest.partition, [block.info]):
                rows = decode(block)
            chosen = among(rows.days, days)
            places = np.flatnonzero(chosen & present(block.info) if block.info.removals else chosen)
            found.append(_Stored(block.info, places, rows.select(places)))
        return found

    def _cover(self, parts: Sequence[_Stored], now: float) -> None:
        if parts := [own for own in parts if len(own.places)]:
            imports = self._imports
            new = list(new_blocks(joined([own.rows for own in parts]), now, covered=True))
            amended = imports.without({own.info.id: own.places for own in parts})
            imports.write(imports.progress, new, amended=amended)


def _lineages(blocks: Sequence[BlockInfo]) -> dict[int, int]:
    """For each day that the blocks may have rows on, a number that changes when those do."""
    lineages: dict[int, int] = {}
    for info in blocks:
        for day, baskets in info.baskets_by_day:
            if baskets or info.orders:
                lineages[day] = lineages.get(day, 0) ^ info.lineage
    return lineages


def _order_ids(block: Block) -> Digests:
    """Receipt numbers recur, so neither a tombstone's key nor an id of single lines will do."""
    versions = read_columns(block, "versions", np.uint64)[0].view(np.float64)
    named: Mask = ~np.isnan(versions) & (versions != TOMBSTONE)
    if "state_lengths" in block.info.chunks:
        named &= read_columns(block, "state_lengths", np.int64)[0] == 0
    return decode_column(block, "id")[named]


def _matches(imported: Rows, covered: Mask, fed: Rows) -> Mask:
    """Which imported rows the feed has: one for each of its rows with the same time and items.

    Times are compared as exactly as the file gave them. Where most of a minute's or a day's baskets
    differ, the file is of other tills, and its small baskets match only by chance. An order that
    has since been edited is known by its time, together with its id or its shopper.
    """
    found = np.zeros(len(imported), bool)
    for grain in np.unique(imported["grain"]).tolist():
        own = imported["grain"] == grain
        ours = imported.keep(own)
        periods, fed_periods = (rows.moments // (1000 * grain) for rows in (ours, fed))
        keys = content_digests(ours.baskets, periods.astype(float))
        fed_keys = content_digests(fed.baskets, fed_periods.astype(float))
        same = turns_of(keys, covered[own]) < _occurrences(keys, fed_keys)
        smaller = np.minimum(_occurrences(periods, periods), _occurrences(periods, fed_periods))
        same &= (2 * _occurrences(periods, periods[same]) >= smaller) | (
            ours.baskets.sizes >= _TELLING_SIZE
        )
        marks = [(ours["id"], fed["id"]), (ours.shoppers, fed.shoppers)]
        for mark, fed_mark in marks[: 2 if grain == 1 else 1]:
            known = (fed_mark ^ scrambled(fed_periods.astype(np.uint64)))[
                fed.versioned & ~among(fed_keys, np.sort(keys))
            ]
            same |= (mark != 0) & among(mark ^ scrambled(periods.astype(np.uint64)), np.sort(known))
        found[own] = same
    return found


def _occurrences(values: Integers, others: Integers) -> Integers:
    """How often each value is among the others."""
    ordered = np.sort(others)
    return ordered.searchsorted(values, "right") - ordered.searchsorted(values)
