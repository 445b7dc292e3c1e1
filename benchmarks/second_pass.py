"""Sizing and comparing 30,000 itemsets in ten million simulated baskets."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.harness import Row, require_equal, runs, scaled
from stream_lism.analysis.comparison import compare
from stream_lism.analysis.showing import SecondPass
from stream_lism.analysis.sizing import Sizing
from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.labels import Labels
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Itemset, Link

ITEMSET_SIZE, MEMBERS_HELD, OTHERS_HELD = 5, 3, 7
STORES, COMPARED, TRIPS_A_SHOPPER = 40, 1_000, 10
SECONDS_IN_A_YEAR = 365 * 86_400


def measure() -> list[Row]:
    size, items, count = scaled((10_000_000, 500_000, 30_000), (50_000, 20_000, 1_000))
    baskets, itemsets = _shop(size, items, count)

    def sized() -> None:
        second = SecondPass(baskets, [own.items for own in itemsets])
        found = Sizing(second, baskets, None, Exclusions(), "UTC", False).finish(itemsets, {})
        require_equal(sum(own.reach for own in found), size, "The itemsets' reach")

    def compared() -> None:
        some = itemsets[:COMPARED]
        compare(SecondPass(baskets, [own.items for own in some]), some, "store", "UTC")

    note = f"{size:,} baskets of {MEMBERS_HELD + OTHERS_HELD} items"
    return [
        Row(f"Sizing and naming {count:,} itemsets", "s", _seconds(sized), note=note),
        Row(f"Comparing {COMPARED:,} of them in {STORES} stores", "s", _seconds(compared)),
    ]


def _seconds(work: Callable[[], None]) -> list[float]:
    """After a first run, which loads the compiled loops."""
    work()
    spent = []
    for _ in runs():
        start = time.perf_counter()
        work()
        spent.append(time.perf_counter() - start)
    return spent


def _shop(size: int, items: int, count: int) -> tuple[Baskets, list[Itemset]]:
    """Each basket shows one itemset. Its other items are in none, and have a long tail."""
    random, names = np.random.default_rng(0), [f"{number:07}" for number in range(items)]
    first_other = count * ITEMSET_SIZE
    share = (items - first_other) // OTHERS_HELD
    members = np.empty((size, MEMBERS_HELD + OTHERS_HELD), np.int32)
    shown = (count * random.random(size) ** 2).astype(np.int32) * ITEMSET_SIZE
    shown += random.integers(ITEMSET_SIZE - MEMBERS_HELD + 1, size=size, dtype=np.int32)
    members[:, :MEMBERS_HELD] = shown[:, None] + np.arange(MEMBERS_HELD, dtype=np.int32)
    for at in range(OTHERS_HELD):
        members[:, MEMBERS_HELD + at] = first_other + share * (at + random.random(size) ** 4)

    def labels(values: int) -> Labels:
        texts = np.arange(values).astype(str).astype(object)
        return Labels(texts, random.integers(values, size=size, dtype=np.int32))

    baskets = replace(
        Baskets.anonymous(names, np.full(size, members.shape[1]), members.ravel()),
        times=1.7e9 + random.random(size) * SECONDS_IN_A_YEAR,
        shoppers=labels(size // TRIPS_A_SHOPPER),
        attributes={"store": labels(STORES)},
        amounts=np.ones(members.size),
    )
    groups = (tuple(names[at : at + ITEMSET_SIZE]) for at in range(0, first_other, ITEMSET_SIZE))
    return baskets, [
        Itemset(own[0], own[0], own, own, 1, 0, Link((own[0], own[1]), 1)) for own in groups
    ]
