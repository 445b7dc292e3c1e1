"""One partition's stored counts, as the consumer that owns it changes them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from stream_lism.baskets.repeats import Digests
from stream_lism.storage.blocks.codec import Block, decode_seen
from stream_lism.storage.blocks.format import BlockInfo
from stream_lism.storage.blocks.making import fields_to_merge, merged
from stream_lism.storage.blocks.merging import due_merges
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.ledger.commits import commit, read_held
from stream_lism.storage.redis.ledger.manifests import (
    BYTES_AT_ONCE,
    Progress,
    is_current,
    naming_damage,
    read_fields,
    read_manifest,
)

_DROPS_AT_ONCE = 1_000


class StoredPartition:
    """Any method may raise `Superseded` or a Redis error. After that, make a new one."""

    def __init__(self, store: Store, number: int, epoch: int) -> None:
        self._store, self.number = store, number
        self.manifest = read_manifest(store, number)
        self.held = read_held(store, number)
        if self.progress.epoch < epoch:
            self.clear(epoch)

    @property
    def progress(self) -> Progress:
        return self.manifest.progress

    @property
    def blocks(self) -> Collection[BlockInfo]:
        return self.manifest.blocks.values()

    def is_current(self) -> bool:
        """False if another consumer has written, or if Redis has lost our latest writes."""
        return is_current(self._store, self.manifest)

    def write(
        self,
        progress: Progress,
        new: Sequence[Block] = (),
        dropped: Collection[str] = (),
        held: Mapping[str, bytes] | None = None,
    ) -> None:
        changed = {name: now for name, now in (held or {}).items() if self.held.get(name) != now}
        self.manifest = commit(self._store, self.manifest, progress, new, dropped, changed)
        self.held |= changed

    def clear(self, epoch: int) -> None:
        """Delete everything. It goes a part at a time, while readers ignore the older epoch."""
        while ids := list(self.manifest.blocks)[:_DROPS_AT_ONCE]:
            self.write(replace(self.progress, epoch=-1), dropped=ids)
        self.write(Progress(epoch), held=dict.fromkeys(self.held, b""))

    def stored_digests(self, days: Collection[int]) -> dict[int, Digests]:
        wanted = [(info, info.fields("seen")) for info in self.blocks if info.day in days]
        digests: defaultdict[int, list[Digests]] = defaultdict(list)
        for block in self._read(wanted):
            with naming_damage(self._store, self.number, [block.info]):
                digests[block.info.day].append(decode_seen(block))
        return {day: np.concatenate(own) for day, own in digests.items()}

    def merge_some(self, *, quiet_since: float, thinning: int) -> bool:
        """Do a short stretch of the merges that are due. False if there were none."""
        groups, size = [], 0
        for group in due_merges(self.blocks, quiet_since=quiet_since, thinning=thinning):
            groups.append(group)
            size += sum(info.size for info in group)
            if size >= 2 * BYTES_AT_ONCE:
                break
        if not groups:
            return False
        infos = [info for group in groups for info in group]
        blocks = iter(self._read([wanted for group in groups for wanted in fields_to_merge(group)]))
        new = []
        for group in groups:
            with naming_damage(self._store, self.number, group):
                new.append(merged([next(blocks) for _ in group], thinning))
        self.write(self.progress, new, [info.id for info in infos])
        return True

    def _read(self, wanted: Sequence[tuple[BlockInfo, Sequence[str]]]) -> list[Block]:
        fields = read_fields(self._store, self.number, wanted)
        return [Block(info, own) for (info, _), own in zip(wanted, fields, strict=True)]
