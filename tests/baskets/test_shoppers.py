"""A card that many people share is no shopper; a busy household is one."""

import random
from dataclasses import replace

import pytest

from stream_lism import mine
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.packing import from_rows
from stream_lism.baskets.shoppers import without_shared_cards

INTENTS = [[f"{n}a", f"{n}b", f"{n}c"] for n in range(30)]


def trips(count, card, seed):
    chance = random.Random(seed)
    return [(chance.choice(INTENTS), card or f"card-{chance.randrange(200)}") for _ in range(count)]


def baskets_of(rows):
    items, cards = zip(*rows, strict=True)
    return replace(from_rows(items), shoppers=Labels.of(cards))


@pytest.mark.parametrize("others", [0, 1_000])
def test_a_card_that_sells_like_the_whole_shop_is_no_shopper(others):
    rows = trips(others, None, 0) + trips(600, "till", 1)
    baskets, [note] = without_shared_cards(baskets_of(rows))
    assert baskets.shoppers.tolist() == [None if card == "till" else card for _, card in rows]
    assert note.startswith("600 baskets count as having no shopper")
    assert len(mine(baskets_of(rows))) == len(INTENTS)


def test_a_busy_household_stays_one_shopper_and_its_list_stays_private():
    baskets = baskets_of(trips(1_000, None, 0) + [(["gin", "aspirin", "mints"], "home")] * 300)
    assert without_shared_cards(baskets) == (baskets, [])
    assert not [itemset for itemset in mine(baskets) if "gin" in itemset.items]
