import csv
import json

import polars as pl
import pytest

from stream_lism.model.errors import InputError
from stream_lism.query.export import write_rows

ODD = ["a,b", "a:b|{", "a\tb", "a\nb", "🌮", '"']
ROWS = [{"item": item, "items": [item, "=1+1"], "score": -0.5} for item in ODD]


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_odd_items_survive_every_format(tmp_path):
    for suffix in "jsonl", "csv", "parquet":
        write_rows(iter(ROWS), tmp_path / f"out.{suffix}")
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())) == ROWS
    assert pl.read_parquet(tmp_path / "out.parquet").to_dicts() == ROWS
    assert [
        row | {"items": json.loads(row["items"]), "score": float(row["score"])}
        for row in csv_rows(tmp_path / "out.csv")
    ] == ROWS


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
