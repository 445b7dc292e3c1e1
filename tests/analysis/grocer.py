"""A simulated grocer with shoppers, stores, amounts and a catalogue, as plain rows."""

import random
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

import numpy as np

from stream_lism.baskets.labels import Labels
from stream_lism.baskets.packing import from_rows
from stream_lism.model.results import Itemset, Link

START = datetime(2025, 1, 6, tzinfo=UTC)  # a Monday
MISSIONS = {
    "tacos": ["shells", "salsa", "mince", "beans", "limes", "cheddar"],
    "pasta": ["spaghetti", "passata", "parmesan"],
    "roast": ["turkey", "stuffing", "cranberry", "gravy"],
    "tea": ["tea", "scones"],
}
OTHERS = [f"other {letter}{second}" for letter in "abcdefgh" for second in "uvwxyz"]


@dataclass
class Trip:
    id: str
    time: datetime
    shopper: str | None
    store: str | None
    paid: dict[str, float]

    def held(self, items):
        return [item for item in items if item in self.paid]

    def shows(self, items):
        return len(self.held(items)) >= (3 if len(items) > 5 else 2)


def trips(count=3_000, *, weeks=52, shoppers=150, seed=0):
    """Roast is bought in November, and tacos mostly in the north. Each type has three products."""
    chance, made = random.Random(seed), []
    for number in range(count):
        time = START + timedelta(hours=chance.randrange(weeks * 7 * 24))
        store = chance.choice(["north", "south", "9", "10", None])
        rates = {
            "tacos": 0.3 if store == "north" else 0.06,
            "pasta": 0.12,
            "roast": 0.5 if time.month == 11 else 0.01,
            "tea": 0.1,
        }
        types = chance.sample(OTHERS, chance.randint(1, 6))
        for mission, rate in rates.items():
            if chance.random() < rate:
                types += [own for own in MISSIONS[mission] if chance.random() < 0.75]
        products = [f"{own} {n}" for own in types for n in chance.choices([1, 1, 1, 2, 3], k=2)]
        paid = {item: chance.choice([0.99, 2.5, 4.2, np.nan]) for item in sorted(set(products))}
        shopper = f"s{chance.randrange(shoppers)}" if chance.random() < 0.9 else None
        made.append(Trip(f"r{number}", time, shopper, store, paid))
    return made


def type_of(product):
    return product.rpartition(" ")[0]


def by_type(made):
    def summed(paid):
        amounts = {}
        for product, amount in paid.items():
            amounts.setdefault(type_of(product), []).append(amount)
        return {
            own: np.nan if np.isnan(each).all() else np.nansum(each)
            for own, each in amounts.items()
        }

    return [replace(trip, paid=summed(trip.paid)) for trip in made]


def baskets_of(made, *, categories=True):
    baskets = from_rows(list(trip.paid) for trip in made)
    types = {item: type_of(item) for item in baskets.items}
    return replace(
        baskets,
        ids=np.array([trip.id for trip in made], object),
        times=np.array([trip.time.timestamp() for trip in made]),
        shoppers=Labels.of(trip.shopper for trip in made),
        attributes={"store": Labels.of(trip.store for trip in made)},
        amounts=np.array([trip.paid[item] for trip in made for item in sorted(trip.paid)]),
        categories={"type": types} if categories else {},
    )


def shoppers_of(made):
    return len({trip.shopper or trip.id for trip in made})


def itemset(id, items, names=None, name=None):
    items = tuple(items)
    return Itemset(id, name or id, items, tuple(names or items), 1, 0, Link(items[:2], 1))


def monday(day: date):
    return day - timedelta(day.weekday())
