"""Ten million simulated baskets over half a million items, beside a run a tenth the size."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from benchmarks.harness import Row, require_equal, scaled
from benchmarks.rig.deployment import Deployment, deployment
from benchmarks.rig.history import (
    DAYS,
    INTENT_SIZE,
    INTENTS,
    MEAN_BASKET,
    SHARE_WITH_AN_INTENT,
    SHOPPERS,
    STORES,
)
from benchmarks.rig.topics import Message, new_topic, private_kafka, send

AT_ONCE = 1_000


class Shop:
    """Geometric basket sizes, a long tail of items, and planted intents. It tallies its pairs."""

    def __init__(self, baskets: int, items: int) -> None:
        self.baskets, self.items, self.pairs = baskets, items, 0

    def __iter__(self) -> Iterator[Message]:
        random, people = np.random.default_rng(0), np.random.default_rng(1)
        names = (1_000_000 + random.permutation(self.items)).astype(str).astype(object)
        popularity = np.cumsum(1 / (np.arange(self.items) + 10))
        intents = random.choice(names, (INTENTS, INTENT_SIZE)).tolist()
        for first in range(0, self.baskets, AT_ONCE):
            seconds = DAYS * 86_400 * np.arange(first, first + AT_ONCE) // self.baskets
            moments = (np.datetime64("2026-01-01T00:00:00") + seconds).astype(str).tolist()
            shoppers, stores = (
                1 + people.integers([SHOPPERS, STORES], size=(AT_ONCE, 2))
            ).T.tolist()
            ends = np.cumsum(random.geometric(1 / MEAN_BASKET, AT_ONCE))
            drawn = names[
                popularity.searchsorted(random.random(ends[-1]) * popularity[-1])
            ].tolist()
            chosen = random.integers(int(INTENTS / SHARE_WITH_AN_INTENT), size=AT_ONCE).tolist()
            for number, (start, end) in enumerate(pairwise([0, *ends.tolist()])):
                intent = intents[chosen[number]] if chosen[number] < INTENTS else []
                items = list(dict.fromkeys(drawn[start:end] + intent))
                self.pairs += len(items) * (len(items) - 1) // 2
                yield {
                    "id": str(first + number),
                    "ts": moments[number],
                    "items": items,
                    "shopper": f"c{shoppers[number]}",
                    "attributes": {"store": str(stores[number])},
                }


def measure() -> list[Row]:
    baskets, items = scaled((10_000_000, 500_000), (300_000, 15_000))
    shops = Shop(AT_ONCE, items // 10), Shop(baskets // 10, items // 10), Shop(baskets, items)
    with private_kafka() as kafka:
        spent = []
        for shop in shops:
            topic = send(kafka, new_topic(kafka), shop)
            with deployment(kafka, topic) as service:
                empty = service.redis_figure("used_memory")
                spent.append(_consume(service, shop))
                stored = (service.redis_figure("used_memory") - empty) / shop.baskets
    small, large = ([1e6 * (spent[n] - spent[0]) / (shops[n].baskets - AT_ONCE)] for n in (1, 2))
    what = f"Ingest of {baskets:,} baskets over {items:,} items"
    return [
        Row(what, "CPU µs a basket", large, "A tenth of each", small, target=1 / 1.3),
        Row("Redis for them, once quiet", "bytes a basket", [stored], "Limit", [55], target=1),
    ]


def _consume(service: Deployment, shop: Shop) -> float:
    cost, status = service.catch_up(), service.status()
    require_equal((status["baskets"], status["pairs"]), (shop.baskets, shop.pairs), "Our totals")
    return cost.cpu
