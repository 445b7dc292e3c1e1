"""Counting a basket once when both imported history and a feed have it.

The feed's row counts, since edits find it there. The imported one moves to a block that is marked
as covered, where a second import still knows it. This follows from what is stored alone, so it
does not matter which came first, or who was interrupted.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.days import SECONDS_PER_DAY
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
# In milliseconds: zones differ from UTC by whole quarters of an hour, up to 14 hours.
_ZONE_STEP, _FURTHEST_ZONE = 900_000, 50_400_000
# An offset is believed if so many of the baskets that are alike have it, and this share of them.
_TELLING_VOTES, _TELLING_SHARE = 5, 0.1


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
        before, by_day = _lineages(list(imports.blocks)), _lineages(feed_blocks)
        # A file in local time reaches into the feed's days on either side.
        lineages = {day: [by_day.get(near, 0) for near in (day - 1, day, day + 1)] for day in ours}
        due = [
            day
            for day in sorted(ours)
            if any(lineages[day]) and compared.get(day) != f"{lineages[day]}:{before.get(day)}"
        ]
        costs = np.array([ours[day] + theirs[day] for day in due], np.int64)
        for start, end in batches(costs, _BASKETS_AT_ONCE) if due else ():
            days = np.array(due[start:end])
            imported = self._rows_on(days, imports.manifest)
            near = np.unique([days - 1, days, days + 1])
            fed = [own.rows for manifest in feeds for own in self._rows_on(near, manifest)]
            lengths = [len(own.rows) for own in imported]
            covered = np.repeat([own.info.covered for own in imported], lengths)
            if fed and imported:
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
                if alike := [_Stored(*own) for own in found]:
                    self._cover(self._same_orders(alike, manifest, blocks[start:end]), now)
                self._searched.update(own.id for own in blocks[start:end])
                yield

    def _same_orders(
        self, imported: list[_Stored], manifest: Manifest, blocks: list[BlockInfo]
    ) -> list[_Stored]:
        """Those that are earlier states of the blocks' orders. Tills may use the same numbers."""
        store, latest = self._imports.store, dict[int, set[str]]()
        ids = np.sort(np.concatenate([own.rows["id"] for own in imported]))
        wanted = [(info, info.fields_without(*PAIR_COUNTS, "tables")) for info in blocks]
        for block in read_blocks(store, manifest.partition, wanted):
            with naming_damage(store, manifest.partition, [block.info]):
                rows = decode(block)
            latest.update(_items_by_id(rows.keep(among(rows["id"], ids) & present(block.info))))
        same = []
        for info, places, rows in imported:
            pairs = ((own, latest.get(order)) for order, own in _items_by_id(rows))
            mask = np.array([now is not None and _is_edit(own, now) for own, now in pairs])
            same.append(_Stored(info, places[mask], rows.select(mask)))
        return same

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


def _items_by_id(rows: Rows) -> Iterator[tuple[int, set[str]]]:
    return zip(rows["id"].tolist(), map(set, rows.baskets), strict=True)


def _is_edit(before: set[str], after: set[str]) -> bool:
    """Whether they share half of the smaller one's items, as a cancelled order does with any."""
    return 2 * len(before & after) >= min(len(before), len(after))


def _matches(imported: Rows, covered: Mask, fed: Rows) -> Mask:
    """Which imported rows the feed has. Times are compared as exactly as both sides know them."""
    found, undated = np.zeros(len(imported), bool), np.isnan(fed.baskets.times)
    for grain in np.unique(imported["grain"]).tolist():
        own = imported["grain"] == grain
        comparisons = [(fed, grain)]
        if grain < SECONDS_PER_DAY:
            dated = fed.keep(~undated)
            comparisons = [
                (replace(dated, moments=dated.moments + offset), grain)
                for offset in _zone_offsets(imported.keep(own), dated, grain)
            ]
            comparisons.append((fed.keep(undated), SECONDS_PER_DAY))
        for theirs, seconds in comparisons:
            if len(theirs) and (left := own & ~found).any():
                found[left] = _alike(imported.keep(left), covered[left], theirs, seconds)
    return found


def _zone_offsets(ours: Rows, fed: Rows, grain: int) -> list[int]:
    """The milliseconds by which the file's clocks are ahead of the feed's, the commonest first.

    Tills export local time with no zone. Baskets with the same items, at the same point of a
    quarter of an hour, tell the offsets: summer time or a chain's zones may make several.
    """
    keys, fed_keys = (
        content_digests(rows.baskets, (rows.moments % _ZONE_STEP // (1000 * grain)).astype(float))
        for rows in (ours, fed)
    )
    order, paired = fed_keys.argsort(), _occurrences(keys, fed_keys) == 1
    gaps = ours.moments[paired] - fed.moments[order[fed_keys[order].searchsorted(keys[paired])]]
    gaps = (gaps + _ZONE_STEP // 2) // _ZONE_STEP * _ZONE_STEP
    votes = Counter(gaps[abs(gaps) <= _FURTHEST_ZONE].tolist())
    least = max(_TELLING_VOTES, _TELLING_SHARE * votes.total())
    return [offset for offset, count in votes.most_common() if count >= least] or [0]


def _alike(ours: Rows, covered: Mask, fed: Rows, grain: int) -> Mask:
    """One of our rows for each of the feed's with the same items and time, to `grain` seconds.

    Where most of a minute's or a day's baskets differ, the file is of other tills, and its small
    baskets match only by chance. An order that has since been edited is known by its time,
    together with its id or its shopper.
    """
    periods, fed_periods = (rows.moments // (1000 * grain) for rows in (ours, fed))
    keys = content_digests(ours.baskets, periods.astype(float))
    fed_keys = content_digests(fed.baskets, fed_periods.astype(float))
    same: Mask = turns_of(keys, covered) < _occurrences(keys, fed_keys)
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
    return same


def _occurrences(values: Integers, others: Integers) -> Integers:
    """How often each value is among the others."""
    ordered = np.sort(others)
    return ordered.searchsorted(values, "right") - ordered.searchsorted(values)
