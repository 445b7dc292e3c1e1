"""What a person reads in the terminal."""

import pytest

from tests.query.shop import write_jsonl


@pytest.fixture
def colas(tmp_path):
    """The flags for a file in which items 1 and 2 are both called Cola."""
    rows = [["1", "2", "ice"]] * 30 + [[f"a{n}", f"b{n}"] for n in range(10)] * 10
    (catalogue := tmp_path / "items.csv").write_text("item,name\n1,Cola\n2,Cola\nice,Ice")
    return "--file", write_jsonl(tmp_path / "baskets.jsonl", rows), "--catalogue", catalogue


@pytest.mark.parametrize(
    "query",
    [
        ["itemsets", "ice"],
        ["frequent", "--max-size", 1],
        ["rules", "--min-support", 20],
        ["explain", 1, 2],
        ["suggest", 1, 2],
    ],
)
def test_items_with_one_name_are_told_apart(run, colas, query):
    table = run(*query, *colas).out
    assert "Cola (1)" in table
    assert "Cola (2)" in table
    assert "Ice (" not in table


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_ids_go_into_an_itemsets_name_but_not_into_its_members_names(run, colas, method):
    [row] = run("itemsets", "ice", "--method", method, "--json", *colas).rows
    assert (row["name"], row["names"]) == ("Cola (1) + Cola (2) + Ice", ["Cola", "Cola", "Ice"])


def test_explain_does_not_call_its_ratio_lift(run, shop_file):
    table = run("explain", "tea", "jam", "--file", shop_file).out
    assert "Times chance" in table
    assert "Lift" not in table
