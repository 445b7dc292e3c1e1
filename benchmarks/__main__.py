"""Run groups of benchmarks, and merge their rows into docs/performance.md."""

import argparse
import os
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks import report
from benchmarks.harness import QUICK_VARIABLE, Row, Unavailable, measure_group
from scripts.servers.process import MissingProgram

GROUPS = (
    *("ingest", "mapped", "freshness", "recompute", "batch", "queries", "growth"),
    *(
        "second_pass",
        "chain",
        "cluster",
        "views",
        "storage",
        "files",
        "frequent",
        "web",
        "features",
    ),
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="small inputs; nothing is written")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(sorted(unknown))}")
    os.environ[QUICK_VARIABLE] = str(int(options.quick))

    failed = []
    for group in options.groups or GROUPS:
        print(f"Measuring {group}...", flush=True)
        start = time.monotonic()
        try:
            rows = _in_a_fresh_process(group)
        except (Unavailable, MissingProgram) as reason:
            print(f"Skipped {group}: {reason}\n")
        except Exception:
            traceback.print_exc()
            failed.append(group)
        else:
            print(f"{report.table(rows)}\n({time.monotonic() - start:.0f} s)\n", flush=True)
            if not options.quick:
                results = report.load() | {group: report.Result(report.this_machine(), rows)}
                report.publish({name: results[name] for name in GROUPS if name in results})
    if failed:
        sys.exit(f"Failed, so their earlier rows still stand: {', '.join(failed)}")


def _in_a_fresh_process(group: str) -> list[Row]:
    """So that no group inherits another's caches, or its peak memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(measure_group, group).result()


if __name__ == "__main__":
    main()
