"""Stream baskets through crashes and outages on private servers, then check every count."""

import argparse
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.chaos.run import plan, run


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--baskets", type=int, default=1_000_000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    if asked.faults < 1 or asked.baskets < 5_000:
        parser.error("a run needs a fault and 5,000 baskets")
    if not __debug__:
        parser.error("the checks are assertions, which -O removes")

    folder = Path(tempfile.mkdtemp(prefix="lism-chaos-"))
    kinds = plan(asked.faults, asked.seed)
    try:
        figures = run(folder, asked.baskets, kinds, asked.seed, tell=partial(print, flush=True))
    except BaseException:
        print(f"The run with seed {asked.seed} failed. Its logs are in {folder}", file=sys.stderr)
        raise
    shutil.rmtree(folder)
    print("\nEvery count is exact, and the output topic equals the snapshot.\n")
    for name, figure in figures.items():
        print(f"{name:36}{figure:12,}")


if __name__ == "__main__":
    main()
