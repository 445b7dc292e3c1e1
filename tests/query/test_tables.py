"""Results in a notebook."""

import pickle

import pytest

from stream_lism import LocalClient

MARKUP = "<script>alert(1)</script>"
INTENTS = [[MARKUP, "jam", "tea"], *([f"{n}a", f"{n}b"] for n in range(30))]


@pytest.fixture(scope="module")
def shop():
    return LocalClient(INTENTS * 20, exclude="*bag*")


def test_every_result_is_a_frame_with_its_columns_even_when_empty(shop):
    for found in shop.itemsets(), shop.related("tea"), shop.suggest(["tea"]), shop.related("?"):
        pandas, polars = found.to_pandas(), found.to_polars()
        assert list(pandas.columns) == polars.columns
        assert {"rank", "name", "score"} <= set(polars.columns)
        assert pandas["name"].tolist() == polars["name"].to_list() == [row.name for row in found]
    assert shop.explain("tea", "jam").to_pandas()["count"].tolist() == [20]
    assert shop.snapshot().to_polars()["itemsets"].to_list() == [31]


def test_a_slice_or_a_page_keeps_its_ranks(shop):
    for part in shop.itemsets()[3:5], shop.itemsets(top=2, offset=3):
        assert part.to_polars()["rank"].to_list() == [4, 5]


def test_a_row_for_each_member(shop):
    rows = shop.itemsets("tea").to_polars(per_member=True).select("item", "attach", "reach").rows()
    assert sorted(rows) == [(item, 1.0, 20) for item in INTENTS[0]]


def test_reprs_are_short_and_text_stays_text(shop):
    found = shop.itemsets()
    assert len(repr(found)) < 1_000
    assert repr(found).endswith("... 26 more]")
    for result in shop.itemsets("tea"), shop.explain(MARKUP, "jam"), shop.frequent(20, min_size=3):
        assert "&lt;script&gt;" in result._repr_html_()
        assert MARKUP not in result._repr_html_()
    assert "Scope: all baskets. Excluded: *bag*." in found._repr_html_()
    assert pickle.loads(pickle.dumps(found)) == found
