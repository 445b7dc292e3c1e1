"""Baskets from Python lists, with no Python step for each item.

Numbering the items of a list of lists takes twice as long as finding their frequent sets. So the
lists are written as MessagePack, which is one quick call, and a compiled loop numbers the items in
those bytes. The search has loaded the compiler anyway.
"""

from operator import getitem
from typing import Any

import msgspec
import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.packing import pack_lines
from stream_lism.baskets.ragged import Integers
from stream_lism.counts.compiling import compiled
from stream_lism.counts.triangle import Numbers
from stream_lism.model.items import MAX_BASKET_ITEMS


def baskets_of_lists(rows: object) -> Baskets | None:
    """The baskets of a list of lists of text or whole numbers. None leaves the rest to a reader."""
    if type(rows) is not list or not rows or type(rows[0]) not in (list, tuple):
        return None
    try:
        data = bytearray()
        msgspec.msgpack.Encoder().encode_into(rows, data)
    except (TypeError, ValueError, OverflowError, RecursionError, msgspec.EncodeError):
        return None
    data += bytes(16)
    words = np.ndarray(len(data) - 7, np.uint64, data, strides=1)
    sizes, codes, firsts = _numbered(words, len(rows))
    holding = [rows[row] for row in firsts[:, 0].tolist()]
    if not holding or not set(map(type, holding)) <= {list, tuple}:
        return None
    # One basket for each distinct value puts it through the same rules as any other input.
    values = list(map(getitem, holding, firsts[:, 1].tolist()))
    each = np.arange(len(values), dtype=np.int32)
    alone = pack_lines(values, each, each, len(values)).baskets
    if len(alone.members) < len(values):
        return None
    return Baskets.anonymous(alone.items, *_in_order(codes, alone.members, sizes))


@compiled
def _numbered(words: Numbers, rows: int) -> tuple[Integers, Integers, Integers]:
    """Each row's size, each item's code, and each code's first row and place.

    `words[i]` is the eight bytes from byte `i` on, of an array of arrays. There are no
    codes' places if a row is empty or too long, or an item is of another type.
    """
    u = np.uint64
    codes, firsts = np.empty(len(words), np.int32), np.empty((len(words), 2), np.int32)
    # A hash table of each value's first word, its code plus one, and where it was first seen.
    table, distinct, line = np.zeros((1 << 12, 4), np.uint64), 0, u(0)
    sizes, at = np.empty(rows, np.int64), u(_header_length(rows))
    for row in range(rows):
        sizes[row] = _array_size(words[at])
        if not 0 < sizes[row] <= MAX_BASKET_ITEMS:
            return sizes, codes, firsts[:0]
        if 3 * (distinct + sizes[row]) > len(table):
            table = _rehashed(table, 3 * (distinct + sizes[row]))
        at += u(_header_length(sizes[row]))
        mask = u(len(table) - 1)
        for place in range(sizes[row]):
            length = _item_length(words[at])
            if length == 0:
                return sizes, codes, firsts[:0]
            digest = head = _word(words, at, length)
            for offset in range(u(8), length, u(8)):
                digest = digest * u(0x9E3779B97F4A7C15) + _word(words, at + offset, length - offset)
            digest = (digest ^ digest >> u(32)) * u(0x9E3779B97F4A7C15)
            slot = digest >> u(32) & mask
            while table[slot, 1]:
                same = table[slot, 0] == head
                for offset in range(u(8), length * u(same), u(8)):
                    seen = _word(words, table[slot, 2] + offset, length - offset)
                    same &= seen == _word(words, at + offset, length - offset)
                if same:
                    break
                slot = (slot + u(1)) & mask
            else:
                firsts[distinct, 0], firsts[distinct, 1] = row, place
                distinct += 1
                table[slot, 0], table[slot, 1] = head, distinct
                table[slot, 2], table[slot, 3] = at, digest
            codes[line] = table[slot, 1] - u(1)
            at, line = at + length, line + u(1)
    return sizes, codes[: np.int64(line)], firsts[:distinct]


@compiled
def _header_length(size: int) -> int:
    return 1 if size < 16 else 3 if size < 1 << 16 else 5


@compiled
def _array_size(word: np.uint64) -> int:
    """The size of the array, of up to 65,535 values, that starts with this word; else 0."""
    bits: Any = np.int64(word & np.uint64(0xFFFFFF))
    kind, high, low = bits & 0xFF, bits >> 8 & 0xFF, bits >> 16 & 0xFF
    return kind - 0x90 if 0x90 <= kind <= 0x9F else high << 8 | low if kind == 0xDC else 0


@compiled
def _item_length(word: np.uint64) -> np.uint64:
    """The bytes of the short text or unsigned number that starts with this word; else 0."""
    u, kind = np.uint64, np.int64(word & np.uint64(0xFF))
    if 0xA0 <= kind <= 0xBF:
        return u(kind - 0xA0 + 1)
    if kind == 0xD9:
        return (word >> u(8) & u(0xFF)) + u(2)
    if 0xCC <= kind <= 0xCF:
        return u((1 << kind - 0xCC) + 1)
    return u(kind < 0x80)


@compiled
def _word(words: Numbers, at: np.uint64, length: np.uint64) -> Any:
    """The first `length` bytes from `at` on, or the first eight."""
    return words[at] << np.uint64(8) * (np.uint64(8) - min(length, np.uint64(8)))


@compiled
def _rehashed(table: Numbers, least: int) -> Numbers:
    size = len(table)
    while size < least:
        size *= 2
    larger, mask = np.zeros((size, 4), np.uint64), np.uint64(size - 1)
    for old in range(len(table)):
        if table[old, 1]:
            slot = table[old, 3] >> np.uint64(32) & mask
            while larger[slot, 1]:
                slot = (slot + np.uint64(1)) & mask
            for column in range(4):
                larger[slot, column] = table[old, column]
    return larger


@compiled
def _in_order(codes: Integers, numbers: Integers, sizes: Integers) -> tuple[Integers, Integers]:
    """Each basket's size and ascending distinct members: by item, and then by basket again."""
    ends = np.zeros(len(numbers) + 1, np.uint32)
    for line in range(len(codes)):
        codes[line] = numbers[np.uint32(codes[line])]
        ends[np.uint32(codes[line] + 1)] += 1
    ends = np.cumsum(ends)
    starts, holders = ends.copy(), np.empty(len(codes), np.uint32)
    kept, last, line = np.zeros(len(sizes) + 1, np.int64), np.full(len(numbers), -1, np.int32), 0
    for basket in range(len(sizes)):
        line += sizes[basket]
        for item in codes[line - sizes[basket] : line].view(np.uint32):
            if last[item] != basket:
                holders[ends[item]] = last[item] = basket
                ends[item] += 1
                kept[basket + 1] += 1
    filled = np.cumsum(kept).astype(np.uint32)
    for number in range(len(numbers)):
        for basket in holders[starts[number] : ends[number]]:
            codes[filled[basket]] = number
            filled[basket] += 1
    return kept[1:], codes[: filled[-1]]
