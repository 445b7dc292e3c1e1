"""The default method: its statistics against reference code, and what it finds."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.sparse import random_array

from stream_lism.baskets.packing import from_rows
from stream_lism.counts.window import count_window
from stream_lism.mining.links import chance, edges, evidence
from stream_lism.mining.links import two_hop as paths
from stream_lism.mining.links.evidence import benjamini_hochberg
from stream_lism.mining.pipeline import mine_counts
from stream_lism.settings.mining import MiningSettings
from tests.mining.explaining import explained
from tests.mining.shops import holding, intents_of, mine, sets_of, shop

INTENTS = intents_of(20)
ROWS = shop(INTENTS, 1500)


def test_surprise_is_a_tight_and_safe_poisson_tail():
    counts = np.arange(1, 150)[:, None]
    expected = counts / np.array([2, 3, 10, 50])
    gap = -stats.poisson.logsf(counts - 1, expected) - chance.surprise(counts, expected, np.log)
    assert gap.min() >= 0 and gap.max() < np.log(1.1)


@pytest.mark.parametrize("seed", range(5))
def test_the_cut_is_benjamini_and_hochbergs(seed):
    chances = np.random.default_rng(seed).random(300) ** (1 + 2 * seed)
    least = benjamini_hochberg(-np.log(chances), 1000)
    adjusted = stats.false_discovery_control(np.r_[chances, np.ones(700)])[:300]
    assert ((-np.log(chances) >= least) == (adjusted <= 0.05)).all()


def test_correlation_is_pearsons():
    a, b = np.random.default_rng(0).random((2, 200)) < [[0.3], [0.1]]
    b |= a
    phi = chance.correlation((a & b).sum(), (a.sum(), b.sum()), 200)
    assert phi == pytest.approx(np.corrcoef(a, b)[0, 1])


def test_links_are_the_pairs_that_beat_both_kinds_of_chance():
    baskets = from_rows(shop(intents_of(40), 400))
    held = np.array([[item in row for item in baskets.items] for row in map(set, baskets)], float)
    counts = held.T @ held
    alone = counts.diagonal().copy()
    np.fill_diagonal(counts, 0)
    margins = counts.sum(0)
    expected = np.maximum(np.outer(margins, margins) / counts.sum(), np.outer(alone, alone) / 400)
    a, b = np.triu_indices(len(alone), 1)
    seen, expected = counts[a, b], expected[a, b]
    tails = np.where((seen >= 3) & (seen >= 2 * expected), stats.poisson.sf(seen - 1, expected), 1)
    phi = np.corrcoef(held.T)[a, b]
    tight = (seen >= 5) & (phi >= 0.6)
    tails[tight] = np.minimum(tails, stats.norm.sf(phi * 400**0.5))[tight]

    def passing(rate):
        at = stats.false_discovery_control(tails) <= rate
        return {(baskets.items[i], baskets.items[j]) for i, j in zip(a[at], b[at], strict=True)}

    graph = mine_counts(count_window(baskets), MiningSettings()).graph()
    assert set() < passing(0.045) <= {tuple(sorted(e)) for e in graph.edges} <= passing(0.05)


def test_rows_are_cut_to_their_strongest_entries(monkeypatch):
    monkeypatch.setattr(paths, "MOST_NEIGHBOURS", 5)
    matrix = random_array((30, 30), density=0.2, format="csr", rng=0)
    dense = matrix.toarray()
    expected = np.where(dense >= np.sort(dense)[:, [-5]], dense, 0)
    assert (expected != dense).any() and (paths.strongest(matrix).toarray() == expected).all()


def test_planted_intents_are_found_best_first():
    mined = mine(ROWS)
    assert sets_of(mined) == set(map(frozenset, INTENTS))
    scores = [itemset.score for itemset in mined.itemsets]
    assert scores == sorted(scores, reverse=True) and 0 < scores[-1] < scores[0] < 1


def test_an_item_may_belong_to_several_intents():
    intents = [[*intent, "lemon"] for intent in INTENTS[:3]] + INTENTS[3:]
    mined = mine(shop(intents, 4000))
    assert sets_of(mined) == set(map(frozenset, intents))
    assert [itemset.items[-1] for itemset in holding(mined, "lemon")] == ["lemon"] * 3


def test_a_large_intent_that_stands_alone_is_kept_whole():
    large = [f"large{i}" for i in range(28)]
    assert frozenset(large) in sets_of(mine(shop([large, *intents_of(60)], 4000)))


def test_an_only_intent_does_not_erase_itself():
    intents = [INTENTS[0]] + [[f"single{i}"] for i in range(30)]
    assert sets_of(mine(shop(intents, 1500))) == {frozenset(INTENTS[0])}


def test_nothing_is_found_in_noise():
    rng = random.Random(0)
    weights = [1 / rank for rank in range(1, 301)]
    rows = [rng.choices(range(300), weights, k=rng.choice([2, 5, 25])) for _ in range(4000)]
    itemsets = mine(rows).itemsets
    assert not itemsets and "evidence" in itemsets.notes[0]


def test_no_two_itemsets_are_near_copies():
    ring = [[f"item{(3 * i + j) % 150}" for j in range(8)] for i in range(50)]
    found = sets_of(mine(shop(ring, 3000)))
    assert len(found) > 10
    assert all(2 * len(a & b) < len(a | b) for a, b in itertools.combinations(found, 2))


def test_neither_order_nor_slicing_changes_the_result(monkeypatch):
    expected = mine(ROWS)
    profiles = dict(expected.profiles())
    monkeypatch.setattr(edges, "PAIRS_AT_ONCE", 333)
    monkeypatch.setattr(paths, "PATHS_AT_ONCE", 100)
    sliced = mine(ROWS[::-1])
    assert sliced.itemsets == expected.itemsets and dict(sliced.profiles()) == profiles


def test_members_come_from_counts_that_may_be_fractional():
    view = count_window(from_rows(ROWS))
    decayed = replace(view, weights=np.full(len(view.whole), 0.77))
    assert sets_of(mine_counts(decayed, MiningSettings())) == set(map(frozenset, INTENTS))


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_an_excluded_item_might_never_have_been_sold(method):
    without = [[item for item in row if not item.endswith("-0")] for row in ROWS]
    excluded, expected = mine(ROWS, method=method, exclude=["*-0"]), mine(without, method=method)
    assert excluded.itemsets and excluded.itemsets == expected.itemsets
    assert explained(excluded, "intent1-1", "intent1-2") == explained(
        expected, "intent1-1", "intent1-2"
    )


def test_thresholds_that_are_given_still_apply():
    assert not mine(ROWS, min_count=200).itemsets
    assert not mine(ROWS, min_consistency=0.9).itemsets
    assert "min_size" in mine(ROWS, min_size=6).itemsets.notes[0]


def test_bulk_orders_are_mined_only_when_they_are_the_business():
    orders = [[f"pallet{i % 8}-{j}" for j in range(101)] for i in range(80)]
    few, many = mine(ROWS + orders), mine(ROWS[:100] + orders)
    assert not holding(few, "pallet0-0") and "restocking" in few.itemsets.notes[0]
    assert "pallet0-0" in few.names
    assert many.calibration.with_bulk and explained(many, "pallet0-0", "pallet0-1").kept


def test_past_the_limit_on_links_the_best_proven_stay(monkeypatch):
    view = count_window(from_rows(ROWS))
    whole = mine_counts(view, MiningSettings())
    monkeypatch.setattr(evidence, "MOST_LINKS", 30)
    cut = mine_counts(view, MiningSettings())
    assert cut.graph().number_of_edges() == 30 < whole.graph().number_of_edges()
    assert cut.calibration.min_surprise > whole.calibration.min_surprise
    assert (cut.truncated, whole.truncated) == (True, False)
    assert "most evidence" in cut.itemsets.notes[0]
