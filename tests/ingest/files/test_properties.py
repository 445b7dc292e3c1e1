"""Whatever is written comes back, both CSV parsers agree, and no input crashes a reader."""

import csv
import io
import json
import random
from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_lism.ingest.files.formats import delimited, json_files, json_records, polars_tables
from stream_lism.ingest.files.tables import table
from stream_lism.model.errors import InputError
from tests.ingest.files.test_formats import json_lines, workbook

items = st.text("ab,;|:{\t\n\"' é🌮=0", max_size=5).map(lambda middle: f"p{middle}q")
baskets = st.lists(st.lists(items, min_size=2, max_size=5, unique=True), min_size=1, max_size=8)
separators = st.sampled_from(",;\t|")


def as_csv(rows, separator=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows(rows)
    return stream.getvalue()


def lines_of(written):
    return [(f"R{number}", item) for number, basket in enumerate(written) for item in basket]


def assert_same(reading, written):
    assert sorted(reading.baskets) == sorted(map(sorted, written))
    assert not reading.rejected


@pytest.mark.slow
@given(baskets, separators, st.randoms(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_line_items_in_any_order(read, written, separator, shuffler, encoding):
    lines = lines_of(written)
    shuffler.shuffle(lines)
    assert_same(read(as_csv([("Order ID", "SKU"), *lines], separator).encode(encoding)), written)


@pytest.mark.slow
@given(baskets, separators)
def test_a_basket_a_row(read, written, separator):
    options = {"layout": "baskets", "header": False, "item_column": "1", "separator": separator}
    assert_same(read(as_csv(written, separator), **options), written)


@pytest.mark.slow
@given(baskets)
def test_one_hot(read, written):
    names = sorted({item for basket in written for item in basket})
    flags = [[int(name in basket) for name in names] for basket in written]
    assert_same(read(as_csv([names, *flags])), written)


@pytest.mark.slow
@given(baskets, st.sampled_from([json.dumps, repr]))
def test_a_list_in_a_cell(read, written, spell):
    assert_same(read(as_csv([("id", "items"), *enumerate(map(spell, written))])), written)


@pytest.mark.slow
@settings(max_examples=25)
@given(baskets)
def test_typed_formats(read, written):
    rows = [("order", "sku"), *lines_of(written)]
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    parquet = io.BytesIO()
    pl.DataFrame(records).write_parquet(parquet)
    sheet = workbook(Sales={(at, 0): row for at, row in enumerate(rows)})
    for content in json_lines(records), json.dumps(written), parquet.getvalue(), sheet:
        assert_same(read(content), written)


@pytest.mark.slow
@given(st.lists(st.sets(st.integers(0, 99).map(str), min_size=2), min_size=1, max_size=8))
def test_fimi(read, written):
    assert_same(read("\n".join(" ".join(sorted(basket)) for basket in written)), written)


@pytest.mark.slow
def test_the_fast_csv_parser_agrees_with_the_plain_one(read, monkeypatch):
    rng = random.Random(0)
    cells = ["a", "b", "é", " c", "", '""', '"d,e"', '"f\ng"', '"h""i"'] * 8 + ['j"', '"k', "l,m"]
    fast_blocks = []
    add = polars_tables.FastCsv.add
    monkeypatch.setattr(polars_tables.FastCsv, "add", lambda *args: fast_blocks.append(add(*args)))
    for _ in range(40):
        rows = [f"{rng.randrange(9)},{rng.choice(cells)},{rng.choice('1110x')}" for _ in range(40)]
        text = "\n".join(["Title", "order,item,qty", *rows]) + rng.choice(["", "\n", "\n\n"])
        plain = read(text)
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "SMALLEST_FAST_BLOCK", 0)
            patch.setattr(delimited, "BLOCK_BYTES", rng.randrange(10, 200))
            fast = read(text)
        assert (list(fast.baskets), fast.rejected) == (list(plain.baskets), plain.rejected)
    assert len(fast_blocks) > 40


def test_long_json_columns_are_read_as_short_ones_are(read, monkeypatch):
    rng = random.Random(0)
    items = ["a", "b", "é", " a", "7", "", None] * 8 + [7, 7.5, True, ["a"]]
    for _ in range(20):
        text = json_lines({"order": f"n{at // 4}", "item": rng.choice(items)} for at in range(80))
        short = read(text, "lines.jsonl")
        with monkeypatch.context() as patch:
            patch.setattr(table, "_CELLS_CODED_AT_ONCE", rng.randrange(1, 30))
            patch.setattr(json_records, "FEWEST_BYTES_FOR_POLARS", rng.choice([0, 10**9]))
            patch.setattr(json_files.Entries, "batches", in_batches_of_three(text))
            long = read(text, "lines.jsonl")
        assert (list(long.baskets), long.rejected) == (list(short.baskets), short.rejected)
        assert list(long.baskets.ids) == list(short.baskets.ids)


def in_batches_of_three(text):
    lines = text.encode().splitlines()
    return lambda _: (lines[at : at + 3] for at in range(0, len(lines), 3))


WORDS = [
    "order",
    "item",
    "items",
    "qty",
    "date",
    "Item 1",
    "Item 2",
    "0",
    "1",
    "-1",
    "01/02/24",
    "a",
]
MARKS = [",", ",", ",", "\n", "\n", ";", '"', " ", "[", "]", "{", "}", ":", "\r", "\0", "²", "NA"]
OPTIONS = [{}, {}, {}, {"header": True}, {"id_column": "1", "item_column": "2", "time_column": "3"}]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_any_text_gives_baskets_or_an_input_error(read, seed):
    rng = random.Random(seed)
    read_some = 0
    for _ in range(400):
        pieces = (rng.choice(choices) for choices in [WORDS, MARKS] * rng.randrange(20))
        layout = rng.choice([None] * 4 + ["baskets", "lines", "one-hot", "list"])
        with suppress(InputError):
            reading = read("".join(pieces), layout=layout, **rng.choice(OPTIONS))
            assert reading.baskets.sizes.min() > 0
            read_some += 1
    assert read_some > 50


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner),
    max_leaves=4,
)
keys = st.sampled_from(["order", "item", "products", "qty", "date", "name"])


@pytest.mark.slow
@given(st.lists(st.dictionaries(keys, values) | values, max_size=5))
def test_any_json_gives_baskets_or_an_input_error(read, entries):
    with suppress(InputError):
        assert read(json_lines(entries), "any.jsonl").baskets.sizes.min() > 0


HEADINGS = "order,item,sku,name,qty,price,total,date,day,customer,store,location,status,event,void"
HEADINGS += ",cancelled,version,line_id,parent_line_id,category,qty_canceled,items,zeta,eta,id"
CELLS = ["", "", "0", "1", "1", "2", "3", "1,5", "NA", "tea", "jam", "Tip", "view", "purchase"]
CELLS += ["void", "2026-03-01", "Guest", "a|b", '[{"sku": "a"}]', '{"a": 1}', "-1"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_any_table_of_known_headers_gives_baskets_or_an_input_error(read, seed):
    rng = random.Random(seed)
    read_some = 0
    for _ in range(100):
        header = ["order", "item"][: rng.randrange(4)] + rng.sample(HEADINGS.split(",")[2:], 5)
        pools = [rng.sample(CELLS, rng.randrange(1, 5)) for _ in header]
        rows = [list(map(rng.choice, pools)) for _ in range(rng.randrange(1, 12))]
        with suppress(InputError):
            baskets = read(as_csv([header, *rows]), all_rows=rng.random() < 0.2).baskets
            assert baskets.sizes.min() > 0
            assert baskets.amounts is None or len(baskets.amounts) == len(baskets.members)
            read_some += 1
    assert read_some > 10
