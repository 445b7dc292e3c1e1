"""How each item sells: how much, in which category, and whether it has stopped."""

from collections.abc import Mapping, Sequence

import numpy as np

from stream_lism.baskets.batch import Baskets, Floats, Mask
from stream_lism.baskets.categories import Column, main_categories
from stream_lism.baskets.days import SECONDS_PER_DAY
from stream_lism.baskets.ragged import Integers, batches
from stream_lism.mining.suggestions.weights import NO_CATEGORY, SHARE_UNITS, Assortment, Path
from stream_lism.model.exclusions import Exclusions

# An item has stopped once it is unsold for the longer time; or for the shorter, if at its earlier
# pace so long a silence has less than this chance.
LONG_SILENCE_DAYS = 90
SHORT_SILENCE_DAYS = 21
SILENCE_CHANCE = 0.001

# A gap in the whole feed says nothing of one item. So time passes only on days with this share of
# the usual trade, and by a week at most from one such day to the next.
LEAST_TRADE = 0.1
LONGEST_GAP_DAYS = 7

_LINES_AT_ONCE = 1 << 22


def assortment_of(
    baskets: Baskets, sold: Sequence[str], shares: Floats, exclusions: Exclusions
) -> Assortment:
    """The items `sold`, each in its share of the baskets, and the others that are known."""
    names, columns = baskets.names, baskets.categories
    order = np.argsort(-shares, kind="stable")
    units = np.ceil(shares[order] * SHARE_UNITS).astype(int).tolist()
    share_of = dict(zip(np.array(sold, object)[order].tolist(), units, strict=True))
    others = set(baskets.items).union(*columns.values()).difference(share_of)
    share_of.update(dict.fromkeys(sorted(others), 0))
    if exclusions:
        share_of = {i: n for i, n in share_of.items() if not exclusions.covers(i, names.get(i))}
    items = list(share_of)
    stopped = set(np.array(list(baskets.items), object)[stopped_selling(baskets)].tolist())
    main = main_categories(columns)
    return Assortment(
        items,
        list(map(names.get, items, items)) if names else items,
        list(share_of.values()),
        bytes(map(stopped.__contains__, items)),
        *filed_under(items, columns),
        depth=next((at for at, own in enumerate(columns.values(), 1) if own is main), 0),
    )


def filed_under(
    items: Sequence[str], columns: Mapping[str, Column]
) -> tuple[list[int], list[Path]]:
    """The number of each item's path through the category columns, and those paths."""
    if not columns:
        return [NO_CATEGORY] * len(items), []
    numbers: dict[Path, int] = {("",) * len(columns): NO_CATEGORY}
    rows = zip(*([own.get(item, "") for item in items] for own in columns.values()), strict=True)
    filed = [numbers.setdefault(row, len(numbers) - 1) for row in rows]
    return filed, [_trimmed(path) for path in list(numbers)[1:]]


def _trimmed(path: Path) -> Path:
    return path if path[-1] else _trimmed(path[:-1])


def stopped_selling(baskets: Baskets) -> Mask:
    """Which items have plainly stopped selling. A basket with no time counts as the newest."""
    timed = ~np.isnan(baskets.times)
    if not timed.any():
        return np.zeros(len(baskets.items), bool)
    days, trade = np.unique(baskets.times[timed] // SECONDS_PER_DAY, return_counts=True)
    usual = np.sort(trade)[np.searchsorted(np.cumsum(np.sort(trade)), trade.sum() / 2)]
    trading = np.flatnonzero(trade >= LEAST_TRADE * usual)
    passed = np.zeros(len(days))
    passed[trading[1:]] = np.minimum(np.diff(days[trading]), LONGEST_GAP_DAYS)
    clock, seen = np.cumsum(passed), np.cumsum(trade)

    first, last, sales = _first_and_last_sales(baskets, days)
    silence = clock[-1] - clock[last]
    # Sales come in bursts, so there are at most as many independent ones as days on sale.
    sales = np.minimum(sales, last - first + 1)
    on_sale, since = seen[last] - seen[first] + trade[first], seen[-1] - seen[last]
    unlikely = (on_sale / (on_sale + since)) ** (sales - 1) < SILENCE_CHANCE
    return np.asarray((silence >= LONG_SILENCE_DAYS) | (silence >= SHORT_SILENCE_DAYS) & unlikely)


def _first_and_last_sales(baskets: Baskets, days: Floats) -> tuple[Integers, Integers, Integers]:
    """Each item's first and last day, as positions among `days`, and its number of baskets."""
    size, sizes = len(baskets.items), baskets.sizes
    first, last = np.full(size, len(days) - 1), np.zeros(size, np.int64)
    sales = np.zeros(size, np.int64)
    for start, end in batches(sizes, _LINES_AT_ONCE):
        own = np.searchsorted(days, baskets.times[start:end] // SECONDS_PER_DAY)
        own = np.repeat(np.minimum(own, len(days) - 1), sizes[start:end])
        members = baskets.members[baskets.starts[start] : baskets.starts[end]]
        np.minimum.at(first, members, own)
        np.maximum.at(last, members, own)
        sales += np.bincount(members, minlength=size)
    return first, last, sales
