import random
from collections import Counter
from dataclasses import replace
from zoneinfo import ZoneInfo

import pytest

from stream_lism import InputError, LocalClient
from stream_lism.analysis import comparison
from tests.analysis.grocer import START, Trip, baskets_of, itemset, monday

ZONE = ZoneInfo("America/Chicago")
GROUP_OF = {
    "store": lambda trip: trip.store,
    "week": lambda trip: monday(trip.time.astimezone(ZONE).date()).isoformat(),
    "month": lambda trip: trip.time.astimezone(ZONE).strftime("%Y-%m"),
    "weekday": lambda trip: trip.time.astimezone(ZONE).strftime("%A"),
}


@pytest.mark.parametrize("by", GROUP_OF)
def test_reach_and_baskets_equal_a_plain_count_in_the_time_zone(types, missions, by, monkeypatch):
    monkeypatch.setattr(comparison, "_CELLS_AT_ONCE", 100)
    group_of, chosen = GROUP_OF[by], list(missions.values())
    rows = LocalClient(baskets_of(types), time_zone=ZONE.key).compare(by, chosen)
    baskets = Counter(filter(None, map(group_of, types)))
    expected = {}
    for own in chosen:
        reach = Counter(group_of(trip) for trip in types if trip.shows(own.items))
        expected |= {(own.id, group): (reach[group], baskets[group]) for group in baskets}
    assert {(row.id, row.group): (row.reach, row.baskets) for row in rows} == expected
    assert all(row.share == pytest.approx(row.reach / row.baskets, abs=1e-6) for row in rows)


def test_a_real_difference_is_called_and_groups_come_in_order(client, missions):
    rows = client.compare("Store", missions["tacos"].name)
    assert [row.group for row in rows] == ["9", "10", "north", "south"]
    assert [row.group for row in rows if row.verdict == "higher"] == ["north"]
    assert all(row.low < row.index < row.high for row in rows)
    assert "no Store" in rows.notes[0]


def made_of(rows):
    """Trips from their shoppers, stores and items."""
    return baskets_of(
        [
            Trip(str(n), START, shopper, store, dict.fromkeys(items, 1.0))
            for n, (shopper, store, items) in enumerate(rows)
        ],
        categories=False,
    )


def test_among_baskets_of_one_size_the_index_is_the_ratio_of_shares():
    rows = [(None, "a", "xy")] * 60 + [(None, "a", "pq")] * 140
    rows += [(None, "b", "xy")] * 30 + [(None, "b", "pq")] * 270
    a, b = LocalClient(made_of(rows)).compare("store", itemset("xy", "xy"))
    assert (a.index, b.index, a.verdict, b.verdict) == (3, 0.333, "higher", "lower")
    # The exact interval of 60 in 90, as odds, times 300 baskets over 200.
    assert (a.low, a.high) == pytest.approx((1.905, 4.817), abs=0.01)


@pytest.mark.slow
def test_a_store_of_larger_baskets_is_not_called_different():
    chance, items = random.Random(1), [f"i{n}" for n in range(60)]
    sizes = {"small": [2, 3, 4, 6, 12], "large": [4, 6, 12, 12, 20]}
    rows = [
        (None, store, chance.sample(items, chance.choice(own)))
        for store, own in sizes.items()
        for _ in range(4_000)
    ]
    chosen = [itemset(str(n), items[n : n + 3]) for n in range(0, 60, 3)]
    large = LocalClient(made_of(rows)).compare("store", chosen)[::2]
    assert min(row.share for row in large) > 0.06
    assert sum(bool(row.verdict) for row in large) <= 1
    assert sum(row.index for row in large) / len(large) == pytest.approx(1, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("groups", [2, 8, 60])
@pytest.mark.parametrize("drawn", ["shoppers", "baskets"])
def test_at_most_a_twentieth_of_random_groups_are_called_different(groups, drawn):
    """Shoppers differ widely in how often they come, and each has habits."""
    chance, rows = random.Random(groups), []
    pairs = [(f"a{n}", f"b{n}") for n in range(150)]
    for shopper in range(500):
        store, habits = chance.randrange(groups), chance.sample(pairs, 6)
        for _ in range(int(chance.lognormvariate(2, 1)) + 1):
            bought = [*chance.sample(habits, chance.randint(1, 3)), chance.choice(pairs)]
            store = store if drawn == "shoppers" else chance.randrange(groups)
            rows.append((f"s{shopper}", str(store), [item for pair in bought for item in pair]))
    baskets, chosen = made_of(rows), [itemset(pair[0], pair) for pair in pairs]

    def called(baskets):
        found = LocalClient(baskets).compare("store", chosen)
        return sum(bool(row.verdict) for row in found) / len(found)

    assert called(baskets) <= 0.05
    if drawn == "shoppers":
        assert called(replace(baskets, shoppers=None)) > 0.1


def test_what_cannot_be_compared_says_why(client, monkeypatch):
    with pytest.raises(InputError, match=r"no attribute called till: they have store.*weekday"):
        client.compare("till")
    with pytest.raises(InputError, match="needs times"):
        LocalClient([["a", "b"]]).compare("week")
    one = client.scoped(where="store=north").compare("store")
    assert {(row.index, row.verdict) for row in one} == {(None, None)}
    assert "nothing to compare" in one.notes[0]
    assert not client.scoped(where="store=nowhere").compare("store")
    monkeypatch.setattr(comparison, "MOST_ROWS", 10)
    with pytest.raises(InputError, match="top few"):
        client.compare("week")
