"""The baskets that a file or the service holds, as analysis reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stream_lism.baskets.batch import Baskets

if TYPE_CHECKING:
    from stream_lism.counts.pairs import Counts


@dataclass(frozen=True)
class ThinnedDay:
    """One day that format 1 stored with exact pair counts, but only a sample of its baskets.

    `bulk` tells restocking orders from ordinary baskets. `sample` is the share `share` of them.
    """

    day: int
    bulk: bool
    counts: "Counts"
    sample: Baskets
    share: float


@dataclass(frozen=True)
class Ledger:
    """The latest state of every order, without empty ones; and any days that were thinned."""

    baskets: Baskets
    thinned: Sequence[ThinnedDay] = ()

    def __len__(self) -> int:
        return len(self.baskets) + sum(round(day.counts.baskets) for day in self.thinned)
