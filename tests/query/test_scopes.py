"""A scope gives the answers of just its baskets, from a file and live."""

import json
from datetime import UTC, datetime, timedelta, timezone

import pytest

from stream_lism import InputError, LocalClient, mine
from tests.service.chain import LATE, members, orders
from tests.service.harness import DAY, JANUARY, Service

ORDERS = orders()


def day_of(order, zone=UTC):
    return datetime.fromtimestamp(order["ts"], zone).date().isoformat()


def store_of(order):
    return order["attributes"]["store"]


def write(path, messages):
    path.write_text("".join(json.dumps(message) + "\n" for message in messages))
    return path


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return write(tmp_path_factory.mktemp("chain") / "orders.jsonl", ORDERS)


@pytest.fixture(scope="module")
def live():
    service = Service(partitions=3)
    service.send(*ORDERS)
    service.consume()
    service.work()
    return service.client


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scope", "wanted"),
    [
        ({"where": "store=north"}, lambda order: store_of(order) == "north"),
        ({"where": {"Store": ["NORTH", "south"]}}, lambda order: True),
        ({"first_day": "2026-01-16"}, lambda order: day_of(order) >= "2026-01-16"),
        ({"window_days": 7}, lambda order: day_of(order) >= "2026-01-14"),
        (
            {"where": "store=south", "last_day": "2026-01-12", "window_days": 9},
            lambda order: store_of(order) == "south" and "04" <= day_of(order)[-2:] <= "12",
        ),
    ],
)
def test_a_scope_equals_mining_just_its_baskets(file, live, tmp_path, scope, wanted):
    chosen = list(filter(wanted, ORDERS))
    alone = LocalClient(write(tmp_path / "chosen.jsonl", chosen))
    assert alone.itemsets()
    for answers in live.scoped(**scope), LocalClient(file, **scope):
        assert answers.itemsets() == alone.itemsets()
        assert answers.related("tortillas") == alone.related("tortillas")
        assert answers.frequent(0.05) == alone.frequent(0.05)
        assert answers.snapshot().baskets == len(chosen)
        assert answers.count("tea", "jam", "scones") == sum("tea" in o["items"] for o in chosen)


def test_dates_are_those_of_the_time_zone(file):
    chicago = timezone(timedelta(hours=-6))
    shop = LocalClient(
        file, first_day="2026-01-05", last_day="2026-01-05", time_zone="America/Chicago"
    )
    assert len(shop.ledger()) == sum(day_of(order, chicago) == "2026-01-05" for order in ORDERS)
    assert shop.ledger().baskets.times.min() >= JANUARY + 4.25 * DAY


def test_a_stray_date_does_not_move_the_window(tmp_path):
    stray = {"ts": JANUARY + 300 * DAY, "items": ["tea"]}
    found = mine(write(tmp_path / "orders.jsonl", [*ORDERS, stray]), window_days=5)
    assert sorted(LATE) in members(found)
    assert any("The window ends on 2026-01-20" in note for note in found.notes)


def test_a_half_life_gives_one_number_of_baskets(file):
    service = Service()
    service.send(*ORDERS)
    service.consume()
    service.work(window={"half_life_days": 2})
    shop = LocalClient(file, half_life_days=2)
    assert service.client.snapshot().baskets == shop.snapshot().baskets == len(ORDERS)
    assert service.client.count("tea") == pytest.approx(shop.count("tea"))


def test_an_empty_scope_says_why(file, live):
    for answers in live, LocalClient(file):
        assert "The commonest: " in answers.scoped(where="store=east").itemsets().notes[0]
        [note, *_] = answers.scoped(first_day="2030-01-01").itemsets().notes
        assert note.startswith("No basket is in this scope: from 2030-01-01.")
        with pytest.raises(InputError, match="no attribute called region: they have store"):
            answers.scoped(where="region=east").itemsets()
        with pytest.raises(InputError, match="a date is written as in"):
            answers.scoped(first_day="1/2/2026")
        assert answers.choices().attributes == {"store": ("north", "south")}


def test_the_command_line_states_its_scope(run, file):
    flags = "--where", "store=north", "--from", "2026-01-16", "--exclude", "tape"
    done = run("mine", file, *flags, "--json")
    assert "Scope: store north, from 2026-01-16. Excluded: tape." in done.err
    assert {item for row in done.rows for item in row["items"]} & {"salsa", "tape", "tea"} == {
        "tea"
    }
    counted = run("count", "tea", "jam", "scones", "--file", file, "--to", "2026-01-02", "--json")
    early = [order for order in ORDERS if day_of(order) <= "2026-01-02"]
    assert counted.rows[0]["count"] == sum("tea" in order["items"] for order in early)


def test_a_live_scope_still_sees_the_days_outside_it(file, live):
    late, first_days = {"first_day": "2026-01-16"}, {"last_day": "2026-01-05"}
    in_all = sum(order["items"] == LATE for order in ORDERS)
    for whole in live, LocalClient(file):
        assert whole.scoped(**first_days).explain(*LATE).count_ever == in_all
        assert whole.scoped(**first_days).scoped(last_day="2026-01-20").count(*LATE) == in_all
        (new,) = [row for row in whole.scoped(**late).trend() if row.direction == "new"]
        assert new.baskets_before == sum("11" <= day_of(own)[-2:] <= "15" for own in ORDERS)


def test_an_itemset_of_all_stores_can_be_followed_in_one_that_lacks_it(file, live):
    for whole, south in (
        (live, live.scoped(where="store=south")),
        (LocalClient(file), LocalClient(file, where="store=south")),
    ):
        (northern,) = whole.itemsets("scones")
        for wanted in northern.id, northern.name:
            (series,) = south.weekly(wanted)
            assert sum(series.reach) == 0
            assert sum(series.baskets) == sum(store_of(order) == "south" for order in ORDERS)
