"""The whole service's health as Prometheus metrics, the same from every process that gives them."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from prometheus_client import REGISTRY
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from stream_lism.model.errors import LismError
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.key_sizes import bytes_by_kind
from stream_lism.storage.redis.status import read_status

_SIZES_HOLD_SECONDS = 60


@contextmanager
def export_status(store: Store) -> Iterator[None]:
    """Add the status to this process's metrics for as long as the context lasts."""
    collector = StatusCollector(store)
    REGISTRY.register(collector)
    try:
        yield
    finally:
        REGISTRY.unregister(collector)


class StatusCollector(Collector):
    """A collector that reads Redis at each scrape."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._sizes: dict[str, int] = {}
        self._next_sizes = 0.0

    def describe(self) -> list[GaugeMetricFamily]:
        """Without this, registering would read Redis."""
        return []

    def collect(self) -> Iterator[GaugeMetricFamily]:
        up = "1 if this part of the service is working, and 0 if it is away or held up."
        try:
            status = read_status(self._store)
            self._measure_sizes()
        except LismError:
            yield _labelled("lism_up", up, "part", {"redis": 0})
            return
        parts = {"consumer": status.consumer, "worker": status.worker, "kafka": status.kafka}
        if status.kafka.state == "unknown":
            del parts["kafka"]
        working = {name: own.state in ("up", "finished") for name, own in parts.items()}
        yield _labelled("lism_up", up, "part", working | {"redis": True})
        since = {name: own.since for name, own in parts.items() if own.since and not working[name]}
        yield _labelled("lism_down_since_seconds", "When this part stopped working.", "part", since)
        yield _labelled("lism_key_bytes", "Redis's memory by kind of key.", "kind", self._sizes)
        info = status.snapshot
        for name, meaning, value in (
            ("feed_lag", "Messages that no consumer has counted yet.", status.lag),
            ("uncounted_partitions", "Those with no consumer.", len(status.uncounted_partitions)),
            ("warnings", "The number of warnings in `status`.", len(status.warnings)),
            ("snapshot_age_seconds", "The age of the snapshot.", status.snapshot_age_seconds),
            ("itemsets", "Itemsets in the snapshot.", info.itemsets if info else None),
            ("redis_bytes", "All the memory that Redis uses.", status.redis_bytes),
            ("redis_max_bytes", "Redis's maxmemory, if it has one.", status.redis_max_bytes),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"lism_{name}", meaning, value)

    def _measure_sizes(self) -> None:
        if time.monotonic() >= self._next_sizes:
            with redis_errors():
                self._sizes = bytes_by_kind(self._store)
            self._next_sizes = time.monotonic() + _SIZES_HOLD_SECONDS


def _labelled(
    name: str, meaning: str, label: str, values: Mapping[str, float]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], float(value))
    return family
