"""Baskets with every detail, and the same from a ledger, in a form that can be compared."""

import math
import random
from collections import Counter
from itertools import pairwise

from stream_lism.storage.redis.ledger.shopper_digests import shopper_key
from tests.service.harness import DAY, JANUARY

PRICES = [3.5, 0.99, 12, -1.25, 0.0001, 1 / 3]


def detailed_baskets(number, seed=0, days=2, first_day=0, items=30):
    """Each has a time to the millisecond, and may lack any other detail."""
    chance, baskets = random.Random(seed), []
    for _ in range(number):
        bought = sorted({f"i{chance.randrange(items)}" for _ in range(chance.randint(1, 6))})
        prices = PRICES[: chance.randint(1, len(PRICES))]
        attributes = {"store": f"s{chance.randrange(4)}", "channel": chance.choice(["web", "till"])}
        details = {
            "shopper": f"card-{chance.randrange(12)}",
            "attributes": dict(chance.sample(sorted(attributes.items()), chance.randint(1, 2))),
            "amounts": {item: chance.choice(prices) for item in bought[: chance.randint(1, 6)]},
        }
        moment = (first_day * DAY * 1000 + chance.randrange(days * DAY * 1000)) / 1000
        given = {name: value for name, value in details.items() if chance.random() < 0.7}
        baskets.append({"ts": JANUARY + moment, "items": bought, **given})
    return baskets


def as_sent(service, messages, **sections):
    key = shopper_key(service.store, service.settings(**sections).shoppers)
    return Counter(
        (
            round(own["ts"] * 1000),
            tuple(
                (item, _rounded(own.get("amounts", {}).get(item))) for item in sorted(own["items"])
            ),
            key.digests([own["shopper"]]).item() if "shopper" in own else None,
            frozenset(own.get("attributes", {}).items()),
        )
        for own in messages
    )


def as_stored(baskets):
    amounts = [None] * len(baskets.members) if baskets.amounts is None else baskets.amounts.tolist()
    shoppers = [None] * len(baskets) if baskets.shoppers is None else baskets.shoppers.tolist()
    attributes = {name: labels.tolist() for name, labels in baskets.attributes.items()}
    return Counter(
        (
            round(baskets.times[at] * 1000),
            tuple(zip(items, map(_rounded, amounts[start:end]), strict=True)),
            shoppers[at],
            frozenset((name, own[at]) for name, own in attributes.items() if own[at]),
        )
        for at, (items, (start, end)) in enumerate(
            zip(baskets, pairwise(baskets.starts.tolist()), strict=True)
        )
    )


def _rounded(amount):
    return None if amount is None or math.isnan(amount) else round(amount, 5)
