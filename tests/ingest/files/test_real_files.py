import json

from stream_lism.ingest.files.reading import read_file
from stream_lism.settings.files import FileSettings


def test_every_upload_gives_its_totals_with_no_options(shared):
    expected = json.loads((shared / "files" / "expected.json").read_text())
    found = {}
    for name in expected:
        reading = read_file(shared / "files" / name, FileSettings())
        assert reading.notes and not reading.rejected
        baskets = reading.baskets
        found[name] = {"baskets": len(baskets), "item_occurrences": len(baskets.members)}
    assert found == expected


def test_online_retail_items_are_stock_codes_with_names(shared):
    names = read_file(shared / "files/long_latin1_late_byte.csv", FileSettings()).baskets.names
    assert names["71053"] == "WHITE METAL LANTERN"
    assert names["gift_0001_40"].endswith("£40.00")


def test_foreign_headers_need_no_options(shared):
    baskets = read_file(shared / "files/long_indonesian.xlsx", FileSettings()).baskets
    assert (len(baskets), baskets.ids[0], baskets.times[0]) == (7, "TR001", 1_722_470_400)
