"""Three months of the simulated chain on two Dask workers, and each process's peak memory."""

from benchmarks.chain import dask_cluster, peak_gigabytes, simulated_chain
from benchmarks.harness import Row, scaled
from benchmarks.rig.history import DAYS

MONTHS = 3


def measure() -> list[Row]:
    a_month = scaled(10_000_000, 100_000)
    with simulated_chain() as chain, dask_cluster(chain.folder, 2) as (address, pids):
        for month in range(MONTHS):
            chain.add(a_month, month * a_month, range(month * DAYS, (month + 1) * DAYS))
        chain.service.env["LISM_WORKER__SCHEDULER"] = address
        with chain.service.running("worker") as worker:
            chain.seconds_to_snapshot(MONTHS * a_month)
            ours, scheduler, *workers = map(peak_gigabytes, [worker.pid, *pids])
    note = f"our worker {ours:.2f}, the scheduler {scheduler:.2f}, Dask workers {max(workers):.2f}"
    what = f"The largest process while mining {MONTHS * a_month:,} baskets on Dask"
    return [Row(what, "GB", [max(ours, scheduler, *workers)], "Limit", [4], target=1, note=note)]
