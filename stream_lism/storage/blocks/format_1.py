"""Reading blocks of format 1, whose baskets have no ids, times or shoppers, and may be thinned."""

from dataclasses import replace

import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.repeats import Digests, content_digests
from stream_lism.counts.ledger import ThinnedDay
from stream_lism.counts.pairs import Counts
from stream_lism.counts.triangle import Triangle, count_type, key_type
from stream_lism.storage.blocks.chunks import head_of, read_columns
from stream_lism.storage.blocks.format import Block
from stream_lism.storage.blocks.rows import MILLISECONDS_PER_DAY, Rows


def decode(block: Block) -> Rows:
    """Its kept baskets, as undated rows at noon of its day.

    Format 1 stored digests of id, time and items together. Rows get made-up ids that give those
    same digests, so a repeat is still known once they are written again in format 2.
    """
    [sizes] = read_columns(block, "baskets", np.int64)
    [members] = read_columns(block, "members", np.int32)
    baskets = Baskets.anonymous(head_of(block).texts, sizes, members)
    noon = block.info.day * MILLISECONDS_PER_DAY + MILLISECONDS_PER_DAY // 2
    first, end = block.info.offsets
    rows = Rows(baskets, np.full(len(sizes), noon), {})
    rows = rows.with_column("offset", first).with_column("span", end - first)
    if block.info.thinning or "seen:0" not in block.fields:
        return rows
    ids, seen = np.zeros(len(rows), np.uint64), decode_seen(block)
    ids[: len(seen)] = seen ^ content_digests(baskets, baskets.times)[: len(seen)]
    return rows.with_column("id", ids)


def decode_seen(block: Block) -> Digests:
    return read_columns(block, "seen", np.uint64)[0].view(np.uint64)


def decode_thinned(block: Block) -> ThinnedDay:
    info, rows = block.info, decode(block)
    items = rows.baskets.items
    occurrences, marginals = read_columns(block, "totals", np.int64, np.int64)
    gaps, values = read_columns(block, "pairs", key_type(len(items)), count_type(info.baskets))
    triangle = Triangle(len(items), values, np.cumsum(gaps, out=gaps))
    counts = Counts(items, triangle, marginals, occurrences, info.baskets)
    # Selecting drops the items that are in no kept basket.
    sample = replace(rows.baskets, times=rows.moments / 1000).select(np.arange(len(rows)))
    return ThinnedDay(info.day, info.bulk, counts, sample, 0.5**info.thinning)
