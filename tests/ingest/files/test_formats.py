"""Encodings, JSON, FIMI, workbooks, Parquet, gzip, standard input and the limits."""

import gzip
import io
import json
import subprocess
import sys
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter

from stream_lism.ingest.files.reading import read_cells, read_file
from stream_lism.model.errors import InputError
from stream_lism.settings.feed import FeedSettings
from stream_lism.settings.files import FileSettings

BASKETS = [["jam", "tea"], ["rice"]]
MESSAGES = [{"id": "1", "items": ["tea", "jam"]}, {"id": "2", "items": ["rice"]}]
RECORDS = [{"order": 1, "sku": "tea"}, {"order": 2, "sku": "rice"}, {"order": 1, "sku": "jam"}]


def json_lines(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def workbook(**sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for (row, column), cells in rows.items():
                sheet.write_row(row, column, cells)
    return stream.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    text = "order,item\n1,café\n1,€5 voucher\n"
    assert list(read(text.encode(encoding)).baskets) == [["café", "€5 voucher"]]


@pytest.mark.parametrize(
    ("encoding", "items"),
    [
        ("cp1250", ["Masło", "Mąka pszenna", "Śledź", "Żurek"]),
        ("cp1251", ["Молоко", "Хлеб"]),
        ("koi8-r", ["Молоко", "Хлеб"]),
        ("gbk", ["牛奶", "面包", "鸡蛋"]),
        ("cp932", ["パン", "牛乳"]),
        ("cp1252", ["crème fraîche", "jalapeño"]),
    ],
)
def test_a_legacy_encoding_is_found_and_stated(read, encoding, items):
    reading = read(("order,item\n" + "".join(f"1,{item}\n" for item in items)).encode(encoding))
    assert reading.baskets.items == items and "--encoding" in reading.notes[0]


def test_a_late_accent_decides_the_encoding(read):
    text = "tea,jam\n" * 140_000 + "café,tea\n"
    assert "café" in read(text.encode("cp1252")).baskets.items


def test_a_named_encoding_is_used_and_a_wrong_one_refused(read):
    data = "молоко,хлеб\n".encode("cp1251")
    assert read(data, encoding="cp1251").baskets.items == ["молоко", "хлеб"]
    assert "--encoding" in read(data).notes[0]
    with pytest.raises(InputError, match="not utf-8 text"):
        read(data, encoding="utf-8")


@pytest.mark.parametrize(
    "entries", [MESSAGES, RECORDS, BASKETS, [{"products": b} for b in BASKETS]]
)
@pytest.mark.parametrize(
    "write", [json_lines, json.dumps, lambda entries: json.dumps({"data": entries}, indent=2)]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_known_by_its_content(read, entries, write, encoding):
    assert list(read(write(entries).encode(encoding), "export").baskets) == BASKETS


def test_messages_follow_the_basket_rules(read):
    lists = [["tea", "tea", None, "", " jam "], [7, "007"], ["caf\u00e9", "cafe\u0301"], "tea"]
    reading = read(json_lines({"items": items} for items in lists))
    assert list(reading.baskets) == [["jam", "tea"], ["007", "7"], ["café"]]
    assert [place for place, _ in reading.rejected] == ["line 4"]


def test_bad_lines_are_reported_and_blank_ones_are_not(read):
    good = b'{"items": ["tea", "jam"]}\n'
    reading = read(b'{"items": ["te\n' + good + b'{"items": ["\xff"]}\n\n' + good)
    assert len(reading.baskets) == 2
    assert [place for place, _ in reading.rejected] == ["line 1", "line 3"]


def test_a_repeat_needs_the_same_id_and_items(read):
    reading = read(json_lines([*MESSAGES, MESSAGES[0], {"id": "1", "items": ["egg"]}]))
    assert list(reading.baskets) == [*BASKETS, ["egg"]]
    assert "1 repeat" in reading.notes[-1]


def test_a_shopify_export_gets_its_preset(read):
    lines = [{"product_id": n, "title": f"P{n}", "quantity": 1} for n in (1, 2)]
    text = json.dumps({"orders": [{"id": 5, "test": False, "line_items": lines}]})
    assert read(text, feed=FeedSettings(preset="shopify")).baskets.names == {"1": "P1", "2": "P2"}
    assert "(shopify)" in read(text).notes[-1] and list(read(text).baskets) == [["1", "2"]]


def test_json_lines_load_no_table_library(tmp_path):
    (tmp_path / "b.jsonl").write_text(json_lines(MESSAGES))
    code = (
        "import sys; from stream_lism.ingest.files.values import to_reading;"
        "to_reading(sys.argv[1]);"
        "print({'polars', 'pandas', 'scipy', 'chardet'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, tmp_path / "b.jsonl"]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_fimi_and_spmf(read):
    reading = read("@CONVERTED_FROM_TEXT\n@ITEM=1=tea=pot\n1 2 \n# remark\n2 3:9:4 5\n1 -1 -2\n")
    assert list(reading.baskets) == [["1", "2"], ["2", "3"]]
    assert reading.baskets.names == {"1": "tea=pot"}
    assert reading.rejected == [("line 6", "it is a sequence of baskets, not a basket")]


def test_a_workbook_keeps_types_and_row_numbers(read):
    when = datetime(2024, 1, 31, 12)
    rows = [["Sales"], ["Order", "Date", "SKU"], [1, when, 7], [1, when, "007"], ["", when, 8]]
    reading = read(workbook(Sales={(2 + at, 1): row for at, row in enumerate(rows)}))
    assert list(reading.baskets) == [["007", "7"]]
    assert reading.baskets.times.tolist() == [1_706_702_400]
    assert reading.rejected == [("row 7", "it has no basket id")]


def test_a_merged_cell_belongs_to_each_of_its_rows(read):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet = book.add_worksheet()
        sheet.write_column("B2", ["order", None, None, 2])
        sheet.merge_range("B3:B4", 1)
        sheet.write_column("C2", ["item", "tea", "jam", "rice"])
    assert list(read(stream.getvalue()).baskets) == BASKETS


def test_a_choice_of_sheets_is_the_users(read):
    data = workbook(Jan={(0, 0): ["a", "b"]}, Feb={(0, 0): ["c", "d"]})
    with pytest.raises(InputError, match=r"--sheet.*'Jan', 'Feb'"):
        read(data)
    assert list(read(data, sheet="feb").baskets) == [["c", "d"]]


@pytest.mark.parametrize("records", [RECORDS, MESSAGES])
def test_parquet_whole_packed_and_cut_short(read, records):
    stream = io.BytesIO()
    pl.DataFrame(records).write_parquet(stream)
    assert list(read(stream.getvalue()).baskets) == BASKETS
    assert list(read(gzip.compress(stream.getvalue())).baskets) == BASKETS
    with pytest.raises(InputError, match="damaged"):
        read(stream.getvalue()[:-20])


def test_gzip_on_standard_input_with_progress(monkeypatch):
    data = gzip.compress(b"tea,jam\n") + gzip.compress(b"rice\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    shares = []
    assert list(read_file("-", FileSettings(), progress=shares.append).baskets) == BASKETS
    assert shares[-1] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gzip.compress(b"tea,jam\n" * 99)[:-9], "cut short"),
        (lambda: gzip.compress(b"\n" * (40 << 20)), "500 times its size"),
        (lambda: b"a" * (17 << 20), "longer than the limit of 16 MiB"),
        (lambda: b"a," * 200_001, "the limit is 200,000"),
        (lambda: ",".join(f"i{n}" for n in range(50_000)), "the limit is 5,000"),
        (lambda: workbook(A={(0, 0): ["a"], (1_000_000, 16_000): ["b"]}), "100,000,000 cells"),
        (lambda: b"PK\x03\x04 and no more", "not a sound Excel workbook"),
        (lambda: b"\x28\xb5\x2f\xfd....", "zstd is not supported"),
        (lambda: b"[" * 100_000, "not a JSON array"),
    ],
)
def test_limits_and_damage_are_refused_by_name(read, make, message):
    with pytest.raises(InputError, match=message):
        read(make())


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        read_file(tmp_path / "gone.csv", FileSettings())


def test_any_table_can_be_read_as_text_cells(tmp_path):
    (tmp_path / "c.csv").write_text("Catalogue\n\nsku;name;aisle\n007;Tea;Drinks\n8;Jam;\n")
    assert read_cells(tmp_path / "c.csv", FileSettings()) == (
        ["sku", "name", "aisle"],
        [["007", "Tea", "Drinks"], ["8", "Jam", ""]],
    )
