"""The live counts of two items, from each block's vocabulary and a few of its chunks."""

from collections.abc import Callable, Iterator, Sequence

from stream_lism.model.results import PairCounts
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.blocks.format import HEAD, BlockInfo
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.ledger.manifests import (
    naming_damage,
    read_blocks,
    read_manifests,
    until_undisturbed,
)


def live_counts(
    store: Store, a: str, b: str | None, window: WindowSettings, *, bulk: bool = True
) -> PairCounts:
    """What the consumers have stored up to now; without bulk orders unless `bulk`."""
    # Imported here, since the queries that only read the snapshot start faster without numpy.
    from stream_lism.storage.redis.ledger.reader import newest_day_of

    known: dict[tuple[str, int, int], list[float]] = {}

    def read() -> PairCounts:
        manifests = read_manifests(store)
        newest = 0 if window.everything else newest_day_of(manifests)

        def weights(info: BlockInfo) -> list[float]:
            days = range(info.day, info.day + 1 if window.everything else info.last_day + 1)
            return [window.weight(max(0, newest - day)) for day in days]

        sums: list[float] = [0] * 7
        for manifest in manifests:
            blocks = {
                (info.id, info.lineage, newest): info
                for info in manifest.blocks.values()
                if info.baskets and (bulk or not info.bulk) and any(weights(info))
            }
            unread = {key: info for key, info in blocks.items() if key not in known}
            found = _look_up(store, manifest.partition, list(unread.values()), a, b or "", weights)
            known.update(zip(unread, found, strict=True))
            sums = [
                sum(values) for values in zip(sums, *map(known.__getitem__, blocks), strict=True)
            ]
        together, seen_a, marginal_a, seen_b, marginal_b, baskets, total = sums
        return PairCounts(together, (seen_a, seen_b), (marginal_a, marginal_b), baskets, total)

    return until_undisturbed(read)


def _look_up(
    store: Store,
    partition: int,
    blocks: Sequence[BlockInfo],
    a: str,
    b: str,
    weights: Callable[[BlockInfo], list[float]],
) -> Iterator[list[float]]:
    from stream_lism.storage.blocks.pair_lookup import PairLookup

    lookups = []
    for block in read_blocks(store, partition, [(info, [HEAD]) for info in blocks]):
        with naming_damage(store, partition, [block.info]):
            lookups.append(PairLookup(block, a, b, weights(block.info)))
    wanted = [(info, lookup.fields) for info, lookup in zip(blocks, lookups, strict=True)]
    for lookup, block in zip(lookups, read_blocks(store, partition, wanted), strict=True):
        with naming_damage(store, partition, [block.info]):
            counts = lookup.counts(block.fields)
        yield counts
