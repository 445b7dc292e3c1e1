import math
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from stream_lism.settings.feed import FeedSettings, Preset
from tests.ingest.feeds import orders
from tests.ingest.feeds.feeding import MARCH_FIRST, decode, decoder, pair_counts, records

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
    hamper = orders.shopify_line(None, "Hamper", sku="HAMPER")
    tip, removed = orders.shopify_line(None, "Tip"), orders.shopify_line(833, "Scone", 0)
    order = orders.shopify_order(5_820_982_911_946, [tea, jam, hamper, tip, removed])
    decoded = decode(
        order,
        order | {"updated_at": "2026-03-01T05:00:00-05:00"},
        {"order": orders.shopify_order(2, [tea, jam])},
        orders.shopify_order(3, [tea, jam], test=True),
        orders.shopify_order(4, [tea, jam], cancelled_at="2026-03-01T05:00:00-05:00"),
        orders.shopify_order(5, [tip]),
        preset="shopify",
    )
    assert pair_counts(decoded) == {("811", "822"): 2, ("811", "HAMPER"): 1, ("822", "HAMPER"): 1}
    assert decoded.baskets.names == {"811": "Tea", "822": "Jam", "HAMPER": "Hamper"}
    assert (decoded.baskets.ids[0], decoded.baskets.times[0]) == ("5820982911946", MARCH_FIRST)
    assert (decoded.ignored, decoded.rejects) == (3, [])


def test_square():
    tea, cheese = orders.square_line("TEA7", "Tea"), orders.square_line("CHS2", "Cheese", "0.35")
    custom = orders.square_line(None, None)
    decoded = decode(
        orders.square_order("a", line_items=[tea, cheese, custom]),
        {"order": orders.square_order("b", line_items=[tea, cheese])},
        orders.square_order("c", "OPEN", line_items=[tea, cheese]),
        orders.square_order("d", returns=[{"return_line_items": [tea, cheese]}]),
        orders.square_order("e", line_items=[custom]),
        orders.square_order("f", line_items=[tea, cheese | {"quantity": "0"}]),
        preset="square",
    )
    assert pair_counts(decoded) == {("CHS2", "TEA7"): 2}
    assert decoded.baskets.names == {"TEA7": "Tea", "CHS2": "Cheese"}
    assert set(decoded.baskets.times) == {MARCH_FIRST}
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
    assert (decoded.baskets.ids[0], decoded.baskets.times[0]) == ("o-1", MARCH_FIRST)
    assert (decoded.ignored, decoded.rejects) == (3, [])


@pytest.mark.parametrize("with_schema", [False, True])
def test_debezium(with_schema):
    events = [
        orders.debezium_event("r", 1, 101),
        orders.debezium_event("c", 2, 101, milliseconds=5),
        orders.debezium_event("r", 1, 102, milliseconds=9),
        orders.debezium_event("u", 1, 103),
        orders.debezium_event("c", 2, 104, quantity=-1),
        orders.debezium_event("c", 2, 102, milliseconds=7),
        orders.debezium_event("d", 2, 102),
    ]
    if with_schema:
        events = [{"schema": {"type": "struct", "fields": []}, "payload": each} for each in events]
    feed = decoder(preset="debezium")
    decoded, closed = feed.decode(records([*events, None])), feed.close_idle(math.inf)
    assert pair_counts(decoded, closed) == {("101", "102"): 2}
    assert closed.baskets.times.tolist() == [MARCH_FIRST, MARCH_FIRST + 0.005]
    assert (decoded.ignored, decoded.tombstones, decoded.rejects) == (3, 1, [])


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
    assert decoded.baskets.ids.tolist() == ["12/3/4471", "12/4/4471"]
    assert decoded.baskets.names["sponge"] == "Sponge"
    assert decoded.rejects == []
