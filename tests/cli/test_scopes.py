"""Every command that takes a scope obeys it, and every result says what it rests on."""

import json
import zipfile

import pytest

from stream_lism import Client, LocalClient
from stream_lism.cli.app import main
from stream_lism.settings.window import WindowSettings
from tests.service.chain import LOCAL, orders
from tests.service.harness import DAY, JANUARY, Service

ORDERS = orders(400)


@pytest.fixture
def run(tmp_path, capfd, monkeypatch):
    """Runs a command beside orders.jsonl and a catalogue of two aisles."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "orders.jsonl").write_text("\n".join(map(json.dumps, ORDERS)))
    items = sorted({item for order in ORDERS for item in order["items"]})
    rows = (f"{item},{'left' if item.endswith('a') else 'right'}\n" for item in items)
    (tmp_path / "aisles.csv").write_text("sku,aisle\n" + "".join(rows))

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        return stop.value.code, *capfd.readouterr()

    return run


@pytest.fixture(scope="module")
def service():
    service = Service()
    service.send(*ORDERS)
    service.consume()
    service.work()
    return service


def test_a_view_of_the_settings_narrows_a_file(run, tmp_path):
    (tmp_path / "views.toml").write_text('[views.north]\nwhere = { store = "north" }')
    command = f"count {LOCAL['south'][0]} --file orders.jsonl --view north"
    _, out, err = run(f"{command} --config views.toml")
    assert (out, err.splitlines()[-1]) == ("0\n", "Scope: store north.")
    code, _, err = run(command)
    assert code == 1
    assert "[views.north]" in err


def test_inspect_shows_the_level(run):
    _, out, _ = run("inspect orders.jsonl --catalogue aisles.csv --level aisle --json")
    shown = {item for line in out.splitlines() for item in json.loads(line)["items"]}
    assert shown == {"left", "right"}


def test_evaluate_judges_only_the_scope(run):
    scope = "--catalogue aisles.csv --level aisle --where store=north --from 2026-01-11"
    _, out, err = run(f"evaluate orders.jsonl {scope} --json")
    assert max(json.loads(line).get("items", 0) for line in out.splitlines()) == 2
    learnt, judged = (int(err.split(word)[1].split()[0]) for word in ("Learnt from", "judged on"))
    late = [own for own in ORDERS if own["ts"] >= JANUARY + 10 * DAY]
    assert learnt + judged == sum(own["attributes"]["store"] == "north" for own in late)
    assert "Scope: store north, from 2026-01-11, by aisle." in err


@pytest.mark.parametrize(
    "query", ["suggest tea", "related tea", "frequent", "rules", "count tea", "explain tea jam"]
)
def test_a_workbook_states_its_scope(run, query):
    run(f"{query} --file orders.jsonl --where store=north --output out.xlsx")
    with zipfile.ZipFile("out.xlsx") as book:
        assert b"Scope: store north." in book.read("xl/sharedStrings.xml")


def test_frequent_itemsets_and_rules_know_their_scope():
    shop = LocalClient([["tea", "jam", "bag"]] * 5, exclude="bag")
    for found in shop.frequent(1), shop.rules(1)[:1]:
        assert "Scope: all baskets. Excluded: bag." in found._repr_html_()


def test_a_comparison_states_the_clients_own_window(service):
    client = Client.from_store(service.store, window=WindowSettings(days=7))
    assert client.compare("store").scope.window_days == 7


def test_changes_are_a_table_that_claims_no_scope(service):
    changes = service.client.changes()
    assert "kind" in changes.to_polars().columns
    assert "Scope" not in changes._repr_html_()


def test_an_empty_list_of_exclusions_has_its_header(run, service, tmp_path, monkeypatch):
    monkeypatch.setattr("stream_lism.cli.state._store", lambda config: service.store)
    run("exclude list --output none.csv")
    assert (tmp_path / "none.csv").read_text("utf-8-sig").split() == ["item"]
