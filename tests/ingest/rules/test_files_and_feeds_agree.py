"""The same lines give the same baskets, whether they come as a table or as messages."""

import csv
import json
from datetime import UTC, datetime

import pytest

from stream_lism.ingest.files.reading import read_file
from stream_lism.settings.feed import FeedSettings
from stream_lism.settings.files import FileSettings

LINE = {"till": "1", "receipt": "1", "date": "2026-03-01", "sku": "tea", "title": "", "qty": "1"}
FEED = FeedSettings(
    id=["till", "receipt"], time="date", lines="lines[]", item="sku", name="title", quantity="qty"
)


@pytest.fixture(params=["table", "feed"])
def baskets_of(request, tmp_path):
    """Takes each basket's own fields, and buys jam beside its item."""

    def read(*baskets):
        orders = [[LINE | own, LINE | own | {"sku": "jam", "qty": "1"}] for own in baskets]
        path = tmp_path / ("sales.jsonl" if request.param == "feed" else "sales.csv")
        with path.open("w", newline="") as file:
            if request.param == "feed":
                file.writelines(json.dumps(lines[0] | {"lines": lines}) + "\n" for lines in orders)
            else:
                csv.writer(file).writerows([LINE, *(line.values() for o in orders for line in o)])
        if request.param == "feed":
            return read_file(path, FileSettings(), FEED).baskets
        return read_file(path, FileSettings(name_column="title")).baskets

    return read


@pytest.mark.parametrize(
    ("quantity", "bought"), [("1,5", True), ("0.75 kg", True), ("(2)", False), ("0,0", False)]
)
def test_a_quantity_in_a_local_spelling(baskets_of, quantity, bought):
    assert list(baskets_of({"qty": quantity})) == [["jam", "tea"] if bought else ["jam"]]


@pytest.mark.parametrize(
    ("date", "hour"), [(20260301, 0), ("20260301", 0), (20260301090000, 9), (1772355600, 9)]
)
def test_digits_that_spell_a_date_are_that_date(baskets_of, date, hour):
    expected = datetime(2026, 3, 1, hour, tzinfo=UTC).timestamp()
    assert baskets_of({"date": date}).times.tolist() == [expected]


def test_an_item_takes_its_commonest_name(baskets_of):
    titles = ["old", "Green tea", "Green tea", "", "", "", "damaged"]
    baskets = baskets_of(*({"receipt": at, "title": title} for at, title in enumerate(titles)))
    assert baskets.names["tea"] == "Green tea"


def test_different_parts_never_make_one_id(baskets_of):
    baskets = baskets_of({"till": "a/b", "receipt": "c"}, {"till": "a", "receipt": "b/c"})
    assert baskets.ids.tolist() == ["a%2Fb/c", "a/b%2Fc"]
