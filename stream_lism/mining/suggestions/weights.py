"""The suggestion model as it is stored and fetched. Queries import this, so it needs no numpy."""

import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

from msgspec import Struct, msgpack

# Weights are stored as whole numbers of this fraction, which halves their JSON.
WEIGHT_UNITS = 10_000
SHARE_UNITS = 1_000_000
BEST_SELLERS = 100
NO_CATEGORY = -1

# An item's value in each category column, from the coarsest to the finest that it has.
Path = tuple[str, ...]


class ItemWeights(Struct, frozen=True, omit_defaults=True, dict=True):
    """What holding one item adds to the chance of each other item.

    The item is linked to the first `linked` of them. `instead` lists its alternatives, which are
    bought with the same things but not with it.
    """

    weights: dict[str, int]
    linked: int = 0
    instead: tuple[str, ...] = ()


class Popular(Struct, frozen=True, omit_defaults=True):
    """The best-sellers, best first, with their shares of baskets and their weights in any cart."""

    items: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    baselines: tuple[int, ...] = ()


class Assortment(Struct, frozen=True, dict=True):
    """Every item that is sold or catalogued, numbered from the best-seller down.

    `shares` of baskets are in `SHARE_UNITS`, and 0 for an item of too few shoppers to publish.
    `stopped` has a byte for each item. Item `i` is filed under `paths[filed[i]]`, of which the
    first `depth` values make its category. Only the best-sellers have `baselines`.
    """

    items: Sequence[str] = ()
    names: Sequence[str] = ()
    shares: Sequence[int] = ()
    stopped: bytes = b""
    filed: Sequence[int] = ()
    paths: Sequence[Path] = ()
    depth: int = 0
    baselines: Sequence[int] = ()

    @classmethod
    def of_popular(cls, popular: Popular, names: Mapping[str, str]) -> Self:
        """What can be told of a model that an earlier release stored."""
        named = dict(zip(popular.items, popular.names, strict=True)) | dict(names)
        size, shares = len(named), [round(share * SHARE_UNITS) for share in popular.shares]
        shares += [0] * (size - len(shares))
        columns = list(named), list(named.values()), shares, bytes(size), [NO_CATEGORY] * size
        return cls(*columns, baselines=popular.baselines)

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        return msgpack.decode(zlib.decompress(packed), type=cls)

    def packed(self) -> bytes:
        return zlib.compress(msgpack.encode(self), 1)

    @property
    def popular(self) -> Popular:
        shares = [share / SHARE_UNITS for share in self.shares[:BEST_SELLERS] if share]
        best = slice(len(shares))
        items, names = tuple(self.items[best]), tuple(self.names[best])
        return Popular(items, names, tuple(shares), tuple(self.baselines[best]))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.items, range(len(self.items)), strict=True))

    @cached_property
    def baseline_of(self) -> dict[str, int]:
        return dict(zip(self.items, self.baselines, strict=False))

    def path(self, number: int | None) -> Path:
        if number is None or self.filed[number] == NO_CATEGORY:
            return ()
        return self.paths[self.filed[number]]

    @cached_property
    def members(self) -> dict[Path, list[int]]:
        """The items under each path and each start of one, best-sellers first."""
        members: dict[Path, list[int]] = {}
        lists = [
            [members.setdefault(path[:end], []) for end in range(1, len(path) + 1)]
            for path in self.paths
        ]
        for number, at in enumerate(self.filed):
            for own in lists[at] if at != NO_CATEGORY else ():
                own.append(number)
        return members

    @cached_property
    def paths_by_value(self) -> dict[str, set[Path]]:
        """The paths that have each value, in any column. Values are in lower case."""
        found: dict[str, set[Path]] = {}
        for path in self.paths:
            for value in filter(None, path):
                found.setdefault(value.casefold(), set()).add(path)
        return found
