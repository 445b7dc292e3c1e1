"""Making blocks: from new baskets, and from other blocks."""

import random
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import xor
from typing import Any, NamedTuple

import numpy as np

from stream_lism.baskets.batch import Baskets, shared_vocabulary
from stream_lism.baskets.days import groups_of
from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.repeats import ANONYMOUS, Digests
from stream_lism.counts.pairs import Counts, count, sum_counts
from stream_lism.model.items import LARGEST_ORDINARY_BASKET
from stream_lism.storage.blocks.codec import (
    Block,
    decode_counts,
    decode_items,
    decode_sample,
    decode_seen,
    encode,
)
from stream_lism.storage.blocks.format import HEAD, BlockInfo
from stream_lism.storage.blocks.sampling import KeptBaskets, joined

# Its own generator, so that a program's `random.seed` cannot make two blocks share an id.
_random = random.SystemRandom()


class Arrivals(NamedTuple):
    """Baskets to be counted, with each one's day, sampling rank and digest."""

    baskets: Baskets
    days: Integers
    ranks: Integers
    digests: Digests


def new_blocks(
    arrivals: Arrivals, offsets: tuple[int, int], thinning: int, now: float
) -> Iterator[Block]:
    """One block for each day's ordinary baskets, and one for its bulk orders."""
    bulk = arrivals.baskets.sizes > LARGEST_ORDINARY_BASKET
    for label, positions in groups_of(2 * arrivals.days + bulk):
        baskets, digests = arrivals.baskets.select(positions), arrivals.digests[positions]
        yield _block(
            count(baskets),
            KeptBaskets(baskets, arrivals.ranks[positions]),
            digests[digests != ANONYMOUS],
            thinning,
            day=label // 2,
            bulk=bool(label % 2),
            offsets=offsets,
            writes=1,
            lineage=_random.getrandbits(48),
            written=int(now),
        )


def fields_to_merge(group: Sequence[BlockInfo]) -> list[tuple[BlockInfo, list[str]]]:
    """What `merged` needs of each block."""
    if _quicker_to_recount(group):
        return [(info, [HEAD, *info.fields("baskets", "members", "seen")]) for info in group]
    return [(info, info.all_fields) for info in group]


def merged(blocks: Sequence[Block], thinning: int) -> Block:
    """The sum of blocks of one day and kind."""
    infos = [block.info for block in blocks]
    named = [(block, decode_items(block)) for block in blocks]
    vocabulary = shared_vocabulary([items for _, items in named])
    sample = joined([decode_sample(block, items) for block, items in named], vocabulary)
    if _quicker_to_recount(infos):
        counts = count(sample.baskets)
    else:
        counts = sum_counts([decode_counts(block, items) for block, items in named], vocabulary)
    return _block(
        counts,
        sample,
        np.concatenate([decode_seen(block) for block in blocks]),
        max(thinning, *(info.thinning for info in infos)),
        day=infos[0].day,
        bulk=infos[0].bulk,
        offsets=(min(info.offsets[0] for info in infos), max(info.offsets[1] for info in infos)),
        writes=sum(info.writes for info in infos),
        lineage=lineage_of(infos),
        written=max(info.written for info in infos),
    )


def lineage_of(infos: Sequence[BlockInfo]) -> int:
    """The same for any two lists of blocks that sum the same writes, however they are merged."""
    return reduce(xor, (info.lineage for info in infos), 0)


def _quicker_to_recount(group: Sequence[BlockInfo]) -> bool:
    """Counting a pair in a kept basket costs a fraction of reading and adding a stored one."""
    if any(info.thinning for info in group):
        return False
    return sum(info.total for info in group) <= 4 * sum(info.pairs for info in group)


def _block(
    counts: Counts, sample: KeptBaskets, seen: Digests, thinning: int, **origin: Any
) -> Block:
    fields, chunks = encode(counts, sample.thinned(thinning), seen)
    info = BlockInfo(
        id=_random.randbytes(8).hex(),
        thinning=thinning,
        baskets=int(counts.baskets),
        total=int(counts.total),
        pairs=len(counts.triangle.values),
        size=sum(map(len, fields.values())),
        chunks=chunks,
        **origin,
    )
    return Block(info, fields)
