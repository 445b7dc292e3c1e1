"""One block's counts for two items, from its head and a few of its chunks."""

import numpy as np

from stream_lism.baskets.ragged import Integers
from stream_lism.counts.triangle import column_bits
from stream_lism.storage.blocks.chunks import ROWS_PER_CHUNK, chunks_with, head_of, unpack_chunk
from stream_lism.storage.blocks.codec import decode_moments, decode_sizes, present
from stream_lism.storage.blocks.format import Block, Fields
from stream_lism.storage.blocks.rows import MILLISECONDS_PER_DAY


class PairLookup:
    """A look-up in one block: made from its head, it names the `fields` that `counts` needs.

    It reads stored pair counts where the block has them, and otherwise the rows of each item.
    `weights` has what a basket counts for on each of the block's days.
    """

    def __init__(self, block: Block, a: str, b: str, weights: list[float]) -> None:
        self._info, self._head, self._weights = block.info, head_of(block), weights
        self._numbers = [self._head.number(a), self._head.number(b)]
        self._even = len(set(weights)) == 1
        self._from_pairs = "totals" in block.info.chunks
        found = [number for number in self._numbers if number is not None]
        self._pair: tuple[int, int] | None = None
        if self._from_pairs:
            fields = [f"totals:{number // ROWS_PER_CHUNK}" for number in found]
            if len(set(found)) == 2 and block.info.chunks.get("pairs"):
                key = min(found) << column_bits(self._head.size) | max(found)
                self._pair = chunks_with(self._head.pair_bases, key, key)[0], key
                fields.append(f"pairs:{self._pair[0]}")
        else:
            fields = [f"members:{at}" for number in found for at in self._member_chunks(number)]
            if found or not self._even:
                fields += block.info.fields("sizes", *(() if self._even else ("times",)))
        self.fields = list(dict.fromkeys(fields))
        # A year of heads would take far more memory than the rest.
        self._head.items = b""

    def counts(self, fields: Fields) -> list[float]:
        """The pair's count, each item's baskets and marginal, and all baskets and pairs."""
        if not self._even:
            block = Block(self._info, fields)
            days = decode_moments(block, self._head) // MILLISECONDS_PER_DAY - self._info.day
            weights, sizes = (
                np.array(self._weights)[days] * present(self._info),
                decode_sizes(block),
            )
            totals = [weights @ (sizes > 0), weights @ (sizes * (sizes - 1) // 2)]
            return [*self._from_rows(fields, weights), *(total.item() for total in totals)]
        if not self.fields:
            own: list[float] = [0] * 5
        elif self._from_pairs:
            own = self._stored(fields)
        else:
            own = self._from_rows(fields, present(self._info))
        return [self._weights[0] * value for value in (*own, self._info.baskets, self._info.total)]

    def _stored(self, fields: Fields) -> list[float]:
        values: list[float] = [0]
        if self._pair:
            chunk, key = self._pair
            gaps, counts = unpack_chunk(fields[f"pairs:{chunk}"])
            keys = gaps.cumsum(dtype=np.int64) + self._head.pair_bases[chunk]
            values = [int(counts[keys == key].sum())]
        for number in self._numbers:
            if number is None:
                values += 0, 0
            else:
                totals = unpack_chunk(fields[f"totals:{number // ROWS_PER_CHUNK}"])
                values += (int(column[number % ROWS_PER_CHUNK]) for column in totals)
        return values

    def _from_rows(self, fields: Fields, weights: np.ndarray) -> list[float]:
        sizes = decode_sizes(Block(self._info, fields))
        first, second = (self._rows_of(number, fields) for number in self._numbers)
        both = np.intersect1d(first, second, assume_unique=True)
        values = [0 if self._numbers[0] == self._numbers[1] else weights[both].sum().item()]
        for rows in (first, second):
            values += weights[rows].sum().item(), (weights[rows] @ (sizes[rows] - 1)).item()
        return values

    def _member_chunks(self, number: int) -> range:
        first = number * self._info.rows
        return chunks_with(self._head.member_bases, first, first + self._info.rows - 1)

    def _rows_of(self, number: int | None, fields: Fields) -> Integers:
        if number is None:
            return np.empty(0, np.int64)
        chunks = self._member_chunks(number)
        gaps = np.concatenate([unpack_chunk(fields[f"members:{at}"])[0] for at in chunks])
        rows = gaps.cumsum(dtype=np.int64)
        rows += self._head.member_bases[chunks[0]] - number * self._info.rows
        return rows[rows.searchsorted(0) : rows.searchsorted(self._info.rows)]
