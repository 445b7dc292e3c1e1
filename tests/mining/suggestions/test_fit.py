import random
from dataclasses import replace

import numpy as np
import pytest

from stream_lism import LocalClient
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.packing import from_rows
from stream_lism.counts.window import WindowCounts, count_window
from stream_lism.mining.suggestions import regression
from stream_lism.mining.suggestions.fit import Model
from stream_lism.model.exclusions import Exclusions

BACKGROUND = [[f"left {n}", f"right {n}"] for n in range(10)] * 10
TRIPLE = [["a", "b", "c"]]


def random_holdings():
    rng = np.random.default_rng(0)
    moods = rng.random((3_000, 3)) < 0.3
    held = rng.random((3_000, 12)) < 0.1 + 0.5 * moods.repeat(4, axis=1)
    return held[held.sum(axis=1) > 1]


def model_of(rows, exclude=()):
    return Model(count_window(from_rows(rows)), Exclusions(exclude))


def weights_of(held, weight=1.0):
    """The fitted weights of columns of flags, and then their baselines."""
    items = [f"{n:02}" for n in range(held.shape[1])]
    baskets = from_rows([[items[n] for n in np.flatnonzero(row)] for row in held])
    model = Model(WindowCounts(baskets, np.full(len(baskets), weight)), Exclusions())
    rows = [model.row(item).weights for item in items]
    rows.append(dict(zip(model.assortment.items, model.assortment.baselines, strict=True)))
    return np.array([[row.get(item, 0) for item in items] for row in rows]) / 10_000


def exact_weights(held, weight=1.0):
    with_constant = np.c_[held, np.ones(len(held))]
    gram = weight * with_constant.T @ with_constant
    ridge = min(regression.RIDGE, (weight * len(held)) ** 0.5)
    inverse = np.linalg.inv(gram + np.diag(ridge + regression.DROPOUT * gram.diagonal()))
    return (np.eye(len(gram)) - inverse / inverse.diagonal())[:, :-1]


@pytest.mark.parametrize("dense_items", [0, 5, 100])
@pytest.mark.parametrize("weight", [1, 0.37])
def test_a_small_catalogue_gets_the_exact_ridge_regression(monkeypatch, dense_items, weight):
    monkeypatch.setattr(regression, "DENSE_ITEMS", dense_items)
    held = random_holdings()
    np.testing.assert_allclose(weights_of(held, weight), exact_weights(held, weight), atol=0.004)


def test_best_sellers_that_never_meet_get_their_negative_weight():
    held = random_holdings()
    held[:, 1] &= ~held[:, 0]
    held = held[held.sum(axis=1) > 1]
    exact = exact_weights(held)
    assert exact[0, 1] < -0.05
    np.testing.assert_allclose(weights_of(held), exact, atol=0.004)


def test_a_full_row_keeps_the_strongest_neighbours(monkeypatch):
    monkeypatch.setattr(regression, "MOST_NEIGHBOURS", 3)
    same_mood = np.kron(np.eye(3), np.ones((4, 4))) - np.eye(12)
    assert ((weights_of(random_holdings())[:12] > 0) == same_mood).all()


def test_a_large_catalogue_keeps_to_its_number_of_weights(monkeypatch):
    monkeypatch.setattr(regression, "MOST_WEIGHTS", 24)
    assert np.count_nonzero(weights_of(random_holdings())[:12]) == 24


@pytest.mark.parametrize(
    "rows",
    [
        TRIPLE,
        TRIPLE * 10,
        TRIPLE * 2 + [["x", "y"]] * 4,
        TRIPLE * 10 + BACKGROUND,
        [[*row, "bag"] for row in TRIPLE * 10 + BACKGROUND],
    ],
)
@pytest.mark.parametrize("method", ["auto", "paper"])
def test_a_cart_with_two_of_three_gets_the_third_first(rows, method):
    items = [suggestion.item for suggestion in LocalClient(rows, method=method).suggest(["a", "b"])]
    assert items[0] == "c"
    assert not {"a", "b"} & set(items)


def test_what_is_bought_alone_is_not_pushed_into_carts():
    rows = [["tea", "jam"]] * 6 + [["tea", "petrol"]] * 3 + BACKGROUND
    usual, with_petrol = (
        LocalClient(own).suggest(["tea"], 2) for own in (rows, rows + [["petrol"]] * 300)
    )
    assert [(s.item, s.score) for s in with_petrol] == [(s.item, s.score) for s in usual]


def test_excluded_items_leave_the_model():
    model = model_of(TRIPLE * 10, exclude=["b"])
    assert {item: list(row.weights) for item, row in model.rows()} == {"a": ["c"], "c": ["a"]}
    assert (model.row("b"), model.row("yeti"), model.assortment.items) == (None, None, ["a", "c"])


@pytest.mark.parametrize("rows", [[], [["a"], ["b"]]])
def test_no_pairs_give_no_weights(rows):
    model = model_of(rows, exclude=["z"])
    assert (list(model.rows()), list(model.substitutes)) == ([], [])
    assert len(model.assortment.popular.items) == len(rows)


def test_a_bundle_larger_than_a_row_keeps_sane_weights(monkeypatch):
    monkeypatch.setattr(regression, "DENSE_ITEMS", 0)
    bundle = [f"part {n}" for n in range(300)]
    model = model_of([bundle] * 200 + BACKGROUND)
    assert all(0 < sum(model.row(item).weights.values()) < 30_000 for item in bundle)


def with_shoppers(trips):
    rows = [items for _, items in trips] + BACKGROUND
    shoppers = [shopper for shopper, _ in trips] + [None] * len(BACKGROUND)
    return LocalClient(replace(from_rows(rows), shoppers=Labels.of(shoppers)))


@pytest.mark.slow
@pytest.mark.parametrize(("households", "published"), [(1, False), (2, False), (3, True)])
def test_nothing_rests_on_fewer_than_three_shoppers(households, published):
    shop = with_shoppers([(f"home {n % households}", ["gin", "razor"]) for n in range(12)])
    assert ("razor" in [s.item for s in shop.suggest(["gin"], 100)]) == published
    assert ("razor" in [s.item for s in shop.suggest([], 100)]) == published
    assert bool(shop.related("gin")) == published


def test_many_shoppers_outweigh_the_habit_of_a_few():
    habit = [(f"home {n % 3}", ["gin", "razor"]) for n in range(24)]
    shop = with_shoppers(habit + [(f"guest {n}", ["gin", "tonic"]) for n in range(12)])
    assert [s.item for s in shop.suggest(["gin"], 2)] == ["tonic", "razor"]


@pytest.mark.slow
def test_goes_with_is_said_only_of_linked_items():
    rng, items = random.Random(0), [f"item {n}" for n in range(30)]
    rows = [rng.sample(items, rng.randint(2, 8)) for _ in range(1_500)]
    rows = [
        row + ["tea", "jam", "scone"][: rng.randint(2, 3)] * (n % 9 == 0)
        for n, row in enumerate(rows)
    ]
    shop, said = LocalClient(rows), []
    for cart in [["tea"], ["tea", "item 1"], *rows[:30]]:
        for own in shop.suggest(cart):
            if not own.itemset and not own.fallback:
                said.append(own.reason.startswith("goes with"))
                assert {shop.explain(own.item, held).kept for held in own.because} == {said[-1]}
    assert any(said) and not all(said)
