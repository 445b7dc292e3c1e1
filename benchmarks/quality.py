"""How steady the default method's itemsets are as a feed grows, and how good its substitutes.

Run it with `python -m benchmarks.quality`. It needs the data sets and the yardstick in ../shared.
Nothing here is timed, so the figures are the same on any machine.
"""

import importlib.util
import random
import statistics
from collections.abc import Iterator, Sequence
from types import ModuleType

import numpy as np

from benchmarks.harness import ROOT, Row, Unavailable, data_set, scaled
from stream_lism import LocalClient
from stream_lism.baskets.packing import from_rows
from stream_lism.counts.window import count_window
from stream_lism.mining.pipeline import mine_counts
from stream_lism.model.results import Itemset
from stream_lism.settings.mining import MiningSettings

GROWTH = 1.02
DEFAULTS = MiningSettings()


def measure() -> list[Row]:
    yardstick = _yardstick()
    rows = [row for name in ("cj_type", "askubuntu_tags") for row in _steadiness(yardstick, name)]
    return rows + [_substitutes(yardstick, name) for name in scaled(("young", "plain"), ("young",))]


def _steadiness(yardstick: ModuleType, name: str) -> Iterator[Row]:
    """Grow half of a data set by 2% a step, each step starting from the last one's itemsets."""
    rows, steps = yardstick.read(data_set(name)), scaled(50, 2)
    baskets, confirmed = from_rows(rows[::2]), yardstick.confirmed_pairs(rows[1::2])
    itemsets: Sequence[Itemset] = ()
    kept = []
    for step in range(steps + 1):
        view = count_window(baskets.select(np.arange(int(len(baskets) / GROWTH ** (steps - step)))))
        before, itemsets = itemsets, mine_counts(view, DEFAULTS, previous=itemsets).itemsets
        if step:
            kept.append(_unchanged(before, itemsets))

    def score(found: Sequence[Itemset]) -> int:
        larger = [itemset.items for itemset in found if len(itemset.items) >= 3]
        return int(yardstick.net_pairs(larger, confirmed)[0])

    note = f"mean of {steps} steps; the worst is {min(kept):.1%}"
    yield _share(f"Itemsets unchanged by 2% more baskets, {name}", statistics.mean(kept), 95, note)
    drift = score(itemsets) / score(mine_counts(view, DEFAULTS).itemsets)
    yield _share(f"Held-out score after {steps} steps, {name}", drift, 90, "of a fresh run's")


def _unchanged(before: Sequence[Itemset], after: Sequence[Itemset]) -> float:
    """The share of the longer list that has the same id and members in both."""
    old, new = ({(s.id, frozenset(s.items)) for s in found} for found in (before, after))
    return len(old & new) / max(len(old), len(new))


def _substitutes(yardstick: ModuleType, scenario: str) -> Row:
    """Sell one member of each planted intent as two to four brands, chosen at random."""
    rows, intents = yardstick.plant(**yardstick.SCENARIOS[scenario])
    rng = random.Random(0)
    brands = {
        item: [f"{item}/{brand}" for brand in range(rng.randint(2, 4))]
        for item in [rng.choice(intent) for intent in intents]
    }
    rows = [[rng.choice(brands[item]) if item in brands else item for item in row] for row in rows]
    shop = LocalClient(rows)
    firsts = [(shop.substitutes(item, 1), group) for group in brands.values() for item in group]
    right = sum(first[0].item in group for first, group in firsts if first)
    note = f"{len(firsts):,} items; {sum(not first for first, _ in firsts)} get no answer"
    least = 90 if scenario == "plain" else None
    return _share(f"A true substitute comes first, {scenario}", right / len(firsts), least, note)


def _share(what: str, share: float, least: float | None, note: str) -> Row:
    if least is None:
        return Row(what, "%", [100 * share], better="higher", note=note)
    return Row(what, "%", [100 * share], "The least allowed", [least], "higher", 1, note)


def _yardstick() -> ModuleType:
    path = ROOT.parent / "shared" / "tools" / "yardstick.py"
    spec = importlib.util.spec_from_file_location("yardstick", path)
    if not path.exists() or spec is None or spec.loader is None:
        raise Unavailable("needs ../shared/tools/yardstick.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if __name__ == "__main__":
    for row in measure():
        print(f"{row.what}: {row.ours[0]:.1f}% ({row.note})")
