"""Scopes that the worker keeps current, names that people give, and a catalogue that changes."""

import json
from itertools import chain

import pytest
from pydantic import ValidationError

from stream_lism import InputError, Subscriber
from stream_lism.service.publication import Publication
from stream_lism.settings.loading import Settings
from stream_lism.storage.redis.backup import back_up, read_index, restore
from tests.service.chain import EVERYWHERE, LATE, LOCAL, members, orders
from tests.service.harness import Service

VIEWS = {name: {"where": {"store": name}} for name in LOCAL}


def expected(*intents):
    return sorted(map(sorted, [*EVERYWHERE, *intents]))


def on_topic(service, topic):
    with Subscriber(topic=topic, broker=service.broker) as subscriber:
        subscriber.wait()
        return subscriber.itemsets()


@pytest.fixture
def chain_of_stores(fake):
    fake.send(*orders())
    fake.consume()
    return fake


def test_a_view_has_its_own_keys_and_topic(service):
    main = service.topics["output_topic"]
    service.topics.update({name: f"{main}.{name}" for name in VIEWS})
    service.sections["views"] = VIEWS
    service.send(*orders())
    service.consume()
    service.work()
    assert members(on_topic(service, main)) == expected(LATE, *LOCAL.values())
    for name, local in LOCAL.items():
        view = service.client.view(name)
        assert members(view.itemsets()) == expected(LATE, local)
        assert on_topic(service, f"{main}.{name}") == view.itemsets()
        assert str(view.itemsets().scope) == f"store {name}"
        assert view.suggest(local[:2])[0].item == local[2]
        key = f"{service.store.keys.prefix}:{{snapshot}}:view:{name}:itemsets"
        assert json.loads(service.store.redis.hget(key, local[0]))[0]["reach"] == view.count(*local)
    assert service.client.view("north").count("salsa") == 0
    assert service.client.choices().views == ("north", "south")


def test_only_a_view_whose_baskets_changed_is_made_again(chain_of_stores):
    service, worker = chain_of_stores, chain_of_stores.worker(views=VIEWS)
    worker.step()
    ids = {own.id for own in service.client.view("north").itemsets()}
    service.send(*orders(100, first=5_000, stores=["north"]))
    service.consume()
    worker.step()
    worker.close()
    assert {own.id for own in service.client.view("north").itemsets()} == ids
    assert [service.client.view(name).snapshot().version for name in VIEWS] == [2, 1]


def test_a_successor_skips_finished_views_and_deletes_those_no_longer_wanted(chain_of_stores):
    service = chain_of_stores
    service.work(views=VIEWS)
    service.work(views=VIEWS)
    assert service.client.view("south").snapshot().version == 1
    service.work(views={"north": VIEWS["north"]})
    assert not [key for key in service.redis_keys() if ":view:south:" in key]
    with pytest.raises(InputError, match="no view called south: it keeps north"):
        service.client.view("south")


def test_a_view_that_cannot_be_made_holds_up_no_other(chain_of_stores):
    worker = chain_of_stores.worker(views={"odd": {"where": "region=east"}, **VIEWS})
    worker.step()
    worker.step()
    assert worker.warnings() == [
        "the view odd cannot be made: the baskets have no attribute called region: they have store"
    ]
    worker.close()
    assert chain_of_stores.client.snapshot().version == 1
    assert chain_of_stores.client.view("south").itemsets()


def test_dates_of_a_view_reach_past_the_main_window(chain_of_stores):
    early = {"early": {"from": "2026-01-01", "to": "2026-01-10"}}
    chain_of_stores.work(views=early, window={"days": 5})
    assert chain_of_stores.client.snapshot().baskets == 400
    assert chain_of_stores.client.view("early").snapshot().baskets == 800
    assert members(chain_of_stores.client.view("early").itemsets()) == expected(*LOCAL.values())


@pytest.mark.parametrize(
    ("views", "message"),
    [
        ({"a": {"topic": "itemsets"}}, "already used"),
        ({"a b": {}}, "pattern"),
        ({"a": {"where": "store"}}, "NAME=VALUE"),
        ({"a": {"from": "2026-02-01", "to": "2026-01-01"}}, "backwards"),
    ],
)
def test_a_wrong_view_is_refused_at_the_start(views, message):
    with pytest.raises(ValidationError, match=message):
        Settings.model_validate({"views": views})


@pytest.mark.slow
def test_a_given_name_follows_its_itemset_to_every_output(chain_of_stores, tmp_path):
    service, client = chain_of_stores, chain_of_stores.client
    service.work(views=VIEWS)
    [own] = client.itemsets("tea")
    assert client.set_name(own.name, " Cream  tea ").id == own.id
    service.work(views=VIEWS)
    assert service.published().itemsets[own.id].name == "Cream tea"
    for answers in client, client.view("north"), client.scoped(last_day="2026-01-15"):
        assert answers.itemsets("tea")[0].name == "Cream tea"

    back_up(service.store, tmp_path / "backup")
    other = Service()
    restore(other.store, tmp_path / "backup", read_index(tmp_path / "backup"))
    assert other.client.given_names() == {own.id: "Cream tea"}
    assert other.client.view("north").itemsets() == client.view("north").itemsets()

    assert client.remove_name("Cream tea")
    service.work()
    assert set(client.itemset(own.id).name.split(" + ")) == set(LOCAL["north"])
    with pytest.raises(InputError, match="no itemset has the id or name"):
        client.set_name("unicorn", "Horn")


def write_catalogue(path, **moved):
    aisles = {item: item for item in chain(*EVERYWHERE, LATE, *LOCAL.values())} | moved
    path.write_text("item,category\n" + "".join(f"{i},{a} aisle\n" for i, a in aisles.items()))


def test_a_catalogue_edit_holds_for_all_history_with_no_restart(chain_of_stores, tmp_path):
    path, client = tmp_path / "catalogue.csv", chain_of_stores.client
    tea, salsa = client.count("tea"), client.count("salsa")
    write_catalogue(path)
    worker = chain_of_stores.worker(catalogue={"path": path, "level": "category"})
    worker.step()
    assert (client.count("jam aisle"), client.count("limes aisle")) == (tea, salsa)

    write_catalogue(path, limes="jam")
    worker.step()
    assert (client.count("jam aisle"), client.count("limes aisle")) == (tea + salsa, 0)
    assert "limes aisle" not in client.item_names()
    assert client.scoped(level="item").count("limes") == salsa

    path.write_text("")
    worker.step()
    assert "the last good catalogue stays in use" in worker.warnings()[0]
    assert client.count("jam aisle") == tea + salsa
    worker.close()

    chain_of_stores.work()
    assert members(client.itemsets()) == expected(LATE, *LOCAL.values())


def test_a_failed_refit_is_tried_again(chain_of_stores, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Publication, "refit", lambda self: 1 / 0)
        chain_of_stores.work(views=VIEWS)
    chain_of_stores.work(views=VIEWS)
    assert chain_of_stores.client.view("north").suggest(["tea", "jam"])[0].item == "scones"
