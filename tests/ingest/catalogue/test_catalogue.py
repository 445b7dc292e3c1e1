from dataclasses import replace

import pytest

from stream_lism.baskets.packing import from_rows
from stream_lism.ingest.catalogue.levels import load_catalogue
from stream_lism.model.errors import InputError
from stream_lism.settings.feed import CatalogueSettings

TABLE = """\
SKU,Barcode,Product ID,Title,Category ID,Category Name,Aisle
007,5001,p1,Green tea,10,Hot drinks,Pantry
008,5002,p1,Green tea,10,Hot drinks,Pantry
J-1,5003,p2,Confiture d'été,20,Spreads,Pantry
BAG,5004,p3,Carrier bag,,,
"""


@pytest.fixture
def load(tmp_path):
    def load(content=TABLE, **settings):
        path = tmp_path / "catalogue.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_catalogue(CatalogueSettings(path=path, **settings))

    return load


def test_no_catalogue_changes_nothing():
    baskets, catalogue = from_rows([["a", "b"]]), load_catalogue(CatalogueSettings())
    assert catalogue.apply(baskets) is baskets
    assert catalogue.counting_identity() == {}


def test_items_are_named_by_any_of_their_ids_and_the_catalogue_wins(load):
    baskets = replace(from_rows([["007", 5003, "p3", "new"]]), names={"007": "T", "new": "New"})
    named = load().apply(baskets)
    assert list(named) == list(baskets)
    assert named.names == {
        "007": "Green tea",
        "5003": "Confiture d'été",
        "p3": "Carrier bag",
        "new": "New",
    }


@pytest.mark.parametrize(
    ("level", "names"),
    [
        ("product_id", {"p1": "Green tea", "p2": "Confiture d'été", "p3": "Carrier bag"}),
        ("category id", {"10": "Hot drinks", "20": "Spreads", "BAG": "Carrier bag"}),
        ("Aisle", {"Pantry": None, "BAG": "Carrier bag"}),
        ("title", {"Green tea": None, "Confiture d'été": None, "Carrier bag": None}),
    ],
)
def test_variants_roll_up_and_unlisted_items_stay(load, level, names):
    rolled = load(level=level).apply(from_rows([["007", "008", "J-1", "BAG", "new"]]))
    assert list(rolled) == [sorted([*names, "new"])]
    assert rolled.names == {item: name for item, name in names.items() if name}


def test_a_parent_is_not_named_after_an_item_with_its_id(load):
    catalogue = load("sku,name,group\n1,Tea,2\n2,Jam,3\n3,Ham,3\n", level="group")
    rolled = catalogue.apply(replace(from_rows([[1, 2]]), names={"2": "Jam"}))
    assert (list(rolled), rolled.names) == ([["2", "3"]], {})


def test_only_the_level_decides_whether_counts_add_up(load):
    identity = load(level="aisle").counting_identity()
    assert (
        load(TABLE + "X,5005,p4,Egg,30,Eggs,Fresh\n", level="AISLE").counting_identity() == identity
    )
    assert load(level="Product ID").counting_identity() != identity


def test_items_that_are_names_roll_up(load):
    catalogue = load("item,level2,level1\nham,sausage,meat\nsoda,soft,drinks\n", level="level1")
    assert catalogue.parents == {"ham": "meat", "soda": "drinks"}


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace(",", "\t").encode("utf-16"),
        TABLE.encode("cp1252"),
        f"Product list, March\n\n{TABLE},,,,,,\n\n",
        TABLE + TABLE,
    ],
    ids=["semicolons", "unicode text", "windows", "title", "pasted twice"],
)
def test_a_catalogue_reads_as_spreadsheets_save_it(load, saved):
    assert load(saved, level="Category ID") == load(level="Category ID")


@pytest.mark.parametrize("number", ["20450.0", "20,450", "20.450,00", "20\xa0450"])
def test_a_formatted_number_finds_its_item(load, number):
    table, baskets = f"sku;name;aisle\n{number};Tea;Pantry\n", from_rows([[20450]])
    assert load(table).apply(baskets).names == {"20450": "Tea"}
    assert list(load(table, level="aisle").apply(baskets)) == [["Pantry"]]


def test_the_encoding_can_be_given(load):
    assert load("sku,name\nA1,Żurek\n".encode("cp1250"), encoding="cp1250").names == {"A1": "Żurek"}


def test_columns_can_be_named(load):
    catalogue = load("kode,nama,harga\nA1,Teh,5\n", item_column="Kode", name_column="2")
    assert catalogue.names == {"A1": "Teh"}


@pytest.mark.parametrize(
    ("content", "settings", "cause"),
    [
        ("kode,nama\nA1,Teh\n", {}, "'kode'.*'nama'.*catalogue.item_column"),
        ("sku,aisle\nA1,Tea\n", {}, "no column holds names"),
        ("sku,name,title\nA1,Tea,Chai\n", {}, "several columns"),
        (TABLE, {"level": "brand"}, "no single column is called 'brand'"),
        ("sku,aisle\nA1,Tea\nA1,Jam\n", {"level": "aisle"}, "'A1' is under both"),
        ("sku,name,aisle\nA1,Tea,\n", {"level": "aisle"}, "is empty"),
        ("id,product_id,name\n1,2,Tea\n2,3,Jam\n", {}, "'2' is two items' id"),
        ("sku,name\n", {}, "no rows"),
        ("", {}, "no rows"),
        ("sku,name\nA1,\n", {}, "no column holds names"),
        ("ean,name\n5.00016E+12,Tea\n", {}, "rounded the id"),
    ],
)
def test_an_unclear_catalogue_is_refused_with_the_cause(load, content, settings, cause):
    with pytest.raises(InputError, match=cause.replace("'", ".")):
        load(content, **settings)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere\.csv"):
        load_catalogue(CatalogueSettings(path=tmp_path / "nowhere.csv"))
