"""A block's layout and its chunks. A live count reads them, so this needs no array library.

A block is a mapping from field names to zstd frames, each with a checksum. The field `head` is a
`Head`. Every other is `<section>:<n>`, the n-th chunk of one section's columns:

    totals   each item's basket count and marginal
    pairs    the gap from the previous pair's key, and the pair's count
    baskets  each kept basket's size and sampling rank
    members  the kept baskets' item numbers, end to end
    seen     the digest of each basket that has an id
"""

import threading
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec
import zstandard

from stream_lism.model.errors import DamageError
from stream_lism.model.items import PADDING

FORMAT = 1
HEAD = "head"
ROWS_PER_CHUNK = 1 << 17

Section = Literal["totals", "pairs", "baskets", "members", "seen"]
Fields = Mapping[str, bytes]

_UNSIGNED: dict[int, Any] = {1: "B", 2: "H", 4: "I", 8: "Q"}


class BlockInfo(msgspec.Struct, frozen=True, gc=False):
    """A block's entry in the manifest: one partition's baskets of one day and one kind.

    `offsets` is the range of the log that it came from, and `writes` the number of the consumer's
    writes that it sums. `lineage` is the XOR of a random number for each of those writes, so a
    merged block can be told from new data. It keeps one basket in `2 ** thinning`. `total` is the
    sum of its pair counts, and `pairs` the number of them.
    """

    id: str
    day: int
    bulk: bool
    offsets: tuple[int, int]
    writes: int
    lineage: int
    written: int
    thinning: int
    baskets: int
    total: int
    pairs: int
    size: int
    chunks: dict[Section, int]

    def fields(self, *sections: Section) -> list[str]:
        return [f"{name}:{at}" for name in sections for at in range(self.chunks[name])]

    @property
    def all_fields(self) -> list[str]:
        return [HEAD, *self.fields(*self.chunks)]


class Head(msgspec.Struct, array_like=True, gc=False):
    """The sorted vocabulary, and for each chunk of pairs the key just before its first."""

    format: int
    items: bytes
    bases: list[int]

    @property
    def size(self) -> int:
        return self._items_before(len(self.items))

    def number(self, item: str) -> int | None:
        """The item's position in the vocabulary, if it has one."""
        padding, text = bytes([PADDING]), item.encode(errors="surrogatepass")
        at = (padding + self.items).find(padding + text + padding) if text else -1
        return None if at < 0 else self._items_before(at)

    def _items_before(self, offset: int) -> int:
        return self.items[7:offset:8].count(PADDING)


def pack_head(items: bytes, bases: list[int]) -> bytes:
    return _zstd.compress(msgspec.msgpack.encode(Head(FORMAT, items, bases)))


def unpack_head(frame: bytes) -> Head:
    head = _decode_head(_decompressed(frame))
    if head.format != FORMAT:
        raise DamageError(f"a block has format {head.format}; this release reads format {FORMAT}")
    return head


def pack_chunk(widths: Sequence[int], planes: Sequence[bytes]) -> bytes:
    """Columns of unsigned integers, as their byte planes from the least significant up.

    Most high planes are nearly all zero, so they cost next to nothing.
    """
    return _zstd.compress(b"".join([bytes([len(widths), *widths]), *planes]))


def unpack_chunk(frame: bytes) -> list[memoryview]:
    data = _decompressed(frame)
    at = 1 + data[0]
    widths = data[1:at]
    rows = (len(data) - at) // sum(widths)
    columns = []
    for width in widths:
        step = 1 << (width - 1).bit_length()
        values = bytearray(rows * step)
        for plane in range(width):
            values[plane::step] = data[at : at + rows]
            at += rows
        columns.append(memoryview(values).cast(_UNSIGNED[step]))
    return columns


def check_frames(fields: Fields) -> None:
    """Raise `DamageError` if any field fails its checksum."""
    for frame in fields.values():
        _decompressed(frame)


def _decompressed(frame: bytes) -> bytes:
    try:
        return _zstd.decompress(frame)
    except (zstandard.ZstdError, MemoryError):
        raise DamageError("it fails its checksum") from None


class _Zstd(threading.local):
    """Contexts are costly to make, and cannot be shared between threads."""

    def __init__(self) -> None:
        # Told only the level, zstd would search small frames harder, for next to no gain.
        fast = zstandard.ZstdCompressionParameters.from_level(1, write_checksum=True)
        self.compress = zstandard.ZstdCompressor(compression_params=fast).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_zstd = _Zstd()
_decode_head = msgspec.msgpack.Decoder(Head).decode
