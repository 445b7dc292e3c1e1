"""Finding a partition's stored rows by the digests of their ids."""

from collections.abc import Iterator, Sequence
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.repeats import Digests, among
from stream_lism.storage.blocks.codec import PAIR_COUNTS, decode, decode_column, present
from stream_lism.storage.blocks.format import Block, BlockInfo
from stream_lism.storage.blocks.merging import LARGEST_BLOCK
from stream_lism.storage.blocks.rows import Rows
from stream_lism.storage.redis.ledger.partition import StoredPartition

# For all the partitions of a process, at four bytes each. Older blocks' are read for each look-up.
_FINGERPRINTS_HELD = 64_000_000

Fingerprints = NDArray[np.uint32]


class OrderIndex:
    """Half of each id's digest, sorted, for every block that has been searched.

    Nearly every id is new, and that is known without asking Redis. A block whose fingerprints
    match is unpacked, and the latest of those are kept, as edits tend to follow their orders.
    """

    def __init__(self, stored: StoredPartition) -> None:
        self._stored = stored
        self._fingerprints: dict[str, Fingerprints] = {}
        self._unpacked: dict[str, Rows] = {}
        _open_indexes.add(self)

    def find(
        self, ids: Digests, blocks: Sequence[BlockInfo]
    ) -> Iterator[tuple[BlockInfo, Integers, Rows]]:
        """For each of the blocks with present rows of these sorted ids: their places, and them."""
        listed = self._stored.manifest.blocks
        self._fingerprints = {at: own for at, own in self._fingerprints.items() if at in listed}
        self._unpacked = {at: own for at, own in self._unpacked.items() if at in listed}
        for info in self._candidates(ids, [info for info in blocks if "id" in info.chunks]):
            rows = self._rows(info)
            places = np.flatnonzero(among(rows["id"], ids) & present(info))
            if len(places):
                yield info, places, rows.select(places)

    def _candidates(self, ids: Digests, blocks: list[BlockInfo]) -> list[BlockInfo]:
        wanted = _fingerprints(ids)
        unread = [info for info in blocks if info.id not in self._fingerprints]
        found = [
            info
            for info in blocks
            if info.id in self._fingerprints and _meet(wanted, self._fingerprints[info.id])
        ]
        # With millions of rows a fingerprint often matches by chance, so whole ids decide.
        doubtful = [info for info in found if info.id not in self._unpacked]
        certain = [info for info in found if info.id in self._unpacked]
        unread.sort(key=lambda info: -info.last_day)
        room = _FINGERPRINTS_HELD - sum(index._held for index in list(_open_indexes))
        for info, own in self._stored.unpacked([*unread, *doubtful], _id_fields, _sorted_ids):
            if info.id not in self._fingerprints and (room := room - len(own)) >= 0:
                self._fingerprints[info.id] = _fingerprints(own)
            if _meet(ids, own):
                certain.append(info)
        return certain

    @property
    def _held(self) -> int:
        return sum(map(len, list(self._fingerprints.values())))

    def _rows(self, info: BlockInfo) -> Rows:
        if (rows := self._unpacked.pop(info.id, None)) is None:
            [(_, rows)] = self._stored.unpacked(
                [info], lambda info: info.fields_without(*PAIR_COUNTS, "tables"), decode
            )
        held = sum(len(own) + len(own.baskets.members) for own in self._unpacked.values())
        while held > LARGEST_BLOCK:
            oldest = self._unpacked.pop(next(iter(self._unpacked)))
            held -= len(oldest) + len(oldest.baskets.members)
        self._unpacked[info.id] = rows
        return rows


def _fingerprints(ids: Digests) -> Fingerprints:
    return (ids >> np.uint64(32)).astype(np.uint32)


def _meet(first: Integers, second: Integers) -> bool:
    """Whether two sorted arrays share a value."""
    shorter, longer = sorted([first, second], key=len)
    return bool(among(shorter, longer).any())


def _id_fields(info: BlockInfo) -> list[str]:
    return info.fields("id")


def _sorted_ids(block: Block) -> Digests:
    return np.sort(decode_column(block, "id"))


_open_indexes: WeakSet[OrderIndex] = WeakSet()
