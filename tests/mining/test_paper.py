"""Each stage of the paper's method against a few obvious lines of reference code."""

import itertools
import math
import random
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import random_array

from stream_lism.baskets.packing import from_rows
from stream_lism.counts.ledger import Ledger, ThinnedDay
from stream_lism.counts.pairs import count
from stream_lism.counts.window import count_window
from stream_lism.mining import paper
from stream_lism.mining.itemsets import maximal_cliques as cliques
from stream_lism.mining.itemsets import support
from stream_lism.mining.links import edges
from stream_lism.mining.pipeline import mine_counts
from stream_lism.settings.mining import MiningSettings
from tests.mining.explaining import explained
from tests.mining.shops import BACKGROUND, intents_of, mine, sets_of, shop


def equation(measure, joint, a, b):
    pmi = max(0, math.log(joint / (a * b)))
    return {
        "cosine": joint / math.sqrt(a * b),
        "jaccard": joint / (a + b - joint),
        "pmi": pmi,
        "npmi": pmi / -math.log(joint) if joint < 1 else 1,
    }[measure]


def reference(rows, measure, min_count, threshold, smoothing):
    """The consistencies of each round, and its Q."""
    counts = Counter(p for row in rows for p in itertools.combinations(sorted(set(row)), 2))
    kept = {pair: n for pair, n in counts.items() if n >= min_count}
    others = len({item for row in rows for item in row}) - 1
    rounds, quality = [], []
    while kept:
        total = sum(kept.values()) + smoothing * others * (others + 1) / 2
        alone = Counter()
        for pair, n in kept.items():
            alone.update(dict.fromkeys(pair, n))
        chance = {item: (n + smoothing * others) / total for item, n in alone.items()}
        joint = {pair: (n + smoothing) / total for pair, n in kept.items()}
        rounds.append({p: equation(measure, joint[p], chance[p[0]], chance[p[1]]) for p in kept})
        quality.append(2 * sum(joint[pair] * rounds[-1][pair] for pair in kept))
        if min(rounds[-1].values()) > threshold:
            return rounds, quality
        kept = {pair: n for pair, n in kept.items() if rounds[-1][pair] > threshold}
    return [*rounds, {}], quality


@pytest.mark.parametrize("seed", [0, 2])
@pytest.mark.parametrize("smoothing", [0, 0.05])
@pytest.mark.parametrize(
    ("measure", "threshold"),
    [("npmi", 0.053), ("pmi", 0.21), ("cosine", 0.071), ("jaccard", 0.037)],
)
def test_every_stage_follows_the_equations(monkeypatch, measure, threshold, smoothing, seed):
    monkeypatch.setattr(edges, "PAIRS_AT_ONCE", 700)
    monkeypatch.setattr(support, "AT_ONCE", 500)
    rows, min_count = shop(intents_of(12), 200, seed), 2 + seed
    rounds, quality = reference(rows, measure, min_count, threshold, smoothing)
    links = rounds[-1]
    mined = mine(
        rows,
        method="paper",
        measure=measure,
        min_count=min_count,
        min_consistency=threshold,
        smoothing=smoothing,
    )

    found = {tuple(sorted(e)): w for *e, w in mined.graph().edges(data="weight")}
    assert links and found == pytest.approx(links, abs=1e-6)
    assert mined.quality == pytest.approx(quality)
    assert sets_of(mined) == set(map(frozenset, nx.find_cliques(nx.Graph(list(links)))))
    assert len(mined.itemsets) == len(sets_of(mined))
    baskets = list(map(set, rows))
    for itemset in mined.itemsets:
        inner = {pair: links[pair] for pair in itertools.combinations(sorted(itemset.items), 2)}
        central = [sum(v for p, v in inner.items() if item in p) for item in itemset.items]
        assert itemset.support == sum(basket.issuperset(itemset.items) for basket in baskets)
        assert itemset.score == pytest.approx(sum(inner.values()) / len(inner), abs=1e-6)
        assert inner[itemset.weakest_pair.items] == pytest.approx(min(inner.values()))
        assert all(a >= b - 1e-9 for a, b in itertools.pairwise(central))
    for pair in list(rounds[0])[::40]:
        told = explained(mined, *pair)
        assert told.consistency_before == pytest.approx(rounds[0][pair], abs=1e-6)
        assert told.kept == (pair in links)
        assert told.stage == ("denoising" if rounds[0][pair] > threshold else "consistency")


@pytest.mark.parametrize("wedges", [0, 1000])
@pytest.mark.parametrize("density", [0, 0.03, 0.15, 0.5])
def test_peeling_changes_no_clique(monkeypatch, density, wedges):
    monkeypatch.setattr(cliques, "MOST_WEDGES_PER_EDGE", wedges)
    monkeypatch.setattr(cliques, "WEDGES_AT_ONCE", 50)
    pairs = np.array(nx.gnp_random_graph(40, density, seed=1).edges, np.int32).reshape(-1, 2)
    given = edges.Edges(40, pairs[:, 0], pairs[:, 1], *np.ones((2, len(pairs))))
    found, cut_short = cliques.maximal_cliques(given, range(2, 99), 10**6, lambda: False)
    expected = nx.find_cliques(nx.Graph(pairs.tolist()))
    assert sorted(map(sorted, found)) == sorted(map(sorted, expected)) and not cut_short


@pytest.mark.parametrize("density", [0, 0.02, 0.4, 1])
def test_look_ups_equal_indexing(density):
    matrix = random_array((30, 70), density=density, format="csr", rng=1)
    matrix.sort_indices()
    assert (edges.values_at(matrix, *np.indices(matrix.shape)) == matrix.toarray()).all()


def knot():
    """Twenty groups of three in which every cross-group pair is an edge: 3.5 billion cliques."""
    items = [(group, f"{group}-{i}") for group in range(20) for i in range(3)]
    return [[a, b] for (g, a), (h, b) in itertools.combinations(items, 2) if g != h]


def test_too_many_cliques_end_at_the_budget_of_number(monkeypatch):
    monkeypatch.setattr(paper, "CLIQUES_TO_CHOOSE_FROM", 500)
    mined = mine(
        [*knot(), ["tea", "jam", "scone", "cream"]],
        method="paper",
        measure="cosine",
        min_count=1,
        min_consistency=0,
        max_itemsets=50,
    )
    assert mined.truncated and "truncated" in mined.itemsets.notes[0]
    assert [len(itemset.items) for itemset in mined.itemsets] == [4] + [20] * 49


def test_too_many_cliques_end_at_the_budget_of_time():
    settings = MiningSettings(method="paper", measure="cosine", min_count=1, min_consistency=0)
    mined = mine_counts(count_window(from_rows(knot())), settings, clock=itertools.count().__next__)
    assert mined.truncated and len(mined.itemsets) == settings.max_seconds + 1


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_a_limit_keeps_the_best(method):
    rows = shop(intents_of(12), 600)
    mined = mine(rows, method=method, max_itemsets=3)
    assert mined.itemsets == mine(rows, method=method).itemsets[:3]
    assert mined.truncated and "max_itemsets" in mined.itemsets.notes[0]


def test_consistency_must_be_strictly_above_its_threshold():
    assert len(mine(BACKGROUND, method="paper", measure="cosine").itemsets) == 10
    assert not mine(BACKGROUND, method="paper", measure="jaccard", min_consistency=1).itemsets


def test_a_logical_itemset_may_have_no_support():
    mined = mine(BACKGROUND + [["a", "b"], ["b", "c"], ["a", "c"]] * 10, method="paper", min_size=3)
    assert [(s.items, s.support) for s in mined.itemsets] == [(("a", "b", "c"), 0)]


def test_support_from_a_sample_is_scaled_and_flagged():
    rows = BACKGROUND + [["tea", "jam"]] * 40
    sample = [row for row in random.Random(0).sample(rows, 35) if "left3" not in row]
    day = ThinnedDay(0, False, count(from_rows(rows)), from_rows(sample), 0.25)
    view = count_window(Ledger(from_rows([]), [day]))
    itemsets = mine_counts(view, MiningSettings(method="paper")).itemsets
    assert len(itemsets) == 11 and "estimated" in itemsets.notes[0]
    for itemset in itemsets:
        assert itemset.estimated
        assert itemset.support == 4 * sum(set(row) == set(itemset.items) for row in sample)
