import random
import sys
from collections import Counter
from itertools import combinations
from zlib import crc32

import pytest

from benchmarks.harness import Row, time_command
from benchmarks.rig import fingerprint
from stream_lism.baskets.packing import from_rows
from stream_lism.counts.pairs import count


def test_a_ratio_above_one_is_a_win_in_either_direction():
    assert Row("time", "s", [1, 2, 9], "peer", [6]).ratio == 3
    assert Row("rate", "a second", [6], "peer", [2], better="higher").ratio == 3
    assert Row("time", "s", [2], "peer", [3], target=2).missed
    assert not Row("time", "s", [2], "peer", [4], target=2).missed


def test_the_spread_is_that_of_the_less_steady_side():
    assert Row("time", "s", [9, 10, 11], "peer", [1, 2, 3]).spread == 1
    assert Row("time", "s", [10]).spread is None


def test_a_command_that_fails_is_not_timed():
    with pytest.raises(RuntimeError, match="exited 1:\nno tea"):
        time_command([sys.executable, "-c", "raise SystemExit('no tea')"])


def test_fingerprints_agree_with_counting_pair_by_pair():
    rng = random.Random(0)
    baskets = [rng.choices("abcdefghé", k=rng.randint(1, 8)) for _ in range(200)]
    pairs = Counter(pair for items in baskets for pair in combinations(sorted(set(items)), 2))
    checksum = sum(n * crc32(a.encode()) * crc32(b.encode()) for (a, b), n in pairs.items())
    expected = fingerprint.Fingerprint(pairs.total(), checksum % 2**64)
    assert fingerprint.of_baskets(baskets) == expected
    assert fingerprint.of_counts(count(from_rows(baskets))) == expected


def test_a_fingerprint_tells_which_items_were_paired():
    assert fingerprint.of_baskets(["ab", "cd"]) != fingerprint.of_baskets(["ac", "bd"])
