"""What it costs to count Shopify's order webhooks, beside only polling and parsing them."""

from functools import partial

from benchmarks.harness import ROOT, Row, in_turn, require_equal, scaled
from benchmarks.rig import fingerprint, rivals
from benchmarks.rig.deployment import deployment
from benchmarks.rig.rates import Feed, consume_all, net_rate
from benchmarks.rig.topics import Message, baskets_of, new_topic, private_kafka, send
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
    baskets = baskets_of("cj_product")[:size]
    topic = send(kafka, new_topic(kafka), map(_order, baskets))
    return Feed(topic, size, fingerprint.of_baskets(basket["items"] for basket in baskets))


def _consume(kafka: Kafka, feed: Feed) -> float:
    with deployment(kafka, feed.topic) as service:
        cost = consume_all(service, feed, "--config", str(ROOT / "config" / "shopify.toml"))
        require_equal(service.fingerprint(), feed.expected, "Our counts")
    return cost.cpu


def _order(basket: Message) -> Message:
    """A webhook with its main fields. Real ones have more, which we skip and the peer decodes."""
    number = int(basket["id"])
    return {
        "id": number,
        "name": f"#{number % 1_000_000}",
        "created_at": f"{basket['ts']}-05:00",
        "cancelled_at": None,
        "test": False,
        "currency": "USD",
        "financial_status": "paid",
        "total_price": f"{2.5 * len(basket['items']):.2f}",
        "customer": {"id": number % 2_500, "email": f"{number % 2_500}@example.com"},
        "line_items": [
            {
                "id": 1_000 * number + line,
                "product_id": int(item),
                "variant_id": 10 * int(item),
                "sku": f"SKU-{item}",
                "title": f"Product {item}",
                "quantity": 1,
                "price": "2.50",
                "taxable": True,
            }
            for line, item in enumerate(basket["items"])
        ],
    }
