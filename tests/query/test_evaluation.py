import random
from dataclasses import replace

import numpy as np
import pytest

from stream_lism.baskets.labels import Labels
from stream_lism.baskets.packing import from_rows
from stream_lism.counts.pairs import count
from stream_lism.mining.evaluation.itemsets import ItemsetJudge
from stream_lism.mining.evaluation.split import split_baskets
from stream_lism.mining.evaluation.suggestions import (
    BestSellers,
    ItemNeighbours,
    Trial,
    score_suggester,
    trials_of,
)
from stream_lism.model.errors import InputError
from stream_lism.model.exclusions import Exclusions
from stream_lism.query.evaluation import evaluate


def intents(baskets, prefix="intent"):
    rng = random.Random(0)
    return [
        [f"{prefix} {intent} part {part}" for part in rng.sample(range(4), 3)]
        for intent in rng.choices(range(30), k=baskets)
    ]


def timed(rows, times):
    return replace(from_rows(rows), times=np.array(times, float))


def test_the_latest_baskets_are_held_out_whatever_their_order():
    split = split_baskets(timed(intents(100), [np.nan, *range(98, -1, -1)]), 0.25)
    assert (len(split.learning), split.judging.times.min()) == (75, 74)
    assert "1970-01-01 00:01 UTC" in split.description


def test_whole_shoppers_are_held_out_unless_time_is_asked_for():
    who = [f"home {n % 40}" if n % 5 else None for n in range(400)]
    baskets = replace(timed(intents(400), range(400)), shoppers=Labels.of(who))
    split = split_baskets(baskets, 0.25)
    learning, judging = (set(own.shoppers.tolist()) for own in (split.learning, split.judging))
    assert learning & judging == {None} and 100 <= len(split.judging) < 110
    assert "other shoppers" in split.description
    assert split_baskets(baskets, 0.25, by_time=True).judging.times.min() == 300
    assert (
        "UTC on" in split_baskets(replace(baskets, shoppers=Labels.of("a" * 400)), 0.25).description
    )


def test_one_shoppers_habit_does_not_make_a_pair_hold():
    rows = [[f"left {n}", f"right {n}"] for n in range(10)] * 10
    who = Labels.of("one home" if n % 10 == 0 else None for n in range(100))
    judge = ItemsetJudge(replace(from_rows(rows), shoppers=who))
    assert [judge.score("", 1, [row]).pairs_held for row in rows[:2]] == [0, 1]


def test_baskets_of_one_moment_stay_together():
    split = split_baskets(timed(intents(100), [0] * 70 + [1] * 30), 0.25)
    assert split.judging.times.tolist() == [1] * 30


@pytest.mark.parametrize("times", [[np.nan] * 100, [5] * 100, [0] + [5] * 99])
def test_useless_times_give_a_fixed_random_split(times):
    first, second = (split_baskets(timed(intents(100), times), 0.25) for _ in range(2))
    assert (len(first.judging), list(first.judging)) == (25, list(second.judging))
    assert "at random" in first.description


@pytest.mark.parametrize(("baskets", "holdout"), [(5, 0.25), (30, 0.001), (30, 1), (30, np.nan)])
def test_an_impossible_split_is_refused(baskets, holdout):
    with pytest.raises(InputError, match="hold out"):
        split_baskets(from_rows(intents(baskets)), holdout)


def test_only_pairs_that_beat_chance_hold():
    rows = [[f"left {n}", f"right {n}"] for n in range(10)] * 10 + [["left 0", "left 1"]]
    claimed = [["right 0", "left 0"], ["left 0", "right 0", "left 1"], ["left 2", "yeti"]]
    score = ItemsetJudge(from_rows(rows)).score("mine", 7, claimed)
    assert (score.itemsets, score.judged, score.items) == (7, 3, 5)
    assert (score.pairs, score.pairs_held, score.recurring) == (4, 1, 1)


def test_a_trial_hides_one_item_of_an_ordinary_basket():
    (trial,) = trials_of(from_rows([["a"], ["a", "b", "c"], list(range(101))]))
    assert sorted([*trial.cart, trial.hidden]) == ["a", "b", "c"]


def test_hits_and_ranks():
    trials = [Trial(["x"], hidden) for hidden in "abzz"]
    score = score_suggester("fixed", lambda cart, top: ["a", "b"], trials, 2)
    assert (score.hit_rate, score.mean_reciprocal_rank) == (0.5, 0.375)


def test_the_baselines():
    counts = count(from_rows([["tea", "jam"]] * 3 + [["tea", "milk"]] * 4 + [["milk", "oat"]] * 50))
    assert BestSellers(counts)(["oat"], 2) == ["milk", "tea"]
    assert ItemNeighbours(counts)(["tea"], 3) == ["jam", "milk", "oat"]
    assert ItemNeighbours(counts)(["yeti"], 1) == ["milk"]


def test_lasting_intents_hold_and_are_completed():
    evaluation = evaluate(timed(intents(2_000), range(2_000)), top=2)
    assert [score.method for score in evaluation.itemsets] == ["auto", "paper", "maximal frequent"]
    assert evaluation.itemsets[0].pairs_held == evaluation.itemsets[0].pairs == 180
    ours, neighbours, best_sellers = (score.hit_rate for score in evaluation.suggestions)
    assert ours == neighbours == 1
    assert best_sellers < 0.1


def test_nothing_is_learnt_from_the_later_baskets():
    evaluation = evaluate(timed(intents(1_500) + intents(500, "fad"), range(2_000)))
    assert [score.pairs_held for score in evaluation.itemsets] == [0, 0, 0]
    assert [score.hit_rate for score in evaluation.suggestions] == [0, 0, 0]


@pytest.mark.slow
def test_exclusions_apply_to_every_method():
    baskets = from_rows(intents(2_000))
    evaluation = evaluate(baskets, min_support=2, exclusions=Exclusions(["*part 3"]))
    assert [score.items for score in evaluation.itemsets] == [90, 90, 90]


def test_baskets_of_one_item_leave_nothing_to_judge():
    evaluation = evaluate(from_rows([["a"], ["b"]] * 20))
    assert [score.itemsets for score in evaluation.itemsets] == [0, 0, 0]
    assert not evaluation.suggestions
    assert "not judged" in evaluation.notes[-1]
