"""From rows to a block's fields, and back. Rows are stored in order of time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.batch import Baskets, Floats, Mask
from stream_lism.baskets.labels import NO_LABEL, Labels
from stream_lism.baskets.ragged import Integers
from stream_lism.baskets.texts import Texts
from stream_lism.counts.pairs import count
from stream_lism.storage.blocks import format_1
from stream_lism.storage.blocks.chunks import (
    Head,
    folded,
    gaps_of,
    head_of,
    pack_columns,
    pack_keys,
    read_columns,
    unfolded,
    unpack_chunk,
)
from stream_lism.storage.blocks.format import (
    FORMAT,
    HEAD,
    Block,
    BlockInfo,
    Fields,
    compressed,
    decompressed,
)
from stream_lism.storage.blocks.rows import COLUMNS, MILLISECONDS_PER_DAY, Column, Rows, split_bytes

# By table (names, or a category column), each item's value.
ItemTables = Mapping[str, Mapping[str, str]]

PAIR_COUNTS = ("totals", "pairs")
# What only the consumer needs, to place the next version of an order.
BOOKKEEPING = (*COLUMNS, "dated", "versions", "state_lengths", "states", "tables", "seen")

_AMOUNT_SCALES = (1, 100, 10_000)


def encode(rows: Rows, *, with_pairs: bool, tables: ItemTables) -> tuple[Fields, dict[str, int]]:
    """A block's fields, and each section's number of chunks."""
    baskets, sizes = rows.baskets, rows.baskets.sizes
    head = Head(FORMAT, Texts.of(baskets.items).words.tobytes(), [])
    head.time_step = 1 if (rows.moments % 1000).any() else 1000
    since = rows.moments - rows.moments[0] // MILLISECONDS_PER_DAY * MILLISECONDS_PER_DAY
    sections = {
        "sizes": pack_columns(sizes),
        "times": pack_columns(gaps_of(since // head.time_step)),
        "dated": _unless_zero(_given_times(rows)),
    }
    # Item by item, so that a live count reads two short runs. It also packs tighter.
    keys = baskets.members.astype(_key_type(len(baskets.items), len(rows))) * len(rows)
    keys += np.arange(len(rows), dtype=keys.dtype).repeat(sizes)
    keys.sort()
    sections["members"], head.member_bases = pack_keys(keys)
    if with_pairs:
        counts = count(baskets)
        sections["totals"] = pack_columns(counts.occurrences, counts.marginals)
        sections["pairs"], head.pair_bases = pack_keys(
            counts.triangle.keys(), counts.triangle.values
        )
    for known, column in rows.columns.items():
        stored = folded(gaps_of(column.astype(np.int64))) if known == "offset" else column
        sections[known] = _unless_zero(stored)
    if baskets.shoppers is not None:
        digests, codes = _used(baskets.shoppers, by_value=True)
        sections["shoppers"], sections["shopper"] = (
            pack_columns(gaps_of(digests)),
            _unless_zero(codes),
        )
    for name, labels in baskets.attributes.items():
        values, codes = _used(labels)
        if len(values):
            sections[f"attribute{len(head.attributes)}"] = pack_columns(codes)
            head.attributes[name] = values.tolist()
    if baskets.amounts is not None and not np.isnan(baskets.amounts).all():
        head.amount_scale, amounts = _whole_amounts(baskets.amounts)
        sections["amounts"] = pack_columns(amounts)
    if baskets.versions is not None and rows.versioned.any():
        sections["versions"] = pack_columns(baskets.versions.astype(np.float64).view(np.uint64))
    if baskets.line_states is not None and any(baskets.line_states):
        states = [state or b"" for state in baskets.line_states]
        sections["state_lengths"] = pack_columns(np.fromiter(map(len, states), np.int64))
        sections["states"] = [compressed(b"".join(states))]
    if tables:
        sections["tables"] = [compressed(msgspec.msgpack.encode(tables))]

    fields = {HEAD: head.packed()}
    for section, chunks in sections.items():
        fields.update((f"{section}:{at}", chunk) for at, chunk in enumerate(chunks))
    return fields, {name: len(chunks) for name, chunks in sections.items() if chunks}


def decode(block: Block) -> Rows:
    """All its rows, removed ones too, with the sections that were fetched."""
    if block.info.format == 1:
        return format_1.decode(block)
    head = head_of(block)
    items, moments = head.texts, decode_moments(block, head)

    def section(name: str, dtype: type[np.integer] = np.uint64) -> Integers | None:
        return read_columns(block, name, dtype)[0] if f"{name}:0" in block.fields else None

    baskets = Baskets.anonymous(items, decode_sizes(block), _members(block, len(items)))
    times = moments / 1000
    if (dated := section("dated")) is not None:
        given = unfolded(dated - np.uint64(2)) / 1000
        times = np.select([dated == 0, dated == 1], [times, np.nan], given)
    more: dict[str, Any] = {"times": times}
    if "shoppers:0" in block.fields:
        more["shoppers"] = decode_shoppers(block)
    more["attributes"] = {
        name: Labels(
            np.array(values, object), read_columns(block, f"attribute{at}", np.int32)[0] - 1
        )
        for at, (name, values) in enumerate(head.attributes.items())
    }
    if (amounts := section("amounts")) is not None:
        more["amounts"] = _amounts(amounts, head.amount_scale)
    if (versions := section("versions")) is not None:
        more["versions"] = versions.view(np.float64)
    if (lengths := section("state_lengths", np.int64)) is not None:
        more["line_states"] = split_bytes(decompressed(block.fields["states:0"]), lengths)
    columns = {name: decode_column(block, name) for name in COLUMNS if f"{name}:0" in block.fields}
    return Rows(replace(baskets, **more), moments, columns)


def decode_present(block: Block) -> Rows:
    """The rows that have not been removed."""
    rows = decode(block)
    return rows.select(present(block.info)) if block.info.removals else rows


def decode_column(block: Block, name: Column) -> NDArray[np.uint64]:
    if name not in block.info.chunks:
        return np.zeros(block.info.rows, np.uint64)
    [column] = read_columns(block, name, np.uint64)
    return (unfolded(column).cumsum() if name == "offset" else column).view(np.uint64)


def decode_shoppers(block: Block) -> Labels:
    [gaps], [codes] = (
        read_columns(block, "shoppers", np.uint64),
        read_columns(block, "shopper", np.int32),
    )
    return Labels(gaps.cumsum(), codes - 1)


def decode_sizes(block: Block) -> Integers:
    return read_columns(block, "sizes", np.int64)[0]


def decode_moments(block: Block, head: Head) -> Integers:
    [gaps] = read_columns(block, "times", np.int64)
    return np.asarray(gaps.cumsum() * head.time_step + block.info.day * MILLISECONDS_PER_DAY)


def decode_tables(block: Block) -> dict[str, dict[str, str]]:
    """The names and categories that were new when the block's rows were written."""
    if "tables" not in block.info.chunks:
        return {}
    packed = decompressed(block.fields["tables:0"])
    return msgspec.msgpack.decode(packed, type=dict[str, dict[str, str]])


def present(info: BlockInfo) -> Mask:
    """Which of the block's rows have not been removed."""
    mask = np.ones(info.rows, bool)
    if info.removed:
        mask[unpack_chunk(info.removed)[0].cumsum(dtype=np.int64)] = False
    return mask


def pack_removed(still_present: Mask) -> bytes:
    return pack_columns(gaps_of(np.flatnonzero(~still_present)), step=len(still_present))[0]


def _members(block: Block, items: int) -> Integers:
    rows, dtype = block.info.rows, _key_type(items, block.info.rows)
    keys = read_columns(block, "members", dtype)[0].cumsum(dtype=dtype)
    numbers = keys // rows
    keys = (keys - numbers * rows) * items + numbers
    keys.sort()
    return np.asarray(keys - keys // max(items, 1) * items, np.int32)


def _key_type(items: int, rows: int) -> type[np.unsignedinteger]:
    return np.uint32 if items * rows < 1 << 32 else np.uint64


def _unless_zero(column: Integers) -> list[bytes]:
    return pack_columns(column) if column.any() else []


def _given_times(rows: Rows) -> Integers:
    """0 where a row counts at its given time, 1 where it was given none, or else that time."""
    given = (rows.baskets.times * 1000).round()
    if (same := given == rows.moments).all():
        return np.zeros(1, np.uint64)
    other = folded(np.nan_to_num(given).astype(np.int64)) + np.uint64(2)
    return np.select([same, np.isnan(given)], [np.uint64(0), np.uint64(1)], other)


def _used(labels: Labels, *, by_value: bool = False) -> tuple[NDArray[Any], Integers]:
    """The values that some row has, and each row's code plus one."""
    used = np.flatnonzero(labels.counts())
    if by_value:
        used = used[labels.values[used].argsort()]
    codes = np.full(len(labels.values) + 1, NO_LABEL + 1, np.int32)
    codes[used] = np.arange(1, len(used) + 1)
    return labels.values[used], codes[labels.codes]


def _whole_amounts(amounts: NDArray[np.floating]) -> tuple[int, Integers]:
    """Money is mostly whole cents, which take a quarter of the room of floats. 0 is unknown."""
    amounts = amounts.astype(np.float64, copy=False)
    unknown = np.isnan(amounts)
    known = np.where(unknown, 0, amounts)
    for scale in _AMOUNT_SCALES if np.abs(known).max() < 1e12 else ():
        whole = (known * scale).round()
        # The slack is for sums such as 0.1 + 0.2.
        if (np.abs(whole / scale - known) <= 1e-13 * np.abs(known)).all():
            return scale, np.where(unknown, 0, folded(whole.astype(np.int64)) + np.uint64(1))
    return 0, amounts.view(np.uint64)


def _amounts(stored: Integers, scale: int) -> Floats:
    if not scale:
        return stored.view(np.float64)
    return np.where(stored == 0, np.nan, unfolded(stored - np.uint64(1)) / scale)
