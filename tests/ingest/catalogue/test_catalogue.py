from dataclasses import replace

import msgspec
import pytest

from stream_lism.baskets.packing import from_rows
from stream_lism.ingest.catalogue.catalogue import Catalogue, load_catalogue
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


def test_items_are_named_by_any_of_their_ids_and_the_catalogue_wins(load):
    baskets = replace(from_rows([["007", 5003, "p3", "new"]]), names={"007": "T", "new": "New"})
    named = load().apply(baskets)
    assert list(named) == list(baskets)
    assert {item: named.names[item] for item in named.items} == {
        "007": "Green tea",
        "5003": "Confiture d'été",
        "p3": "Carrier bag",
        "new": "New",
    }


RAW = """\
product_id,manufacturer_id,department,brand,product_category,product_type,package_size,cost
1,7,GROCERY,Polar,ICE CREAM,PREMIUM,48 OZ,2.5
2,8,MEAT,Oakfarm,BACON,PREMIUM,,2.5
3,8,GROCERY,Polar,YOGURT,GREEK YOGURT,6 OZ,2.5
4,7,GROCERY,,YOGURT,,,1
5,7,,,,,,1
"""


def test_a_raw_product_table_is_a_catalogue_with_no_options(load):
    baskets = load(RAW).apply(from_rows([[1, 2, 3, 4, 5]]))
    assert list(baskets) == [["1", "2", "3", "4", "5"]]
    assert list(baskets.categories) == ["department", "product_category", "product_type"]
    assert set(baskets.properties) == {"brand", "package_size", "manufacturer_id"}
    assert baskets.names == {
        "1": "Premium ice cream, Polar, 48 oz",
        "2": "Premium bacon, Oakfarm",
        "3": "Greek yogurt, Polar, 6 oz",
        "4": "Yogurt",
    }


def test_a_made_up_name_replaces_neither_the_feeds_nor_a_readable_id(load):
    baskets = replace(from_rows([[1, 2, "ham"]]), names={"1": "Vanilla"})
    names = load("sku,aisle\n1,Ices\n2,Meat\nham,Meat\n").apply(baskets).names
    assert names == {"1": "Vanilla", "2": "Meat"}


def test_a_name_is_built_from_the_columns_given(load):
    names = load(RAW, name_column="brand, product_type,package_size").names
    assert (names["1"], names["2"]) == ("Polar PREMIUM 48 OZ", "Oakfarm PREMIUM")


@pytest.mark.parametrize(
    ("header", "rows", "categories"),
    [
        ("id,name,aisle_id,department_id", ["1,a,1,1", "2,b,2,1"], "department_id,aisle_id"),
        ("sku,name,Warengruppe,Abteilung", ["1,a,x,z", "2,b,y,z"], "Abteilung,Warengruppe"),
        ("item,level2,level1", ["ham,sausage,meat", "cod,fish,meat"], "level1,level2"),
        ("id,name,Category ID,Category Name", ["1,a,1,Tea"], "Category Name"),
        ("id,name,Type,Categories", ["1,a,simple,Tea", "2,b,simple,Jam"], "Categories"),
        ("id,SUB_COMMODITY_DESC,COMMODITY_DESC", ["1,a,b"], "COMMODITY_DESC,SUB_COMMODITY_DESC"),
        (
            "sku,rak,warna,bagian",
            [f"{n},r{n // 2},w{n % 3},b{n // 6}" for n in range(12)],
            "bagian,rak",
        ),
    ],
)
def test_categories_are_found_from_coarse_to_fine(load, header, rows, categories):
    assert ",".join(load("\n".join([header, *rows])).categories) == categories


def test_categories_can_be_given(load):
    assert list(load(RAW, category_columns="brand,product_type").categories) == [
        "brand",
        "product_type",
    ]


def test_the_baskets_own_categories_fill_the_gaps(load):
    own = {"Aisle": {"1": "Old", "9": "Bread"}, "family": {"9": "Bakery"}}
    baskets = replace(from_rows([[1, 9]]), categories=own)
    baskets = load("sku,name,aisle\n1,Tea,Drinks\n").apply(baskets)
    assert baskets.categories == {"aisle": {"1": "Drinks", "9": "Bread"}}
    assert baskets.properties == {"family": {"9": "Bakery"}}


def test_a_product_whose_variants_differ_has_no_size(load):
    catalogue = load("sku,product_id,name,size\na,p,Tee,S\nb,p,Tee,M\n")
    assert catalogue.properties["size"] == {"a": "S", "b": "M"}


def test_a_catalogue_can_be_published(load):
    catalogue = load(RAW)
    assert msgspec.json.decode(msgspec.json.encode(catalogue), type=Catalogue) == catalogue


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
    baskets = load(table).apply(baskets)
    assert (baskets.names["20450"], baskets.categories["aisle"]["20450"]) == ("Tea", "Pantry")


def test_the_encoding_can_be_given(load):
    assert load("sku,name\nA1,Żurek\n".encode("cp1250"), encoding="cp1250").names == {"A1": "Żurek"}


def test_columns_can_be_named(load):
    catalogue = load("tanda,sebutan,harga\nA1,Teh,5\n", item_column="Tanda", name_column="2")
    assert catalogue.names == {"A1": "Teh"}


@pytest.mark.parametrize(
    ("content", "settings", "cause"),
    [
        ("tanda,sebutan\nA1,Teh\n", {}, "'tanda'.*'sebutan'.*catalogue.item_column"),
        ("sku,price\nA1,5\n", {}, "no column holds names or categories"),
        ("sku,name,title\nA1,Tea,Chai\n", {}, "several columns"),
        (TABLE, {"name_column": "brand"}, "no single column is called 'brand'"),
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
