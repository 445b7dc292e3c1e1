"""What the second pass over the baskets returns: series, comparisons, trends, bundles and tags.

A basket shows an itemset when it holds two of its members, or three if it has more than five.
"""

from datetime import date
from typing import Literal

from msgspec import Struct

Direction = Literal["rising", "falling", "new"]


class Series(Struct, frozen=True):
    """An itemset's reach week by week, beside all the `baskets` of each week.

    `weeks` are the Mondays of the weeks that have baskets. `peak` is a season's best week.
    """

    id: str
    name: str
    weeks: tuple[date, ...]
    reach: tuple[int, ...]
    baskets: tuple[int, ...]
    seasonal: bool
    peak: date | None


class Comparison(Struct, frozen=True):
    """An itemset in one group of baskets, such as a store's. `share` is `reach` over `baskets`.

    `index` is 2 if the group's baskets show it twice as often as other baskets of the same size,
    and None if no others show it. `low` and `high` are its 95% interval; a `high` of None has no
    limit. `verdict` is None unless the group clearly differs.
    """

    id: str
    name: str
    group: str
    reach: int
    baskets: int
    share: float
    index: float | None
    low: float
    high: float | None
    verdict: Literal["higher", "lower"] | None


class Trend(Struct, frozen=True):
    """How the share of baskets that show an itemset has moved. A `change` of 0.5 is up by half.

    `change` is against the period before, and `year_change` against a year earlier, if the
    baskets go back so far. A period in which no basket showed it is taken to have one. Each
    direction is None unless its change is beyond chance.
    """

    id: str
    name: str
    direction: Direction | None
    change: float
    reach: int
    baskets: int
    reach_before: int
    baskets_before: int
    year_direction: Direction | None = None
    year_change: float | None = None


class Bundle(Struct, frozen=True):
    """A few members of an itemset, with the baskets and shoppers that already take them all.

    `revenue` is what these members brought in those baskets.
    """

    items: tuple[str, ...]
    names: tuple[str, ...]
    support: int
    shoppers: int
    revenue: float | None


class Tags(Struct, frozen=True):
    """A basket's itemsets, by id. The other fields have an entry for each of them, in order."""

    id: str
    itemsets: tuple[str, ...]
    names: tuple[str, ...]
    held: tuple[tuple[str, ...], ...]
    missing: tuple[tuple[str, ...], ...]
