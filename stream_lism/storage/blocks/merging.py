"""Deciding which of a partition's blocks to merge. It only looks at the manifest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from stream_lism.storage.blocks.format import BlockInfo

FAN_IN = 16
# A larger merge would hold new baskets up for too long.
LARGEST_MERGE_BYTES = 16 << 20
_MANY_PAIRS = 500_000


def due_merges(
    blocks: Iterable[BlockInfo], *, quiet_since: float, thinning: int
) -> Iterator[list[BlockInfo]]:
    """Groups of blocks, each to be rewritten as one. No block is in two groups.

    A busy day merges by tiers, so a pair is rewritten a logarithmic number of times. A day with no
    write after `quiet_since` settles into one block, or a few large ones. A block that keeps
    four times its share of baskets is rewritten alone; at twice, readers thin it themselves.
    """
    days: defaultdict[tuple[int, bool], list[BlockInfo]] = defaultdict(list)
    for block in blocks:
        days[block.day, block.bulk].append(block)
    for day in days.values():
        day.sort(key=lambda block: block.offsets)
        quiet = all(block.written <= quiet_since for block in day)
        if group := (quiet and _settling(day)) or _full_tier(day):
            yield group
        else:
            yield from ([block] for block in day if block.thinning < thinning - 1)


def _full_tier(day: list[BlockInfo]) -> list[BlockInfo]:
    if len(day) <= FAN_IN:
        return []
    tiers: defaultdict[int, list[BlockInfo]] = defaultdict(list)
    for block in day:
        if block.size <= LARGEST_MERGE_BYTES // 2:
            tiers[(block.writes.bit_length() - 1) // (FAN_IN.bit_length() - 1)].append(block)
    for _, tier in sorted(tiers.items()):
        # The newest stays out. The worker has then mostly summed the rest, and need not read them.
        if len(tier) > FAN_IN:
            group = tier[:FAN_IN]
            while _size(group) > LARGEST_MERGE_BYTES:
                group.pop()
            return group
    return []


def _settling(day: list[BlockInfo]) -> list[BlockInfo]:
    """The newest blocks that are worth merging: a late basket does not rewrite its whole day."""
    for gains, blocks in groupby(day, _gains_by_merging):
        run = list(blocks) if gains else []
        for first in range(len(run) - 1):
            rest = _size(run[first + 1 :])
            if run[first].size <= min(4 * rest, LARGEST_MERGE_BYTES - rest):
                return run[first:]
    return []


def _gains_by_merging(block: BlockInfo) -> bool:
    """A large block whose pairs seldom repeat shares few with the next."""
    return block.pairs < _MANY_PAIRS or block.total > 1.5 * block.pairs


def _size(blocks: list[BlockInfo]) -> int:
    return sum(block.size for block in blocks)
