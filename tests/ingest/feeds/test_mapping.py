import pytest

from stream_lism.ingest.feeds.decoder import FeedDecoder
from stream_lism.model.errors import SettingsError
from stream_lism.settings.feed import FeedSettings
from tests.ingest.feeds import orders
from tests.ingest.feeds.feeding import counted, decode, described, pair_counts, reasons

LINES = {"lines": "cart.lines", "item": "sku", "quantity": "n"}


def cart(*lines, **fields):
    return {"cart": {"lines": list(lines)}, **fields}


@pytest.mark.parametrize("quantity", [-1, 0, "0", "-2.5", -0.0])
def test_a_return_or_zero_quantity_adds_no_pair(quantity):
    decoded = decode(cart({"sku": "tea", "n": 1}, {"sku": "jam", "n": quantity}), **LINES)
    assert list(decoded.baskets) == [["tea"]]


def test_a_line_with_no_quantity_is_a_purchase():
    lines = [{"sku": "tea"}, {"sku": "jam", "n": None}, {"sku": "egg", "n": ""}, None]
    assert list(decode(cart(*lines), **LINES).baskets) == [["egg", "jam", "tea"]]


def test_an_unreadable_quantity_rejects_only_its_message():
    decoded = decode(cart({"sku": "tea", "n": "two"}), cart({"sku": "jam", "n": "2"}), **LINES)
    assert (reasons(decoded), list(decoded.baskets)) == (["`n` is not a number"], [["jam"]])


def test_a_wrong_path_rejects_so_that_messages_can_be_sent_again():
    decoded = decode({"cart": None}, cart({"code": "tea"}), cart({"sku": None}), **LINES)
    assert reasons(decoded) == ["the message has no `cart.lines`", "no line has `sku`"]
    assert decoded.ignored == 1
    assert reasons(decode({"hits": []}, preset="ga4")) == ["the message has no `events`"]


def test_lines_may_be_the_items_themselves():
    decoded = decode({"no": 5, "skus": ["b", "a"], "names": ["B", "A"]}, id="no", lines="skus[]")
    assert (list(decoded.baskets), decoded.baskets.ids[0]) == ([["a", "b"]], "5")


def test_nested_items_fall_back_in_order():
    lines = [{"product": {"id": 0}, "sku": "x"}, {"product": {"id": ""}, "sku": "y"}, {"sku": "z"}]
    decoded = decode(cart(*lines), lines="cart.lines[]", item=["product.id", "sku"])
    assert list(decoded.baskets) == [["0", "y", "z"]]


def test_an_item_takes_the_last_name_that_a_line_gives_it():
    lines = [{"sku": 7, "label": label} for label in ("Old", "Tea", None, "")] + [{"sku": 8}]
    assert decode(cart(*lines), name="label", **LINES).baskets.names == {"7": "Tea"}


def test_any_json_key_can_be_a_step():
    message = {"Order No": 1, "line-items": [{"@sku": "a", "__class__": "Tea"}]}
    decoded = decode(message, id="Order No", lines="line-items", item="@sku", name="__class__")
    assert decoded.baskets.names == {"a": "Tea"}


def test_different_parts_never_make_one_id():
    parts = [("a/b", "c"), ("a", "b/c"), ("a%2Fb", "c"), ("a", None)]
    decoded = decode(*({"s": s, "r": r, "items": [1]} for s, r in parts), id=["s", "r"])
    assert len(set(decoded.baskets.ids[:3])) == 3
    assert decoded.baskets.ids[3] is None


def test_filters_apply_to_messages_and_to_lines():
    lines = [{"sku": "tea"}, {"sku": "jam"}, {"sku": "egg", "void": True}]
    only = {"kind": [1, "sale"], "cart.lines[].void": False}
    kinds = [1, "1", "sale", "quote", None]
    decoded = decode(*(cart(*lines, kind=kind) for kind in kinds), only=only, **LINES)
    assert (pair_counts(decoded), decoded.ignored) == ({("jam", "tea"): 3}, 2)


def test_one_bad_basket_rejects_its_whole_message():
    good, bad = orders.ga4_event("purchase", 1, "tea"), orders.ga4_event("purchase", 2, "x" * 501)
    decoded = decode(orders.ga4_request(good, bad), orders.ga4_request(good), preset="ga4")
    assert (decoded.offsets.tolist(), len(decoded.rejects)) == ([1], 1)


def test_a_purchase_of_the_wrong_shape_is_rejected_not_filtered():
    decoded = decode(orders.segment_call("Order Completed", products="tea"), preset="segment")
    assert "`$.properties.products`" in reasons(decoded)[0]


def test_another_feeds_version_is_not_taken_for_an_orders_until_it_is_mapped():
    sales = [cart({"sku": item}, id=7, version="1.0") for item in ("tea", "jam")]
    assert len(counted(decode(*sales, **LINES))) == 2
    assert len(counted(decode(*sales, **LINES, version="version"))) == 1


def test_a_lines_amount_is_its_total_or_else_its_price_times_its_quantity():
    lines = [
        {"sku": "tea", "n": 2, "each": "150"},
        {"sku": "tea", "sum": 50, "each": 1},
        {"sku": 7},
    ]
    decoded = decode(cart(*lines), **LINES, amounts="sum", price="each", amount_scale=0.01)
    assert described(decoded.baskets) == [(None, None, {"tea": 3.5})]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"preset": "magento"}, "'shopify'"),
        ({"lines": "a..b"}, "not a path"),
        ({"lines": "a[0]"}, "not a path"),
        ({"lines": "a[].b[].c[]"}, "not two"),
        ({"lines": "a[]", "item": "a[].sku"}, "start at a line"),
        ({"id": "refunds[].id"}, "one value for each"),
        ({"id": "order", "time": "order.time"}, "read as a value"),
        ({"id": "order.id", "time": "order"}, "read as a value"),
        ({"id": "items"}, "both as a list and not"),
        ({"item": "sku", "only": {"items.kind": "x"}}, "both as a list and not"),
        ({"envelope": "data", "id": "data.id"}, "leave it out"),
        ({"only": {"items[].void": False}}, "feed.item"),
        ({"quantity": "n"}, "need feed.item"),
        ({"line_id": "n"}, "line_id needs"),
        ({"one_line_per_message": True}, "needs feed.id and feed.item"),
        ({"end": {"last": True}}, "needs feed.one_line_per_message"),
        ({"format": "avro"}, "feed.registry.url"),
    ],
)
def test_a_mapping_that_cannot_work_is_refused(settings, cause):
    with pytest.raises(SettingsError, match=cause):
        FeedDecoder(FeedSettings().updated(**settings), "orders")
