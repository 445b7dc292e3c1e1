import json
from pathlib import Path

from stream_lism.ingest.files.reading import read_file
from stream_lism.settings.files import FileSettings
from stream_lism.settings.loading import load_settings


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


def test_every_small_case_gives_its_totals(shared, monkeypatch):
    monkeypatch.chdir(shared / "cases")
    found, expected = {}, {}
    for name, case in json.loads(Path("expected.json").read_text()).items():
        given = list(zip(case["args"][::2], case["args"][1::2], strict=True))
        config = next((Path(value) for flag, value in given if flag == "--config"), None)
        sheets = [value for flag, value in given if flag == "--sheet"]
        baskets = read_file(name, FileSettings(sheet=sheets), load_settings(config).feed).baskets
        totals = {
            "baskets": len(baskets),
            "items": len(baskets.items),
            "lines": len(baskets.members),
        }
        expected[name] = {key: case[key] for key in totals if key in case}
        found[name] = {key: totals[key] for key in expected[name]}
    assert found == expected
