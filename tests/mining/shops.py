"""Small feeds for the mining tests, and a short way to mine them."""

import random

from stream_lism.baskets.packing import from_rows
from stream_lism.counts.window import count_window
from stream_lism.mining.pipeline import mine_counts
from stream_lism.model.exclusions import Exclusions
from stream_lism.settings.mining import MiningSettings

BACKGROUND = [[f"left{i}", f"right{i}"] for i in range(10)] * 10
BACKGROUND_SETS = set(map(frozenset, BACKGROUND))


def mine(rows, *, previous=(), exclude=(), **settings):
    view = count_window(from_rows(rows))
    return mine_counts(
        view, MiningSettings(**settings), exclusions=Exclusions(exclude), previous=previous
    )


def sets_of(mined):
    return {frozenset(itemset.items) for itemset in mined.itemsets}


def holding(mined, item):
    return [itemset for itemset in mined.itemsets if item in itemset.items]


def intents_of(count, size=5):
    return [[f"intent{i}-{j}" for j in range(size)] for i in range(count)]


def shop(intents, baskets, seed=0, keep=0.6):
    """Baskets that each hold parts of two intents and two unrelated items."""
    rng = random.Random(seed)
    return [
        [item for intent in rng.sample(intents, 2) for item in intent if rng.random() < keep]
        + [f"stray{rng.randrange(100)}" for _ in range(2)]
        for _ in range(baskets)
    ]
