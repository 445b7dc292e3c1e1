"""Small inputs on which tools of this kind have gone wrong."""

import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from stream_lism import LocalClient
from stream_lism.baskets.packing import from_rows
from stream_lism.counts.window import count_window
from stream_lism.mining.pipeline import mine_counts
from stream_lism.settings.mining import MiningSettings
from stream_lism.settings.window import WindowSettings
from tests.mining.explaining import explained
from tests.mining.shops import BACKGROUND, BACKGROUND_SETS, holding, intents_of, mine, sets_of, shop

METHODS = pytest.mark.parametrize("method", ["auto", "paper"])
pytestmark = pytest.mark.filterwarnings("error")


@METHODS
def test_one_pair_only(method):
    mined = mine([["tea", "jam"]] * 10, method=method)
    (row,) = json.loads(msgspec.json.encode(list(mined.itemsets)))
    assert 0 < row["score"] <= 1 and row["weakest_pair"]["consistency"] == 1
    assert row["support"] == 10 and np.isfinite(mined.quality).all()


def test_one_triple_only():
    rows = [["tea", "jam", "scone"]] * 10
    assert sets_of(mine(rows)) == {frozenset(rows[0])}
    itemsets = mine(rows, method="paper").itemsets
    assert not itemsets and "consistency stage" in itemsets.notes[0]


@pytest.mark.parametrize("size", [3, 5, 12, 40])
def test_an_intent_that_makes_most_of_the_pairs(size):
    intent = [f"item{i}" for i in range(size)]
    assert sets_of(mine(BACKGROUND + [intent] * 10)) == {frozenset(intent), *BACKGROUND_SETS}


def test_two_intents_that_are_the_whole_feed():
    rows = [["bread", "butter"], ["tea", "jam", "scone"]] * 10
    assert sets_of(mine(rows)) == set(map(frozenset, rows))


@METHODS
def test_a_pair_seen_once_is_no_itemset(method):
    assert sets_of(mine([*BACKGROUND, ["x", "y"]], method=method)) == BACKGROUND_SETS


@METHODS
@pytest.mark.parametrize("others", [[], BACKGROUND])
def test_a_count_equal_to_its_threshold_is_kept(method, others):
    rows = [["a", "b"]] * 2 + [["c", "d"]] * 3 + [["e", "f"]] * 4
    found = sets_of(mine(rows + others, method=method, min_count=3))
    assert found - BACKGROUND_SETS == {frozenset("cd"), frozenset("ef")}


@pytest.mark.parametrize("times", [10, 20, 30])
def test_alternatives_make_one_itemset(times):
    cheeses = {"cheddar", "parmesan", "pecorino"}
    rows = BACKGROUND + [["pasta", "sauce", cheese] for cheese in cheeses] * times
    mined, client = mine(rows), LocalClient(rows)
    assert sets_of(mined) - BACKGROUND_SETS == {frozenset({"pasta", "sauce", *cheeses})}
    assert set(holding(mined, "pasta")[0].items[:2]) == {"pasta", "sauce"}
    for cheese in cheeses:
        assert {other.item for other in client.substitutes(cheese)} == cheeses - {cheese}


@pytest.mark.parametrize("rows", [BACKGROUND, shop(intents_of(20), 1500)])
def test_a_carrier_bag_in_every_basket_is_in_no_itemset(rows):
    assert sets_of(mine([[*row, "bag"] for row in rows])) == sets_of(mine(rows)) != set()


def test_a_season_that_has_left_the_window():
    rows = [["tinsel", "tape"]] * 20 + BACKGROUND
    days = np.r_[np.full(20, 20_800), np.full(100, 20_890)]
    baskets = replace(from_rows(rows), times=days * 86_400.0)
    before = mine_counts(count_window(baskets), MiningSettings())
    window = count_window(baskets, WindowSettings(days=30))
    after = mine_counts(window, MiningSettings(), previous=before.itemsets)
    assert holding(before, "tinsel") and sets_of(after) == BACKGROUND_SETS


@METHODS
def test_one_huge_basket_makes_no_itemset(method):
    rows = [*BACKGROUND, [f"item{i}" for i in range(1500)]]
    assert sets_of(mine(rows, method=method)) == BACKGROUND_SETS


@METHODS
@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [
        ([], {}, "no baskets"),
        ([["tea"], ["jam"]], {}, "no basket holds two items"),
        ([["tea", "jam"]], {}, "min_count"),
        (BACKGROUND, {"exclude": ["left*"]}, "excluded"),
        (BACKGROUND, {"exclude": ["*"]}, "excluded"),
        (BACKGROUND, {"min_consistency": 1.5}, "consistency stage"),
        (BACKGROUND, {"min_size": 3}, "min_size"),
    ],
)
def test_an_empty_result_says_why(method, rows, options, reason):
    mined = mine(rows, method=method, **options)
    assert not mined.itemsets and reason in mined.itemsets.notes[0]
    assert all(profile == mined.profile(item) for item, profile in mined.profiles())


def test_denoising_owns_up_to_an_empty_result():
    noise = [[f"a{i}", f"b{j}"] for i in range(3) for j in range(3)] * 20
    mined = mine(noise + [["x", "y", "z"]] * 5, method="paper")
    assert not mined.itemsets and "denoising" in mined.itemsets.notes[0]
    assert explained(mined, "x", "y").verdict.startswith("Dropped by denoising")
