"""Rates of consumption, with the cost of starting up and warming up taken out."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.harness import Cost, require_equal
from benchmarks.rig.deployment import Deployment
from benchmarks.rig.fingerprint import Fingerprint


@dataclass(frozen=True)
class Feed:
    """A topic, the number of baskets on it, and the counts that they must give."""

    topic: str
    baskets: int
    expected: Fingerprint


def net_rate(cpu_for: Callable[[Feed], float], short: Feed, long: Feed) -> float:
    """Baskets per CPU-second, from what a run on the long feed costs beyond one on the short."""
    start_up = cpu_for(short)
    extra = cpu_for(long) - start_up
    if extra <= 0:
        raise RuntimeError("The feeds are too close in length to measure anything")
    print(f"  {long.baskets - short.baskets:,} more baskets took {extra:.1f} CPU s", flush=True)
    return (long.baskets - short.baskets) / extra


def consume_all(service: Deployment, feed: Feed, *arguments: str) -> Cost:
    """Run one consumer to the end of the feed, and check its totals."""
    cost = service.catch_up(*arguments)
    status = service.status()
    totals = status["baskets"], status["pairs"], status["rejected"]
    require_equal(totals, (feed.baskets, feed.expected.pairs, 0), "Baskets, pairs and rejects")
    return cost
