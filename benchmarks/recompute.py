"""A running worker's cost for 1% more baskets, beside its cost when nearly all are new to it."""

import psutil

from benchmarks.harness import Row, runs, scaled
from benchmarks.rig.deployment import Deployment, cpu_once_idle, deployment
from benchmarks.rig.topics import baskets_of, new_topic, private_kafka, send
from scripts.servers.kafka import Kafka

WARM_UP = 2_000  # baskets that make the worker load its libraries before anything is timed


def measure() -> list[Row]:
    size = scaled(len(baskets_of("cj_product")), 30_000)
    with private_kafka() as kafka:
        cold, warm = zip(*(_one_run(kafka, size) for _ in runs(2)), strict=True)
    what, note = "Recompute after 1% more baskets", f"{size:,} baskets"
    return [Row(what, "CPU s", warm, "A cold recompute", cold, target=2, note=note)]


def _one_run(kafka: Kafka, size: int) -> tuple[float, float]:
    baskets, topic, most = baskets_of("cj_product"), new_topic(kafka), size * 99 // 100

    def cost_of_more(service: Deployment, worker: psutil.Process, start: int, end: int) -> float:
        send(kafka, topic, baskets[start:end])
        worker.suspend()  # so that it meets the new baskets all at once
        service.catch_up()
        before = sum(worker.cpu_times()[:2]) + service.redis_cpu()
        worker.resume()
        service.wait_for_snapshot(end)
        return float(cpu_once_idle(worker) + service.redis_cpu() - before)

    with (
        deployment(kafka, topic, LISM_WORKER__INTERVAL_SECONDS="0.5") as service,
        service.running("worker") as worker,
    ):
        cost_of_more(service, worker, 0, WARM_UP)
        cold = cost_of_more(service, worker, WARM_UP, most)
        return cold, cost_of_more(service, worker, most, size)
