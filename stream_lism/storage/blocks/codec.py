"""From arrays to a block's fields, and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.repeats import Digests
from stream_lism.baskets.texts import Texts
from stream_lism.counts.pairs import Counts
from stream_lism.counts.triangle import Triangle, count_type, key_type
from stream_lism.storage.blocks.format import (
    HEAD,
    ROWS_PER_CHUNK,
    BlockInfo,
    Fields,
    Section,
    pack_chunk,
    pack_head,
    unpack_chunk,
    unpack_head,
)
from stream_lism.storage.blocks.sampling import KeptBaskets

# A live count reads one chunk of pairs from each block, so even a small block has a few.
_FEWEST_PAIRS_PER_CHUNK = 4_096
_CHUNKS_OF_PAIRS = 32


@dataclass(frozen=True)
class Block:
    info: BlockInfo
    fields: Fields


def encode(counts: Counts, sample: KeptBaskets, seen: Digests) -> tuple[Fields, dict[Section, int]]:
    """A block's fields and each section's number of chunks. `sample` is over `counts.items`."""
    keys = counts.triangle.keys()
    gaps = keys.copy()
    gaps[1:] -= keys[:-1]
    step = min(max(len(keys) // _CHUNKS_OF_PAIRS, _FEWEST_PAIRS_PER_CHUNK), ROWS_PER_CHUNK)
    sections: dict[Section, list[bytes]] = {
        "totals": _chunks([counts.occurrences, counts.marginals]),
        "pairs": _chunks([gaps, counts.triangle.values], step),
        "baskets": _chunks([sample.baskets.sizes, sample.ranks]),
        "members": _chunks([sample.baskets.members]),
        "seen": _chunks([seen]),
    }
    items = Texts.of(counts.items).words.tobytes()
    fields = {HEAD: pack_head(items, [0, *keys[step - 1 : -1 : step].tolist()])}
    for name, chunks in sections.items():
        fields.update((f"{name}:{at}", chunk) for at, chunk in enumerate(chunks))
    return fields, {name: len(chunks) for name, chunks in sections.items()}


def decode_items(block: Block) -> Sequence[str]:
    return Texts(np.frombuffer(unpack_head(block.fields[HEAD]).items, np.uint64))


def decode_counts(block: Block, items: Sequence[str]) -> Counts:
    occurrences, marginals = _columns(block, "totals", np.int64, np.int64)
    gaps, values = _columns(block, "pairs", key_type(len(items)), count_type(block.info.baskets))
    triangle = Triangle(len(items), values, np.cumsum(gaps, out=gaps))
    return Counts(items, triangle, marginals, occurrences, block.info.baskets)


def decode_sample(block: Block, items: Sequence[str]) -> KeptBaskets:
    sizes, ranks = _columns(block, "baskets", np.int64, np.uint8)
    [members] = _columns(block, "members", np.int32)
    return KeptBaskets(Baskets.anonymous(items, sizes, members), ranks)


def decode_seen(block: Block) -> Digests:
    return _columns(block, "seen", np.uint64)[0]  # type: ignore[return-value]


def _chunks(columns: Sequence[Integers], step: int = ROWS_PER_CHUNK) -> list[bytes]:
    rows = len(columns[0])
    if not rows:
        return []
    widths = [max(1, (int(column.max()).bit_length() + 7) // 8) for column in columns]
    planes = [
        np.ascontiguousarray(column).view(np.uint8).reshape(rows, -1).T[:width]
        for column, width in zip(columns, widths, strict=True)
    ]
    return [
        pack_chunk(widths, [own[:, start : start + step].tobytes() for own in planes])
        for start in range(0, rows, step)
    ]


def _columns(block: Block, section: Section, *types: type[np.integer]) -> list[Integers]:
    chunks = [unpack_chunk(block.fields[name]) for name in block.info.fields(section)]
    if not chunks:
        return [np.empty(0, dtype) for dtype in types]
    return [
        np.concatenate([chunk[at] for chunk in chunks], dtype=dtype, casting="unsafe")
        for at, dtype in enumerate(types)
    ]
