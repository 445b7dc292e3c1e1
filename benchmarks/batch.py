"""`mine FILE`, whole process, beside a plain json, scipy and networkx script."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import ROOT, STREAM_LISM, Row, in_turn, require_equal, scaled, time_command
from benchmarks.rig.topics import baskets_of, write_lines

MIN_COUNT, MIN_CONSISTENCY = "5", "0.1"  # the defaults of --method paper


def measure() -> list[Row]:
    baskets = baskets_of("cj_product")[: scaled(None, 40_000)]
    with tempfile.TemporaryDirectory() as folder:
        file = str(write_lines(baskets, Path(folder, "baskets.jsonl")))
        auto = [*STREAM_LISM, "mine", file, "--json"]
        paper = [*auto, "--method", "paper"]
        paper += ["--min-count", MIN_COUNT, "--min-consistency", MIN_CONSISTENCY]
        script = [sys.executable, str(ROOT / "benchmarks" / "peers" / "script.py")]
        script += [file, MIN_COUNT, MIN_CONSISTENCY]

        # These first runs also fill the caches of the disk and of compiled code.
        found = _itemsets(paper)
        require_equal(found, _itemsets(script), "Itemsets and their supports")
        time_command(auto)
        timers = (partial(_seconds, command) for command in (paper, auto, script))
        by_paper, by_auto, by_script = in_turn(*timers, times=5)
    name, note = "A plain script", f"{len(baskets):,} baskets"
    same = f"{note}; the same {len(found):,} itemsets"
    return [
        Row("`mine --method paper`", "s", by_paper, name, by_script, target=2, note=same),
        Row("`mine`", "s", by_auto, name, by_script, target=1, note=note),
    ]


def _seconds(command: list[str]) -> float:
    return time_command(command).wall


def _itemsets(command: list[str]) -> list[tuple[list[str], int]]:
    rows = map(json.loads, time_command(command).output.splitlines())
    return sorted((sorted(row["items"]), row["support"]) for row in rows)
