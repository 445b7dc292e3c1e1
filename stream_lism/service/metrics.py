"""The Prometheus metrics of one consumer or worker. `status_metrics` has the whole service's."""

from prometheus_client import Counter, Gauge, Histogram

BASKETS = Counter("lism_baskets", "Baskets counted by this consumer.")
REJECTED = Counter("lism_rejected", "Messages sent to the dead-letter topic.")
REPEATS = Counter("lism_repeats", "Repeated deliveries, which were not counted again.")
LOST = Counter("lism_lost", "Offsets that expired before they were read.")
REFUSED_WRITES = Counter("lism_refused_writes", "Writes refused because the manifest had changed.")
OUTAGES = Counter("lism_outages", "Times that a role paused for a server.")
LAG = Gauge("lism_lag", "Messages that this consumer has yet to count.")
STORE_BYTES = Gauge("lism_store_bytes", "The size of the blocks of this consumer's partitions.")
ACTIVE = Gauge("lism_worker_active", "1 on the worker that holds the lease.")
FAILED_RECOMPUTES = Counter("lism_failed_recomputes", "Recomputes that left the last snapshot.")
STAGE_SECONDS = Histogram(
    "lism_stage_seconds",
    "Time by stage: count, write and merge; read, mine, store, publish and refit.",
    ["stage"],
    buckets=(0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300),
)
