"""Rows that are no purchases are left out, with a note, unless they are asked for."""

import json

import pytest

from stream_lism.model.errors import InputError
from tests.ingest.files.shop import BASKETS, LINES, as_csv, code, export, named, noted

STANDING = [basket for order, basket in enumerate(BASKETS) if order % 5]


def is_first(order, item):
    return item == BASKETS[order][0]


@pytest.mark.parametrize(
    ("header", "bought", "others"),
    [
        ("event_name", "purchase", ["page_view", "add_payment_info", "session_start"]),
        ("behavior_type", "buy", ["pv", "fav", "cart"]),
        ("Event Type", "Payment", ["Refund"]),
        ("type", "sale", ["return", "void"]),
        ("Тип события", "покупка", ["просмотр", "корзина"]),
        ("gweithred", "purchase", ["view", "add to cart"]),
        ("Line type", "line_item", ["shipping", "fee", "tip"]),
        ("item-status", "Shipped", ["Cancelled"]),
        ("Voided", "", ["Y", "TRUE", "1"]),
        ("is_deleted", "0", ["1"]),
        ("Storno", "Nein", ["Ja"]),
        ("voided_at", "0000-00-00 00:00:00", ["2026-03-01 10:00:00"]),
        ("purchased", "1", ["0"]),
        ("purchase", "True", ["False"]),
        ("type", "orders", ["clicks", "carts"]),
        ("Line Type", "Sale Line", ["Sale", "Payment"]),
    ],
)
def test_lines_that_were_not_bought(read, header, bought, others):
    rows = [("order", "item", header)]
    for order, item in LINES:
        if is_first(order, item):
            rows.append((order, "kettle", others[order % len(others)]))
        rows.append((order, item, bought))
    reading = read(as_csv(rows))
    assert named(reading) == BASKETS
    assert noted(reading, "Left out 24 rows", repr(header), "--all-rows")
    assert all("kettle" in basket for basket in read(as_csv(rows), all_rows=True).baskets)


@pytest.mark.parametrize("first_row_only", [False, True])
@pytest.mark.parametrize(
    ("header", "standing", "fallen"),
    [
        ("Order Status", "wc-completed", "wc-failed"),
        ("Financial Status", "partially_refunded", "voided"),
        ("state", "complete", "canceled"),
        ("Estado del pedido", "Entregado", "Cancelado por el cliente"),
        ("订单状态", "交易成功", "交易关闭"),
        ("Cancelled at", "", "2026-03-01 10:00:00 -0500"),
        ("is_test", "false", "true"),
    ],
)
def test_orders_that_fell_through(read, header, standing, fallen, first_row_only):
    def cells(order, item):
        written = is_first(order, item) or not first_row_only
        return order, item, (standing if order % 5 else fallen) * written

    assert named(read(export(f"order,item,{header}", cells))) == STANDING


def test_a_cancelled_basket_in_a_row_of_its_own(read):
    rows = [
        (at, "|".join(own), "paid" if at % 5 else "cancelled") for at, own in enumerate(BASKETS)
    ]
    assert named(read(as_csv([("order", "products", "status"), *rows]))) == STANDING
    records = (
        dict(zip(("id", "items", "status"), (a, b.split("|"), c), strict=True)) for a, b, c in rows
    )
    assert named(read("\n".join(map(json.dumps, records)), "orders.jsonl")) == STANDING


def test_a_log_whose_first_purchase_comes_late(read):
    views = [(1_770_000_000_000 + at, at % 50, "view", 300 + at % 90, "") for at in range(1500)]
    sales = [(1_770_000_900_000 + o, o % 3 + 60, "transaction", code(i), o + 70) for o, i in LINES]
    header = ("timestamp", "visitorid", "event", "itemid", "transactionid")
    reading = read(as_csv([header, *views, *sales]))
    assert list(reading.baskets) == [sorted(map(code, basket)) for basket in BASKETS]
    assert not reading.rejected


def test_an_unknown_status_counts_and_names_where(read):
    text = export("order,item,status", lambda order, item: (order, item, "K" if order % 5 else "Z"))
    assert named(read(text)) == BASKETS and noted(read(text), "'K' or 'Z'", "--where")
    reading = read(text, where="status=k")
    assert named(reading) == STANDING and not noted(reading, "--where")
    with pytest.raises(InputError, match="'status' is never 'Q', but 'K' or 'Z'"):
        read(text, where="status=Q")
    with pytest.raises(InputError, match="no single column is called 'stage'"):
        read(text, where="stage=K")


def test_where_picks_lines_and_overrides_their_status(read):
    text = "order,item,event\n1,tea,view\n1,jam,cart\n1,egg,purchase\n2,tea,cart\n2,jam,cart\n"
    baskets = read(text, where=("event=cart", "event=purchase")).baskets
    assert list(baskets) == [["egg", "jam"], ["jam", "tea"]]
    assert baskets.attributes["event"].tolist() == ["cart", "cart"]


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Order Type", ["Delivery", "Dine in"]),
        ("Product Type", ["Draft", "Bottle"]),
        ("State", ["OK", "NY"]),
        ("Marital Status", ["Single", "Removed"]),
        ("Refund Status", ["declined", "approved"]),
    ],
)
def test_columns_that_only_look_like_a_status(read, header, values):
    text = export(f"order,item,{header}", lambda order, item: (order, item, values[order % 2]))
    assert named(read(text)) == BASKETS


def test_a_one_hot_item_may_be_called_as_a_status_column_is(read):
    text = "Action,Test,Art,Sold,cancelled\n1,1,0,0,0\n0,1,1,1,0\n1,1,1,1,1\n"
    assert named(read(text)) == [["Action", "Test"], ["Art", "Sold", "Test"]]


def test_a_tip_is_no_product(read):
    text = "Bon;Artikel\n1;Tee\n1;Trinkgeld (10 %)\n1;PG Tips\n"
    assert named(read(text)) == [["PG Tips", "Tee"]] and noted(read(text), "1 row", "tip")


def test_a_parent_that_only_heads_its_children_is_left_out(read):
    header = "line_id,order,parent_line_id,product,total\n"
    boxes = "1,7,,gift box,9.5\n2,7,1,tea,0\n3,7,1,jam,0\n"
    burgers = "4,8,,burger,6.5\n5,8,4,cheese,0.5\n6,9,,burger,6.5\n"
    reading = read(header + boxes + burgers)
    assert named(reading) == [["jam", "tea"], ["burger", "cheese"], ["burger"]]
    assert reading.baskets.amounts.sum() == 23 and noted(reading, "1 row", "'parent_line_id'")


def test_magentos_lines_with_no_column_of_parents(read):
    header = "order_id,product_id,sku,product_type,qty_ordered,qty_canceled\n"
    rows = "7,50,shirt-m,configurable,1,0\n7,51,shirt-m,simple,1,0\n7,60,cap,simple,2,1\n"
    assert list(read(header + rows + "8,60,cap,simple,2,2\n").baskets) == [["cap", "shirt-m"]]


def test_a_parent_product_is_no_parent_row(read):
    text = "order,product_id,parent_id\n7,11,10\n7,21,20\n8,11,10\n8,10,\n"
    assert list(read(text).baskets) == [["11", "21"], ["10", "11"]]
