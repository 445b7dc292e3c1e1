"""One block's counts for two items, from its head and a few of its chunks."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.batch import Floats
from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.repeats import Digests
from stream_lism.counts.triangle import column_bits
from stream_lism.storage.blocks.chunks import ROWS_PER_CHUNK, chunks_with, head_of, unpack_chunk
from stream_lism.storage.blocks.codec import decode_moments, decode_shoppers, decode_sizes, present
from stream_lism.storage.blocks.format import Block
from stream_lism.storage.blocks.rows import MILLISECONDS_PER_DAY


class BlockCounts(NamedTuple):
    """What one block adds to the counts of two items.

    `sums` are the pair's count, each item's baskets and marginal, and all baskets and pairs. The
    other two are of the baskets that hold both items and have a shopper, if those were asked for.
    """

    sums: list[float]
    shoppers: Digests = np.empty(0, np.uint64)
    weights: Floats = np.empty(0)


class PairLookup:
    """A look-up in one block: made from its head, it names the `fields` that `counts` needs.

    It reads stored pair counts where those will do, and otherwise the rows of each item. `weights`
    has what a basket counts for on each of the block's days.
    """

    def __init__(
        self, block: Block, a: str, b: str, weights: list[float], *, with_shoppers: bool = False
    ) -> None:
        info, self._head, self._weights = block.info, head_of(block), weights
        self._info, self._numbers = info, [self._head.number(a), self._head.number(b)]
        found = {number for number in self._numbers if number is not None}
        self._even = len(set(weights)) == 1
        self._with_shoppers = with_shoppers and len(found) == 2 and "shoppers" in info.chunks
        self._from_pairs = "totals" in info.chunks and not self._with_shoppers
        self._pair: tuple[int, int] | None = None
        if self._from_pairs:
            fields = [f"totals:{number // ROWS_PER_CHUNK}" for number in found]
            if len(found) == 2 and info.chunks.get("pairs"):
                key = min(found) << column_bits(self._head.size) | max(found)
                self._pair = chunks_with(self._head.pair_bases, key, key)[0], key
                fields.append(f"pairs:{self._pair[0]}")
        else:
            fields = [f"members:{at}" for number in found for at in self._member_chunks(number)]
            fields += info.fields("sizes") if found or not self._even else ()
            fields += () if self._even else info.fields("times")
            fields += info.fields("shoppers", "shopper") if self._with_shoppers else ()
        self.fields = list(dict.fromkeys(fields))
        # A year of vocabularies would take far more memory than the rest.
        self._head.items = b""

    def counts(self, block: Block) -> BlockCounts:
        if self.fields and not self._from_pairs:
            return self._from_rows(block)
        own = *self._stored(block), self._info.baskets, self._info.total
        return BlockCounts([self._weights[0] * value for value in own])

    def _stored(self, block: Block) -> list[int]:
        values = [0]
        if self._pair:
            chunk, key = self._pair
            gaps, counts = unpack_chunk(block.fields[f"pairs:{chunk}"])
            keys = gaps.cumsum(dtype=np.int64) + self._head.pair_bases[chunk]
            values = [int(counts[keys == key].sum())]
        for number in self._numbers:
            if number is None:
                values += 0, 0
            else:
                totals = unpack_chunk(block.fields[f"totals:{number // ROWS_PER_CHUNK}"])
                values += (int(column[number % ROWS_PER_CHUNK]) for column in totals)
        return values

    def _from_rows(self, block: Block) -> BlockCounts:
        info, sizes = self._info, decode_sizes(block)
        weights: NDArray[Any] = present(info)
        if self._even:
            weights = weights * self._weights[0]
            totals = [self._weights[0] * info.baskets, self._weights[0] * info.total]
        else:
            days = decode_moments(block, self._head) // MILLISECONDS_PER_DAY - info.day
            weights = weights * np.array(self._weights)[days]
            totals = [(weights @ own).item() for own in (sizes > 0, sizes * (sizes - 1) // 2)]
        first, second = (self._rows_of(number, block) for number in self._numbers)
        distinct = self._numbers[0] != self._numbers[1]
        both = np.intersect1d(first, second if distinct else first[:0], assume_unique=True)
        sums = [weights[both].sum().item()]
        for rows in (first, second):
            sums += weights[rows].sum().item(), (weights[rows] @ (sizes[rows] - 1)).item()
        if not (self._with_shoppers and len(both)):
            return BlockCounts(sums + totals)
        shoppers = decode_shoppers(block)
        both = both[shoppers.codes[both] >= 0]
        return BlockCounts(sums + totals, shoppers.values[shoppers.codes[both]], weights[both])

    def _member_chunks(self, number: int) -> range:
        first = number * self._info.rows
        return chunks_with(self._head.member_bases, first, first + self._info.rows - 1)

    def _rows_of(self, number: int | None, block: Block) -> Integers:
        if number is None:
            return np.empty(0, np.int64)
        chunks = self._member_chunks(number)
        gaps = np.concatenate([unpack_chunk(block.fields[f"members:{at}"])[0] for at in chunks])
        rows = gaps.cumsum(dtype=np.int64)
        rows += self._head.member_bases[chunks[0]] - number * self._info.rows
        return rows[rows.searchsorted(0) : rows.searchsorted(self._info.rows)]
