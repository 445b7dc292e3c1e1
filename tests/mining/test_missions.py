"""What the default method puts first, and what it will not publish."""

import random
from dataclasses import replace

import pytest

from stream_lism import LocalClient
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.packing import from_rows
from stream_lism.counts.window import count_window
from stream_lism.mining.pipeline import mine_counts
from stream_lism.model.errors import LismError
from stream_lism.settings.mining import MiningSettings
from tests.mining.shops import BACKGROUND, holding, intents_of, mine, sets_of, shop

TACOS = ["shells", "salsa", "beans", "seasoning", "limes"]
FLAVOURS = [f"flavour{n}" for n in range(12)]


def trips(items, count, keep=0.7, seed=0):
    chance = random.Random(seed)
    return [row for _ in range(count) if (row := [i for i in items if chance.random() < keep])]


def noise(count, seed=0):
    chance = random.Random(seed)
    return [[f"stray{chance.randrange(300)}" for _ in range(5)] for _ in range(count)]


def mined(rows, shoppers=None, categories=None, previous=(), **settings):
    baskets = replace(
        from_rows(rows),
        shoppers=shoppers and Labels.of(shoppers),
        categories={"category": categories} if categories else {},
    )
    return mine_counts(count_window(baskets), MiningSettings(**settings), previous=previous)


@pytest.mark.parametrize("min_count", [None, 1])
@pytest.mark.parametrize(("households", "published"), [(1, False), (2, False), (6, True)])
def test_a_weekly_list_is_published_only_if_enough_households_share_it(
    households, published, min_count
):
    rows = BACKGROUND + [TACOS] * 60
    shoppers = [None] * len(BACKGROUND) + [f"house{n % households}" for n in range(60)]
    found = mined(rows, shoppers, min_count=min_count)
    assert bool(holding(found, "salsa")) == ("salsa" in found.graph()) == published


def test_a_published_member_leaves_once_too_few_shoppers_hold_it():
    rows = BACKGROUND + [TACOS] * 8
    shoppers = [f"house{n}" for n in range(len(rows))]
    before = mined(rows, shoppers).itemsets
    rows[-6:] = [TACOS[:-1]] * 6
    (after,) = holding(mined(rows, shoppers, previous=before), "salsa")
    assert set(after.items) == set(TACOS[:-1]) and after.id in {each.id for each in before}


def test_a_mission_of_many_households_beats_a_tight_set_of_few():
    rows = trips(TACOS, 900, keep=0.6) + [FLAVOURS] * 50 + noise(4_000)
    first, second, *_ = mine(rows).itemsets
    assert (set(first.items), set(second.items)) == (set(TACOS), set(FLAVOURS))


def test_categories_put_a_mission_before_a_larger_range():
    rows = trips(TACOS, 200) + trips(FLAVOURS, 300) + noise(4_000)
    categories = dict.fromkeys(FLAVOURS, "drinks") | {item: item.upper() for item in TACOS}
    assert set(mined(rows).itemsets[0].items) == set(FLAVOURS)
    assert set(mined(rows, categories=categories).itemsets[0].items) == set(TACOS)


def test_one_aisle_does_not_fill_the_top():
    yoghurts, teas = intents_of(4), [f"tea{n}" for n in range(5)]
    rows = [row for n, own in enumerate(yoghurts) for row in trips(own, 200, seed=n)]
    rows += trips(teas, 130) + noise(2_000)
    categories = {item: "yoghurt" for own in yoghurts for item in own} | dict.fromkeys(teas, "tea")
    assert set(mined(rows).itemsets[4].items) == set(teas)
    assert set(mined(rows, categories=categories).itemsets[1].items) == set(teas)


def test_a_strong_link_between_two_itemsets_is_in_one():
    intents = intents_of(20)
    bridge = [intents[0][0], intents[1][0]]
    found = sets_of(mine(shop(intents, 1_500) + noise(6_000) + [bridge] * 900))
    assert any(set(bridge) <= each for each in found)


def with_a_staple():
    """Mince is in a fifth of all baskets, and in more of those with tacos."""
    chance, rows = random.Random(0), noise(9_000)
    rows = [[*row, "mince"] if chance.random() < 0.2 else row for row in rows]
    for row in trips(TACOS, 900, keep=0.5):
        rows.append([*row, "mince"] if chance.random() < (0.6 if "shells" in row else 0.2) else row)
    return rows, {item: item.upper() for item in [*TACOS, "mince"]}


def test_a_mission_takes_its_staple_and_keeps_it():
    rows, categories = with_a_staple()
    assert sets_of(mined(rows)) == {frozenset(TACOS)}
    first = mined(rows, categories=categories).itemsets
    assert [set(each.items) for each in first] == [{*TACOS, "mince"}]
    assert mined(rows, categories=categories, previous=first).itemsets == first


def test_a_range_takes_no_staple():
    rows, _ = with_a_staple()
    assert sets_of(mined(rows, categories=dict.fromkeys(TACOS, "sauces"))) == {frozenset(TACOS)}


@pytest.mark.slow
@pytest.mark.parametrize("largest", [2, 3, 5])
def test_no_itemset_is_larger_than_max_size(largest):
    rows, categories = with_a_staple()
    rows += trips(FLAVOURS, 200)
    before = mined(rows, categories=categories).itemsets
    for previous in (), before:
        found = sets_of(mined(rows, categories=categories, previous=previous, max_size=largest))
        assert max(map(len, found)) == largest and any(each < set(FLAVOURS) for each in found)


def test_max_size_leaves_out_the_papers_larger_cliques():
    rows = BACKGROUND * 3 + [["a", "b", "c"]] * 10
    assert sets_of(mine(rows, method="paper")) - sets_of(
        mine(rows, method="paper", max_size=2)
    ) == {frozenset("abc")}
    with pytest.raises(LismError, match="below min_size"):
        LocalClient(rows, min_size=4, max_size=3)


@pytest.mark.slow
def test_regulars_who_have_bought_every_pair_still_show_their_intents():
    intents = intents_of(12)
    rows = shop(intents, 6_000)
    found = mined(rows, [f"regular{n % 30}" for n in range(len(rows))])
    assert sets_of(found) == set(map(frozenset, intents))
