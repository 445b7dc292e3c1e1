"""What a year of the ledger takes in Redis and to count live, and how fast history is imported."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import growth
from benchmarks.harness import Row, require_equal, scaled, time_call
from benchmarks.rig.deployment import Deployment, deployment
from benchmarks.rig.topics import baskets_with_shoppers, new_topic, private_kafka, send

DATA = "cj_product"
QUESTIONS = 20


def measure() -> list[Row]:
    with private_kafka() as kafka:
        baskets = baskets_with_shoppers(DATA)[:: scaled(1, 20)]
        with deployment(kafka, send(kafka, new_topic(kafka), baskets)) as service:
            rows = _year(service, len(baskets))
        with deployment(kafka, new_topic(kafka)) as service:
            return [*rows, _import(service)]


def _year(service: Deployment, baskets: int) -> list[Row]:
    empty = service.redis_figure("used_memory")
    service.catch_up()
    service.run("worker", "--once")
    require_equal(service.status()["baskets"], baskets, "Baskets in the ledger")
    megabytes = (service.redis_figure("used_memory") - empty) / 1e6
    note = f"{baskets:,} baskets with shoppers and stores, and the snapshot"
    rows = [Row("All of Redis for a year", "MB", [megabytes], "Limit", [45], target=1, note=note)]
    pairs = [itemset.items[:2] for itemset in service.client.itemsets()[:QUESTIONS]]
    for name, ask in ("count", service.client.count), ("explain", service.client.explain):
        ask(*pairs[0])
        waits = [1000 * time_call(partial(ask, *pair))[1].wall for pair in pairs]
        rows.append(Row(f"Live `{name}` on that year", "ms", waits, "Limit", [100], target=1))
    return rows


def _import(service: Deployment) -> Row:
    baskets = scaled(10_000_000, 50_000)
    with tempfile.TemporaryDirectory() as folder:
        write_history(path := Path(folder, "history.parquet"), baskets)
        cost = service.run("import", path)
    require_equal(service.status()["baskets"], baskets, "Imported baskets")
    note = f"a row for each line; {cost.peak_bytes / 1e9:.1f} GB at the peak"
    what = f"`import` of {baskets:,} baskets from Parquet"
    return Row(what, "s", [cost.wall], "Limit", [60], target=1, note=note)


def write_history(path: Path, baskets: int, items: int = 500_000) -> None:
    """Lines like those of the growth benchmark's shop, less its planted intents."""
    random = np.random.default_rng(0)
    basket = np.arange(baskets, dtype=np.int32).repeat(random.geometric(1 / 9, baskets))
    popularity = np.cumsum(1 / (np.arange(items) + 10))
    ranks = popularity.searchsorted(random.random(len(basket)) * popularity[-1])
    seconds = np.arange(baskets) * (growth.DAYS * 86_400) // baskets
    of_basket = {
        "time": (np.datetime64("2026-01-01T00:00:00") + seconds).astype("datetime64[ms]"),
        "customer_id": 1 + random.integers(growth.SHOPPERS, size=baskets, dtype=np.int32),
        "store_id": 1 + random.integers(growth.STORES, size=baskets, dtype=np.int32),
    }
    columns = {
        "order_id": basket + 1,
        "product_id": (1_000_000 + random.permutation(items).astype(np.int32))[ranks],
        **{name: values[basket] for name, values in of_basket.items()},
    }
    pl.DataFrame(columns).write_parquet(path)
