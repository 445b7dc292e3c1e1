"""Queries while a consumer ingests at full speed and a worker publishes; and start-up times."""

import re
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle

from benchmarks.growth import Shop
from benchmarks.harness import Row, percentile, require_equal, runs, scaled
from benchmarks.rig.deployment import Deployment, deployment
from benchmarks.rig.topics import new_topic, private_kafka, send

MINING_LIBRARIES = {"networkx", "numba", "numpy", "polars", "scipy"}
PATIENCE_SECONDS = 600


def measure() -> list[Row]:
    first, size = scaled((50_000, 1_000_000), (20_000, 100_000))
    # Not the groceries again and again: repeats would make every pair significant.
    feed = list(Shop(size, items=68_000))
    with private_kafka() as kafka:
        topic = send(kafka, new_topic(kafka), feed[:first])
        with deployment(kafka, topic, LISM_WORKER__INTERVAL_SECONDS="2") as service:
            service.catch_up()
            with service.running("worker"):
                service.wait_for_snapshot(first)
                send(kafka, topic, feed[first:])
                del feed  # or the garbage collector's pauses would be timed as queries
                rows = _under_load(service, size)
            pair = service.client.itemsets(top=1)[0].items[:2]
            return [*rows, _bytes_read(service, pair), *_start_ups(service, pair)]


def _under_load(service: Deployment, size: int) -> list[Row]:
    items = cycle(sorted({item for found in service.client.itemsets() for item in found.items}))
    service.redis.set("plain", "x" * 100)
    service.redis.config_set("slowlog-log-slower-than", 200)
    service.redis.config_set("slowlog-max-len", 1_000_000)
    service.redis.slowlog_reset()
    lookups: list[float] = []
    gets: list[float] = []
    deadline = time.monotonic() + PATIENCE_SECONDS
    with service.running("consume"):
        while service.client.status().baskets < size:
            if time.monotonic() > deadline:
                raise RuntimeError("The consumer did not catch up")
            for _ in range(100):
                lookups.append(_milliseconds(partial(service.client.itemsets, next(items))))
                gets.append(_milliseconds(partial(service.redis.get, "plain")))
        service.wait_for_snapshot(size)
    slowest = max(service.redis.slowlog_get(-1), key=lambda entry: entry["duration"])
    command = slowest["command"].split()[0].decode()
    stall = [slowest["duration"] / 1000]
    ours, plain = ([percentile(times, 99)] for times in (lookups, gets))
    note = f"{len(lookups):,} of each, in turn"
    return [
        Row("Longest Redis command under load", "ms", stall, "Limit", [25], target=1, note=command),
        Row("Item lookup under load, p99", "ms", ours, "A plain GET", plain, target=0.5, note=note),
    ]


def _milliseconds(query: Callable[[], object]) -> float:
    time.sleep(0.001)  # leave the cores to the load
    start = time.perf_counter()
    query()
    return 1000 * (time.perf_counter() - start)


def _bytes_read(service: Deployment, pair: Sequence[str]) -> Row:
    before = service.redis_figure("total_net_output_bytes")
    service.run("count", *pair)
    read = service.redis_figure("total_net_output_bytes") - before
    stored = service.client.status().store_bytes
    return Row("Read by a live `count A B`", "MB", [read / 1e6], "The whole store", [stored / 1e6])


def _start_ups(service: Deployment, pair: Sequence[str]) -> list[Row]:
    commands = {
        "--help": ["--help"],
        "itemsets ITEM": ["itemsets", pair[0]],
        "count A B": ["count", *pair],
    }
    for name, arguments in commands.items():
        loaded = _modules_loaded(service, arguments) & MINING_LIBRARIES
        # A count reads the ledger's rows, which are arrays.
        needed = {"numpy"} if arguments[0] == "count" else set()
        require_equal(loaded, needed, f"Mining libraries that {name} loads")
    return [
        Row(f"`{name}`, whole process", "s", [service.run(*arguments).wall for _ in runs(5)])
        for name, arguments in commands.items()
    ]


def _modules_loaded(service: Deployment, arguments: Sequence[str]) -> set[str]:
    cost = service.time([sys.executable, "-X", "importtime", "-m", "stream_lism", *arguments])
    return set(re.findall(r"^import time:.*\| +(\w+)", cost.log, re.MULTILINE))
