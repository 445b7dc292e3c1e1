"""What a year of the ledger takes in Redis and to count live."""

from functools import partial

from benchmarks.harness import Row, require_equal, scaled, time_call
from benchmarks.rig.deployment import Deployment, deployment
from benchmarks.rig.topics import baskets_with_shoppers, new_topic, private_kafka, send

DATA = "cj_product"
QUESTIONS = 20


def measure() -> list[Row]:
    with private_kafka() as kafka:
        baskets = baskets_with_shoppers(DATA)[:: scaled(1, 20)]
        with deployment(kafka, send(kafka, new_topic(kafka), baskets)) as service:
            return _year(service, len(baskets))


def _year(service: Deployment, baskets: int) -> list[Row]:
    empty = service.redis_figure("used_memory")
    service.catch_up()
    service.run("worker", "--once")
    require_equal(service.status()["baskets"], baskets, "Baskets in the ledger")
    megabytes = (service.redis_figure("used_memory") - empty) / 1e6
    note = f"{baskets:,} baskets with shoppers and stores, and the snapshot"
    rows = [Row("All of Redis for a year", "MB", [megabytes], "Limit", [45], target=1, note=note)]
    pairs = [itemset.items[:2] for itemset in service.client.itemsets()[:QUESTIONS]]
    for name, ask in ("count", service.client.count), ("explain", service.client.explain):
        ask(*pairs[0])
        waits = [1000 * time_call(partial(ask, *pair))[1].wall for pair in pairs]
        rows.append(Row(f"Live `{name}` on that year", "ms", waits, "Limit", [100], target=1))
    return rows
