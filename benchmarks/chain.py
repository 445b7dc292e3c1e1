"""A chain's month: importing it, a cold and a warm snapshot beside DuckDB, and the same on Dask."""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.harness import Row, require_equal, scaled, time_call, time_command
from benchmarks.rig.deployment import Deployment, deployment
from benchmarks.rig.history import DAYS, write_history
from benchmarks.rig.topics import new_topic, private_kafka
from scripts.servers.dask import DaskScheduler, DaskWorker
from scripts.servers.process import wait_until
from stream_lism.counts.executor import THREADS, Executor
from stream_lism.counts.window import count_window
from stream_lism.mining.links.pair_statistics import pair_statistics
from stream_lism.model.exclusions import Exclusions
from stream_lism.service.dask_executor import DaskExecutor
from stream_lism.settings.servers import RedisSettings
from stream_lism.storage.redis.ledger.reader import LedgerReader
from stream_lism.storage.redis.snapshot.worker_notes import read_worker_notes

# The worker is frozen while baskets are added, and must not lose its lease meanwhile.
SETTINGS = {"LISM_WORKER__INTERVAL_SECONDS": "0.5", "LISM_WORKER__LEASE_SECONDS": "900"}
PATIENCE_SECONDS = 1_800


@dataclass(frozen=True)
class Chain:
    service: Deployment
    folder: Path
    items: int

    def add(self, baskets: int, first: int, days: range) -> Row:
        """Import more history, and say how long that took."""
        path = self.folder / "history.parquet"
        write_history(path, baskets, first=first, items=self.items, days=days)
        cost = self.service.run("import", path)
        require_equal(self.service.client.status().baskets, first + baskets, "Imported baskets")
        what = f"`import` of {baskets:,} baskets from Parquet"
        note = f"a row for each line; {cost.peak_bytes / 1e9:.1f} GB at the peak"
        return Row(what, "s", [cost.wall], "Limit", [60], target=1, note=note)

    def seconds_to_snapshot(self, baskets: int) -> float:
        start = time.perf_counter()
        self.service.wait_for_snapshot(baskets, PATIENCE_SECONDS)
        return time.perf_counter() - start

    def wait_for_refit(self) -> None:
        created = f"{self.service.client.snapshot().created}:"
        wait_until(
            lambda: read_worker_notes(self.service.store).source.startswith(created),
            "the refit",
            PATIENCE_SECONDS,
        )


@contextmanager
def simulated_chain() -> Iterator[Chain]:
    with (
        tempfile.TemporaryDirectory() as folder,
        private_kafka() as kafka,
        deployment(kafka, new_topic(kafka), **SETTINGS) as service,
    ):
        yield Chain(service, Path(folder), scaled(500_000, 15_000))


@contextmanager
def dask_cluster(folder: Path, workers: int) -> Iterator[tuple[str, list[int]]]:
    """The scheduler's address, and the ids of the cluster's processes."""
    with ExitStack() as stack:
        scheduler = stack.enter_context(DaskScheduler(folder / "scheduler"))
        own = [stack.enter_context(DaskWorker(folder / str(n), scheduler)) for n in range(workers)]
        yield scheduler.url, [server.pid or 0 for server in (scheduler, *own)]


def peak_gigabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


def measure() -> list[Row]:
    baskets = scaled(10_000_000, 200_000)
    with simulated_chain() as chain:
        empty = chain.service.redis_figure("used_memory")
        imported = chain.add(baskets, 0, range(DAYS))
        stored = (chain.service.redis_figure("used_memory") - empty) / baskets
        peer = [sys.executable, "-m", "benchmarks.peers.shopper_pairs"]
        duckdb, *theirs = time_command(
            [*peer, str(chain.folder / "history.parquet")]
        ).output.split()
        scaling = _scaling(chain, (int(theirs[0]), int(theirs[1])))
        with chain.service.running("worker") as worker:
            cold = chain.seconds_to_snapshot(baskets)
            chain.wait_for_refit()
            warm = _warm(chain, worker, baskets)
            memory = peak_gigabytes(worker.pid)
        found = f"{chain.service.client.snapshot().itemsets:,} itemsets"
    what = f"Cold snapshot of {baskets:,} baskets"
    return [
        Row(what, "s", [cold], "DuckDB, pair counts alone", [float(duckdb)], target=2, note=found),
        Row("The worker's peak memory on them", "GB", [memory], "Limit", [2], target=1),
        Row("Recompute after 1% more of them", "s", [warm], "A cold one", [cold], target=4),
        imported,
        Row(
            "Redis for them, with shopper and store",
            "bytes a basket",
            [stored],
            "Limit",
            [55],
            target=1,
        ),
        scaling,
    ]


def _warm(chain: Chain, worker: psutil.Process, baskets: int) -> float:
    worker.suspend()
    chain.add(baskets // 100, baskets, range(DAYS, DAYS + 1))
    worker.resume()
    return chain.seconds_to_snapshot(baskets + baskets // 100)


def _scaling(chain: Chain, expected: tuple[int, int]) -> Row:
    """The pass that counts shoppers, once each Dask worker has its index."""
    store, seconds = chain.service.store, []
    reader = LedgerReader(store)
    ledger = reader.read()

    def counting_seconds(executor: Executor = THREADS) -> float:
        statistics = pair_statistics(count_window(ledger, executor=executor), "auto", Exclusions())
        sums, cost = time_call(lambda: [(len(e), e.counts.sum()) for e in statistics.pairs(3)])
        require_equal(tuple(map(sum, zip(*sums, strict=True))), expected, "Pairs and shoppers")
        return cost.wall

    for workers in 1, 2:
        with (
            dask_cluster(chain.folder, workers) as (address, _),
            closing(DaskExecutor(address, RedisSettings(url=chain.service.url), store)) as dask,
        ):
            dask.use_ledger(ledger.baskets, reader.sources())
            seconds.append(counting_seconds(dask))
    what = "Counting their pairs on two one-core Dask workers"
    return Row(what, "s", seconds[1:], "One", seconds[:1], target=1.6)
