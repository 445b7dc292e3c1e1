import itertools
from functools import cache

import networkx as nx
import pytest
from redis.connection import AbstractConnection

import stream_lism
from scripts.servers.process import HOST, free_port
from stream_lism import Client, InputError, LocalClient, NoSnapshotError, OutageError
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.redis.snapshot import lookups
from stream_lism.storage.redis.snapshot.exclusions import add_exclusions
from tests.query.shop import AWKWARD, CHEESES, CREAM_TEA, ROWS, TACOS, baskets_of, consume, publish


@cache
def local():
    return LocalClient(baskets_of(), exclude="left 9")


@pytest.fixture
def client(store):
    publish(store, exclude=["left 9"])
    add_exclusions(store, ["left 9"])
    return Client.from_store(store)


@pytest.mark.slow
def test_redis_and_the_baskets_at_hand_give_the_same_answers(client):
    items = [*TACOS, *AWKWARD, "gouda", "Green salsa", "bag", "loner", "left 9", "nothing", 7]
    questions = [("itemsets", ()), ("suggest", ([],)), ("suggest", ([*items, "Cheese"],))]
    questions += itertools.product(["itemsets", "related", "substitutes"], zip(items))
    questions += [("suggest", ([item],)) for item in items]
    # The second time, a client takes its shortcut.
    for query, arguments in questions * 2:
        live, at_hand = (getattr(answers, query)(*arguments) for answers in (client, local()))
        assert (live, live.notes) == (at_hand, at_hand.notes), (query, arguments)
    best = local().itemsets()[0]
    assert client.itemset(best.id) == local().itemset(best.id) == best
    assert client.itemset("gone") is local().itemset("gone") is None
    assert client.itemsets(top=2, offset=3) == local().itemsets()[3:5]
    assert client.itemsets(offset=1_000) == []
    assert client.links(items) == local().links(items)
    assert client.item_names() == local().item_names()
    assert client.snapshot().digest == local().snapshot().digest


@pytest.mark.slow
def test_counts_explanations_and_graphs_are_the_same_too(store):
    consume(store, [{"items": row} for row in ROWS])
    client = Client.from_store(store)
    assert client.count("tea", "jam") == sum({"tea", "jam"} <= set(row) for row in ROWS)
    publish(store, exclude=["left 9"])
    add_exclusions(store, ["left 9"])
    for a, b in [("Green salsa", "beans"), ("tea", "bag"), ("tea", "x"), ("left 9", "right 9")]:
        assert client.count(a) == local().count(a) > 0
        assert client.count(a, b) == local().count(a, b)
        assert client.explain(a, b) == local().explain(a, b)
    assert client.count("tea", "tea") == local().count("tea", "tea") == 0
    assert nx.utils.edges_equal(client.graph().edges(data=True), local().graph().edges(data=True))
    assert len(client.frequent(30)) == len(local().frequent(30)) > 0
    assert len(client.rules(30, 0.8)) == len(local().rules(30, 0.8)) > 0
    assert client.status().baskets == len(ROWS)


def test_the_answers_are_the_shops_intents():
    assert [sorted(found.items) for found in local().itemsets("tea")] == [CREAM_TEA]
    assert sorted(neighbour.item for neighbour in local().related("avocado")) == TACOS[1:]
    assert sorted(neighbour.item for neighbour in local().substitutes("cheddar")) == CHEESES[1:]
    assert local().suggest(["tea", "jam"])[0].item == "scones"
    assert [link.items for link in local().links(["tea", "jam", "beans"])] == [("jam", "tea")]


@pytest.mark.parametrize("query", ["itemsets", "related", "substitutes"])
def test_an_empty_result_says_why(query):
    ask = getattr(local(), query)
    assert "is unknown" in ask("nothing").notes[0]
    assert ask("left 9").notes == ["left 9 is excluded."]
    assert ask("bag").notes[0].startswith(("Carrier bag is in no itemset", "Carrier bag has no"))


def test_items_are_cleaned_as_baskets_are():
    assert local().itemsets(" cafe\u0301 ") == local().itemsets("café") != []
    assert [neighbour.item for neighbour in local().related(7)] == ["007"]
    assert local().suggest([" tea", None, "", "tea"]) == local().suggest(["tea"])


def test_a_name_stands_for_an_item_only_if_it_names_one(client):
    assert client.itemsets("Green salsa") == client.itemsets("salsa") != []
    with pytest.raises(InputError, match=r"Several items are called Cheese.*cheddar, gouda"):
        client.related("Cheese")


def test_an_id_comes_before_a_name(store):
    publish(store, baskets_of(names={"jam": "beans"}))
    assert sorted(Client.from_store(store).itemsets("beans")[0].items) == TACOS


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda c: c.suggest("tea"), "collection"),
        (lambda c: c.suggest(range(5_001)), "limit"),
        (lambda c: c.related(" "), "blank"),
        (lambda c: c.related("\udcff"), "Unicode"),
        (lambda c: c.related("tea", 0), "top"),
        (lambda c: c.itemsets(offset=-1), "offset"),
    ],
)
def test_bad_arguments_are_refused(ask, message):
    with pytest.raises(InputError, match=message):
        ask(local())


@pytest.mark.slow
def test_an_item_in_very_many_cliques_still_gets_them_all(store):
    rows = [["hub", f"spoke {n}"] for n in range(40)] * 5 + [["x", "y"]] * 2_000
    client = Client.from_store(store)
    publish(store, baskets_of(rows[:1] * 5 + rows[200:]), method="paper", model=False)
    assert len(client.itemsets("hub")) == 1
    publish(store, baskets_of(rows), method="paper", model=False)
    every = [found for found in client.itemsets() if "hub" in found.items]
    assert len(every) == 40
    assert client.itemsets("hub") == LocalClient(rows, method="paper").itemsets("hub") == every
    assert client.itemsets("hub", top=10, offset=20) == every[20:30]


def test_before_the_first_snapshot_and_the_first_model(store):
    client = Client.from_store(store)
    for ask in (client.snapshot, client.itemsets, client.item_names, lambda: client.related("tea")):
        with pytest.raises(NoSnapshotError):
            ask()
    assert client.changes() == []
    publish(store, model=False)
    suggestions = client.suggest(["tea", "jam"])
    assert [suggestion.item for suggestion in suggestions] == ["scones"]
    assert "not fitted" in suggestions.notes[0]


@pytest.mark.slow
def test_an_exclusion_leaves_suggestions_at_once(client, store):
    assert client.suggest(["beans", "avocado", "tortillas"])[0].item == "salsa"
    add_exclusions(store, ["green *"])
    assert "salsa" not in [s.item for s in client.suggest(["beans", "avocado", "tortillas"])]


def test_a_client_follows_each_new_snapshot(client, store):
    assert client.itemsets("tea")
    publish(store, exclude=["tea"])
    assert client.itemsets("tea").notes == ["tea is excluded."]
    store.redis.delete(store.keys.snapshot("about"))
    with pytest.raises(NoSnapshotError):
        client.itemsets("tea")


def test_a_long_cart_never_mixes_two_snapshots(client, store, monkeypatch):
    monkeypatch.setattr(lookups, "ITEMS_PER_COMMAND", 1)
    read, swaps = lookups.Lookups._read, [lambda: publish(store, baskets_of([["x", "y"]]))]

    def read_then_swap(*arguments):
        lookup = read(*arguments)
        if swaps:
            swaps.pop()()
        return lookup

    monkeypatch.setattr(lookups.Lookups, "_read", read_then_swap)
    assert {suggestion.item for suggestion in client.suggest(["tea", "jam"])} == {"x", "y"}


def test_a_lookup_and_a_cart_take_one_round_trip(live_store, monkeypatch):
    publish(live_store)
    trips, send = [], AbstractConnection.send_packed_command
    with Client() as client:
        client.related("jam")
        monkeypatch.setattr(
            AbstractConnection, "send_packed_command", lambda *a, **k: trips.append(send(*a, **k))
        )
        for item in ("tea", "Green salsa", "bag", "nothing") * 2:
            for query in (client.itemsets, client.related, client.substitutes):
                query(item)
        assert len(trips) == 24
        assert client.suggest([*TACOS[:3], *AWKWARD, "tea", "pasta"])
        assert len(trips) == 25


def test_live_counts_use_the_snapshots_window_unless_given_one(store):
    days = ["2024-01-01", "2024-02-20", "2024-03-01"]
    consume(store, [{"ts": f"{day}T12:00:00Z", "items": ["tea", "jam"]} for day in days])
    assert Client.from_store(store).count("tea") == 3
    publish(store, Client.from_store(store).baskets()[0], window=WindowSettings(days=30))
    assert Client.from_store(store).count("tea") == 2
    assert len(Client.from_store(store).baskets()[0]) == 2
    assert Client.from_store(store, window=WindowSettings(days=1)).count("tea") == 1


def test_a_redis_that_is_away_is_an_outage():
    with pytest.raises(OutageError):
        Client(f"redis://{HOST}:{free_port()}").related("tea")


def test_closing_does_not_connect():
    Client(f"redis://{HOST}:{free_port()}").close()


def test_the_one_call_functions(shop_file):
    from_lists = stream_lism.mine(iter(row) for row in ROWS)
    assert from_lists == stream_lism.mine(shop_file) != []
    assert min(len(found.items) for found in stream_lism.mine(ROWS, min_size=3)) == 3
    assert not any("tea" in found.items for found in stream_lism.mine(ROWS, exclude=["t?a"]))
    assert stream_lism.mine([]).notes
    pairs = stream_lism.frequent(ROWS, 30, max_size=2, exclude="bag")
    assert {len(found.items) for found in pairs} == {1, 2}
    assert not any("bag" in found.items for found in pairs)
    assert min(rule.confidence for rule in stream_lism.rules(ROWS, 30, 0.9)) >= 0.9
    with pytest.raises(stream_lism.SettingsError, match="metod: no such setting"):
        stream_lism.mine(ROWS, metod="paper")


def test_the_one_call_functions_tell_of_rejected_rows(tmp_path):
    (file := tmp_path / "sales.csv").write_text("order_id,sku,qty\n1,tea,1\n1,jam,1\n2,tea,x\n")
    for found in stream_lism.mine(file), stream_lism.frequent(file, 1), stream_lism.rules(file, 1):
        assert "Rejected 1 row: line 4" in " ".join(found.notes)


def test_every_public_name_exists():
    assert all(getattr(stream_lism, name).__name__ == name for name in stream_lism.__all__)
