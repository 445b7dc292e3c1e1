"""Counting shoppers by walking baskets, against a few lines of reference code."""

import itertools
import os
import random
import shutil
import subprocess
import sys
import tracemalloc
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple

import stream_lism
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.packing import from_rows
from stream_lism.counts import basket_index
from stream_lism.counts.executor import Threads
from stream_lism.counts.ledger import Ledger, ThinnedDay
from stream_lism.counts.pairs import count
from stream_lism.counts.window import count_window
from stream_lism.mining.links import pair_statistics as module
from stream_lism.mining.links.edges import joined
from stream_lism.mining.links.pair_statistics import pair_statistics
from stream_lism.mining.pipeline import mine_counts
from stream_lism.model.exclusions import Exclusions
from stream_lism.settings.mining import MiningSettings
from stream_lism.settings.window import WindowSettings
from tests.mining.shops import BACKGROUND, intents_of, shop

ROWS = st.lists(st.sets(st.sampled_from("abcdefg"), min_size=1), min_size=1, max_size=25)
TRIPS = st.lists(
    st.tuples(
        st.sets(st.sampled_from("bcdefghi"), min_size=1),
        st.sampled_from([None, "ann", "bob", "cy"]),
        st.integers(0, 3),
    ),
    min_size=1,
    max_size=30,
)


def baskets_of(trips):
    rows, shoppers, days = zip(*trips, strict=True)
    return replace(from_rows(rows), shoppers=Labels.of(shoppers), times=np.array(days) * 86_400.0)


def reference(trips, half_life, excluded):
    """Each pair's shoppers and baskets. A shopper weighs as much as their newest basket with it."""
    newest, heaviest, baskets = max(day for *_, day in trips), {}, Counter()
    for number, (items, shopper, day) in enumerate(trips):
        weight = 0.5 ** (newest - day) if half_life else 1
        for pair in itertools.combinations(sorted(items - excluded), 2):
            key = pair, shopper or number
            heaviest[key] = max(heaviest.get(key, 0), weight)
            baskets[pair] += weight
    shoppers = Counter()
    for (pair, _), weight in heaviest.items():
        shoppers[pair] += weight
    return {pair: (shoppers[pair], baskets[pair]) for pair in baskets}


def listed(statistics, edges):
    columns = (edges.first, edges.second, edges.counts, edges.baskets)
    return {
        (statistics.items[a], statistics.items[b]): (shoppers, baskets)
        for a, b, shoppers, baskets in zip(*columns, strict=True)
        if baskets
    }


@pytest.mark.slow
@pytest.mark.parametrize("interpreted", [10**9, pytest.param(-1, marks=pytest.mark.slow)])
@settings(max_examples=60, deadline=None)
@given(TRIPS, st.none() | ROWS, st.booleans(), st.sets(st.sampled_from("abh")), st.integers(0, 3))
def test_counts_equal_the_reference(interpreted, trips, old, half_life, excluded, least):
    thinned = [ThinnedDay(1, False, count(from_rows(old)), from_rows(old[:1]), 0.5)] if old else []
    window = WindowSettings(half_life_days=1 if half_life else None)
    counted = count_window(Ledger(baskets_of(trips), thinned), window, executor=Threads(2))
    expected = reference(trips + [(row, None, 1) for row in old or ()], half_life, excluded)
    with (
        patch.object(basket_index, "MOST_PAIRS_INTERPRETED", interpreted),
        patch.multiple(module, STEPS_IN_A_TASK=40, MOST_PAIRS_HELD=0),
        patch.object(module.chance, "LEAST_TO_SATURATE", 1_000),
    ):
        found = pair_statistics(counted, "auto", Exclusions(excluded))
        frequent = joined(found.pairs(least), found.size)
        allowed = np.flatnonzero(~found.excluded)
        asked = found.look_up(*allowed[np.array(np.tril_indices(len(allowed), -1))])
    assert listed(found, frequent) == {k: v for k, v in expected.items() if v[0] >= least}
    assert listed(found, asked) == expected
    for pair, counts in list(expected.items())[:3]:
        alone = counted.of_pair(*pair, bulk=False)
        assert (alone.shoppers, alone.together) == counts
        assert astuple(alone)[:5] == astuple(counted.everything.of_pair(*pair))[:5]
    assert found.marginals.tolist() == asked.marginals().tolist()
    assert (found.marginals + found.hidden + found.repeats).sum() == 2 * counted.everything.total


def with_shoppers(rows, shoppers):
    return replace(from_rows(rows), shoppers=Labels.of(shoppers))


def test_the_papers_method_counts_baskets_however_they_are_held(monkeypatch):
    rows, paper = shop(intents_of(20), 600), MiningSettings(method="paper")
    expected = mine_counts(count_window(from_rows(rows)), paper).itemsets
    monkeypatch.setattr(module, "MOST_PAIRS_HELD", 0)
    walked = mine_counts(count_window(with_shoppers(rows, ["ann"] * 600)), paper).itemsets
    assert walked == expected != []


def test_the_order_of_baskets_changes_nothing():
    chance = random.Random(0)
    trips = [
        (row, f"shopper{chance.randrange(300)}", chance.randrange(30))
        for row in shop(intents_of(20), 900)
    ]
    first, second = (
        mine_counts(
            count_window(baskets_of(chance.sample(trips, 900)), WindowSettings(half_life_days=33)),
            MiningSettings(),
        )
        for _ in range(2)
    )
    assert first.itemsets == second.itemsets != [] and first.calibration == second.calibration


def test_ten_huge_baskets_cost_no_more_than_their_lines():
    rows = [*BACKGROUND[:20], *[[f"item{n}" for n in range(5_000)]] * 10]
    window = count_window(from_rows(rows))
    tracemalloc.start()
    notes = mine_counts(window, MiningSettings()).itemsets.notes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 50_000 and "(10, with 100% of the lines)" in notes[-1]


@pytest.mark.slow
def test_a_small_feed_with_shoppers_does_not_load_numba():
    code = (
        "import sys; from tests.mining.test_pair_statistics import *;"
        "mine_counts(count_window(with_shoppers(BACKGROUND, 'abcdefg' * 14 + 'ab')), "
        "MiningSettings()); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.slow
def test_loops_compile_where_no_folder_is_writable(tmp_path):
    # A file in the place of each folder stops even the superuser.
    shutil.copy(Path(stream_lism.__file__).parent / "counts" / "compiling.py", tmp_path)
    (blocked := tmp_path / "__pycache__").touch()
    (tmp_path / "loop.py").write_text(
        "from compiling import compiled\n@compiled\ndef twice(n): return 2 * n\n"
        "print(twice(21), len(twice.signatures))"
    )
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    done = subprocess.run(
        [sys.executable, "loop.py"], cwd=tmp_path, env=os.environ | folders, capture_output=True
    )
    assert done.stdout == b"42 1\n", done.stderr
