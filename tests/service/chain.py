"""A chain whose two stores have one intent in common and one each of their own."""

import random

from tests.service.harness import DAY, JANUARY

EVERYWHERE = [[f"shared {n}a", f"shared {n}b"] for n in range(8)]
LOCAL = {"north": ["tea", "jam", "scones"], "south": ["salsa", "tortillas", "limes"]}
LATE = ["tinsel", "tape"]


def orders(count=1_600, first=0, stores=("north", "south")):
    """Twenty days of orders. The late intent is bought only in the last five."""
    chance, made = random.Random(first), []
    for number in range(first, first + count):
        store, day = chance.choice(stores), number % 20
        intents = [*EVERYWHERE, LOCAL[store], *([LATE] * (day >= 15))]
        made.append(
            {
                "id": f"order-{number}",
                "ts": JANUARY + day * DAY + chance.randrange(DAY),
                "items": chance.choice(intents),
                "shopper": f"card-{chance.randrange(300)}",
                "attributes": {"store": store},
            }
        )
    return made


def members(itemsets):
    return sorted(sorted(itemset.items) for itemset in itemsets)
