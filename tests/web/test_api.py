import csv
import io
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx
import pytest

from scripts.servers.process import wait_until
from tests.web.shop import FORMULA, MARKUP, PICNIC, SLASHED, TACOS, baskets_of


def names(page):
    return [set(itemset["items"]) for itemset in page["itemsets"]]


def get(api, path, **query):
    reply = api.get(path, params=query)
    assert reply.status_code == 200, reply.text
    return reply.json()


def test_itemsets_are_the_clients_in_rank_order(api, shop):
    page = get(api, "/api/itemsets", limit=1000)
    assert [row["id"] for row in page["itemsets"]] == [s.id for s in shop.client.itemsets()]
    assert page["ranks"] == list(range(1, page["total"] + 1))
    assert set(TACOS) in names(page)


def test_pages_join_up(api):
    whole = get(api, "/api/itemsets", limit=1000, sort="support")
    offsets = range(0, whole["total"] + 7, 7)
    pages = [get(api, "/api/itemsets", limit=7, offset=at, sort="support") for at in offsets]
    assert [row for page in pages for row in page["itemsets"]] == whole["itemsets"]
    assert pages[-1]["itemsets"] == []


@pytest.mark.parametrize(
    ("order", "key"),
    [
        ("reach", lambda row: -row["reach"]),
        ("support", lambda row: -row["support"]),
        ("score", lambda row: -row["score"]),
        ("size", lambda row: -len(row["items"])),
        ("name", lambda row: row["name"].lower()),
    ],
)
def test_sorting_keeps_rank_among_equals(api, order, key):
    ranked = get(api, "/api/itemsets", limit=1000)["itemsets"]
    assert get(api, "/api/itemsets", limit=1000, sort=order)["itemsets"] == sorted(ranked, key=key)


@pytest.mark.parametrize("search", ["salsa", "SALSA  taco", "jalapen\u0303o", "JALAPENO"])
def test_search_needs_every_word_in_any_case_or_composition(api, search):
    assert names(get(api, "/api/itemsets", search=search)) == [set(TACOS)]
    assert get(api, "/api/itemsets", search=f"{search} zebra")["total"] == 0


@pytest.mark.parametrize("item", [SLASHED, MARKUP])
def test_an_awkward_item_works_in_every_route(api, shop, item):
    (itemset,) = get(api, "/api/itemsets", item=item)["itemsets"]
    other, *_ = rest = [member for member in itemset["items"] if member != item]
    detail = get(api, "/api/itemset", id=itemset["id"])
    assert sum(item in link["items"] for link in detail["links"]) == len(rest)
    assert get(api, "/api/items", search=item)["items"][0]["item"] == item
    assert {row["item"] for row in get(api, "/api/related", item=item)["neighbours"]} == set(rest)
    assert item in get(api, "/api/substitutes", item=item)["notes"][0]
    assert api.post("/api/names", json={"items": [item]}).json()["items"][0]["item"] == item
    told = get(api, "/api/explain", a=item, b=other)
    assert told["kept"] and told["count"] == shop.client.count(item, other)
    assert api.post("/api/suggest", json={"cart": rest}).json()["suggestions"][0]["item"] == item
    assert api.post("/api/suggest", json={"cart": [item]}).json()["suggestions"][0]["item"] in rest
    assert itemset["id"] in api.get("/api/itemsets.csv", params={"item": item}).text
    rules = get(api, "/api/rules", min_support=20, max_size=2, limit=1000)["rules"]
    assert ([item], [other]) in [(rule["if"], rule["then"]) for rule in rules]


def test_substitutes_share_neighbours_but_not_baskets(api):
    found = get(api, "/api/substitutes", item="parmesan")["neighbours"]
    assert [row["item"] for row in found] == ["pecorino"]


def test_an_unknown_item_gets_a_note_and_an_unknown_itemset_a_404(api):
    assert "zebra" in get(api, "/api/related", item="zebra")["notes"][0]
    reply = api.get("/api/itemset", params={"id": "zebra"})
    assert (reply.status_code, reply.json()["error"]) == (404, "not_found")


def test_csv_holds_the_selection_and_no_formula(api):
    reply = api.get("/api/itemsets.csv", params={"search": "hyperlink"})
    assert reply.content.startswith(b"\xef\xbb\xbf")
    (row,) = csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig")))
    assert set(row["items"].removeprefix("'").split(" | ")) == set(FORMULA)
    assert row["name"].startswith("'")


@pytest.mark.parametrize(
    ("path", "culprit"),
    [
        ("/api/itemsets?limit=1001", "limit"),
        ("/api/itemsets?sort=price", "sort"),
        ("/api/related", "item"),
        ("/api/related?item=tea&item=jam", "item"),
        ("/api/itemsets?from=March", "from"),
        ("/api/rules?min_support=nan", "min_support"),
        ("/api/rules?max_size=9", "max_size"),
    ],
)
def test_a_wrong_argument_is_named(api, path, culprit):
    reply = api.get(path)
    assert reply.status_code == 422
    assert reply.json()["message"].startswith(f"{culprit}:")


def test_rules_past_the_limit_are_refused_with_a_support_that_works(api, monkeypatch):
    monkeypatch.setattr("stream_lism.web.routes.analysis.MOST_RULES", 100)
    reply = api.get("/api/rules", params={"min_support": 2})
    assert reply.status_code == 422
    workable = re.search(r"support of (\d+) works", reply.json()["message"])[1]
    assert get(api, "/api/rules", min_support=workable)["total"] <= 100


@pytest.fixture
def held_up(shop, monkeypatch):
    """Makes `explain` wait until the event is set. The list has the first item of each call."""
    release, calls, explain = threading.Event(), [], shop.client.explain

    def wait_then_explain(a, b):
        calls.append(a)
        release.wait(60)
        return explain(a, b)

    monkeypatch.setattr(shop.client, "explain", wait_then_explain)
    monkeypatch.setattr("stream_lism.web.work_queue.MOST_QUEUED", 3)
    yield release, calls
    release.set()


def test_costly_routes_share_one_short_queue_that_holds_up_nothing_else(api, held_up):
    release, calls = held_up
    get(api, "/api/rules", min_support=11)
    with ThreadPoolExecutor(4) as pool:
        asked = [pool.submit(api.get, "/api/explain?a=salsa&b=pasta") for _ in range(4)]
        try:
            assert next(as_completed(asked)).result().status_code == 429
            for costly in ("rules?min_support=7", "count?item=salsa", "itemsets?from=2020-01-01"):
                assert api.get(f"/api/{costly}").json()["error"] == "too_many_requests"
            for cheap in ("/api/itemsets", "/readyz", "/api/rules?min_support=11"):
                assert api.get(cheap).status_code == 200
            assert len(calls) <= 1
        finally:
            release.set()
    assert sum(reply.result().status_code == 200 for reply in asked) == 3


def test_a_request_whose_client_has_left_gives_up_its_place(api, held_up):
    release, calls = held_up
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(get, api, "/api/explain", a="first", b="salsa")
        wait_until(lambda: calls, "the first request to start")
        for _ in range(2):
            with pytest.raises(httpx.ReadTimeout):
                api.get("/api/explain?a=left&b=salsa", timeout=0.3)
        dropped = 'lism_web_requests_total{route="explain",status="408"} 2.0'
        wait_until(lambda: dropped in api.get("/metrics").text, "both to be dropped")
        release.set()
    assert first.result() and get(api, "/api/explain", a="last", b="salsa")
    assert calls == ["first", "last"]


def test_no_route_ignores_an_unknown_argument(api):
    for path, operations in get(api, "/openapi.json")["paths"].items():
        for method in operations if path.startswith("/api/") else ():
            reply = api.request(method, path, params={"colour": "red"}, json={})
            assert (reply.status_code, reply.json()["message"][:7]) == (422, "colour:"), path
    for path, body in (("suggest", {"cart": []}), ("names", {"items": []})):
        reply = api.post(f"/api/{path}", json=body | {"colour": "red"})
        assert (reply.status_code, reply.json()["message"][:7]) == (422, "colour:")


def test_a_product_box_offers_best_sellers_first_and_tells_of_the_rest(empty_shop):
    rare = [[f"milk {n} of the rare kind", f"jam {n}"] for n in range(12)]
    common = baskets_of(["whole milk"], 50) + baskets_of(["buttermilk"], 90)
    empty_shop.sell(rare * 5 + common + baskets_of(["milk"], 2))
    with httpx.Client(base_url=empty_shop.address) as api:
        found = get(api, "/api/items", search="milk")
    assert found["items"][0] == {"item": "whole milk", "name": "whole milk", "baskets": 50}
    assert (len(found["items"]), found["total"]) == (10, 15)


def test_a_hung_redis_is_told_as_an_outage(api, shop, monkeypatch):
    answered = threading.Event()
    monkeypatch.setattr(shop.client, "status", lambda: answered.wait(60))
    monkeypatch.setattr("stream_lism.web.routes.service.STATUS_SECONDS", 0.1)
    try:
        assert api.get("/api/status").json()["error"] == "outage"
    finally:
        answered.set()


def test_a_cart_of_broken_text_is_refused(api):
    headers = {"Content-Type": "application/json"}
    for body in (b'{"cart": ["\\ud800"]}', b'{"cart": "tea"}', b"{"):
        assert api.post("/api/suggest", content=body, headers=headers).status_code == 422


def test_status_and_metrics(api, shop):
    assert get(api, "/api/status")["baskets"] == shop.sent
    assert 'lism_web_requests_total{route="status",status="200"}' in api.get("/metrics").text


def test_before_the_first_snapshot_it_says_so(empty_shop):
    with httpx.Client(base_url=empty_shop.address) as api:
        reply = api.get("/api/itemsets")
        assert (reply.status_code, reply.json()["error"]) == (503, "no_snapshot")
        assert get(api, "/api/status")["snapshot"] is None
        assert api.get("/readyz").status_code == 200


def test_an_outage_is_told_and_passes(own_shop):
    with httpx.Client(base_url=own_shop.address) as api:
        before = get(api, "/api/itemsets")
        with own_shop.store_away():
            for path in ("/api/itemsets", "/api/status", "/readyz"):
                reply = api.get(path)
                assert (reply.status_code, reply.json()["error"]) == (503, "outage")
            assert api.get("/livez").status_code == 200
        assert get(api, "/api/itemsets") == before


def test_a_new_snapshot_is_announced_and_served_at_once(own_shop):
    with httpx.Client(base_url=own_shop.address) as api, api.stream("GET", "/api/events") as stream:
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        first = next(events)["version"]
        assert get(api, "/api/itemsets", search="hamper")["total"] == 0
        own_shop.sell(baskets_of(PICNIC))
        assert names(get(api, "/api/itemsets", search="hamper")) == [set(PICNIC)]
        assert next(events)["version"] == first + 1
        (change,) = get(api, "/api/changes", since=first, kind="added")["changes"]
        assert set(change["itemset"]["items"]) == set(PICNIC)


def test_a_number_in_a_body_is_an_item_id(api):
    for path, field in (("/api/suggest", "cart"), ("/api/names", "items")):
        number, text, truth = (api.post(path, json={field: [i, "tea"]}) for i in (7, "7", True))
        assert (number.status_code, number.json()) == (200, text.json())
        assert truth.status_code == 422
