"""The ledger's rows: baskets with what the store adds to each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from stream_lism.baskets.batch import Baskets, Floats, Mask, concatenate
from stream_lism.baskets.days import SECONDS_PER_DAY
from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.baskets.repeats import Digests

MILLISECONDS_PER_DAY = 1000 * SECONDS_PER_DAY

# id          The digest of its id, or 0.
# offset      Where its first message stands in the log.
# span        On a row from format 1, which knew no more, how many offsets on it may be.
# origin      If that log is another partition's, one more than that partition's number.
# era         How often its partition had been rebuilt or its topic made again.
# erased      1 on the empty row that a forgotten shopper's order leaves.
# grain       On an imported row, the seconds to which its file's times are exact.
Column = Literal["id", "offset", "span", "origin", "era", "erased", "grain"]
COLUMNS: tuple[Column, ...] = get_args(Column)
PLACE: tuple[Column, ...] = ("offset", "origin", "era")


@dataclass(frozen=True)
class Rows:
    """Rows of the ledger, in columns. A cancelled order is a row with a version and no items.

    `baskets` have their times as the feed gave them, and digests for shoppers; their ids are not
    stored. `moments` are the times at which they count, in milliseconds. A column that is not in
    `columns` is all zeros.
    """

    baskets: Baskets
    moments: Integers
    columns: Mapping[Column, Digests]

    def __len__(self) -> int:
        return len(self.moments)

    def __getitem__(self, name: Column) -> Digests:
        return self.columns[name] if name in self.columns else np.zeros(len(self), np.uint64)

    @property
    def days(self) -> Integers:
        return self.moments // MILLISECONDS_PER_DAY

    @property
    def versioned(self) -> Mask:
        versions = self.baskets.versions
        return np.zeros(len(self), bool) if versions is None else ~np.isnan(versions)

    @property
    def shoppers(self) -> Digests:
        """Each row's shopper digest, or 0."""
        if (labels := self.baskets.shoppers) is None:
            return np.zeros(len(self), np.uint64)
        digests: Digests = np.append(labels.values, np.uint64(0))[labels.codes]
        return digests

    @property
    def dated_days(self) -> Integers:
        """The day that each says it is of, believable or not. A repeat says the same.

        An undated row is of the day of its arrival, or of day 0 if it was imported.
        """
        times, undated = self.baskets.times, np.where(self["grain"] == 0, self.days, 0)
        return np.where(np.isnan(times), undated, times.clip(min=0) // SECONDS_PER_DAY).astype(int)

    def select(self, which: Mask | Integers) -> "Rows":
        columns = {name: own[which] for name, own in self.columns.items()}
        return Rows(self.baskets.select(which), self.moments[which], columns)

    def keep(self, mask: Mask) -> "Rows":
        return self if mask.all() else self.select(mask)

    def with_column(self, name: Column, values: NDArray[Any] | int) -> "Rows":
        column = np.broadcast_to(np.asarray(values).astype(np.uint64), len(self))
        return replace(self, columns={**self.columns, name: column})

    def erased(self) -> "Rows":
        """What is left of these rows when their shopper is forgotten: the orders' ids and days."""
        orders = self.keep(self.versioned)
        size = len(orders)
        empty = Baskets.anonymous([], np.zeros(size, np.int64), np.empty(0, np.int32))
        columns = {name: orders[name] for name in ("id", *PLACE)}
        baskets = replace(empty, versions=np.full(size, np.inf))
        return Rows(baskets, orders.days * MILLISECONDS_PER_DAY, columns).with_column("erased", 1)


def joined(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    names = {name for part in parts for name in part.columns}
    return Rows(
        concatenate([part.baskets for part in parts]),
        np.concatenate([np.empty(0, np.int64), *(part.moments for part in parts)]),
        {name: np.concatenate([part[name] for part in parts]) for name in names},
    )


def to_the_millisecond(times: Floats) -> Floats:
    return (times * 1000).round() / 1000


def moments_of(times: Floats, arrivals: Floats, days: Integers) -> Integers:
    """Each basket's own time if that is on its day, or else the nearest to its arrival that is."""
    moments = (np.where(times // SECONDS_PER_DAY == days, times, arrivals) * 1000).round()
    first = days * MILLISECONDS_PER_DAY
    clipped: Integers = moments.astype(np.int64).clip(first, first + MILLISECONDS_PER_DAY - 1)
    return clipped


def split_bytes(data: bytes, lengths: Integers) -> NDArray[np.object_]:
    """Runs of bytes that lie end to end, with None for an empty one."""
    starts = starts_of(lengths).tolist()
    runs = (data[start:end] or None for start, end in pairwise(starts))
    return np.fromiter(runs, object, len(lengths))
