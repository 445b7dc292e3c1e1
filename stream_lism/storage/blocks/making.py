"""Making blocks from new rows and from other blocks, and taking rows out of a block."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from stream_lism.baskets.batch import Mask
from stream_lism.baskets.days import groups_of
from stream_lism.baskets.ragged import Integers, batches
from stream_lism.model.items import LARGEST_ORDINARY_BASKET
from stream_lism.storage.blocks.codec import (
    ItemTables,
    decode_present,
    decode_tables,
    encode,
    pack_removed,
    present,
)
from stream_lism.storage.blocks.format import FORMAT, Block, BlockInfo, lineage_of
from stream_lism.storage.blocks.merging import DAYS_PER_PERIOD, LARGEST_BLOCK, first_busy_day
from stream_lism.storage.blocks.rows import Rows, joined

# Counting more pairs than this at once would take too much memory. They follow from the rows.
_MOST_PAIRS = 20_000_000
# Its own generator, so that a program's `random.seed` cannot make two blocks share an id.
_random = random.SystemRandom()


def new_blocks(
    rows: Rows, now: float, tables: ItemTables | None = None, *, covered: bool = False
) -> Iterator[Block]:
    """Blocks of one kind each: of a recent day with its pair counts, or of a period without."""
    sizes, days = rows.baskets.sizes, rows.days
    busy = days >= first_busy_day(now)
    spans = np.where(busy, days, days // DAYS_PER_PERIOD * DAYS_PER_PERIOD)
    for label, group in groups_of(4 * spans + 2 * busy + (sizes > LARGEST_ORDINARY_BASKET)):
        group = group[rows.moments[group].argsort(kind="stable")]
        for start, end in batches(sizes[group] + 1, LARGEST_BLOCK):
            whole = end - start == len(rows) and (group[1:] > group[:-1]).all()
            yield _block(
                rows if whole else rows.select(group[start:end]),
                tables or {},
                with_pairs=bool(label & 2),
                bulk=bool(label & 1),
                covered=covered,
                writes=1,
                lineage=_random.getrandbits(48),
                written=int(now),
                inherited=False,
            )
            tables = None


def merged(blocks: Sequence[Block], *, with_pairs: bool = False, rows: Rows | None = None) -> Block:
    """One block in place of several of one kind, with their present rows or else with `rows`."""
    infos = [block.info for block in blocks]
    tables: dict[str, dict[str, str]] = {}
    for block in sorted(blocks, key=lambda block: block.info.written):
        for table, values in decode_tables(block).items():
            tables.setdefault(table, {}).update(values)
    lineage = lineage_of(infos) if rows is None else _random.getrandbits(48)
    rows = joined([decode_present(block) for block in blocks]) if rows is None else rows
    if (rows.moments[1:] < rows.moments[:-1]).any():
        rows = rows.select(rows.moments.argsort(kind="stable"))
    return _block(
        rows,
        tables,
        with_pairs=with_pairs,
        bulk=infos[0].bulk,
        covered=infos[0].covered,
        writes=sum(info.writes for info in infos),
        lineage=lineage,
        written=max(info.written for info in infos),
        inherited=any(info.inherited for info in infos),
    )


def without(info: BlockInfo, gone: Mask | Integers, sizes: Integers, days: Integers) -> BlockInfo:
    """The block's entry once these rows are removed too. `sizes` and `days` are of all its rows.

    Its stored pair counts no longer hold, so the entry drops them, and they follow from its rows.
    """
    left = present(info)
    left[gone] = False
    return replace(
        info,
        removed=b"" if left.all() else pack_removed(left),
        removals=int(len(left) - left.sum()),
        lineage=_random.getrandbits(48),
        chunks={name: own for name, own in info.chunks.items() if name not in ("totals", "pairs")},
        **_tallies(sizes * left, days, covered=info.covered),
    )


def _tallies(sizes: Integers, days: Integers, *, covered: bool) -> dict[str, Any]:
    counted = sizes * (not covered)
    return {
        "baskets": int(np.count_nonzero(counted)),
        "total": int(counted @ (counted - 1)) // 2,
        "lines": int(sizes.sum()),
        "daily": np.bincount(days - days[0], counted > 0).astype(int).tolist(),
    }


def _block(rows: Rows, tables: ItemTables, *, with_pairs: bool, **origin: Any) -> Block:
    days = rows.days
    tallies = _tallies(rows.baskets.sizes, days, covered=origin["covered"])
    with_pairs = with_pairs and not origin["bulk"] and 0 < tallies["total"] <= _MOST_PAIRS
    fields, chunks = encode(rows, with_pairs=with_pairs, tables=tables)
    info = BlockInfo(
        id=_random.randbytes(8).hex(),
        format=FORMAT,
        day=int(days[0]),
        rows=len(rows),
        items=len(rows.baskets.items),
        orders=int(rows.versioned.sum()),
        misdated=int((rows.dated_days != days).sum()),
        size=sum(map(len, fields.values())),
        chunks=chunks,
        **tallies,
        **origin,
    )
    return Block(info, fields)
