"""Reading each file format, beside the plain code that a user who knew the file would write.

Both sides end with the distinct purchased items of each basket, and must agree on the totals.
Ours also finds the layout, checks every row, and reads names and times where there are any.
"""

import csv
import gzip
import json
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Row, Unavailable, require_equal, runs, scaled, time_call
from benchmarks.report import with_small_in_notes
from stream_lism.ingest.files.reading import read_file
from stream_lism.settings.files import FileSettings

Lists = Sequence[Collection[object]]
Peer = Callable[[Path], Lists]

SMALL_LINES = 10_000
ONE_HOT_ITEMS = 200
WORKBOOK_LINES = 200_000


def line_items(lines: int, items: int = 20_000) -> pl.DataFrame:
    """An export of about ten lines a receipt, with a long tail of items and a few returns."""
    random = np.random.default_rng(0)
    receipts = np.sort(random.integers(0, lines // 10, lines))
    codes = (items * random.random(lines) ** 3).astype(np.int64)
    return pl.DataFrame({"receipt": receipts, "code": codes}).select(
        order_id=pl.col("receipt") + 500_000,
        date=pl.from_epoch(pl.col("receipt") * 60 + 1_700_000_000).dt.to_string("%F %T"),
        sku=pl.format("S{}", "code"),
        description=pl.format("Product number {}, boxed", "code"),
        quantity=pl.Series(random.choice([1, 2, 6, -1], lines, p=[0.7, 0.2, 0.08, 0.02])),
        price=pl.col("code") % 900 / 100,
    )


def grouped(frame: pl.DataFrame) -> Lists:
    bought = frame.filter(pl.col("quantity") > 0)
    return bought.group_by("order_id").agg(pl.col("sku").unique())["sku"].to_list()


def pandas_lines(path: Path) -> Lists:
    import pandas as pd

    frame = pd.read_excel(path, engine="calamine") if path.suffix == ".xlsx" else pd.read_csv(path)
    return list(frame[frame["quantity"] > 0].groupby("order_id")["sku"].agg(set))


def pandas_one_hot(path: Path) -> Lists:
    import pandas as pd

    frame = pd.read_csv(path)
    names = frame.columns.to_numpy()
    return [names[row] for row in frame.to_numpy(bool)]


def polars_lists(path: Path) -> Lists:
    return pl.read_csv(path)["items"].str.split(",").list.unique().to_list()


def csv_rows(path: Path) -> Lists:
    with path.open(newline="") as stream:
        return [set(row) for row in csv.reader(stream)]


def split_lines(path: Path) -> Lists:
    with path.open() as stream:
        return [set(line.split()) for line in stream]


def json_lines(path: Path) -> Lists:
    with gzip.open(path, "rt") as stream:
        return [set(json.loads(line)["items"]) for line in stream]


def cases(lines: int, path: Path) -> Iterator[tuple[str, Path, str, Peer]]:
    """Write each format in turn, and give its name, its file and its peer."""
    frame = line_items(lines)
    frame.write_csv(path)
    yield "line-item CSV", path, "pandas", pandas_lines
    yield "line-item CSV", path, "polars", lambda file: grouped(pl.read_csv(file))
    frame.sample(fraction=1, shuffle=True, seed=0).write_csv(path)
    yield "shuffled line-item CSV", path, "polars", lambda file: grouped(pl.read_csv(file))
    frame.write_parquet(path)
    yield "line-item Parquet", path, "polars", lambda file: grouped(pl.read_parquet(file))
    frame.write_ndjson(path)
    yield "line-item JSON Lines", path, "polars", lambda file: grouped(pl.read_ndjson(file))
    workbook = path.with_suffix(".xlsx")
    frame.head(WORKBOOK_LINES).write_excel(workbook)
    yield "workbook", workbook, "pandas", pandas_lines

    baskets = frame.group_by(id="order_id", maintain_order=True).agg(
        ts=pl.first("date"), items="sku"
    )
    path.write_bytes(gzip.compress(baskets.write_ndjson().encode(), 1))
    yield "gzipped JSON Lines", path, "json", json_lines
    baskets.with_columns(pl.col("items").list.join(",")).write_csv(path)
    yield "list-in-a-cell CSV", path, "polars", polars_lists
    text = "\n".join(baskets["items"].list.join(","))
    path.write_text(text)
    yield "basket-a-row CSV", path, "csv", csv_rows
    path.write_text(text.replace("S", "").replace(",", " "))
    yield "FIMI", path, "str.split", split_lines
    flags = np.random.default_rng(0).random((lines // 10, ONE_HOT_ITEMS), np.float32) < 0.05
    pl.DataFrame(flags.view(np.int8), [f"product {at}x" for at in range(ONE_HOT_ITEMS)]).write_csv(
        path
    )
    yield "one-hot CSV", path, "pandas", pandas_one_hot


def compare(what: str, path: Path, peer_name: str, peer: Peer) -> Row:
    ours, theirs = [], []
    for _ in runs():
        reading, cost = time_call(partial(read_file, path, FileSettings()))
        ours.append(cost.cpu)
        lists, cost = time_call(partial(peer, path))
        theirs.append(cost.cpu)
        sizes = list(filter(None, map(len, lists)))
        totals = len(reading.baskets), len(reading.baskets.members)
        require_equal(totals, (len(sizes), sum(sizes)), what)
        del reading, lists
    return Row(what, "CPU s", ours, peer_name, theirs)


def measure() -> list[Row]:
    if not (find_spec("pandas") and find_spec("xlsxwriter")):
        raise Unavailable("needs pandas and xlsxwriter")
    with tempfile.TemporaryDirectory() as folder:
        tables = [
            [
                compare(_label(name, lines), path, peer_name, peer)
                for name, path, peer_name, peer in cases(lines, Path(folder) / "baskets")
            ]
            for lines in scaled((SMALL_LINES, 5_000_000), (SMALL_LINES,))
        ]
    return with_small_in_notes(tables[-1], tables[0], f"At {SMALL_LINES:,} lines")


def _label(name: str, lines: int) -> str:
    return f"Read {name}, {min(lines, WORKBOOK_LINES) if name == 'workbook' else lines:,} lines"
