"""Reading, in another process, exactly the rows that a `LedgerReader` has, in the same order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.storage.blocks.joining import BasketJoiner
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.ledger.manifests import blocks_of, read_manifests
from stream_lism.storage.redis.ledger.reader import StoredRows, counted_rows, fetch_rows


def reread(
    store: Store, sources: Sequence[StoredRows], lines: int, supplied: Mapping[str, Baskets]
) -> Baskets:
    """The rows' items and amounts. A block that is gone, and not `supplied`, is `Superseded`."""
    joiner = BasketJoiner(sources[-1].end if sources else 0, lines)
    with redis_errors():
        for source in sources:
            if (rows := supplied.get(source.info.id)) is None:
                [(_, block)] = fetch_rows(store, [(source.partition, source.info)])
                rows = counted_rows(block, source.first_day, source.last_day)
            bare = Baskets(rows.items, rows.starts, rows.members, rows.times, rows.ids)
            joiner.add(replace(bare, amounts=rows.amounts))
    return joiner.finish()


def rows_to_supply(
    store: Store, sources: Sequence[StoredRows], baskets: Baskets
) -> dict[str, Baskets]:
    """The reader's own rows of every day on which a block has been merged away since it read.

    Such a day is still busy, so its other blocks are the next to go.
    """
    with redis_errors():
        listed = {info.id for info in blocks_of(read_manifests(store))}
    busy = {own.info.last_day for own in sources if own.info.id not in listed}
    return {
        own.info.id: baskets.select(np.arange(own.start, own.end))
        for own in sources
        if own.info.last_day in busy
    }
