"""Erasing shoppers' baskets from every partition, while consumers go on writing."""

from functools import partial

import numpy as np

from stream_lism.baskets.repeats import Digests, among
from stream_lism.storage.blocks.chunks import read_columns
from stream_lism.storage.blocks.format import Block, BlockInfo
from stream_lism.storage.blocks.rows import Rows, joined
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.ledger.definition import read_feed
from stream_lism.storage.redis.ledger.manifests import Superseded, until_undisturbed
from stream_lism.storage.redis.ledger.partition import StoredPartition
from stream_lism.storage.redis.ledger.shopper_digests import note_forgotten


def forget(store: Store, shoppers: Digests) -> int:
    """Erase these shoppers, and keep their baskets out from now on. Returns how many there were."""
    with redis_errors():
        note_forgotten(store, shoppers)
        numbers = read_feed(store).partitions
    return sum(_Erasure(store, number, np.sort(shoppers)).run() for number in numbers)


class _Erasure:
    """Rewrites each block of one partition that mentions the shoppers, even in a removed row."""

    def __init__(self, store: Store, number: int, shoppers: Digests) -> None:
        self._open, self._shoppers = partial(StoredPartition, store, number), shoppers
        self._clean: set[str] = set()
        self._baskets = 0

    def run(self) -> int:
        until_undisturbed(self._interrupt_writer)
        until_undisturbed(self._rewrite_all)
        return self._baskets

    def _interrupt_writer(self) -> None:
        """A new revision makes the partition's consumer start again, and read who is forgotten."""
        stored = self._open()
        stored.write(stored.progress)

    def _rewrite_all(self) -> None:
        stored = self._open()
        unchecked = [own for own in stored.blocks if own.id not in self._clean]
        for info, found in list(stored.unpacked(unchecked, _shopper_fields, self._mentions)):
            if found:
                new = stored.rewritten(info, self._erased)
                # The slow part is done, so this write seldom loses to the consumer's next.
                if not until_undisturbed(partial(self._exchange, info, new)):
                    raise Superseded
                self._baskets += info.baskets - sum(own.info.baskets for own in new)
            self._clean.add(info.id)

    def _exchange(self, info: BlockInfo, new: list[Block]) -> bool:
        """False if the block has changed since it was read."""
        latest = self._open()
        if unchanged := latest.manifest.blocks.get(info.id) == info:
            latest.exchange(info, new)
        return unchanged

    def _mentions(self, block: Block) -> bool:
        digests = read_columns(block, "shoppers", np.uint64)[0].cumsum()
        return bool(among(self._shoppers, digests).any())

    def _erased(self, rows: Rows) -> Rows:
        theirs = among(rows.shoppers, self._shoppers)
        return joined([rows.select(~theirs), rows.select(theirs).erased()])


def _shopper_fields(info: BlockInfo) -> list[str]:
    return info.fields("shoppers")
