from dataclasses import replace

import msgspec
import numpy as np
import pytest

from stream_lism import LocalClient
from stream_lism.baskets.packing import from_rows
from stream_lism.counts.pairs import count
from stream_lism.counts.window import count_window
from stream_lism.mining.suggestions import regression
from stream_lism.mining.suggestions.fit import fit_model
from stream_lism.mining.suggestions.weights import ItemWeights, Popular
from stream_lism.model.exclusions import Exclusions

BACKGROUND = [[f"left {n}", f"right {n}"] for n in range(10)] * 10
TRIPLE = [["a", "b", "c"]]


def random_holdings():
    rng = np.random.default_rng(0)
    moods = rng.random((3_000, 3)) < 0.3
    held = rng.random((3_000, 12)) < 0.1 + 0.5 * moods.repeat(4, axis=1)
    return held[held.any(axis=1)]


def counts_of(held):
    return count(from_rows([[f"{n:02}" for n in np.flatnonzero(row)] for row in held]))


@pytest.mark.parametrize("dense_items", [0, 5, 100])
@pytest.mark.parametrize("weight", [1, 0.37])
def test_a_small_catalogue_gets_the_exact_ridge_regression(monkeypatch, dense_items, weight):
    monkeypatch.setattr(regression, "DENSE_ITEMS", dense_items)
    held = random_holdings()
    with_constant = np.c_[held, np.ones(len(held))]
    gram = weight * with_constant.T @ with_constant
    ridge = min(regression.RIDGE, (weight * len(held)) ** 0.5)
    inverse = np.linalg.inv(gram + np.diag(ridge + regression.DROPOUT * gram.diagonal()))
    exact = np.eye(13) - inverse / inverse.diagonal()

    fitted = regression.regress(counts_of(held).scaled(weight), np.ones(12, bool))
    np.testing.assert_allclose(fitted.weights.toarray(), exact[:12, :12], atol=0.004)
    np.testing.assert_allclose(fitted.baselines, exact[12, :12], atol=0.004)


def test_a_full_row_keeps_the_strongest_neighbours(monkeypatch):
    monkeypatch.setattr(regression, "MOST_NEIGHBOURS", 3)
    weights = regression.regress(counts_of(random_holdings()), np.ones(12, bool)).weights
    same_mood = np.kron(np.eye(3), np.ones((4, 4))) - np.eye(12)
    assert ((weights.toarray() > 0) == same_mood).all()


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
def test_a_cart_with_two_of_three_gets_the_third_first(rows):
    items = [suggestion.item for suggestion in LocalClient(rows).suggest(["a", "b"])]
    assert items[0] == "c"
    assert not {"a", "b"} & set(items)


def test_excluded_items_leave_the_model():
    model = fit_model(count_window(from_rows(TRIPLE * 10)), Exclusions(["b"]))
    assert {item: list(row.weights) for item, row in model.rows()} == {"a": ["c"], "c": ["a"]}
    assert (model.row("b"), model.row("yeti"), model.popular.items) == (None, None, ("a", "c"))


def test_rows_carry_names_and_survive_json():
    model = fit_model(count_window(replace(from_rows(TRIPLE), names={"a": "Ale"})))
    row = model.row("b")
    assert dict(zip(row.weights, row.names, strict=True)) == {"a": "Ale", "c": "c"}
    assert (model.row("a").name, model.row("a").names) == ("Ale", ())
    assert msgspec.json.decode(msgspec.json.encode(row), type=ItemWeights) == row
    assert msgspec.json.decode(msgspec.json.encode(model.popular), type=Popular) == model.popular


@pytest.mark.parametrize("rows", [[], [["a"], ["b"]]])
def test_no_pairs_give_no_weights(rows):
    model = fit_model(count_window(from_rows(rows)), Exclusions(["z"]))
    assert [row.weights for _, row in model.rows()] == [{}] * len(rows)


def test_a_bundle_larger_than_a_row_keeps_sane_weights(monkeypatch):
    monkeypatch.setattr(regression, "DENSE_ITEMS", 0)
    bundle = [f"part {n}" for n in range(300)]
    model = fit_model(count_window(from_rows([bundle] * 200 + BACKGROUND)))
    assert all(0 < sum(model.row(item).weights.values()) < 30_000 for item in bundle)
