"""Several files, folders, zip archives and sheets as one input."""

import gzip
import zipfile

import polars as pl
import pytest

from stream_lism.ingest.files.reading import read_file
from stream_lism.ingest.files.values import to_reading
from stream_lism.model.errors import InputError
from stream_lism.settings.files import FileSettings
from tests.ingest.files.shop import BASKETS, LINES, as_csv, export, named, noted
from tests.ingest.files.test_formats import workbook

# This cut falls inside an order.
CUT = next(at for at in range(25, 60) if LINES[at][0] == LINES[at - 1][0])


def lines(some, header="order,item,total"):
    return export(header, lambda order, item: (order, item, len(item) + 0.5), some)


@pytest.fixture(params=["folder", "zip"])
def kept(request, tmp_path):
    """Keeps files, by name and content, in a folder or an archive, and reads that."""

    def read(files):
        files = {name: own.encode() if isinstance(own, str) else own for name, own in files.items()}
        if request.param == "zip":
            with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
                for name, content in files.items():
                    archive.writestr(name, content)
            return to_reading(tmp_path / "all.zip")
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            (tmp_path / name).write_bytes(content)
        return to_reading(tmp_path)

    return read


SAME_BASKETS = {
    "an order cut in two": {"s9.csv": lines(LINES[:CUT]), "s10.csv": lines(LINES[CUT:])},
    "columns in another order": {
        "a.csv": lines(LINES[:CUT]),
        "b.csv.gz": gzip.compress(
            export("Total,Item,Order", lambda o, i: (len(i) + 0.5, i, o), LINES[CUT:]).encode()
        ),
    },
    "a header only in the first": {
        "xaa": lines(LINES[:CUT]),
        "xab": lines(LINES[CUT:]).partition("\n")[2],
    },
    "rows dealt among shards": {
        **{f"out/part-0000{at}.csv": lines(LINES[at::3]) for at in range(3)},
        "out/part-00003.csv": lines([]),
        "out/_SUCCESS": "",
    },
    "exports that overlap": {"old.csv": lines(LINES[:45]), "new.csv": lines(LINES[20:])},
    "numbers that start again": {
        "monday.csv": lines([line for line in LINES if line[0] < 12]),
        "tuesday.csv": lines([(order - 12, item) for order, item in LINES if order >= 12]),
    },
    "other tables and papers beside it": {
        "sales.csv": lines(LINES),
        "returns.csv": lines([(3, "kettle"), (3, "mug")]),
        "products.csv": "id,name,description\n1,tea,Green\n2,jam,Red\n",
        "customers.csv": "customer_id,city\n1,Leeds\n2,York\n",
        "about.txt": "Sales, by line\nand more\n",
        "terms.pdf": "%PDF-1.7",
        "__MACOSX/._sales.csv": b"\0\5\26\7",
    },
}


@pytest.mark.parametrize("files", SAME_BASKETS.values(), ids=SAME_BASKETS)
def test_files_as_they_are_kept(kept, files):
    reading = kept(files)
    assert sorted(named(reading)) == sorted(BASKETS) and not reading.rejected
    assert reading.baskets.amounts.sum() == sum(len(item) + 0.5 for _, item in LINES)


def test_parts_of_a_basket_a_row(kept):
    files = {"1.csv": as_csv(BASKETS[:9]), "2.csv": as_csv(BASKETS[9:]), "README.txt": "Hi, all"}
    assert named(kept(files)) == BASKETS


def test_folders_that_stand_for_columns(tmp_path):
    rows = [(order // 12 + 1, order % 12, item) for order, item in LINES]
    frame = pl.DataFrame(rows, ["store", "receipt", "item"], orient="row")
    for (store,), part in frame.group_by("store"):
        (tmp_path / f"store={store}").mkdir()
        part.drop("store").write_parquet(tmp_path / f"store={store}/part-0.parquet")
    baskets = to_reading(tmp_path).baskets
    assert list(baskets) == BASKETS
    assert baskets.attributes["store"].tolist() == ["1"] * 12 + ["2"] * 12


def test_a_bad_row_is_placed_in_its_file(kept):
    reading = kept(
        {"a.csv": lines(LINES[:CUT]), "b.csv": "order,item,total\n90,tea,1\n,jam,1\n90,egg,1\n"}
    )
    assert reading.rejected == [("line 3 of b.csv", "it has no basket id")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"a.csv": lines(LINES), "b.csv": lines(LINES, "ticket,sku,x")},
            "name the files.*'a.csv', 'b.csv'",
        ),
        (
            {"a.csv.gz": gzip.compress(lines(LINES).encode()), "b.csv.gz": b"\x1f\x8b\x08"},
            "b.csv.gz: .*cut short",
        ),
        ({"a.csv": "x,y\n1.5,2\n2.5,3\n3.5,1\n", "b.csv": ""}, "none of 'a.csv', 'b.csv' holds"),
        ({".hidden": "tea,jam"}, "holds no files"),
    ],
)
def test_doubt_and_damage_are_refused(kept, files, message):
    with pytest.raises(InputError, match=message):
        kept(files)


def test_an_archive_that_unpacks_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", b"\n" * (40 << 20))
    with pytest.raises(InputError, match="500 times its size"):
        to_reading(tmp_path / "a.zip")


def test_files_that_are_named_may_differ_in_format(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.jsonl"]
    paths[0].write_text(lines(LINES))
    paths[1].write_text('{"items": ["egg", "ham"]}\n')
    for given in paths, list(map(str, paths)), tmp_path.glob("*"):
        assert named(to_reading(given)) == [*BASKETS, ["egg", "ham"]]
    assert named(read_file(str(tmp_path / "*.csv"), FileSettings())) == BASKETS


def test_sheets(read):
    def sheet(*rows):
        return {(at, 0): row for at, row in enumerate(rows)}

    header = ("Invoice", "Item")
    data = workbook(
        Staff=sheet(("Name", "Shift"), ("Al", "early"), ("Bo", "late")),
        First=sheet(header, *LINES[:CUT]),
        Second=sheet(header, *LINES[CUT:]),
        Refunds=sheet(header, (3, "kettle")),
    )
    assert named(read(data)) == BASKETS and noted(read(data), "skipped 'Staff', 'Refunds'")
    assert "kettle" in read(data, sheet=("first", "refunds")).baskets.items
    with pytest.raises(InputError, match=r"--sheet.*'Staff', 'First'"):
        read(data, sheet=("First", "Third"))
