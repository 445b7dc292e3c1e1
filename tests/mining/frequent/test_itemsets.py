import random
import re

import pytest

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.packing import from_rows
from stream_lism.mining.frequent.itemsets import frequent_itemsets
from stream_lism.model.errors import InputError
from stream_lism.model.exclusions import Exclusions
from tests.mining.frequent import brute_force

KINDS = ["all", "closed", "maximal"]
TEA = from_rows([["jam", "tea"], ["jam", "scone", "tea"], ["tea"], ["milk"]])


def mined(baskets, min_support, **options):
    found = frequent_itemsets(baskets, min_support, **options)
    supports = {row.items: row.support for row in found}
    assert len(supports) == len(found)
    return supports


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_equals_brute_force_with_thresholds_on_the_edge(kind):
    for seed in range(150):
        rng, rows = random.Random(seed), brute_force.random_baskets(seed)
        minimum = rng.choice(sorted(brute_force.supports_of(rows).values())) + rng.randint(0, 1)
        expected = brute_force.frequent(rows, minimum, kind)
        assert mined(from_rows(rows), minimum, kind=kind) == expected
        if minimum < len(rows):
            assert mined(from_rows(rows), minimum / len(rows), kind=kind) == expected
        low, high = sorted(rng.choices(range(1, 5), k=2))
        assert mined(from_rows(rows), minimum, kind=kind, min_size=low, max_size=high) == {
            items: support for items, support in expected.items() if low <= len(items) <= high
        }


@pytest.mark.parametrize("kind", KINDS)
def test_equals_brute_force_on_a_sparse_catalogue(kind):
    rng = random.Random(0)
    rows = [[str(n) for n in rng.sample(range(300), 3)] for _ in range(150)]
    rows += rows[:40]
    for minimum in (1, 2):
        expected = brute_force.frequent(rows, minimum, kind)
        assert mined(from_rows(rows), minimum, kind=kind) == expected


def test_a_share_is_exact_where_a_product_is_not():
    assert ("tea",) in mined(from_rows([["tea"]] * 7 + [["jam"]] * 93), 0.07)


def test_closed_and_maximal_sets_skip_their_subsets():
    bundle = [f"part {n:03}" for n in range(200)]
    assert mined(from_rows([bundle] * 3), 2, kind="closed") == {tuple(bundle): 3}
    nearly = [bundle] * 5 + [bundle[:n] + bundle[n + 1 :] for n in range(200)]
    assert mined(from_rows(nearly), 5, kind="maximal") == {tuple(bundle): 5}


@pytest.mark.parametrize("kind", KINDS)
def test_an_explosion_is_refused_with_a_threshold_that_works(kind):
    rng = random.Random(1)
    baskets = from_rows([rng.sample(range(40), 25) for _ in range(300)])
    with pytest.raises(InputError, match="too many") as refusal:
        frequent_itemsets(baskets, 30, kind=kind, limit=2_000)
    workable = int(re.search(r"of (\d+) works", str(refusal.value))[1])
    assert 0 < len(frequent_itemsets(baskets, workable, kind=kind, limit=2_000)) <= 2_000


def test_the_limit_itself_is_allowed():
    baskets = from_rows([["a", "b", "c"]])
    assert len(frequent_itemsets(baskets, 1, limit=7)) == 7
    with pytest.raises(InputError, match="Even the highest"):
        frequent_itemsets(baskets, 1, limit=6)


def test_a_sample_gives_estimates():
    found = frequent_itemsets(TEA, 8, sample=0.25)
    assert [(row.support, row.share, row.estimated) for row in found[:2]] == [
        (12, 0.75, True),
        (8, 0.5, True),
    ]
    assert "estimated from 25%" in found.notes[0]
    assert len(frequent_itemsets(TEA, 9, sample=0.25)) == 1


def test_names_are_shown_and_can_be_excluded():
    named = Baskets(TEA.items, TEA.starts, TEA.members, TEA.times, TEA.ids, {"tea": "Earl Grey"})
    assert frequent_itemsets(named, 2)[-1].names == ("jam", "Earl Grey")
    assert mined(named, 2, kind="maximal", exclusions=Exclusions(["earl*"])) == {("jam",): 2}


def test_results_read_like_a_list():
    found = frequent_itemsets(TEA, 1)
    rows = list(found)
    assert [row.support for row in rows] == sorted((row.support for row in rows), reverse=True)
    assert (found[-1], found[1:7:2], found[::-1]) == (rows[-1], rows[1:7:2], rows[::-1])
    assert repr(found).endswith("... 3 more]")
    with pytest.raises(IndexError):
        found[len(rows)]


def test_an_empty_result_says_why():
    assert "3 of 4 baskets" in frequent_itemsets(TEA, 10**30).notes[0]
    assert "lower" in frequent_itemsets(TEA, 3, min_size=2).notes[0]
    nothing = frequent_itemsets(from_rows([]), 0.5)
    assert nothing.to_polars().shape == nothing.to_pandas().shape == (0, 2)


@pytest.mark.parametrize("support", [0, -1, 1.5, float("nan"), float("inf"), "2", None])
def test_a_senseless_support_is_refused(support):
    with pytest.raises(InputError, match="minimum support"):
        frequent_itemsets(TEA, support)


@pytest.mark.parametrize("options", [{"kind": "free"}, {"max_size": 0}, {"min_size": 0}])
def test_senseless_options_are_refused(options):
    with pytest.raises(InputError, match="must be"):
        frequent_itemsets(TEA, 1, **options)
