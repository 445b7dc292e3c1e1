"""Deciding which of a partition's blocks to merge. It only looks at the manifest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stream_lism.baskets.days import SECONDS_PER_DAY
from stream_lism.storage.blocks.format import BlockInfo

FAN_IN = 16
# In rows plus lines. An edit unpacks a whole block, and a merge holds new baskets up.
LARGEST_BLOCK = 1 << 20
# Old days share blocks, so that small shops do not pay for a vocabulary each day.
DAYS_PER_PERIOD = 128

_SMALL_BLOCK = 2_048
# Every reader of the manifest pays for its lists of removed rows.
_MOST_REMOVED_BYTES = 1_024


class Merge(NamedTuple):
    """Blocks to be rewritten as one, and whether that one is to have pair counts."""

    blocks: list[BlockInfo]
    with_pairs: bool = False


def first_busy_day(now: float) -> int:
    """Yesterday. Earlier days are history, which keeps only its rows."""
    return int(now // SECONDS_PER_DAY) - 1


def due_merges(blocks: Iterable[BlockInfo], *, now: float, quiet_since: float) -> Iterator[Merge]:
    """The merges that are due. No block is in two.

    Blocks that are still being added to merge by tiers, so a row is rewritten a logarithmic number
    of times. Those of a day or period with no write after `quiet_since` settle into a few, without
    pair counts. Format 1's thinned blocks stay as they are, since their rows lack some baskets.
    """
    groups: defaultdict[tuple[bool, int, bool, bool], list[BlockInfo]] = defaultdict(list)
    for block in blocks:
        busy = block.day >= first_busy_day(now)
        if not block.thinning:
            span = block.day if busy else block.day // DAYS_PER_PERIOD
            groups[busy, span, block.bulk, block.covered].append(block)
    for (busy, *_), group in groups.items():
        quiet = all(block.written <= quiet_since for block in group)
        chosen = (quiet and _settling(group)) or _full_tier(group)
        if chosen:
            yield Merge(chosen, with_pairs=busy and not quiet)
        for block in group if not chosen else ():
            spare = block.format == 1 or "pairs" in block.chunks or 8 * block.removals > block.rows
            if (quiet and spare) or len(block.removed) > _MOST_REMOVED_BYTES:
                yield Merge([block])


def weight_of(block: BlockInfo) -> int:
    """Its rows plus its lines. Format 1 did not record them, but its pairs set a bound."""
    if block.format == 1:
        return int(2 * block.baskets + (2 * block.total * block.baskets) ** 0.5)
    return block.rows - block.removals + block.lines


def _full_tier(group: list[BlockInfo]) -> list[BlockInfo]:
    if len(group) <= FAN_IN:
        return []
    tiers: defaultdict[int, list[BlockInfo]] = defaultdict(list)
    for block in sorted(group, key=lambda block: (block.written, block.day)):
        if weight_of(block) <= LARGEST_BLOCK // 2:
            tiers[(block.writes.bit_length() - 1) // (FAN_IN.bit_length() - 1)].append(block)
    for _, tier in sorted(tiers.items()):
        if len(tier) >= FAN_IN:
            chosen = tier[:FAN_IN]
            while sum(map(weight_of, chosen)) > LARGEST_BLOCK:
                chosen.pop()
            return chosen
    return []


def _settling(group: list[BlockInfo]) -> list[BlockInfo]:
    """The smallest blocks, while each is worth adding: a late basket does not rewrite its day."""
    chosen, weight = list[BlockInfo](), 0
    for block in sorted(group, key=weight_of):
        own = weight_of(block)
        if weight + own > LARGEST_BLOCK:
            break
        if own > max(4 * weight, _SMALL_BLOCK):
            if len(chosen) > 1:
                break
            chosen, weight = [], 0
        chosen.append(block)
        weight += own
    return chosen if len(chosen) > 1 else []
