import random
from collections import Counter
from dataclasses import replace
from itertools import combinations

import msgspec
import numpy as np
import pytest

from stream_lism import LocalClient
from stream_lism.analysis import contents, showing, sizing
from stream_lism.analysis.showing import SecondPass
from tests.analysis.grocer import START, Trip, baskets_of, shoppers_of, type_of


def assert_sized(found, made):
    for own in found:
        shown = [trip for trip in made if trip.shows(own.items)]
        assert (own.reach, own.shoppers) == (len(shown), shoppers_of(shown))
        rates = [sum(item in trip.paid for trip in shown) / len(shown) for item in own.items]
        assert own.attach == pytest.approx(rates, abs=1e-4)
        paid = [trip.paid[item] for trip in shown for item in trip.held(own.items)]
        assert own.revenue == pytest.approx(np.nansum(paid), abs=0.006)


def test_sizes_equal_a_plain_count(client, types, missions):
    assert_sized(client.itemsets(), types)
    assert {own.kind for own in missions.values()} == {"mission"}


def test_every_clique_is_sized_though_only_the_best_are_detailed(products, monkeypatch):
    monkeypatch.setattr(sizing, "DETAILED_CLIQUES", 3)
    monkeypatch.setattr(showing, "_SHOWINGS_AT_ONCE", 50)
    found = LocalClient(baskets_of(products[:600]), method="paper", min_count=8).itemsets()
    assert len(found) > 20
    assert_sized(found, products[:600])


@pytest.mark.slow
def test_the_order_of_the_baskets_and_the_size_of_batches_change_nothing(
    client, products, monkeypatch
):
    expected = client.itemsets()
    monkeypatch.setattr(showing, "_SHOWINGS_AT_ONCE", 500)
    monkeypatch.setattr(showing, "_LINES_IN_A_TASK", 3_000)
    monkeypatch.setattr(contents, "_STEPS_IN_A_TASK", 1_000)
    shuffled = random.Random(0).sample(products, len(products))
    assert LocalClient(baskets_of(shuffled), level="type").itemsets() == expected


@pytest.mark.parametrize("most", [0, 10**9], ids=["compiled", "interpreted"])
def test_a_sample_is_weighted_and_an_unsold_member_is_in_no_basket(types, monkeypatch, most):
    monkeypatch.setattr(showing, "MOST_STEPS_INTERPRETED", most)
    made, items = types[:200], ["tea", "unsold", "scones"]
    weights = np.arange(200) % 3 + 1.0
    (shown,) = SecondPass(baskets_of(made), [items], weights).with_baskets()
    reach = sum(weight for trip, weight in zip(made, weights, strict=True) if trip.shows(items))
    assert (shown.reach.tolist(), shown.held.tolist()) == ([reach], [reach, 0, reach])


def test_a_mission_lists_each_types_leading_products(missions, products, types):
    tacos = missions["tacos"]
    shown = [trip for trip, own in zip(products, types, strict=True) if own.shows(tacos.items)]
    for member, leading in zip(tacos.items, tacos.leading, strict=True):
        counts = Counter(item for trip in shown for item in trip.paid if type_of(item) == member)
        expected = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
        assert [(own.item, own.share) for own in leading] == [
            (item, pytest.approx(count / len(shown), abs=1e-3)) for item, count in expected
        ]


def shop(extra, buyers):
    """Tea and jam go together; some of their baskets hold the extra item, and all may hold milk."""
    chance, made = random.Random(3), []
    for number in range(2_000):
        items = [f"o{n} 1" for n in chance.sample(range(80), 3)] + ["milk 1"] * (number % 3 > 0)
        shopper = f"s{number % 500}"
        if number < 200:
            items += ["tea 1", "jam 1"]
        if number < 24:
            items, shopper = [*items, extra], f"fan{number % buyers}"
        made.append(Trip(str(number), START, shopper, None, dict.fromkeys(items, 1.0)))
    return baskets_of(made)


def finished(baskets, **options):
    """Tea and jam, finished as if they alone had been mined."""
    analysis = LocalClient(baskets, **options).analysis()
    mined = next(own for own in analysis.mined.itemsets if "tea" in own.items[0] + own.items[1])
    pair = [item for item in mined.items if item.startswith(("tea", "jam"))]
    analysis.mined.itemsets[:] = [msgspec.structs.replace(mined, items=pair, names=pair)]
    return analysis.itemsets[0]


def test_other_items_are_those_far_commoner_than_usual_among_enough_shoppers():
    (other,) = finished(shop("cream 1", 24)).also
    assert (other.item, other.share) == ("cream 1", 0.12)
    assert other.lift > 5
    assert not finished(shop("cream 1", 2)).also
    assert not finished(shop("cream 1", 24), exclude="cream*").also


@pytest.mark.parametrize(("buyers", "listed"), [(2, ["tea 1"]), (3, ["tea 1", "tea 2"])])
def test_a_leading_product_needs_three_shoppers(buyers, listed):
    found = finished(shop("tea 2", buyers), level="type")
    assert [own.item for own in found.leading[found.items.index("tea")]] == listed


def test_what_two_shoppers_paid_is_withheld():
    """Every pair of six items has its own shoppers, but only two ever take three at once."""
    items = [f"{letter} 1" for letter in "abcdef"]
    rows = [pair for pair in combinations(items, 2) for _ in range(12)]
    rows += [[f"o{n % 40} 1", f"p{n % 41} 1"] for n in range(1_500)] + [items[:3]] * 2
    made = [Trip(str(n), START, f"s{n}", None, dict.fromkeys(r, 1.0)) for n, r in enumerate(rows)]
    (found,) = LocalClient(baskets_of(made)).itemsets()
    assert (len(found.items), found.reach, found.attach, found.revenue) == (6, 2, (), None)


def test_bare_baskets_have_no_kind_or_revenue_and_each_is_a_shopper(types):
    bare = replace(baskets_of(types, categories=False), shoppers=None, amounts=None)
    found = LocalClient(bare).itemsets()
    assert {(own.kind, own.revenue, own.shoppers - own.reach, own.leading) for own in found} == {
        (None, None, 0, ())
    }
