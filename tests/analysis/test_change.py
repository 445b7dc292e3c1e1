from collections import Counter
from datetime import date, timedelta

import numpy as np
import pytest

from stream_lism import InputError, LocalClient
from stream_lism.analysis.seasons import season_peaks
from tests.analysis.grocer import MISSIONS, baskets_of, by_type, itemset, monday, trips


@pytest.mark.slow
def test_a_weekly_series_equals_a_plain_count(client, types, missions):
    baskets = Counter(monday(trip.time.date()) for trip in types)
    for row, own in zip(client.weekly(missions.values()), missions.values(), strict=True):
        reach = Counter(monday(trip.time.date()) for trip in types if trip.shows(own.items))
        expected = [(week, reach[week], baskets[week]) for week in sorted(baskets)]
        assert list(zip(row.weeks, row.reach, row.baskets, strict=True)) == expected
        assert row.seasonal == own.seasonal == (own is missions["roast"])
    assert client.weekly(missions["roast"].id)[0].peak.month in (10, 11)


def rates(weeks, *stretches):
    rate = np.full(weeks, 20.0)
    for first, last, value in stretches:
        rate[first:last] = value
    return rate


@pytest.mark.parametrize(
    ("rate", "seasonal"),
    [
        (rates(52), False),
        (rates(52, (44, 48, 100)), True),
        (rates(52, (20, 36, 70)), True),
        (rates(52, (0, 8, 90), (42, 52, 90)), True),
        (rates(52, (0, 38, 0)), False),
        (rates(52, (14, 52, 0)), False),
        (rates(20, (8, 12, 100)), False),
        (rates(104, (44, 48, 100), (96, 100, 100)), True),
        (rates(104, (44, 48, 100)), False),
    ],
    ids=["flat", "holiday", "summer", "winter", "launch", "delisted", "short", "yearly", "once"],
)
def test_a_season_comes_and_goes_and_comes_again(rate, seasonal):
    reach = np.random.default_rng(0).poisson(rate, (200, len(rate))).astype(float)
    peaks = season_peaks(reach, np.full(len(rate), 1e3), np.arange(len(rate)), np.ones(200))
    assert np.mean((peaks >= 0) == seasonal) >= 0.95


def share(made, items, first, last):
    inside = [trip for trip in made if first <= trip.time.date() <= last]
    return sum(trip.shows(items) for trip in inside), len(inside)


def test_a_trend_is_against_the_period_before_and_equals_a_plain_count(client, types, missions):
    (row,) = found = client.trend("2025-11-01", "2025-11-30")
    now = share(types, MISSIONS["roast"], date(2025, 11, 1), date(2025, 11, 30))
    before = share(types, MISSIONS["roast"], date(2025, 10, 2), date(2025, 10, 31))
    assert (row.id, row.direction, row.year_change) == (missions["roast"].id, "rising", None)
    assert (row.reach, row.baskets, row.reach_before, row.baskets_before) == (*now, *before)
    assert row.change == pytest.approx(now[0] / now[1] / (before[0] / before[1]) - 1, abs=1e-3)
    assert found.notes[0] == "2025-11-01 to 2025-11-30, against 2025-10-02 to 2025-10-31."


def test_the_period_is_the_newest_four_weeks_or_the_scopes_dates(client, missions):
    (row,) = found = client.trend()
    assert (row.id, row.direction) == (missions["roast"].id, "falling")
    assert found.notes[0].startswith("2025-12-08 to 2026-01-04")
    november = client.scoped(first_day="2025-11-01", last_day="2025-11-30")
    assert november.trend(itemsets=missions.values()) == client.trend("2025-11-01", "2025-11-30")
    assert "more than chance" in client.trend(last_day="2025-06-30").notes[1]


@pytest.mark.slow
def test_a_year_earlier_tells_a_season_from_a_change():
    made = by_type(trips(6_000, weeks=104))
    first, last = date(2026, 11, 1), date(2026, 11, 28)
    for trip in made[::2]:
        if trip.time.date() >= first:
            trip.paid |= {"mochi": 1, "matcha": 1}
        if trip.time.month == 11:
            trip.paid |= {"pumpkin": 1, "spice": 1}
    returning = LocalClient(baskets_of(made)).trend(
        first, last, itemsets=itemset("pie", ["pumpkin", "spice"])
    )
    assert [(row.direction, row.reach_before) for row in returning] == [("rising", 0)]
    chosen = [itemset("roast", MISSIONS["roast"]), itemset("mochi", ["mochi", "matcha"])]
    rows = {
        row.id: row for row in LocalClient(baskets_of(made)).trend(first, last, itemsets=chosen)
    }
    assert (rows["mochi"].direction, rows["mochi"].year_direction) == ("new", "new")
    assert (rows["roast"].direction, rows["roast"].year_direction) == ("rising", None)
    now = share(made, MISSIONS["roast"], first, last)
    then = share(made, MISSIONS["roast"], first - timedelta(364), last - timedelta(364))
    expected = now[0] / now[1] / (then[0] / then[1]) - 1
    assert rows["roast"].year_change == pytest.approx(expected, abs=1e-3)


def test_a_trend_with_nothing_to_compare_says_why(client):
    assert "nothing to compare" in client.trend("2025-01-01", "2025-01-31").notes[0]
    with pytest.raises(InputError, match="they run from 2025-01-06 to 2026-01-04"):
        client.trend("2030-01-01")
    with pytest.raises(InputError, match="needs times"):
        LocalClient([["a", "b"]]).trend()
    assert LocalClient([["a", "b"], ["c", "d"]] * 40).weekly().notes == [
        "These baskets have no times."
    ]
