"""Which layout a table is taken for, and when the reader asks instead."""

import pytest

from stream_lism.model.errors import InputError

BASKETS = [["jam", "tea"], ["rice"], ["jam", "rice", "tea"]]
LINES = "order_id,product\n1,tea\n2,rice\n3,jam\n1,jam\n3,tea\n3,rice\n"

SAME_BASKETS = {
    "ragged": "tea,jam\nrice\njam,rice,tea\n",
    "padded": "tea,jam,\nrice,,\njam,rice,tea\n",
    "numbered slots": "Item 1,Item 2,Item 3\ntea,jam,\nrice,,\njam,rice,tea\n",
    "from pandas": ",0,1,2\n0,tea,jam,\n1,rice,,\n2,jam,rice,tea\n",
    "from R": '"","V1","V2","V3"\n"1","tea","jam",NA\n"2","rice",NA,NA\n"3","jam","rice","tea"\n',
    "ids first": "T1,tea,jam\nT2,rice\nT3,jam,rice,tea\n",
    "sizes first": "2,tea,jam\n1,rice\n3,jam,rice,tea\n",
    "dates first": "2024-01-01,tea,jam\n2024-01-01,rice\n2024-01-02,jam,rice,tea\n",
    "unquoted list": "id,items\n1,tea,jam\n2,rice\n3,jam,rice,tea\n",
    "quoted list": 'id,items\n1,"tea, jam"\n2,rice\n3,"jam,rice,tea"\n',
    "list with bars": "id,products\n1,tea|jam\n2,rice\n3,jam|rice|tea\n",
    "list with no header": '1,"tea,jam"\n2,rice\n3,"jam,rice,tea"\n',
    "Python lists": "['tea', 'jam']\n['rice']\n['jam', 'rice', 'tea']\n",
    "numpy lists": "id,items\n1,['tea' 'jam']\n2,['rice']\n3,['jam' 'rice' 'tea']\n",
    "SQL arrays": 'id,cart\n1,"{tea,jam}"\n2,{rice}\n3,"{jam,rice,tea}"\n',
    "whole lines quoted": '"tea,jam"\n"rice"\n"jam,rice,tea"\n',
    "one-hot": "tea,jam,rice\n1,1,0\n0,0,1\n1,1,1\n",
    "one-hot with gaps": "id,tea,jam,rice\n7,x,x,\n8,,,x\n9,x,x,x\n",
    "one-hot with decimals": "tea,jam,rice\n1.00,1,0\n0.00,0,1\n1.00,1,1\n",
    "one-hot from Weka": "tea,jam,rice\nt,t,?\n?,?,t\nt,t,t\n",
    "pivot of quantities": "InvoiceNo,tea,jam,rice\n51,2,12,-1\n52,0,0,3\n53,6,1,2\n54,0,0,0\n",
    "lines in any order": LINES,
    "lines under a title": "Sales report\nExported:,2024-01-31\n\n" + LINES,
    "lines with Excel's hint": "sep=;\n" + LINES.replace(",", ";"),
    "lines with tabs": LINES.replace(",", "\t"),
    "lines with old Mac ends": LINES.replace("\n", "\r"),
    "lines with empty rows": LINES.replace("\n", "\n,\n\n  \n"),
    "lines in capitals": LINES.replace("order_id,product", " ORDER ID , Product "),
    "lines quoted whole": "".join(f'"{line}"\n' for line in LINES.split()),
    "lines with ids as decimals": LINES.replace("1,jam", "1.0,jam"),
}


@pytest.mark.parametrize("text", SAME_BASKETS.values(), ids=SAME_BASKETS)
def test_the_same_baskets_in_every_layout(read, text):
    reading = read(text)
    assert list(reading.baskets) == BASKETS
    assert any(note.startswith("Each row is") for note in reading.notes)
    assert not reading.rejected


@pytest.mark.parametrize(
    "text",
    [
        "item1,item2\nitem1,item3\nitem2,item3\n",
        "date,python,time\njava,time\nlinux\n",
        "1,2,3\n2,3\n1,4\n3,4,5\n1,2\n2,5\n",
        "jam,tea\n" * 30,
        "x,y\nx,z\nn,y\n",
        "country,family\nlove\nspy,war,zoo\n",
    ],
)
def test_a_first_basket_is_not_taken_for_a_header_nor_an_item_for_an_id(read, text):
    assert list(read(text).baskets) == [line.split(",") for line in text.split()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Zettel,Ding\n1,Milch\n2,Brot\n3,Tee\n", "1 'Zettel', 2 'Ding'.*--item-column"),
        ("Zettel,Los,Ding\n1,0.5,0\n1,1.5,1\n2,0.5,0\n", "--item-column"),
        ("Id,SKU\n5,a\n5,b\n,b\n,c\n,d\n", "'Id' is blank in many rows"),
        ("1,0.5,milk\n2,1.5,bread\n4,2.5,tea\n", r"1 \(such as '1'\).*--id-column"),
        ("customer,product\nann,tea\nann,jam\n", "gathers the items of 'product'"),
        (
            "order_id,receipt_id,sku\n1,1,a\n1,2,b\n2,2,c\n",
            "'order_id' and 'receipt_id'.*--id-column",
        ),
        ("id,product\n1,a\n2,b\n", "no two rows share a value of 'id'"),
        ("milk bread\nmilk tea\n", "--separator"),
        ("1,0,1\n0,1,1\n", "no item names"),
        ("order_id,product\n", "a header but no rows"),
        ("", "no baskets"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_columns_and_the_option(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_columns_can_be_named_or_numbered(read):
    text = LINES.replace("order_id,product", "Bon,Ware")
    assert list(read(text, id_column="bon", item_column="WARE").baskets) == BASKETS
    assert list(read(text.partition("\n")[2], id_column="1", item_column="2").baskets) == BASKETS
    with pytest.raises(InputError, match=r"no single column is called 'Beleg'.*'Bon'"):
        read(text, id_column="Beleg", item_column="Ware")


def test_options_settle_what_the_file_leaves_open(read):
    assert list(read("tea jam\nrice\njam rice tea\n", separator="space").baskets) == BASKETS
    assert (
        list(read("a\ntea + jam\nrice\n", header=True, item_separator="+").baskets) == BASKETS[:2]
    )
    assert list(read("7,jam\n007,jam\n7,jam\n", layout="baskets").baskets)[1] == ["007", "jam"]


def test_the_note_names_each_column_chosen(read):
    reading = read(
        "Invoice,StockCode,Description,Qty\n1,007,Tea,1\n1,7,Jam,2\n2,7,Jam,1\n3,7,?,1\n"
    )
    assert reading.notes == [
        "Each row is a line item (basket: 'Invoice'; item: 'StockCode'; name: 'Description'; "
        "quantity: 'Qty')."
    ]
    assert reading.baskets.names == {"007": "Tea", "7": "Jam"}


def test_a_comma_in_a_name_does_not_make_a_list(read):
    text = 'order,item\n1,"Shirt, blue"\n1,"Hat, red"\n2,"Hat, red"\n'
    assert list(read(text).baskets) == [["Hat, red", "Shirt, blue"], ["Hat, red"]]


def test_items_that_differ_only_in_case_stay_apart_with_a_note(read):
    reading = read("Milk,tea\nmilk,jam\n")
    assert "Milk" in reading.baskets.items and "milk" in reading.baskets.items
    assert "'Milk' and 'milk'" in reading.notes[-1]
