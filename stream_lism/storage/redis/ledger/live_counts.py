"""The live counts of two items, from each block's vocabulary and at most one chunk of its pairs."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from stream_lism.model.items import column_bits
from stream_lism.model.results import PairCounts
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.blocks.format import (
    HEAD,
    ROWS_PER_CHUNK,
    BlockInfo,
    Fields,
    Head,
    unpack_chunk,
    unpack_head,
)
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.ledger.manifests import (
    naming_damage,
    newest_day,
    read_fields,
    read_manifests,
    until_undisturbed,
)


class _Place(NamedTuple):
    """Where a block keeps the two items, and the chunk in which their pair's key would be."""

    numbers: list[int | None]
    pair_field: str | None = None
    key_in_chunk: int = 0

    @property
    def fields(self) -> list[str]:
        totals = {_totals_field(number) for number in self.numbers if number is not None}
        return [*totals, self.pair_field] if self.pair_field else [*totals]


def live_counts(
    store: Store, a: str, b: str | None, window: WindowSettings, *, bulk: bool = True
) -> PairCounts:
    """What the consumers have stored up to now; without bulk orders unless `bulk`."""
    known: dict[str, list[int]] = {}

    def read() -> PairCounts:
        manifests = read_manifests(store)
        newest = newest_day(manifests)
        sums: list[float] = [0] * 7
        for manifest in manifests:
            blocks = [
                (info, weight)
                for info in manifest.blocks.values()
                if (weight := window.weight(newest - info.day)) and (bulk or not info.bulk)
            ]
            unread = [info for info, _ in blocks if info.id not in known]
            known.update(_look_up(store, manifest.partition, unread, a, b))
            for info, weight in blocks:
                values = [*known[info.id], info.baskets, info.total]
                sums = [old + weight * value for old, value in zip(sums, values, strict=True)]
        together, seen_a, marginal_a, seen_b, marginal_b, baskets, total = sums
        return PairCounts(together, (seen_a, seen_b), (marginal_a, marginal_b), baskets, total)

    return until_undisturbed(read)


def _look_up(
    store: Store, partition: int, blocks: Sequence[BlockInfo], a: str, b: str | None
) -> dict[str, list[int]]:
    """By block: the pair's count, then each item's basket count and marginal."""
    places = []
    heads = read_fields(store, partition, [(info, [HEAD]) for info in blocks])
    for info, fields in zip(blocks, heads, strict=True):
        with naming_damage(store, partition, [info]):
            places.append(_place(info, unpack_head(fields[HEAD]), a, b))
    wanted = [(info, place.fields) for info, place in zip(blocks, places, strict=True)]
    found = {}
    for info, place, fields in zip(
        blocks, places, read_fields(store, partition, wanted), strict=True
    ):
        with naming_damage(store, partition, [info]):
            found[info.id] = _values(place, fields)
    return found


def _place(info: BlockInfo, head: Head, a: str, b: str | None) -> _Place:
    first, second = head.number(a), head.number(b or "")
    if first is None or second is None or first == second or not info.chunks["pairs"]:
        return _Place([first, second])
    key = min(first, second) << column_bits(head.size) | max(first, second)
    chunk = bisect_left(head.bases, key) - 1
    return _Place([first, second], f"pairs:{chunk}", key - head.bases[chunk])


def _values(place: _Place, fields: Fields) -> list[int]:
    chunks = {name: unpack_chunk(frame) for name, frame in fields.items()}
    values = [0]
    if place.pair_field:
        gaps, counts = chunks[place.pair_field]
        keys = list(accumulate(gaps))
        at = bisect_left(keys, place.key_in_chunk)
        values = [counts[at] if keys[at : at + 1] == [place.key_in_chunk] else 0]
    for number in place.numbers:
        if number is None:
            values += 0, 0
        else:
            values += (column[number % ROWS_PER_CHUNK] for column in chunks[_totals_field(number)])
    return values


def _totals_field(number: int) -> str:
    return f"totals:{number // ROWS_PER_CHUNK}"
