"""`explain` gives the whole count, what was left out, and the rule that really failed."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest

from stream_lism import LocalClient
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.packing import from_rows
from tests.mining.shops import BACKGROUND, intents_of, shop


def client(rows, shoppers=None, days=None, **options):
    baskets = replace(from_rows(rows), shoppers=shoppers and Labels.of(shoppers))
    if days:
        baskets = replace(baskets, times=(20_000 + np.array(days)) * 86_400.0)
    return LocalClient(baskets, **options)


def test_a_pair_of_restocking_orders_alone():
    answers = client(BACKGROUND + [[f"pallet{n}" for n in range(120)]] * 7)
    told = answers.explain("pallet0", "pallet1")
    assert told.count == answers.count("pallet0", "pallet1") == told.left_out == 7
    assert "7 baskets of more than 100 items" in told.verdict and "never" not in told.verdict
    assert "never been in one basket" in answers.explain("pallet0", "left0").verdict


def test_a_pair_from_before_the_window():
    rows = [["left0", "left1"]] * 20 + BACKGROUND
    told = client(rows, days=[0] * 20 + [90] * 100, window_days=30).explain("left0", "left1")
    assert (told.count, told.count_ever, told.stage) == (0, 20, "count")
    assert "the newest 30 days; in all, they are in 20 baskets" in told.verdict
    assert "never" not in told.verdict


def test_a_habit_of_two_shoppers():
    answers = client(BACKGROUND + [["tea", "jam"]] * 40, [None] * 100 + ["ann", "bob"] * 20)
    told = answers.explain("tea", "jam")
    assert (told.count, told.shoppers, told.stage) == (40, 2, "count")
    assert "40 baskets of 2 shoppers, and a link needs 3 shoppers" in told.verdict


def test_a_sure_but_weak_pair_is_not_blamed_on_evidence():
    rows = [["cereal", "milk"]] * 300 + [["cereal", "left0"], ["milk", "right1"]] * 300
    told = client(rows + BACKGROUND * 12).explain("cereal", "milk")
    assert (told.stage, told.lift, told.shoppers) == ("lift", pytest.approx(1.75), None)
    assert "evidence" not in told.verdict and "needs twice" in told.verdict


@pytest.mark.slow
@pytest.mark.parametrize("households", [25, 400])
@pytest.mark.parametrize("options", [{}, {"half_life_days": 20, "exclude": ["*-0"]}])
def test_every_verdict_on_a_file_agrees_with_the_graph(households, options):
    chance, intents = random.Random(0), intents_of(30)
    rows = shop(intents, 700, keep=0.5)
    shoppers = [f"house{chance.randrange(households)}" for _ in rows]
    answers = client(rows, shoppers, [chance.randrange(30) for _ in rows], **options)
    graph, items = answers.graph(), [item for intent in intents[:4] for item in intent]
    told = [answers.explain(a, b) for a, b in itertools.combinations(items, 2)]
    assert {"denoising", "count"} <= {each.stage for each in told}
    for each in told:
        assert each.stage != "pending" and each.kept == graph.has_edge(*each.items)
        assert each.count == pytest.approx(answers.count(*each.items))
        assert each.lift >= 2 or not each.kept
