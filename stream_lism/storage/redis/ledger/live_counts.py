"""The live counts of two items, from each block's vocabulary and a few of its chunks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from stream_lism.model.results import PairCounts
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.blocks.format import HEAD, Block, BlockInfo
from stream_lism.storage.blocks.pair_lookup import BlockCounts, PairLookup
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.ledger.manifests import (
    naming_damage,
    read_blocks,
    read_manifests,
    until_undisturbed,
)
from stream_lism.storage.redis.ledger.reader import newest_day_of


def live_counts(
    store: Store,
    a: str,
    b: str | None,
    window: WindowSettings,
    *,
    bulk: bool = True,
    shared_cards: Sequence[int] | None = None,
) -> PairCounts:
    """What the consumers have stored up to now; without bulk orders unless `bulk`.

    Given the digests of the `shared_cards`, which are no shoppers, it counts the pair's shoppers.
    """
    known: dict[tuple[str, int, int], BlockCounts] = {}

    def weights(info: BlockInfo, newest: int) -> list[float]:
        days = range(info.day, info.day + 1 if window.everything else info.last_day + 1)
        return [window.weight(max(0, newest - day)) for day in days]

    def start(newest: int, block: Block) -> PairLookup:
        own = weights(block.info, newest)
        return PairLookup(block, a, b or "", own, with_shoppers=shared_cards is not None)

    def read() -> list[BlockCounts]:
        manifests, parts = read_manifests(store), list[BlockCounts]()
        newest = 0 if window.everything else newest_day_of(manifests)
        for manifest in manifests:
            blocks = {
                (info.id, info.lineage, newest): info
                for info in manifest.blocks.values()
                if info.baskets and (bulk or not info.bulk) and any(weights(info, newest))
            }
            unread = {key: info for key, info in blocks.items() if key not in known}
            found = _look_up(store, manifest.partition, [*unread.values()], partial(start, newest))
            known.update(zip(unread, found, strict=True))
            parts += map(known.__getitem__, blocks)
        return parts

    parts = [BlockCounts([0] * 7), *until_undisturbed(read)]
    sums = map(sum, zip(*(part.sums for part in parts), strict=True))
    together, seen_a, marginal_a, seen_b, marginal_b, baskets, total = sums
    shoppers = None if shared_cards is None else together - _repeats(parts, shared_cards)
    ends = (seen_a, seen_b), (marginal_a, marginal_b)
    return PairCounts(together, *ends, baskets, total, shoppers)


def _look_up(
    store: Store, partition: int, blocks: Sequence[BlockInfo], start: Callable[[Block], PairLookup]
) -> Iterator[BlockCounts]:
    lookups = []
    for block in read_blocks(store, partition, [(info, [HEAD]) for info in blocks]):
        with naming_damage(store, partition, [block.info]):
            lookups.append(start(block))
    wanted = [(info, lookup.fields) for info, lookup in zip(blocks, lookups, strict=True)]
    for lookup, block in zip(lookups, read_blocks(store, partition, wanted), strict=True):
        with naming_damage(store, partition, [block.info]):
            counts = lookup.counts(block)
        yield counts


def _repeats(parts: Sequence[BlockCounts], shared_cards: Sequence[int]) -> float:
    """The weight of each shopper's baskets but the heaviest."""
    shoppers = np.concatenate([part.shoppers for part in parts])
    weights = np.concatenate([part.weights for part in parts])
    order = np.lexsort([-weights, shoppers])
    shoppers, weights = shoppers[order], weights[order]
    again = (shoppers[1:] == shoppers[:-1]) & ~np.isin(
        shoppers[1:], np.array(shared_cards, np.uint64)
    )
    repeats = float(weights[1:][again].sum())
    return int(repeats) if repeats.is_integer() else repeats
