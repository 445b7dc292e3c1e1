import random

import pytest

import stream_lism
from stream_lism.baskets.packing import from_rows
from stream_lism.mining.frequent.lists import baskets_of_lists


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_lists_are_read_as_by_the_usual_reader(seed):
    rng = random.Random(seed)
    items = [7, "7", " tea ", "tea", "café", "cafe\u0301", 127, 128, 70_000, 2**40, "🌮"]
    items += ["a" * n + end for n in (6, 7, 14, 15, 30, 31, 200) for end in "xy"]
    items += [f"product {n}" for n in range(rng.choice([5, 5_000]))]
    rows = [
        rng.choices(items, k=rng.choice([1, 3, 15, 16, 300])) for _ in range(rng.choice([3, 200]))
    ]
    rows[-1] = tuple(rows[-1])
    found, expected = baskets_of_lists(rows), from_rows(rows)
    assert (list(found.items), list(found)) == (list(expected.items), list(expected))


@pytest.mark.parametrize(
    "row",
    [
        [],
        [None],
        [""],
        [1.5],
        [-1],
        [["a"]],
        ["a" * 300],
        "text",
        {"a"},
        {"a": 1},
        [object()],
        [b"a"],
    ],
)
def test_anything_unusual_is_left_to_that_reader(row):
    assert baskets_of_lists([["tea"], row]) is None


def test_frequent_gives_the_same_for_a_long_list_and_an_iterator():
    rng = random.Random(0)
    rows = [rng.sample(["tea", "jam", 7, "milk"], 3) for _ in range(6_000)]
    assert stream_lism.frequent(rows, 2) == stream_lism.frequent(iter(rows), 2) != []
