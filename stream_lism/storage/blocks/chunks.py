"""Columns of whole numbers as compressed chunks, and the head that tells where to find what."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.texts import PADDING, Texts
from stream_lism.model.errors import DamageError
from stream_lism.storage.blocks.format import FORMAT, HEAD, Block, compressed, decompressed

ROWS_PER_CHUNK = 1 << 17
# A live count reads one chunk of sorted keys, so even a small block has a few.
_FEWEST_KEYS_PER_CHUNK = 4_096
_CHUNKS_OF_KEYS = 32


class Head(msgspec.Struct, array_like=True, gc=False):
    """A block's sorted vocabulary, and what else its chunks cannot be read without.

    `pair_bases` and `member_bases` have the key just before each chunk's first. Times are stored
    in steps of `time_step` milliseconds, and amounts times `amount_scale` (0 for their raw bits).
    """

    format: int
    items: bytes
    pair_bases: list[int]
    member_bases: list[int] = []
    time_step: int = 1
    amount_scale: int = 0
    attributes: dict[str, list[str]] = {}

    @property
    def texts(self) -> Texts:
        return Texts(np.frombuffer(self.items, np.uint64))

    @property
    def size(self) -> int:
        return self._items_before(len(self.items))

    def number(self, item: str) -> int | None:
        """The item's position in the vocabulary, if it has one."""
        padding, text = bytes([PADDING]), item.encode(errors="surrogatepass")
        if not text:
            return None
        if self.items.startswith(text + padding):
            return 0
        at = self.items.find(padding + text + padding)
        return None if at < 0 else self._items_before(at + 1)

    def _items_before(self, offset: int) -> int:
        return int(np.count_nonzero(np.frombuffer(self.items, np.uint8)[7:offset:8] == PADDING))

    def packed(self) -> bytes:
        return compressed(msgspec.msgpack.encode(self))


def head_of(block: Block) -> Head:
    head = _decode_head(decompressed(block.fields[HEAD]))
    if head.format > FORMAT:
        raise DamageError(f"a block has format {head.format}; this release reads format {FORMAT}")
    return head


def pack_columns(*columns: Integers, step: int = ROWS_PER_CHUNK) -> list[bytes]:
    """Columns of numbers that are not negative, as byte planes from the least significant up.

    Most high planes are nearly all zero, so they cost next to nothing.
    """
    rows = len(columns[0])
    if not rows:
        return []
    widths = [max(1, (int(column.max()).bit_length() + 7) // 8) for column in columns]
    opening = bytes([len(widths), *widths])

    def planes(start: int) -> Iterator[bytes]:
        for column, width in zip(columns, widths, strict=True):
            own = column[start : start + step]
            for plane in range(width):
                yield (own >> 8 * plane if plane else own).astype(np.uint8).tobytes()

    return [compressed(opening, *planes(start)) for start in range(0, rows, step)]


def unpack_chunk(frame: bytes) -> list[Integers]:
    """Each column, in the narrowest unsigned type that holds it."""
    data = decompressed(frame)
    widths = data[1 : 1 + data[0]]
    planes = np.frombuffer(data, np.uint8, offset=1 + len(widths)).reshape(sum(widths), -1)
    columns: list[Integers] = []
    for width in widths:
        own, planes = planes[:width], planes[width:]
        size = 1 << (width - 1).bit_length()
        values = np.zeros((own.shape[1], size), np.uint8)
        for at, plane in enumerate(own):
            values[:, at] = plane
        columns.append(values.view(f"<u{size}")[:, 0])
    return columns


def read_columns(block: Block, section: str, *types: type[np.integer]) -> list[Integers]:
    """A section's first columns, whole, as these types."""
    chunks = [unpack_chunk(block.fields[name]) for name in block.info.fields(section)]
    return [
        np.concatenate(
            [np.empty(0, dtype), *(own[at] for own in chunks)], dtype=dtype, casting="unsafe"
        )
        for at, dtype in enumerate(types)
    ]


def pack_keys(keys: Integers, *columns: Integers) -> tuple[list[bytes], list[int]]:
    """Ascending keys as their gaps, beside any other columns; and the key before each chunk."""
    step = min(max(len(keys) // _CHUNKS_OF_KEYS, _FEWEST_KEYS_PER_CHUNK), ROWS_PER_CHUNK)
    bases = [0, *keys[step - 1 : -1 : step].tolist()]
    return pack_columns(gaps_of(keys), *columns, step=step), bases


def chunks_with(bases: Sequence[int], first_key: int, last_key: int) -> range:
    """The chunks that may hold keys from the first to the last."""
    return range(max(0, bisect_left(bases, first_key) - 1), max(1, bisect_left(bases, last_key)))


def gaps_of(values: Integers) -> Integers:
    gaps = np.empty_like(values)
    gaps[:1] = values[:1]
    np.subtract(values[1:], values[:-1], out=gaps[1:])
    return gaps


def folded(values: Integers) -> Integers:
    """Signed numbers as 0, -1, 1, -2... become 0, 1, 2, 3..., so that small ones stay small."""
    return ((values << 1) ^ (values >> 63)).view(np.uint64)


def unfolded(values: Integers) -> Integers:
    return (values >> 1).view(np.int64) ^ -(values & 1).view(np.int64)


_decode_head = msgspec.msgpack.Decoder(Head).decode
