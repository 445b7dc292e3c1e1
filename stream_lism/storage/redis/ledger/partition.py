"""One partition of the ledger, as a writer changes it."""

import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.ragged import Integers
from stream_lism.storage.blocks.chunks import head_of
from stream_lism.storage.blocks.codec import (
    PAIR_COUNTS,
    decode_moments,
    decode_present,
    decode_sizes,
)
from stream_lism.storage.blocks.format import HEAD, Block, BlockInfo
from stream_lism.storage.blocks.making import merged, without
from stream_lism.storage.blocks.merging import due_merges
from stream_lism.storage.blocks.rows import MILLISECONDS_PER_DAY, Rows
from stream_lism.storage.redis.connection import RedisFull, Store
from stream_lism.storage.redis.ledger.commits import commit, read_held
from stream_lism.storage.redis.ledger.manifests import (
    BYTES_AT_ONCE,
    Progress,
    is_current,
    naming_damage,
    read_blocks,
    read_manifest,
)

Result = TypeVar("Result")

_DROPS_AT_ONCE = 1_000
_PAUSE_WHEN_FULL_SECONDS = 60


class StoredPartition:
    """A partition's manifest and held state, kept current by its own writes.

    Any method may raise `Superseded` or a Redis error. After that, make a new one.
    """

    def __init__(self, store: Store, number: int) -> None:
        self.store, self.number = store, number
        self.manifest = read_manifest(store, number)
        self.held = read_held(store, number)
        self._no_merge_before = 0.0

    @property
    def progress(self) -> Progress:
        return self.manifest.progress

    @property
    def blocks(self) -> Collection[BlockInfo]:
        return self.manifest.blocks.values()

    def is_current(self) -> bool:
        """False if another writer has come between, or if Redis has lost our latest writes."""
        return is_current(self.store, self.manifest)

    def write(
        self,
        progress: Progress,
        new: Sequence[Block] = (),
        *,
        amended: Sequence[BlockInfo] = (),
        dropped: Collection[str] = (),
        held: Mapping[str, bytes] | None = None,
        in_place: bool = False,
    ) -> None:
        """One atomic write. An amended block that has no rows left is dropped."""
        emptied = [info.id for info in amended if info.removals == info.rows]
        amended = [info for info in amended if info.removals < info.rows]
        changed = {name: now for name, now in (held or {}).items() if self.held.get(name) != now}
        self.manifest = commit(
            self.store,
            self.manifest,
            progress,
            new,
            amended,
            [*dropped, *emptied],
            changed,
            in_place,
        )
        self.held |= changed

    def drop(self, blocks: Iterable[BlockInfo]) -> None:
        """Delete whole blocks, a part at a time."""
        ids = [info.id for info in blocks]
        for first in range(0, len(ids), _DROPS_AT_ONCE):
            self.write(self.progress, dropped=ids[first : first + _DROPS_AT_ONCE])

    def unpacked(
        self,
        blocks: Iterable[BlockInfo],
        fields: Callable[[BlockInfo], Sequence[str]],
        unpack: Callable[[Block], Result],
    ) -> Iterator[tuple[BlockInfo, Result]]:
        """Each block with what `unpack` makes of its `fields`."""
        for block in read_blocks(
            self.store, self.number, [(info, fields(info)) for info in blocks]
        ):
            with naming_damage(self.store, self.number, [block.info]):
                result = unpack(block)
            yield block.info, result

    def without(self, gone: Mapping[str, Mask | Integers]) -> list[BlockInfo]:
        """The entries that these blocks, by id, would have without these rows."""
        shapes = self.shapes(self.manifest.blocks[block_id] for block_id in gone)
        return [without(info, gone[info.id], *shape) for info, shape in shapes]

    def expire(self, oldest_day: int) -> None:
        """Delete the days before this one. It works on a full Redis."""
        self.drop(info for info in self.blocks if info.last_day < oldest_day)
        for info in [info for info in self.blocks if info.day < oldest_day]:
            self.exchange(
                info, self.rewritten(info, lambda rows: rows.keep(rows.days >= oldest_day))
            )

    def rewritten(self, info: BlockInfo, change: Callable[[Rows], Rows]) -> list[Block]:
        """A block with what `change` leaves of this one's present rows; none if that is nothing."""

        def rewrite(block: Block) -> list[Block]:
            rows = change(decode_present(block))
            return [merged([block], rows=rows)] if len(rows) else []

        [(_, new)] = self.unpacked([info], lambda _: info.fields_without(*PAIR_COUNTS), rewrite)
        return new

    def exchange(self, info: BlockInfo, smaller: Sequence[Block]) -> None:
        """Put what was `rewritten` in the block's place, even on a full Redis."""
        self.write(self.progress, smaller, dropped=[info.id], in_place=True)

    def merge_some(self, *, quiet_since: float = math.inf) -> bool:
        """Do a short stretch of the merges that are due. False if none is, or Redis is full."""
        if time.monotonic() < self._no_merge_before:
            return False
        new, dropped, size = [], list[str](), 0
        for merge in due_merges(self.blocks, now=time.time(), quiet_since=quiet_since):
            wanted = [(info, info.fields_without(*PAIR_COUNTS)) for info in merge.blocks]
            blocks = list(read_blocks(self.store, self.number, wanted))
            with naming_damage(self.store, self.number, merge.blocks):
                new.append(merged(blocks, with_pairs=merge.with_pairs))
            dropped += (info.id for info in merge.blocks)
            if (size := size + sum(info.size + 4_096 for info in merge.blocks)) >= BYTES_AT_ONCE:
                break
        try:
            if new:
                self.write(self.progress, new, dropped=dropped)
        except RedisFull:
            self._no_merge_before = time.monotonic() + _PAUSE_WHEN_FULL_SECONDS
            return False
        return bool(new)

    def shapes(
        self, blocks: Iterable[BlockInfo]
    ) -> Iterator[tuple[BlockInfo, tuple[Integers, Integers]]]:
        """The size and day of each row."""

        def shape(block: Block) -> tuple[Integers, Integers]:
            moments = decode_moments(block, head_of(block))
            return decode_sizes(block), np.floor_divide(moments, MILLISECONDS_PER_DAY)

        return self.unpacked(blocks, lambda info: [HEAD, *info.fields("sizes", "times")], shape)
