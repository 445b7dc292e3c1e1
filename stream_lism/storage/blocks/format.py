"""What the manifest says of a block, and the frames that its fields are. It needs no numpy.

A block maps field names to zstd frames, each with a checksum. The field `head` has its vocabulary.
Every other is `<section>:<n>`, the n-th chunk of one section's columns; docs/storage.md lists them.
"""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import xor
from typing import Final, Literal

import msgspec
import zstandard

from stream_lism.model.errors import DamageError

FORMAT: Final = 2
HEAD = "head"

Fields = Mapping[str, bytes]


class BlockInfo(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """A block's entry in the manifest. The defaults are those of a block of format 1.

    A block never changes, but its entry does: `removed` lists the rows that have since been taken
    away, and `baskets`, `total` (their pairs), `lines` and `daily` (the baskets of each day from
    `day` on) are of the rest. `rows` also includes the empty rows of cancelled orders.

    `writes` is the number of writes that it sums. `lineage` is the XOR of a random number for each
    write and removal, so merging leaves the lineage of a list of blocks as it was.
    """

    id: str
    day: int
    writes: int
    lineage: int
    written: int
    baskets: int
    total: int
    size: int
    chunks: dict[str, int]
    format: Literal[1, 2] = 1
    # Its rows are restocking orders; or imported ones that do not count, since a feed has them.
    bulk: bool = False
    covered: bool = False
    rows: int = 0
    lines: int = 0
    items: int = 0
    daily: list[int] = []
    # How many rows have a version, and how many say that they are of another day than their own.
    orders: int = 0
    misdated: int = 0
    removed: bytes = b""
    removals: int = 0
    # Whether any row was first stored by format 1.
    inherited: bool = True
    # Only in format 1: the range of the log that it came from; it keeps 1 basket in 2 ** thinning.
    offsets: tuple[int, int] = (0, 0)
    thinning: int = 0

    @property
    def last_day(self) -> int:
        return self.day + max(0, len(self.daily) - 1)

    @property
    def baskets_by_day(self) -> Iterable[tuple[int, int]]:
        return enumerate(self.daily or [self.baskets], self.day)

    def overlaps(self, first_day: float, last_day: float) -> bool:
        return self.day <= last_day and first_day <= self.last_day

    def fields(self, *sections: str) -> list[str]:
        return [f"{name}:{at}" for name in sections for at in range(self.chunks.get(name, 0))]

    def fields_without(self, *sections: str) -> list[str]:
        return [HEAD, *self.fields(*(name for name in self.chunks if name not in sections))]


@dataclass(frozen=True)
class Block:
    """A block's entry, and those of its fields that are at hand."""

    info: BlockInfo
    fields: Fields


def lineage_of(infos: Iterable[BlockInfo]) -> int:
    """The same for any two lists of blocks that sum the same writes, however they are merged."""
    return reduce(xor, (info.lineage for info in infos), 0)


def compressed(*parts: bytes) -> bytes:
    """One frame. Each long part gets its own entropy tables, as their bytes differ in kind."""
    size = sum(map(len, parts))
    if size < 1_024 * len(parts):
        return _zstd.compressor.compress(b"".join(parts))
    stream, output = _zstd.compressor.compressobj(size), list[bytes]()
    for part in parts:
        output += stream.compress(part), stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    return b"".join([*output, stream.flush()])


def decompressed(frame: bytes) -> bytes:
    try:
        return _zstd.decompressor.decompress(frame)
    except (zstandard.ZstdError, MemoryError):
        raise DamageError("it fails its checksum") from None


def check_frames(block: Block) -> None:
    """Raise `DamageError` if any field fails its checksum."""
    for frame in block.fields.values():
        decompressed(frame)


class _Zstd(threading.local):
    """Each thread's zstd contexts, which are costly to make and cannot be shared."""

    def __init__(self) -> None:
        # Told only the level, zstd would search small frames harder, for next to no gain.
        fast = zstandard.ZstdCompressionParameters.from_level(1, write_checksum=True)
        self.compressor = zstandard.ZstdCompressor(compression_params=fast)
        self.decompressor = zstandard.ZstdDecompressor()


_zstd = _Zstd()
