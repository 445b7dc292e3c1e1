"""Ids and members over time."""

import pytest
from msgspec.structs import replace

from tests.mining.shops import BACKGROUND, holding, intents_of, mine, sets_of, shop

INTENTS = intents_of(20)
METHODS = pytest.mark.parametrize("method", ["auto", "paper"])


def by_id(mined):
    return {itemset.id: set(itemset.items) for itemset in mined.itemsets}


@METHODS
def test_the_same_counts_change_nothing(method):
    rows = shop(intents_of(60), 700)
    first = mine(rows, method=method)
    assert first.itemsets
    assert mine(rows, method=method, previous=first.itemsets).itemsets == first.itemsets


def test_a_few_more_baskets_change_less_than_a_fresh_start_would():
    rows = shop(intents_of(150), 1020, keep=0.5)
    before = mine(rows[:1000])
    steady, fresh = by_id(mine(rows, previous=before.itemsets)), by_id(mine(rows))
    kept = [sum(after.get(k) == v for k, v in by_id(before).items()) for after in (steady, fresh)]
    assert kept[0] >= 0.95 * len(before.itemsets) and kept[0] > kept[1]


@METHODS
@pytest.mark.parametrize("later", ["abcde", "abc"])
def test_an_itemset_that_gains_or_loses_a_member_keeps_its_id(method, later):
    before = mine(BACKGROUND * 3 + [list("abcd")] * 10, method=method)
    rows = BACKGROUND * 3 + [list(later)] * 10 + [["d"]]
    (after,) = holding(mine(rows, method=method, previous=before.itemsets), "a")
    assert after.id == holding(before, "a")[0].id and set(after.items) == set(later)


def test_a_new_intent_appears_and_a_discontinued_one_retires():
    before = mine(shop(INTENTS[:-1], 1500))
    # Its items are still sold, but no longer together.
    apart = [[item] for item in INTENTS[0]]
    after = mine(shop(INTENTS[1:] + apart, 1500, seed=1), previous=before.itemsets)
    assert sets_of(after) == set(map(frozenset, INTENTS[1:]))
    assert by_id(before).keys() - by_id(after).keys() == {holding(before, INTENTS[0][0])[0].id}


def test_two_itemsets_that_grow_together_become_one():
    before = mine(BACKGROUND * 3 + [list("abc"), list("xyz")] * 10)
    after = mine(BACKGROUND * 3 + [list("abcxyz")] * 20, previous=before.itemsets)
    (merged,) = holding(after, "a")
    assert holding(after, "z") == [merged] and merged.id in by_id(before)


@METHODS
def test_an_exclusion_changes_or_retires_its_itemsets(method):
    rows = [*BACKGROUND, *[list("abcd")] * 10]
    before = mine(rows, method=method)
    after = mine(rows, method=method, previous=before.itemsets, exclude=["d", "left0"])
    expected = {id: items - {"d"} for id, items in by_id(before).items() if "left0" not in items}
    assert by_id(after) == expected


@METHODS
def test_an_id_that_has_moved_on_is_not_given_again(method):
    first = mine(BACKGROUND, method=method)
    moved = replace(holding(first, "left1")[0], id=holding(first, "left0")[0].id)
    after = mine(BACKGROUND, method=method, previous=[moved])
    assert len(by_id(after)) == 10 and by_id(after)[moved.id] == {"left1", "right1"}


def test_a_name_outlasts_a_slight_change_in_centrality():
    rows = shop(INTENTS, 2000)
    before = mine(rows[:1900]).itemsets
    names = {itemset.name for itemset in before}
    assert {itemset.name for itemset in mine(rows).itemsets} != names
    assert {itemset.name for itemset in mine(rows, previous=before).itemsets} == names
