"""A simulated chain's history as a Parquet file with a row for each line.

Baskets have geometric sizes and a long tail of items, and a quarter of them hold a planted intent.
"""

from pathlib import Path

import numpy as np
import polars as pl

MEAN_BASKET = 8
INTENTS, INTENT_SIZE, SHARE_WITH_AN_INTENT = 2_000, 4, 0.25
# With its intent, no basket is so large that it is set apart as a restocking order.
LARGEST_DRAWN = 96
DAYS = 30
ITEMS, SHOPPERS, STORES = 500_000, 500_000, 500


def write_history(
    path: Path, baskets: int, *, first: int = 0, items: int = ITEMS, days: range = range(DAYS)
) -> Path:
    """Baskets numbered from `first`, spread over `days`. Every file has the same shop."""
    shop, random = np.random.default_rng(0), np.random.default_rng(first + 1)
    names = 1_000_000 + shop.permutation(items).astype(np.int32)
    intents = shop.choice(names, (INTENTS, INTENT_SIZE))
    numbers = np.arange(baskets, dtype=np.int32)
    owners = numbers.repeat(random.geometric(1 / MEAN_BASKET, baskets).clip(max=LARGEST_DRAWN))
    # The inverse of a popularity that falls as 1 / (rank + 10).
    drawn = names[(9.5 * (1 + items / 9.5) ** random.random(len(owners)) - 9.5).astype(np.int32)]
    chosen = random.integers(int(INTENTS / SHARE_WITH_AN_INTENT), size=baskets)
    planted = chosen < INTENTS
    keys = np.concatenate([owners, numbers[planted].repeat(INTENT_SIZE)]).astype(np.int64) << 32
    keys |= np.concatenate([drawn, intents[chosen[planted]].ravel()])
    keys.sort()
    keys = keys[np.append(True, keys[1:] != keys[:-1])]
    owners = keys >> 32
    seconds = days.start * 86_400 + np.arange(baskets) * (len(days) * 86_400) // baskets
    of_basket = {
        "order_id": numbers + first + 1,
        "time": (np.datetime64("2026-01-01T00:00:00") + seconds).astype("datetime64[ms]"),
        "customer_id": 1 + random.integers(SHOPPERS, size=baskets, dtype=np.int32),
        "store_id": 1 + random.integers(STORES, size=baskets, dtype=np.int32),
    }
    columns = {name: values[owners] for name, values in of_basket.items()}
    pl.DataFrame(columns | {"product_id": keys.astype(np.int32)}).write_parquet(path)
    return path
