import tomllib
from pathlib import Path
from typing import get_args

import pytest

from stream_lism.settings.feed import FeedSettings, Preset
from tests.ingest.feeds import orders
from tests.ingest.feeds.feeding import (
    MARCH_FIRST,
    counted,
    decode,
    described,
    pair_counts,
)

CONFIG = Path(__file__).parents[3] / "config"


@pytest.mark.parametrize("preset", get_args(Preset))
def test_the_ready_file_and_the_preset_are_one_mapping(preset):
    table = tomllib.loads((CONFIG / f"{preset}.toml").read_text("utf-8"))["feed"]
    assert FeedSettings(**table).updated(preset=preset) == FeedSettings(preset=preset)


def test_a_setting_overrides_its_preset():
    feed = FeedSettings(preset="shopify", item="variant_id")
    assert (feed.item, feed.lines) == (("variant_id",), "line_items[]")
    assert feed.counting_identity() != FeedSettings(preset="shopify").counting_identity()


def test_shopify():
    tea, jam = orders.shopify_line(811, "Tea"), orders.shopify_line(822, "Jam", 2)
    hamper, mug = (
        orders.shopify_line(None, "Hamper", sku="HAMPER"),
        orders.shopify_line(None, "Mug"),
    )
    tip, removed = orders.shopify_line(None, "Tip"), orders.shopify_line(833, "Scone")
    del jam["current_quantity"]
    removed["current_quantity"] = 0
    order = orders.shopify_order(5_820_982_911_946, [tea, jam, hamper, tip, removed])
    decoded = decode(
        order,
        order | {"updated_at": "2026-03-01T05:00:00-05:00", "source_name": "web"},
        {"order": orders.shopify_order(6, [tea, mug], customer=None)},
        orders.shopify_order(3, [tea, jam], test=True),
        orders.shopify_order(4, [tea, jam], cancelled_at="2026-03-01T05:00:00-05:00"),
        orders.shopify_order(5, [tip]),
        {"id": 88, "order_id": 6, "refund_line_items": [{"line_item": tea}]},
        preset="shopify",
    )
    baskets = counted(decoded)
    assert list(baskets) == [["811", "822", "HAMPER"], ["811", "Mug"]]
    assert described(baskets) == [
        ("7001122334", {"channel": "web"}, {"811": 4.5, "822": 9, "HAMPER": 4.5}),
        ("customer@example.com", None, {"811": 4.5, "Mug": 4.5}),
    ]
    assert baskets.names == {"811": "Tea", "822": "Jam", "HAMPER": "Hamper", "Mug": "Mug"}
    assert (baskets.ids[0], baskets.times[0]) == ("5820982911946", MARCH_FIRST)
    assert (decoded.ignored, decoded.rejects) == (3, [])


def test_square():
    tea, cheese = orders.square_line("TEA7", "Tea"), orders.square_line("CHS2", "Cheese", "0.5")
    large = orders.square_line("TEA8", "Tea") | {"variation_name": "Large"}
    custom = orders.square_line(None, None)
    decoded = decode(
        orders.square_order("a", line_items=[tea, cheese, custom], customer_id="C1"),
        {"order": orders.square_order("b", line_items=[tea, cheese])},
        orders.square_order("c", "OPEN", line_items=[tea, cheese]),
        orders.square_order("d", returns=[{"return_line_items": [tea, cheese]}]),
        orders.square_order("e", line_items=[custom]),
        orders.square_order("f", line_items=[large, cheese | {"quantity": "0"}]),
        preset="square",
    )
    baskets = counted(decoded)
    assert pair_counts(decoded) == {("CHS2", "TEA7"): 2}
    assert baskets.names == {"TEA7": "Tea", "TEA8": "Tea (Large)", "CHS2": "Cheese"}
    assert described(baskets)[0] == ("C1", {"store": "L8XQ2M0R5T1VA"}, {"CHS2": 2.25, "TEA7": 4.5})
    assert set(baskets.times) == {MARCH_FIRST}
    assert (decoded.ignored, decoded.rejects) == (3, [])


def test_ga4():
    earlier = str((MARCH_FIRST - 60) * 10**6)
    decoded = decode(
        orders.ga4_request(
            orders.ga4_event("add_to_cart", None, "tea", "soap"),
            orders.ga4_event("purchase", "T1", "tea", "jam"),
            {"name": "login"},
            orders.ga4_event("purchase", "T2", "tea", "scone", timestamp_micros=earlier),
        ),
        orders.ga4_request(orders.ga4_event("refund", "T1", "tea", "jam")),
        preset="ga4",
    )
    assert pair_counts(decoded) == {("jam", "tea"): 1, ("scone", "tea"): 1}
    assert decoded.baskets.ids.tolist() == ["T1", "T2"]
    assert decoded.baskets.times.tolist() == [MARCH_FIRST, MARCH_FIRST - 60]
    assert decoded.baskets.names == {"tea": "Tea", "jam": "Jam", "scone": "Scone"}
    assert (decoded.offsets.tolist(), decoded.ignored, decoded.rejects) == ([0, 0], 1, [])


def test_a_ga4_reload_with_an_emptied_cart_leaves_the_purchase():
    bought, reloaded = (orders.ga4_event("purchase", "T1", *own) for own in (["jam", "tea"], []))
    rows = orders.ga4_exported(bought, MARCH_FIRST), orders.ga4_exported(reloaded, MARCH_FIRST + 9)
    decoded = decode(*rows, preset="ga4")
    assert (list(counted(decoded)), decoded.ignored) == ([["jam", "tea"]], 1)


def test_ga4_from_bigquery_with_its_stand_ins():
    def purchase(order, *items):
        event = orders.ga4_event("purchase", order, *items)
        event["params"]["items"][0] |= {"item_id": "(not set)", "item_category": "Drinks"}
        return orders.ga4_exported(event, MARCH_FIRST)

    rows = purchase("T1", "tea", "jam"), purchase("(not set)", "tea"), purchase("(not set)", "egg")
    baskets = counted(decode(*rows, preset="ga4"))
    assert sorted(baskets) == [["Egg"], ["Tea"], ["Tea", "jam"]]
    assert described(baskets)[2] == (
        "1841207.1772357000",
        {"store": "Web"},
        {"Tea": 4.5, "jam": 4.5},
    )
    assert baskets.categories == {"category": {"Tea": "Drinks", "Egg": "Drinks"}}


def test_segment():
    products = [
        {"product_id": "507f", "sku": "45-32", "name": "Tea", "price": 4.5, "quantity": 1},
        {"sku": "46-32", "name": "Jam", "price": 3},
    ]
    decoded = decode(
        orders.segment_call("Order Completed", order_id="o-1", total=7.5, products=products),
        orders.segment_call("Order Refunded", order_id="o-1", products=products),
        orders.segment_call("Product List Viewed", products="tea, jam"),
        {"type": "identify", "userId": "u-1", "traits": {"plan": "gold"}},
        preset="segment",
    )
    assert pair_counts(decoded) == {("46-32", "507f"): 1}
    assert decoded.baskets.names == {"507f": "Tea", "46-32": "Jam"}
    assert described(decoded.baskets) == [("6f1e2d", None, {"46-32": 3, "507f": 4.5})]
    assert (decoded.baskets.ids[0], decoded.baskets.times[0]) == ("o-1", MARCH_FIRST)
    assert (decoded.ignored, decoded.rejects) == (3, [])


def test_till_lines():
    decoded = decode(
        orders.till_line(4471, "tea"),
        orders.till_line(4471, "soap", till=4),
        orders.till_line(4471, "scone", quantity=-1),
        orders.till_line(4471, "jam", last=True),
        orders.till_line(4471, "sponge", till=4),
        orders.till_line(4471, None, till=4, last=True),
        preset="till-lines",
    )
    assert pair_counts(decoded) == {("jam", "tea"): 1, ("soap", "sponge"): 1}
    assert counted(decoded).ids.tolist() == ["12/3/4471", "12/4/4471"]
    assert decoded.baskets.names["sponge"] == "Sponge"
    assert decoded.rejects == []
