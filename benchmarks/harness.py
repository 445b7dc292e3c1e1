"""What a benchmark is made of: rows of the table, and ways to time what goes in them.

A group is a module of this package with `measure() -> list[Row]`. It sizes its input with
`scaled`, repeats each measurement `runs()` times, checks that both sides gave the same answer,
and raises `Unavailable` if this machine lacks something that it needs.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Literal, TypeVar

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[1]
QUICK_VARIABLE = "BENCH_QUICK"
STREAM_LISM = (sys.executable, "-m", "stream_lism")


class Unavailable(Exception):
    """The group cannot run here; the message says what is missing."""


@dataclass(frozen=True)
class Row:
    """One comparison. `ours` and `peer` hold one figure a run, both in `unit`.

    `ratio` is how many times better ours is, so above 1 is always a win, and `target` is the
    least ratio that will do. For a plain limit, name it as the peer and give a target of 1.
    """

    what: str
    unit: str
    ours: Sequence[float]
    peer_name: str = ""
    peer: Sequence[float] = ()
    better: Literal["lower", "higher"] = "lower"
    target: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        if not self.peer:
            return None
        ours, peer = statistics.median(self.ours), statistics.median(self.peer)
        return ours / peer if self.better == "higher" else peer / ours

    @property
    def spread(self) -> float | None:
        """The range of the runs over their median, on the side where that is larger."""
        sides = [side for side in (self.ours, self.peer) if len(side) > 1]
        return max(((max(s) - min(s)) / statistics.median(s) for s in sides), default=None)

    @property
    def missed(self) -> bool:
        return self.target is not None and self.ratio is not None and self.ratio < self.target


@dataclass(frozen=True)
class Cost:
    """Seconds of CPU (all threads) and on the clock, with a command's peak memory and output."""

    cpu: float
    wall: float
    peak_bytes: int = 0
    output: str = ""
    log: str = ""


def measure_group(name: str) -> list[Row]:
    return list(import_module(f"benchmarks.{name}").measure())


def scaled(full: T, quick: T) -> T:
    """`full`, or `quick` under --quick, which only checks that the benchmarks run."""
    return quick if os.environ.get(QUICK_VARIABLE) == "1" else full


def runs(full: int = 3) -> range:
    return range(scaled(full, 1))


def in_turn(*measurements: Callable[[], T], times: int = 3) -> list[list[T]]:
    """Each one's figures. They take turns, so a drift in the machine's speed hits all alike."""
    rounds = [[measurement() for measurement in measurements] for _ in runs(times)]
    return list(map(list, zip(*rounds, strict=True)))


def data_set(name: str) -> Path:
    """The gzipped JSON Lines file of a public data set."""
    path = ROOT.parent / "shared" / "data" / f"{name}.jsonl.gz"
    if not path.exists():
        raise Unavailable(f"needs ../shared/data/{path.name}")
    return path


def time_call(call: Callable[[], T]) -> tuple[T, Cost]:
    """The result and the cost of a call in this process."""
    cpu, wall = time.process_time(), time.perf_counter()
    result = call()
    return result, Cost(time.process_time() - cpu, time.perf_counter() - wall)


def time_command(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Cost:
    """The cost of a whole process, which must succeed. `env` adds to the environment."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=ROOT, env=environment(env), stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        printed, log = output.read(), errors.read()
    if process.returncode:
        raise RuntimeError(f"{command} exited {process.returncode}:\n{log[-3000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, _peak_bytes(usage), printed, log)


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Ours, without the developer's own settings: benchmarks measure the defaults."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LISM_")}
    kept.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is not compiled at each start
    return kept | dict(extra or {})


def percentile(values: Sequence[float], percent: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def require_equal(ours: object, theirs: object, what: str) -> None:
    """A speed means nothing if the answers differ."""
    if ours != theirs:
        raise AssertionError(f"{what}: {ours!r:.200} is not {theirs!r:.200}")


def _peak_bytes(usage: resource.struct_rusage) -> int:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
