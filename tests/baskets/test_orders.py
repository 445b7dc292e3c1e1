"""The rule for versions, against a dictionary of final states."""

import random
from dataclasses import replace
from itertools import pairwise
from math import nan

import numpy as np
import pytest

from stream_lism.baskets.batch import concatenate
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.orders import TOMBSTONE, settle, settled
from stream_lism.baskets.packing import pack


def states(*rows):
    """Baskets from (id, version, items) and then, if given, cancelled and the shopper."""
    rows = [(*row, False, None)[:5] if len(row) == 3 else (*row, None)[:5] for row in rows]
    ids, versions, items, cancelled, shoppers = zip(*rows, strict=True)
    baskets = pack(items).baskets
    return replace(
        baskets,
        ids=np.array(ids, object),
        versions=np.array(versions, float),
        cancelled=np.array(cancelled),
        shoppers=Labels.of(shoppers),
        amounts=np.array([ord(item) for own in baskets for item in own], float),
    )


def in_batches(rows, cuts):
    stored, repeats = concatenate([]), 0
    for start, end in pairwise([0, *sorted(cuts), len(rows)]):
        outcome = settle(stored, states(*rows[start:end]))
        assert outcome.added.ids.tolist() == [rows[start + at][0] for at in outcome.sources]
        stored = concatenate([stored.keep(~outcome.replaced), outcome.added])
        repeats += outcome.repeats
    return stored, repeats


def bought(baskets):
    assert baskets.amounts.tolist() == [ord(item) for own in baskets for item in own]
    shoppers = baskets.shoppers.tolist() if baskets.shoppers else [None] * len(baskets)
    rows = zip(baskets.ids, map("".join, baskets), shoppers, strict=True)
    return sorted((row for row in rows if row[1]), key=str)


def test_the_highest_version_stands_and_a_cancelled_order_stays_as_an_empty_row():
    stored = settled(states(("a", 1, "xy"), ("b", 1, "yz"), ("c", 5, "xz"))).added
    outcome = settle(stored, states(("c", 4, "x"), ("a", 2, "xyz"), ("b", 2, "yz", True)))
    assert outcome.replaced.tolist() == [True, True, False]
    assert (list(outcome.added), outcome.added.versions.tolist()) == ([list("xyz"), []], [2, 2])
    assert (outcome.sources.tolist(), outcome.repeats) == ([1, 2], 1)


def test_an_id_names_an_order_only_once_a_version_or_a_cancellation_says_so():
    plain = [("a", nan, "xy"), ("a", nan, "yz"), (None, 1, "x"), (None, 1, "x")]
    assert len(bought(settled(states(*plain, ("a", TOMBSTONE, ""))).added)) == 4
    assert len(bought(settled(states(*plain, ("a", nan, "", True))).added)) == 2
    assert ("a", "z", None) in bought(settled(states(("a", 0, "z"), *plain)).added)


@pytest.mark.parametrize("seed", range(40))
def test_any_order_and_batching_give_the_final_states(seed):
    rng, rows, expected = random.Random(seed), [], []
    for order in "abcdefgh":
        for version in [nan] * rng.randrange(2) + list(range(rng.randint(1, 4))):
            items = "".join(sorted(rng.sample("uvwxyz", rng.randrange(4))))
            rows.append(
                (order, version, items, version > 0 and rng.random() < 0.2, rng.choice("pq"))
            )
        _, _, items, cancelled, shopper = rows[-1]
        if rng.random() < 0.2:
            rows.append((order, TOMBSTONE, ""))
        elif items and not cancelled:
            expected.append((order, items, shopper))
    rows += rng.choices(rows, k=8)
    rng.shuffle(rows)
    assert bought(in_batches(rows, rng.sample(range(1, len(rows)), 6))[0]) == expected
    assert bought(in_batches(rows, [])[0]) == expected


@pytest.mark.parametrize("seed", range(20))
def test_equal_versions_have_one_winner_and_repeats_do_not_depend_on_batching(seed):
    rng = random.Random(seed)
    rows = [
        (rng.choice("ab"), 1, rng.choice(["x", "xy", "z"]), False, rng.choice("pq"))
        for _ in range(9)
    ]
    whole, repeats = in_batches(rows, [])
    assert in_batches(rows, range(1, 9))[1] == repeats > 0
    rng.shuffle(rows)
    assert bought(in_batches(rows, [2, 3, 7])[0]) == bought(whole)
