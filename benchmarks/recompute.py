"""A running worker's cost for 1% more baskets, beside its cost when nearly all are new to it."""

from dataclasses import dataclass

import psutil

from benchmarks.harness import Row, runs, scaled
from benchmarks.rig.deployment import Deployment, deployment
from benchmarks.rig.topics import baskets_of, new_topic, private_kafka, send
from scripts.servers.kafka import Kafka
from scripts.servers.process import wait_until
from stream_lism.storage.redis.snapshot.worker_notes import read_worker_notes

WARM_UP = 2_000  # baskets that make the worker load its libraries before anything is timed

# The worker is frozen while baskets are counted, and must not lose its lease meanwhile.
SETTINGS = {"LISM_WORKER__INTERVAL_SECONDS": "0.5", "LISM_WORKER__LEASE_SECONDS": "600"}


@dataclass(frozen=True)
class Spent:
    """CPU seconds until the snapshot is in Redis, and until the suggestion model is too."""

    snapshot: float
    everything: float


def measure() -> list[Row]:
    size = scaled(len(baskets_of("cj_product")), 20_000)
    with private_kafka() as kafka:
        cold, warm = zip(*(_one_run(kafka, size) for _ in runs(5)), strict=True)
    return [
        Row(
            what,
            "CPU s",
            [getattr(spent, until) for spent in warm],
            "A cold recompute",
            [getattr(spent, until) for spent in cold],
            target=target,
            note=f"{size:,} baskets",
        )
        for what, until, target in [
            ("Recompute after 1% more baskets", "snapshot", 2),
            ("That, published, and suggestions refitted", "everything", None),
        ]
    ]


def _one_run(kafka: Kafka, size: int) -> tuple[Spent, Spent]:
    baskets, topic, most = baskets_of("cj_product"), new_topic(kafka), size * 99 // 100
    with deployment(kafka, topic, **SETTINGS) as service, service.running("worker") as worker:
        spent = []
        for start, end in (0, WARM_UP), (WARM_UP, most), (most, size):
            send(kafka, topic, baskets[start:end])
            spent.append(_recompute(service, worker, end))
    return spent[1], spent[2]


def _recompute(service: Deployment, worker: psutil.Process, baskets: int) -> Spent:
    def cpu() -> float:
        return sum(worker.cpu_times()[:2]) + service.redis_cpu()

    worker.suspend()  # so that it meets the new baskets all at once
    service.catch_up()
    start, finished_before = cpu(), read_worker_notes(service.store).source
    worker.resume()
    service.wait_for_snapshot(baskets)
    snapshot = cpu() - start
    wait_until(lambda: read_worker_notes(service.store).source != finished_before, "the refit")
    return Spent(snapshot, cpu() - start)
