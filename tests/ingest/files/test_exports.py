"""The habits of real exports: missing ids, null markers, respelled items and nested orders."""

import json

import pytest

from stream_lism.model.errors import InputError
from stream_lism.settings.feed import FeedSettings

BASKETS = [["jam", "tea"], ["rice", "tea"]]


def noted(reading, words):
    return any(words in note for note in reading.notes)


def test_a_line_with_no_sku_counts_under_its_name(read):
    reading = read("Order,Item,SKU\n1,Tea,T1\n1,Jam,\n2,Tea,\n2,Rice,NULL\n2,,\n2,N/A,\n")
    assert list(reading.baskets) == [["Jam", "T1"], ["Rice", "T1"]]
    assert noted(reading, "from its name in 3 rows") and noted(reading, "2 rows with no item.")


def test_a_name_with_several_ids_stays_a_name(read):
    baskets = read("Order,Item,SKU\n1,Tea,T1\n1,Tea,T2\n2,Tea,\n").baskets
    assert list(baskets) == [["T1", "T2"], ["Tea"]]


def test_a_name_does_not_stand_in_for_a_category(read):
    text = "Order,Item,Category\n1,Tea,drinks\n1,Jam,\n1,Rice,grains\n"
    assert list(read(text, item_column="Category").baskets) == [["drinks", "grains"]]


def test_shopifys_orders_are_keyed_by_name_however_late_the_first_long_order(read):
    head = "Name,Lineitem name,Lineitem sku,Id,Receipt Number\n"
    singles = "".join(f"#{n},Tea,tea,{n + 5000},\n" for n in range(1100))
    reading = read(head + singles + "#2000,Tea,tea,9000,\n#2000,Jam,jam,,\n")
    assert (reading.baskets.ids[-1], list(reading.baskets)[-1]) == ("#2000", ["jam", "tea"])
    assert not reading.rejected


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("Label,Id,SKU\n#1,5,tea\n#1,,jam\n#2,6,tea\n#2,,rice\n", ["#1", "#2"]),
        ("Order ID,Receipt,SKU\n5,1,tea\n,1,jam\n6,2,tea\n,2,rice\n", ["1", "2"]),
        ("Order ID,Receipt,SKU\n,1,tea\n,1,jam\n,2,tea\n,2,rice\n", ["1", "2"]),
        ("Order,Name,Line item name\n1,Al,tea\n1,Al,jam\n2,Al,tea\n2,Al,rice\n", ["1", "2"]),
        ("Order,Paid,SKU\n1,$4,tea\n,$4,jam\n2,$5,tea\n,$5,rice\n", ["1", "2"]),
    ],
)
def test_the_id_is_a_column_that_groups_the_lines(read, text, ids):
    baskets = read(text).baskets
    assert (list(baskets), baskets.ids.tolist()) == (BASKETS, ids)


@pytest.mark.parametrize("settings", [{}, {"id_column": ("Till", "Order")}])
def test_an_id_written_once_is_filled_down_with_its_till_and_date(read, settings):
    rows = "A,1,2024-01-31,tea\n,,,jam\n,,,\nB,2,2024-02-01,tea\n,,,rice\n,,,Total\n"
    reading = read("Till,Order,Date,Product\n" + rows, **settings)
    assert (list(reading.baskets), reading.baskets.ids.tolist()) == (BASKETS, ["A/1", "B/2"])
    assert noted(reading, "filled down into 2 rows")


@pytest.mark.parametrize(
    "text",
    [
        "Order,Item\n,a\n,b\n1,c\n,d\n2,e\n",
        "Order,Date,Item\n1,2024-01-30,a\n,2024-01-31,b\n,2024-01-31,c\n,2024-02-01,d\n",
        "Order,Customer,Item\n1,ann,a\n,bob,b\n,cy,c\n,di,d\n",
    ],
)
def test_blanks_that_may_be_other_orders_are_not_filled(read, text):
    with pytest.raises(InputError, match="'Order' is blank in many rows"):
        read(text)


def test_lines_under_an_unread_row_do_not_join_the_order_above(read):
    reading = read("Order,Item,Qty\n1,tea,1\n,jam,1\n2,oil, red,1\n,egg,1\n3,tea,1\n,rice,1\n")
    assert list(reading.baskets) == BASKETS
    assert [place for place, _ in reading.rejected] == ["line 4", "line 5"]


@pytest.mark.parametrize("null", ["NULL", "\\N", "N/A", "NaN"])
@pytest.mark.parametrize(
    "text",
    [
        "order,item,qty\n1,tea,1\n1,jam,?\n1,?,1\n2,tea,1\n2,rice,1\n",
        "order,item,date\n1,tea,2024-01-31\n1,jam,?\n1,?,?\n2,tea,?\n2,rice,?\n",
        'order,items\n1,"tea,?,jam"\n2,"tea,rice"\n3,?\n',
        "tea,?,jam\ntea,rice\n",
    ],
)
def test_null_markers_are_blanks(read, text, null):
    reading = read(text.replace("?", null))
    assert list(reading.baskets) == BASKETS
    assert noted(reading, "as no item") and not reading.rejected and not reading.why_no_times


def test_a_word_that_could_be_a_product_counts_with_a_note(read):
    reading = read("order,item\n1,Nan\n1,dal\n")
    assert reading.baskets.items == ["Nan", "dal"] and noted(reading, "Counted 'Nan' as an item")


@pytest.mark.parametrize(
    ("cells", "items", "note"),
    [
        (["7.0", "7", "8.0", "007"], ["007", "7", "8"], "'7.0' is '7'"),
        (["7.0", "7", "7.1"], ["7", "7.0", "7.1"], "'7.0' apart from '7'"),
        (['="007"', "'007", "'nduja"], ["'nduja", "007"], "is '007'"),
        (["2 x Latte", "1 x Latte", "1x Bun", "0 x Tea"], ["Bun", "Latte"], "as quantities"),
        (["Latte x2", "Latte x 1", "Bun x1"], ["Bun", "Latte"], "as quantities"),
        (["6 x Cola", "Cola"], ["6 x Cola", "Cola"], "Kept the count"),
        (["2 x 4 pine", "2 x 6 pine"], ["2 x 4 pine", "2 x 6 pine"], "Each row is"),
    ],
)
@pytest.mark.parametrize("layout", ["lines", "list"])
def test_respelled_items(read, layout, cells, items, note):
    rows = cells if layout == "lines" else ["|".join(cells)]
    reading = read("order,item\n" + "".join(f"1,{row}\n" for row in rows), layout=layout)
    assert reading.baskets.items == items
    assert noted(reading, note)


def test_a_guarded_basket_id_is_the_plain_one(read):
    assert read('order,item\n="01",a\n01,b\n').baskets.ids.tolist() == ["01"]


def orders(line, key="items", **fields):
    return json.dumps(
        [
            {"order_id": at, key: list(map(line, basket)), **fields}
            for at, basket in enumerate(BASKETS)
        ]
    )


@pytest.mark.parametrize(
    "text",
    [
        orders(lambda item: {"sku": item, "qty": 1}),
        orders(lambda item: {"id": 9, "name": item}, "products"),
        orders(lambda item: {"product": {"id": item}}, "lines", discounts=[{"title": "sale"}]),
        orders(lambda item: {"sku": None, "product_name": item}, date="31/01/2024"),
    ],
)
def test_the_keys_of_nested_lines_are_recognised(read, text):
    reading = read(text)
    assert (list(reading.baskets), reading.baskets.ids.tolist()) == (BASKETS, ["0", "1"])
    assert noted(reading, "an order with its lines")


def test_nested_lines_keep_names_times_and_quantities(read):
    def line(item):
        return {"sku": item, "title": item.upper(), "qty": -1 if item == "tea" else 1}

    baskets = read(orders(line, created_at="2024-01-31T00:00:00Z")).baskets
    assert (list(baskets), baskets.names["jam"]) == ([["jam"], ["rice"]], "JAM")
    assert baskets.times.tolist() == [1_706_659_200] * 2


def test_unknown_nested_keys_are_judged_by_their_values_or_can_be_named(read):
    text = orders(lambda item: {"Ding": item, "Los": len(item) / 7}).replace("order_id", "Zettel")
    assert list(read(text).baskets) == BASKETS
    baskets = read(text, item_column="ding", id_column="zettel").baskets
    assert (list(baskets), baskets.ids.tolist()) == (BASKETS, ["0", "1"])
    assert list(read(text, feed=FeedSettings(item="Ding")).baskets) == BASKETS
    with pytest.raises(InputError, match=r"'Los'.*--item-column"):
        read(orders(lambda item: {"Los": len(item) / 7}))
