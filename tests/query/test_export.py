import csv
import json

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from stream_lism import LocalClient
from stream_lism.model.errors import InputError
from stream_lism.query.export import write_rows

ODD = ["a,b", "a:b|{", "a\tb", "a\nb", "🌮", '"']
ROWS = [{"item": item, "items": [item, "=1+1"], "score": -0.5} for item in ODD]


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def sheet_rows(path, sheet="Results"):
    book = CalamineWorkbook.from_path(path)
    heading, *rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python()
    return [dict(zip(heading, row, strict=True)) for row in rows]


def test_odd_items_survive_every_format(tmp_path):
    for suffix in "jsonl", "csv", "parquet", "xlsx":
        write_rows(iter(ROWS), tmp_path / f"out.{suffix}")
    ranked = [{"rank": rank} | row for rank, row in enumerate(ROWS, 1)]
    as_text = [row | {"items": f"{row['item']} | =1+1"} for row in ranked]
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())) == ROWS
    assert pl.read_parquet(tmp_path / "out.parquet").to_dicts() == ranked
    assert sheet_rows(tmp_path / "out.xlsx") == as_text
    assert csv_rows(tmp_path / "out.csv") == [
        {name: str(value) for name, value in row.items()} for row in as_text
    ]


def test_a_workbook_runs_no_formula_and_keeps_its_notes(tmp_path):
    texts = ["=1+1", "{=SUM(A1)}", "https://example.com", "007"]
    write_rows([{"item": text} for text in texts], tmp_path / "out.xlsx", notes=["Scope", "=2"])
    assert [row["item"] for row in sheet_rows(tmp_path / "out.xlsx")] == texts
    assert sheet_rows(tmp_path / "out.xlsx", "About") == [{"Scope": "=2"}]


def test_a_cell_that_excel_would_cut_is_refused(tmp_path):
    with pytest.raises(InputError, match="too large for Excel"):
        write_rows([{"items": ["x" * 400] * 100}], tmp_path / "out.xlsx")


def test_an_empty_answer_keeps_its_header(tmp_path):
    write_rows(LocalClient([["tea"]]).related("tea"), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8-sig").startswith("rank,item,name,score")


@pytest.mark.parametrize("item", ["=1+1", "+1", "-x", "@SUM(A1)", " =1", "\t=1"])
def test_a_formula_stays_text_in_a_spreadsheet(tmp_path, item):
    write_rows([{"item": item}], tmp_path / "out.csv")
    assert csv_rows(tmp_path / "out.csv") == [{"item": f"'{item}"}]


def test_no_rows_replace_an_older_file(tmp_path):
    for suffix in "jsonl", "csv", "parquet":
        write_rows(ROWS, tmp_path / f"out.{suffix}")
        write_rows([], tmp_path / f"out.{suffix}")
    assert (tmp_path / "out.jsonl").read_text() == ""
    assert csv_rows(tmp_path / "out.csv") == []
    assert pl.read_parquet(tmp_path / "out.parquet").is_empty()


@pytest.mark.parametrize(
    ("name", "message"), [("out.txt", r"\.jsonl"), ("no/out.csv", "no folder")]
)
def test_a_path_that_cannot_be_written(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_rows(ROWS, tmp_path / name)
