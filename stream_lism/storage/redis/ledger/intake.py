"""What arriving baskets change in a partition: the rows to add, and those to take away."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from stream_lism.baskets.batch import Baskets, Floats, Mask, concatenate
from stream_lism.baskets.days import SECONDS_PER_DAY, days_of, groups_of, newest_day
from stream_lism.baskets.orders import Settled, settle
from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.repeats import ANONYMOUS, Digests, Seen, among, digests_of, id_digests
from stream_lism.storage.blocks import format_1
from stream_lism.storage.blocks.codec import PAIR_COUNTS, decode_present
from stream_lism.storage.blocks.format import Block, BlockInfo
from stream_lism.storage.blocks.rows import (
    PLACE,
    Column,
    Rows,
    joined,
    moments_of,
    to_the_millisecond,
)
from stream_lism.storage.redis.ledger.manifests import baskets_by_day
from stream_lism.storage.redis.ledger.order_index import OrderIndex
from stream_lism.storage.redis.ledger.partition import StoredPartition
from stream_lism.storage.redis.ledger.shopper_digests import read_forgotten


@dataclass(frozen=True)
class LedgerWrite:
    """The rows to add, and the entries of the blocks that lose rows: one write's worth.

    The numbers are of arriving baskets that are left out: as `repeats`, as `expired` past
    retention, as those of `forgotten` shoppers, and as orders of too many lines.
    """

    added: Rows
    amended: list[BlockInfo]
    newest_day: int
    repeats: int
    expired: int
    forgotten: int
    oversized: int

    @property
    def ignored(self) -> int:
        return self.expired + self.forgotten + self.oversized


@dataclass(frozen=True)
class _Found:
    """Stored rows with their ids given back, and for each its block and its place there."""

    rows: Rows
    blocks: list[str]
    block_of: Integers
    places: Integers


class Intake:
    """Decides what baskets change in a partition. If a change is not written, make a new one."""

    def __init__(self, stored: StoredPartition, retention_days: int | None) -> None:
        self._stored, self._retention_days = stored, retention_days
        self._forgotten = read_forgotten(stored.store)
        self._orders, self._seen = OrderIndex(stored), Seen(self._stored_digests)

    def plan(
        self,
        baskets: Baskets,
        arrivals: Floats,
        columns: Mapping[Column, Integers],
        *,
        reused_ids: bool = False,
    ) -> LedgerWrite:
        """`baskets` have digests for shoppers, and `columns` has more to store for each.

        With `reused_ids`, an id names an order only within a day of its time.
        """
        baskets = replace(baskets, times=to_the_millisecond(baskets.times))
        own = {name: values.astype(np.uint64) for name, values in columns.items()}
        own["id"] = own["id"] if "id" in own else id_digests(baskets)
        arriving = self._dated(baskets, arrivals, own)
        found = self._earlier_states(arriving, reused_ids=reused_ids)

        erased = found.rows["erased"] != 0
        allowed = ~among(arriving["id"], np.sort(found.rows["id"][erased]))
        arriving, arrivals = arriving.keep(allowed), arrivals[allowed]
        settled = settle(found.rows.baskets, arriving.baskets)
        added = self._added(arriving, arrivals, found, settled)

        newest = self._newest_day(added, arrivals)
        retained = added.days >= oldest_day(newest, self._retention_days)
        added = added.keep(retained)
        forgotten = among(added.shoppers, self._forgotten)
        if forgotten.any():
            added = joined([added.select(~forgotten), added.select(forgotten).erased()])
        # An order that takes the place of a basket with no version is no repeat of it.
        plain = settled.replaced & ~found.rows.versioned
        new = self._unseen(added) | among(added["id"], np.sort(found.rows["id"][plain]))
        self._seen.forget_before(oldest_day(newest, self._retention_days))

        replaced = np.flatnonzero(settled.replaced)
        gone = {
            found.blocks[block]: found.places[replaced[own]]
            for block, own in groups_of(found.block_of[replaced])
        }
        return LedgerWrite(
            added.keep(new),
            self._stored.without(gone),
            newest,
            repeats=settled.repeats + int((~new).sum()),
            expired=int((~retained).sum()),
            forgotten=int((~allowed).sum() + forgotten.sum()),
            oversized=settled.oversized,
        )

    def inherited_repeats(self, baskets: Baskets, arrivals: Floats) -> Mask:
        """Which whole baskets repeat one that format 1 counted here, wherever its home is now."""
        repeats = np.zeros(len(baskets), bool)
        last_days = [info.last_day for info in self._stored.blocks if info.inherited]
        if last_days and len(baskets) and baskets.line_states is None:
            baskets = replace(baskets, times=to_the_millisecond(baskets.times))
            days = self._dated(baskets, arrivals, {}).dated_days
            old = (days <= max(last_days)) & (baskets.sizes > 0)
            repeats[old] = self._seen.knows(digests_of(baskets)[old], days[old])
        return repeats

    def _dated(self, baskets: Baskets, arrivals: Floats, columns: Mapping[Column, Digests]) -> Rows:
        days = days_of(baskets.times, arrivals, self._stored.progress.newest_day)
        return Rows(baskets, moments_of(baskets.times, arrivals, days), columns)

    def _earlier_states(self, arriving: Rows, *, reused_ids: bool) -> _Found:
        """The stored rows that an arriving one may replace, or lose to."""
        ids, blocks = arriving["id"], list(self._stored.blocks)
        is_order = arriving.versioned
        if arriving.baskets.cancelled is not None:
            is_order = is_order | arriving.baskets.cancelled
        if not is_order.any():
            blocks = [info for info in blocks if info.orders]
        if reused_ids and len(arriving):
            first, last = arriving.days.min() - 1, arriving.days.max() + 1
            blocks = [info for info in blocks if info.overlaps(first, last) or info.misdated]
        parts, names, block_of, places = [], list[str](), [np.empty(0, int)], [np.empty(0, int)]
        if blocks and ids.any():
            order = ids.argsort()
            ordered, orders = ids[order], np.sort(ids[is_order])
            near = np.sort(ids + arriving.dated_days.astype(np.uint64))
            for info, at, rows in self._orders.find(ordered[ordered != ANONYMOUS], blocks):
                wanted = rows.versioned | among(rows["id"], orders)
                if reused_ids:
                    keys = rows["id"] + rows.dated_days.astype(np.uint64)
                    wanted &= among(keys - 1, near) | among(keys, near) | among(keys + 1, near)
                    # An erased receipt must not hide the next one with its number.
                    wanted &= rows["erased"] == 0
                rows = rows.keep(wanted)
                texts = arriving.baskets.ids[order[ordered.searchsorted(rows["id"])]]
                parts.append(replace(rows, baskets=replace(rows.baskets, ids=texts)))
                block_of.append(np.full(len(rows), len(names)))
                places.append(at[wanted])
                names.append(info.id)
        rows = joined(parts) if parts else Rows(concatenate([]), np.empty(0, np.int64), {})
        return _Found(rows, names, np.concatenate(block_of), np.concatenate(places))

    def _added(self, arriving: Rows, arrivals: Floats, found: _Found, settled: Settled) -> Rows:
        """The settled baskets as rows. An order keeps the place of its first message."""
        if settled.added is arriving.baskets:
            return arriving
        columns = {name: own[settled.sources] for name, own in arriving.columns.items()}
        added = self._dated(settled.added, arrivals[settled.sources], columns)
        ids, firsts = np.unique(
            np.concatenate([found.rows["id"][settled.replaced], arriving["id"]]), return_index=True
        )
        firsts = firsts[ids.searchsorted(added["id"])]
        for name in PLACE:
            earliest = np.concatenate([found.rows[name][settled.replaced], arriving[name]])[firsts]
            added = added.with_column(name, np.where(added.versioned, earliest, added[name]))
        return added

    def _newest_day(self, added: Rows, arrivals: Floats) -> int:
        """It never goes back, nor past the day on which the baskets arrive."""
        before, days = self._stored.progress.newest_day, added.days[added.baskets.sizes > 0]
        if days.max(initial=0) <= before:
            return before
        baskets = baskets_by_day(self._stored.blocks)
        baskets.update({day: len(places) for day, places in groups_of(days)})
        today = math.floor(arrivals.max() / SECONDS_PER_DAY)
        ordered = sorted(baskets)
        return max(
            before, min(today, newest_day(ordered, [baskets[day] for day in ordered], today))
        )

    def _unseen(self, rows: Rows) -> Mask:
        """Which rows are no repeated delivery. Format 1 stored orders as plain baskets too."""
        plain, new = ~rows.versioned, np.ones(len(rows), bool)
        inherited = [info for info in self._stored.blocks if info.inherited]
        if not (plain.any() or inherited):
            return new
        digests, days = digests_of(rows.baskets, rows["id"]), rows.dated_days
        new[plain] = self._seen.admit(
            digests[plain], days[plain], np.isnan(rows.baskets.times)[plain]
        )
        if inherited:
            old = ~plain & (days <= max(info.last_day for info in inherited))
            new[old] = ~self._seen.knows(digests[old], days[old])
        return new

    def _stored_digests(self, days: Collection[int]) -> dict[int, Digests]:
        wanted = set(days)
        blocks = [
            info
            for info in self._stored.blocks
            if ("id" in info.chunks and info.orders < info.rows) or "seen" in info.chunks
            if info.misdated or not wanted.isdisjoint(range(info.day, info.last_day + 1))
        ]
        digests: defaultdict[int, list[Digests]] = defaultdict(list)
        for _, (own, own_days) in self._stored.unpacked(blocks, _digest_fields, _plain_digests):
            for day, places in groups_of(own_days):
                if day in wanted:
                    digests[day].append(own[places])
        return {day: np.concatenate(own) for day, own in digests.items()}


def oldest_day(newest: int, retention_days: int | None) -> int:
    """The first day that retention keeps."""
    return newest - retention_days + 1 if retention_days else 0


def _digest_fields(info: BlockInfo) -> list[str]:
    if info.format == 1:
        return info.fields("seen")
    return info.fields_without(*PAIR_COUNTS, "amounts", "state_lengths", "states", "tables")


def _plain_digests(block: Block) -> tuple[Digests, Integers]:
    """The repeat digests of the rows with no version, and the day that each says it is of."""
    if block.info.format == 1:
        seen = format_1.decode_seen(block)
        return seen, np.full(len(seen), block.info.day)
    rows = decode_present(block)
    plain = ~rows.versioned
    return digests_of(rows.baskets, rows["id"])[plain], rows.dated_days[plain]
