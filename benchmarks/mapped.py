"""What it costs to count Shopify's order webhooks, beside only polling and parsing them."""

import time
from datetime import UTC, datetime
from functools import partial

from benchmarks.harness import ROOT, Row, in_turn, require_equal, scaled
from benchmarks.rig import fingerprint, rivals
from benchmarks.rig.deployment import deployment
from benchmarks.rig.rates import Feed, consume_all, net_rate
from benchmarks.rig.topics import Message, baskets_with_shoppers, new_topic, private_kafka, send
from scripts.servers.kafka import Kafka


def measure() -> list[Row]:
    with private_kafka() as kafka:
        short, long = (_feed(kafka, size) for size in scaled((2_000, 150_000), (500, 40_000)))
        parse = partial(rivals.idle_loop, "parse", kafka)
        ours, peer = in_turn(
            lambda: 1e6 / net_rate(partial(_consume, kafka), short, long),
            lambda: 1e6 / net_rate(parse, short, long),
        )
    what, unit, name = "Ingest of Shopify orders", "CPU µs an order", "A loop that polls and parses"
    return [Row(what, unit, ours, name, peer, target=1 / 2.5, note=f"{long.baskets:,} orders")]


def _feed(kafka: Kafka, size: int) -> Feed:
    """Orders of the last hour, so that their pairs are counted."""
    baskets, start = baskets_with_shoppers("cj_product")[:size], int(time.time()) - 3_600
    orders = (_order(basket, start + 3_600 * at // size) for at, basket in enumerate(baskets))
    topic = send(kafka, new_topic(kafka), orders)
    return Feed(topic, size, fingerprint.of_baskets(basket["items"] for basket in baskets))


def _consume(kafka: Kafka, feed: Feed) -> float:
    with deployment(kafka, feed.topic) as service:
        cost = consume_all(service, feed, "--config", str(ROOT / "config" / "shopify.toml"))
        require_equal(service.fingerprint(), feed.expected, "Our counts")
    return cost.cpu


def _order(basket: Message, seconds: int) -> Message:
    """A webhook with its main fields. Real ones have more, which we skip and the peer decodes."""
    number, placed = int(basket["id"]), datetime.fromtimestamp(seconds, UTC).isoformat()
    return {
        "id": number,
        "name": f"#{number % 1_000_000}",
        "created_at": placed,
        "updated_at": placed,
        "location_id": int(basket["attributes"]["store"]),
        "cancelled_at": None,
        "test": False,
        "currency": "USD",
        "financial_status": "paid",
        "total_price": f"{2.5 * len(basket['items']):.2f}",
        "customer": {"id": int(basket["shopper"]), "email": f"{basket['shopper']}@example.com"},
        "line_items": [
            {
                "id": 1_000 * number + line,
                "product_id": int(item),
                "variant_id": 10 * int(item),
                "sku": f"SKU-{item}",
                "title": f"Product {item}",
                "quantity": 1,
                "current_quantity": 1,
                "price": "2.50",
                "taxable": True,
            }
            for line, item in enumerate(basket["items"])
        ],
    }
