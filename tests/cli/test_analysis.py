import csv
import json

import pytest

from tests.analysis.grocer import MISSIONS, by_type, trips, type_of


@pytest.fixture(scope="module")
def made():
    return trips(1_500)


@pytest.fixture(scope="module")
def files(made, tmp_path_factory):
    """The options that read till lines with a raw product table, at the level of types."""
    folder = tmp_path_factory.mktemp("grocer")
    lines = [
        (trip.id, trip.time.isoformat(), trip.shopper, trip.store or "9", item, 2.5 + len(item))
        for trip in made
        for item in trip.paid
    ]
    products = sorted({(line[4], type_of(line[4])) for line in lines})
    tables = {
        "lines.csv": [("basket_id", "date", "customer_id", "store", "sku", "sales_value"), *lines],
        "products.csv": [("sku", "category"), *products],
    }
    for name, rows in tables.items():
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    options = "--catalogue", folder / "products.csv", "--level", "category"
    return "--file", folder / "lines.csv", *options


@pytest.fixture
def roast(run, files):
    (row,) = run("itemsets", "turkey", *files, "--json").rows
    return row


@pytest.mark.slow
def test_the_table_of_itemsets_has_their_ids_kinds_and_sizes(run, files, roast):
    heading, _, row = run("itemsets", "turkey", *files).out.splitlines()
    assert heading.split() == ["Id", "Kind", "Reach", "Shoppers", "Revenue", "Items"]
    figures = [f"{round(roast[key]):,}" for key in ("reach", "shoppers", "revenue")]
    assert row.split()[:6] == [roast["id"], "seasonal", "mission", *figures]


@pytest.mark.slow
def test_dates_choose_a_trends_period_and_not_its_itemsets(run, files, roast):
    rising = run("trend", *files, "--from", "2025-11-01", "--to", "2025-11-30")
    assert roast["name"] in rising.out.splitlines()[2]
    assert "against 2025-10-02 to 2025-10-31" in rising.err
    (row,) = run("trend", *files, "--to", "2025-12-28", "--json").rows
    assert (row["id"], row["direction"]) == (roast["id"], "falling")


@pytest.mark.slow
def test_a_person_sees_the_groups_that_differ_and_a_program_all(run, files, roast):
    rows = run("compare", "--by", "store", *files, "--json").rows
    assert sum(row["reach"] for row in rows if row["id"] == roast["id"]) == roast["reach"]
    table = run("compare", "--by", "store", *files).out.splitlines()[2:]
    assert 0 < len(table) == sum(bool(row["verdict"]) for row in rows) < len(rows)
    assert len(run("compare", "--by", "weekday", roast["name"], *files).out.splitlines()) == 9


@pytest.mark.slow
def test_weeks_are_drawn_and_bundles_listed(run, files, roast):
    assert "█" in run("weekly", roast["id"], *files).out
    rows = run("bundle", roast["id"], "--size", 2, "--top", 2, *files, "--json").rows
    assert [row["revenue"] >= 4 * row["support"] > 0 for row in rows] == [True, True]
    assert "Baskets" in run("bundle", roast["id"], *files).out
    assert "no itemset has" in run("bundle", "nothing", *files, code=1).err


@pytest.mark.slow
def test_a_file_is_tagged_with_its_own_itemsets_or_anothers(run, files, made, roast, tmp_path):
    own = run("tag", *files[1:], "--json")
    assert "file's own itemsets" in own.err
    expected = {trip.id for trip in by_type(made) if trip.shows(MISSIONS["roast"])}
    assert {row["id"] for row in own.rows if roast["id"] in row["itemsets"]} == expected
    (new := tmp_path / "new.jsonl").write_text(json.dumps({"items": ["turkey 1", "gravy 2"]}))
    (row,) = run("tag", new, *files, "--json").rows
    assert sorted(row["missing"][0]) == ["cranberry", "stuffing"]
    assert "reads that file" in run("tag", new, "--output", new, code=1).err
