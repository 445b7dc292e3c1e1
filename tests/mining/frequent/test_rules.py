import random
import re
from fractions import Fraction
from itertools import permutations

import msgspec
import pytest

from stream_lism.baskets.packing import from_rows
from stream_lism.mining.frequent import rules as rules_module
from stream_lism.mining.frequent.rules import association_rules
from stream_lism.model.errors import InputError
from tests.mining.frequent import brute_force

COLAS = from_rows([["cola A", "crisps"]] * 5 + [["cola B", "crisps"]] * 5)


def found(rows, *thresholds, **options):
    rules = association_rules(from_rows(rows), *thresholds, **options)
    supports = {(r.if_, r.then): (r.support, r.if_support, r.then_support) for r in rules}
    assert len(supports) == len(rules)
    return supports


@pytest.mark.slow
@pytest.mark.parametrize("support_of", ["both", "left"])
def test_equals_brute_force_with_thresholds_on_the_edge(support_of):
    for seed in range(80):
        rng, rows = random.Random(seed), brute_force.random_baskets(seed)
        splits = brute_force.splits(rows)
        measures = {
            rule: (
                both if support_of == "both" else left,
                Fraction(both, left),
                Fraction(both * len(rows), left * right),
                abs(Fraction(both, left) - Fraction(right, len(rows))),
            )
            for rule, (both, left, right) in splits.items()
        }
        edge = rng.choice([*measures.values(), (1, 0, 0, 0)])
        edge = edge if seed % 3 == 0 else (*edge[:2], 0, 0)
        support, confidence, lift, interest = map(float, edge)
        assert found(
            rows, support, confidence, support_of=support_of, min_lift=lift, min_interest=interest
        ) == {
            rule: splits[rule]
            for rule, values in measures.items()
            if all(value >= least for value, least in zip(values, edge, strict=True))
        }


def test_negative_rules_equal_brute_force(monkeypatch):
    monkeypatch.setattr(rules_module, "PAIRS_AT_ONCE", 12)
    total = 0
    for seed in range(80):
        rows = brute_force.random_baskets(seed)
        supports, interest = brute_force.supports_of(rows), Fraction(seed % 3, 50)
        items = [items for items, count in supports.items() if len(items) == 1 and count >= 2]
        expected = {
            (a, b): (both, supports[a], supports[b])
            for a, b in permutations(items, 2)
            for both in [supports[tuple(sorted(a + b))]]
            for shortfall in [Fraction(supports[b], len(rows)) - Fraction(both, supports[a])]
            if shortfall > 0 and shortfall >= interest and 2 * both <= supports[a]
        }
        assert found(rows, 2, 0.5, negative=True, min_interest=float(interest)) == expected
        total += len(expected)
    assert total > 50


def test_items_that_never_meet_make_a_negative_rule():
    rule = association_rules(COLAS, 5, 1, negative=True)[0]
    assert msgspec.to_builtins(rule) == {
        "if": ("cola A",),
        "then": ("cola B",),
        "if_names": ("cola A",),
        "then_names": ("cola B",),
        "support": 0,
        "if_support": 5,
        "then_support": 5,
        "confidence": 0.0,
        "interest": -0.5,
        "lift": 0.0,
        "negative": True,
        "estimated": False,
    }


def test_max_size_counts_both_sides():
    assert len(found([["a", "b", "c"]], 1, max_size=2)) == 6


@pytest.mark.parametrize("negative", [False, True])
def test_an_explosion_is_refused_with_a_threshold_that_works(negative):
    rng = random.Random(2)
    baskets = from_rows([{int(rng.paretovariate(0.5)) for _ in range(8)} for _ in range(2_000)])
    with pytest.raises(InputError, match="too many") as refusal:
        association_rules(baskets, 2, negative=negative, limit=500)
    workable = int(re.search(r"of (\d+) works", str(refusal.value))[1])
    assert 0 < len(association_rules(baskets, workable, negative=negative, limit=500)) <= 500


def test_a_sample_scales_supports_and_not_measures():
    rule = association_rules(COLAS, 50, 1, sample=0.1)[0]
    assert (rule.support, rule.then_support, rule.lift, rule.estimated) == (50, 100, 1, True)


@pytest.mark.parametrize("negative", [False, True])
@pytest.mark.parametrize("baskets", [COLAS, from_rows([])])
def test_an_empty_result_says_why(baskets, negative):
    rules = association_rules(baskets, 11, negative=negative)
    assert "No rule" in rules.notes[0]
    assert rules.to_polars().shape == rules.to_pandas().shape == (0, 15)


@pytest.mark.parametrize(
    "options",
    [
        {"min_confidence": 80},
        {"min_interest": -0.1},
        {"min_lift": float("nan")},
        {"support_of": "right"},
        {"max_size": 1},
        {"negative": True, "min_lift": 2},
    ],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(InputError):
        association_rules(COLAS, 1, **options)
