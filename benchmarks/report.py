"""The stored results, and the table and the chart that docs/performance.md shows of them."""

import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from statistics import median

import matplotlib
import msgspec
import psutil
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from benchmarks.harness import ROOT, Row
from scripts.servers.process import run

RESULTS = ROOT / "benchmarks" / "results.json"
PAGE = ROOT / "docs" / "performance.md"
CHART = ROOT / "docs" / "performance.svg"
GENERATED = re.compile(r"(?<=<!-- make bench: start -->\n).*(?=<!-- make bench: end -->)", re.S)
LIBRARIES = ("kafka-python", "redis", "numpy", "scipy", "networkx", "numba", "polars", "msgspec")
MET, MISSED = "#2a7ab0", "#d9822b"
# The rows that lead the page, as patterns of "what / peer".
HEADLINES = re.compile(
    r"Ingest / (A loop|Kafka Streams)|Redis for them, with|A new intent is|Cold snapshot|`mine` /"
    r"|Recompute after 1% more of|The worker's peak|Live `count` on|hit rate at 10"
)


@dataclass(frozen=True)
class Result:
    """One group's rows, and what they were measured on."""

    machine: str
    rows: list[Row]


def load(path: Path = RESULTS) -> dict[str, Result]:
    return msgspec.json.decode(path.read_bytes(), type=dict[str, Result]) if path.exists() else {}


def publish(
    results: Mapping[str, Result], path: Path = RESULTS, page: Path = PAGE, chart: Path = CHART
) -> None:
    stored = msgspec.json.encode(results, enc_hook=float)  # a figure may be a numpy scalar
    path.write_bytes(msgspec.json.format(stored, indent=1) + b"\n")
    rows = [row for result in results.values() for row in result.rows]
    leading = [row for row in rows if HEADLINES.match(f"{row.what} / {row.peer_name}")]
    draw(leading, chart)
    picture = f"![Each ratio in the table below, on a log scale]({chart.name})"
    rest = table(row for row in rows if row not in leading)
    text = "\n\n".join([picture, table(leading), *_machines(results), "## Other figures", rest])
    page.write_text(GENERATED.sub(lambda _: f"\n{text}\n\n", page.read_text("utf-8")), "utf-8")


def table(rows: Iterable[Row]) -> str:
    headings = ["What", "Unit", "Ours", "Beside", "Theirs", "Ratio", "Target", "Spread", "Notes"]
    rule = ["---", "---", "--:", "---", "--:", "--:", "--:", "--:", "---"]
    lines = [headings, rule, *map(_cells, rows)]
    return "\n".join("| " + " | ".join(cells) + " |" for cells in lines)


def figure(value: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{float(f'{value:.3g}'):,.10f}".rstrip("0").rstrip(".")


def draw(rows: Iterable[Row], path: Path) -> None:
    compared = [(row, row.ratio) for row in rows if row.ratio]
    chart = Figure(figsize=(10, 1.2 + 0.3 * len(compared)), layout="constrained")
    axes = chart.subplots()
    for place, (row, ratio) in enumerate(compared):
        axes.barh(place, ratio - 1, 0.6, left=1, color=MISSED if row.missed else MET)
        axes.text(1.1 * max(ratio, row.target or 1, 1), place, figure(ratio), va="center")
    targets = [(row.target, place) for place, (row, _) in enumerate(compared) if row.target]
    marks = axes.scatter([x for x, _ in targets], [y for _, y in targets], 160, "black", marker="|")
    labels = [f"{row.what} / {row.peer_name}".replace("`", "") for row, _ in compared]
    axes.set_yticks(range(len(compared)), labels)
    axes.set(xscale="log", xlabel="Times better (log scale)", ylim=(len(compared), -1))
    axes.xaxis.set_major_formatter(lambda value, _: figure(value))
    axes.use_sticky_edges = False
    axes.margins(x=0.1)
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    chart.legend(
        [marks, Patch(color=MISSED)], ["Target", "Missed"], loc="outside upper right", ncols=2
    )
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "stream-lism"}):
        chart.savefig(path, metadata={"Date": None, "Creator": None})


def this_machine() -> str:
    cpu_file = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpu_file.read_text()) if cpu_file.exists() else []
    cores = f"{psutil.cpu_count()} cores of {models[0] if models else platform.machine()}"
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    programs = [
        f"Python {platform.python_version()}",
        f"Redis {run(['redis-server', '--version']).split()[2].removeprefix('v=')}",
        " ".join(run(["java", "--version"]).split()[:2]),
        f"Kafka {_pinned('scripts/servers/pom.xml', 'kafka.version>')}",
        f"Kafka Streams {_pinned('benchmarks/peers/streams/pom.xml', '<version>')}",
        f"Quix Streams {_pinned('benchmarks/peers/quix-requirements.txt', 'quixstreams==')}",
    ]
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return f"{cores}, {memory}, {platform.system()}; {', '.join(programs)}; {libraries}"


def _pinned(file: str, before: str) -> str:
    return str(re.findall(rf"{before}(\d+\.[\d.]+)", (ROOT / file).read_text())[0])


def _machines(results: Mapping[str, Result]) -> list[str]:
    groups_on: dict[str, list[str]] = {}
    for group, result in results.items():
        groups_on.setdefault(result.machine, []).append(group)
    return [
        f"Measured by `make bench` ({', '.join(groups)}) on {machine}."
        for machine, groups in groups_on.items()
    ]


def _cells(row: Row) -> list[str]:
    return [
        row.what,
        row.unit,
        figure(median(row.ours)),
        row.peer_name,
        figure(median(row.peer)) if row.peer else "",
        "" if row.ratio is None else figure(row.ratio),
        "" if row.target is None else figure(row.target) + " **missed**" * row.missed,
        "" if row.spread is None else f"{row.spread:.0%}",
        row.note,
    ]


def with_small_in_notes(large: Sequence[Row], small: Sequence[Row], label: str) -> list[Row]:
    """The rows of a large input, each with the figures of a small one as its note."""

    def note(row: Row) -> str:
        beside = f", beside {figure(median(row.peer))}" if row.peer else ""
        return f"{label}: {figure(median(row.ours))}{beside}"

    return [replace(row, note=note(other)) for row, other in zip(large, small, strict=True)]
