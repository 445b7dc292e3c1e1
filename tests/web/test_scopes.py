"""The routes of scopes and analyses, against counts made here from the grocer's orders."""

from collections import Counter
from datetime import date, timedelta

import httpx
import pytest

from tests.web.grocer import (
    CATEGORIES,
    FIRST_DAY,
    LAST_DAY,
    ORDERS,
    PICNIC,
    PRODUCTS,
    STEW,
    STORES,
    TACOS,
    in_store,
    showing,
)
from tests.web.shop import PICNIC as HAMPER
from tests.web.shop import baskets_of
from tests.web.test_api import get

pytestmark = pytest.mark.slow
TYPES = {"level": "product_type"}
SALSA, BEEF = "p1-0", "p2-0"


@pytest.fixture(scope="module")
def api(grocer):
    with httpx.Client(base_url=grocer.address, timeout=120) as api:
        yield api


def itemset_of(api, mission, **scope):
    rows = get(api, "/api/itemsets", **TYPES, **scope)["itemsets"]
    (found,) = [row for row in rows if set(row["names"]) == set(mission)]
    return found


def test_the_choices_are_what_the_baskets_have(api):
    choices = get(api, "/api/choices")
    assert choices["mission_level"] == ["product_type"] and "northern" in choices["views"]
    assert sorted(choices["attributes"]["store"]) == sorted(STORES)
    assert (choices["first_day"], choices["last_day"]) == (str(FIRST_DAY), str(LAST_DAY))


@pytest.mark.parametrize(
    ("scope", "among"),
    [
        ({}, ORDERS),
        ({"where": ["store=south", "store=east"]}, in_store("south") + in_store("east")),
        ({"from": "2025-02-01", "to": "2025-02-28"}, [o for o in ORDERS if "-02-" in o["ts"]]),
        ({"view": "northern"}, in_store("north")),
    ],
)
def test_a_scope_picks_the_baskets(api, scope, among):
    tacos, shown = itemset_of(api, TACOS, **scope), showing(TACOS, among)
    assert (tacos["reach"], tacos["shoppers"]) == (len(shown), len({o["shopper"] for o in shown}))
    both = sum({SALSA, BEEF} <= set(order["items"]) for order in among)
    assert get(api, "/api/count", item=[SALSA, BEEF], **scope)["count"] == both
    assert get(api, "/api/explain", a=SALSA, b=BEEF, **scope)["count"] == both
    assert get(api, "/api/snapshot", **scope)["baskets"] == len(among)


def test_the_level_of_the_missions_is_read_from_the_workers_view(api, grocer):
    published = grocer.client.view("missions").snapshot()
    assert get(api, "/api/snapshot", **TYPES)["created"] == published.created
    assert get(api, "/api/snapshot", level="item")["created"] == grocer.client.snapshot().created
    assert get(api, "/api/changes", **TYPES)["scope"] == {"level": ["product_type"]}


def test_every_query_states_its_scope(api):
    scope = {**TYPES, "where": "store=north"}
    tacos = itemset_of(api, TACOS, where="store=north")
    id, (a, b, *_) = tacos["id"], tacos["items"]
    queries = {"snapshot": {}, "itemsets": {}, "items": {}, "rules": {}, "trend": {}}
    queries |= {path: {"id": id} for path in ("itemset", "pairs", "weekly", "bundle")}
    queries |= {path: {"item": a} for path in ("related", "substitutes", "count")}
    queries |= {"explain": {"a": a, "b": b}, "compare": {"by": "month"}}
    bodies = {"suggest": {"cart": [a]}, "names": {"items": [a]}, "tag": {"baskets": [[SALSA]]}}
    replies = [get(api, f"/api/{path}", **query, **scope) for path, query in queries.items()]
    replies += [api.post(f"/api/{p}", params=scope, json=body).json() for p, body in bodies.items()]
    for reply in replies:
        assert reply["scope"] == {"level": ["product_type"], "where": {"store": ["north"]}}
        assert reply["exclusions"] == []
    assert "store north" in api.get("/api/itemsets.csv", params=scope).text


@pytest.mark.parametrize(
    "wrong", ["level=colour", "view=colour", "where=colour=red", "where=colour"]
)
def test_a_scope_that_does_not_exist_is_refused_by_name(api, wrong):
    reply = api.get(f"/api/itemsets?{wrong}")
    assert reply.status_code == 422 and "colour" in reply.json()["message"]


def test_weeks_and_stores_add_up_as_counted_here(api):
    id, shown = itemset_of(api, TACOS)["id"], showing(TACOS)
    days = (date.fromisoformat(order["ts"][:10]) for order in shown)
    mondays = Counter(str(day - timedelta(days=day.weekday())) for day in days)
    (series,) = get(api, "/api/weekly", id=id, **TYPES)["series"]
    assert dict(zip(series["weeks"], series["reach"], strict=True)) == mondays
    rows = get(api, "/api/compare", by="store", id=id, **TYPES)["comparisons"]
    assert {r["group"]: r["reach"] for r in rows} == Counter(
        o["attributes"]["store"] for o in shown
    )
    assert [row["group"] for row in rows if row["verdict"] == "higher"] == ["north"]


def test_the_trend_is_of_the_period_that_the_dates_give(api):
    moved = {row["id"]: row["direction"] for row in get(api, "/api/trend", **TYPES)["trends"]}
    picnic, stew = itemset_of(api, PICNIC)["id"], itemset_of(api, STEW)["id"]
    assert (moved[picnic], moved[stew]) == ("rising", "falling")
    earlier = get(api, "/api/trend", **TYPES, **{"from": "2025-03-01", "to": "2025-03-28"})
    assert not [row for row in earlier["trends"] if row["direction"]]


def test_a_bundle_is_counted_and_a_basket_is_tagged(api):
    id = itemset_of(api, TACOS)["id"]
    best = get(api, "/api/bundle", id=id, size=2, **TYPES)["bundles"][0]
    holding = [o for o in ORDERS if set(best["names"]) <= {PRODUCTS[p][1] for p in o["items"]}]
    assert (best["support"], best["revenue"]) == (len(holding), 5 * len(holding))
    tagged = api.post("/api/tag", params=TYPES, json={"baskets": [[SALSA, BEEF], [SALSA]]}).json()
    assert [basket["itemsets"] for basket in tagged["baskets"]] == [[id], []]


def test_a_recommenders_rules_hold_and_each_answer_has_its_version(api, grocer):
    def suggested(**rules):
        reply = api.post("/api/suggest", json={"cart": [SALSA], **rules}).json()
        assert reply["version"] == grocer.client.suggest([SALSA]).version
        return [row["item"] for row in reply["suggestions"]]

    def related(**rules):
        return [row["item"] for row in get(api, "/api/related", item=SALSA, **rules)["neighbours"]]

    grocer.client.add_unavailable([BEEF], store="east")
    try:
        for offered in (suggested, related):
            assert BEEF in offered() and BEEF in offered(store="north")
            assert BEEF not in offered(exclude=[BEEF]) + offered(store="east")
            assert offered(only=[BEEF]) == [BEEF]
            assert {CATEGORIES[PRODUCTS[item][1]] for item in offered(category="Meat")} == {"Meat"}
        assert [row["item"] for row in get(api, "/api/unavailable")["items"]] == [BEEF]
    finally:
        grocer.client.remove_unavailable([BEEF], store="east")


def test_a_scope_is_mined_once_for_each_snapshot_and_states_exclusions(own_shop):
    since = {"from": "2020-01-01"}
    with httpx.Client(base_url=own_shop.address, timeout=120) as api:
        first = get(api, "/api/snapshot", **since)
        assert get(api, "/api/snapshot", **since)["created"] == first["created"]
        own_shop.sell(baskets_of(HAMPER))
        own_shop.exclude("salsa")
        content = api.get("/api/snapshot", params=since, headers={"Cache-Control": "max-stale=600"})
        assert content.json() == first
        now = get(api, "/api/snapshot", **since)
    assert (now["baskets"], now["exclusions"]) == (own_shop.sent, ["salsa"])
