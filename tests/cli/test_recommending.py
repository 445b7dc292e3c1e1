import pytest

from tests.query.shop import CHEESES


def items(result):
    return [row["item"] for row in result.rows]


@pytest.mark.parametrize(
    "text",
    [
        "basil\r\n\r\nGreen salsa\r\n",
        "sku\nbasil\nsalsa\n",
        "id,Product ID,stock\n1,basil,0\n2,salsa,0\n",
        "\ufeffstock;SKU\n0;basil\n0;salsa\n",
    ],
)
def test_unavailable_takes_a_list_or_a_table(run, running, tmp_path, text):
    (path := tmp_path / "out.csv").write_text(text, "utf-8")
    assert "2 of 2" in run("unavailable", "add", "--file", path).err
    assert items(run("unavailable", "list", "--json")) == ["basil", "salsa"]
    assert "basil" not in items(run("related", "pasta", "--json"))
    assert "2 of 2" in run("unavailable", "remove", "--file", path).err
    assert "basil" in items(run("related", "pasta", "--json"))


def test_unavailable_says_what_it_could_not_match(run, running):
    assert "in no basket yet: yeti" in run("unavailable", "add", "yeti").err
    assert "not on that list" in run("unavailable", "remove", "yeti", "--store", "3").err
    assert "Several items are called" in run("unavailable", "add", "Cheese", code=1).err
    assert "name some items" in run("unavailable", "add", code=1).err


def test_restrictions_reach_a_file_with_a_catalogue(run, shop_file, tmp_path):
    rows = [f"{cheese},Cheese" for cheese in CHEESES] + ["pasta,Italian", "sauce,Italian"]
    (catalogue := tmp_path / "products.csv").write_text("\n".join(["sku,category", *rows]))
    source = "--file", shop_file, "--catalogue", catalogue, "--json"
    assert sorted(items(run("related", "pasta", "--category", "cheese", *source))) == CHEESES
    [row] = run("suggest", "pasta", "--other-categories", *source).rows
    assert row["version"] == 1
    assert {own["item"] for own in row["suggestions"]} & {"basil", "sauce"} == {"basil"}
    assert "--where store=" in run("suggest", "pasta", "--store", "3", *source, code=1).err
