import random
from dataclasses import replace

import pytest

from stream_lism import LocalClient
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.packing import from_rows
from stream_lism.mining.neighbours import shoppers
from tests.mining.shops import BACKGROUND, intents_of, shop

KINDS = 20


def trips(seed=0):
    """Each shopper likes a few kinds, and takes any of a kind's three brands.

    Everyone buys pasta with sauce now and then, and some shop five times as often as others.
    """
    rng, made = random.Random(seed), []
    for shopper in range(400):
        liked = rng.sample(range(KINDS), 3)
        for _ in range(rng.choice([3, 6, 15])):
            items = [f"kind {kind}/{rng.choice('abc')}" for kind in liked if rng.random() < 0.5]
            items += ["pasta", "sauce"] * (rng.random() < 0.08) + [f"stray {rng.randrange(60)}"]
            made.append((f"shopper {shopper}", items))
    return made


TRIPS = trips()


def client(made=TRIPS, known=True, **columns):
    who = Labels.of(shopper for shopper, _ in made) if known else None
    return LocalClient(replace(from_rows([items for _, items in made]), shoppers=who, **columns))


def found(answers, item):
    return {own.item for own in answers.substitutes(item)}


def brands(kind):
    return {f"kind {kind}/{brand}" for brand in "abc"}


@pytest.fixture(scope="module")
def grocer():
    return client()


def test_what_the_same_shoppers_buy_on_other_trips_is_a_substitute(grocer):
    for kind in range(KINDS):
        first_two = {own.item for own in grocer.substitutes(f"kind {kind}/a", 2)}
        assert first_two == brands(kind) - {f"kind {kind}/a"}


def test_neither_a_complement_nor_what_heavy_shoppers_buy_is_one(grocer):
    assert "sauce" in [own.item for own in grocer.related("pasta")]
    assert not grocer.substitutes("pasta")
    assert "pasta has no clear substitute" in grocer.substitutes("pasta").notes[0]
    assert not any(grocer.substitutes(f"stray {n}") for n in range(60))


def test_each_tells_how_many_of_the_items_shoppers_buy_it(grocer):
    def buyers(item):
        return {shopper for shopper, items in TRIPS if item in items}

    for item in brands(0) | brands(7):
        for own in grocer.substitutes(item):
            assert own.shoppers == len(buyers(item) & buyers(own.item))
            assert own.share == pytest.approx(own.shoppers / len(buyers(item)), abs=1e-4)


def test_a_sample_of_shoppers_finds_them_whatever_the_order_of_baskets(monkeypatch, grocer):
    whole = grocer.substitutes("kind 3/a")
    monkeypatch.setattr(shoppers, "MOST_IN_PANEL", 25)
    sampled = client().substitutes("kind 3/a")
    assert sampled != whole
    assert {(s.item, s.shoppers) for s in sampled} == {(s.item, s.shoppers) for s in whole}
    assert client(random.Random(1).sample(TRIPS, len(TRIPS))).substitutes("kind 3/a") == sampled


def test_past_the_budget_only_the_most_bought_items_are_worked_out(monkeypatch, grocer):
    monkeypatch.setattr(shoppers, "LEAST_STEPS", 70_000)
    monkeypatch.setattr(shoppers, "STEPS_PER_LINE", 0)
    limited, items = client(), [item for kind in range(KINDS) for item in brands(kind)]
    answered = [item for item in items if limited.substitutes(item)]
    assert 0 < len(answered) < len(items)
    assert all(limited.substitutes(item) == grocer.substitutes(item) for item in answered)


def test_two_shoppers_prove_nothing():
    secret = [(f"pair {n % 2}", [item]) for n in range(20) for item in ("gin", "rum")]
    assert not client(TRIPS + secret).substitutes("gin")


def test_without_shoppers_or_categories_there_is_no_guess():
    anonymous = client(known=False)
    assert not any(anonymous.substitutes(item) for kind in range(KINDS) for item in brands(kind))


def test_a_category_bounds_them_and_stands_in_where_nothing_is_proven():
    types = {"kind 0/a": "tea", "kind 0/b": "tea", "kind 0/c": "coffee", "new tea": "tea"}
    answers = client(categories={"type": types})
    assert [(s.item, s.fallback) for s in answers.substitutes("kind 0/a")] == [("kind 0/b", False)]
    assert not answers.substitutes("kind 0/c")
    fallbacks = answers.substitutes("new tea")
    assert {(s.item, s.fallback) for s in fallbacks} == {("kind 0/a", True), ("kind 0/b", True)}


def test_a_broad_category_is_no_reason():
    answers = client(categories={"department": {f"stray {n}": "grocery" for n in range(60)}})
    assert not answers.substitutes("stray 1")


def test_brands_with_the_same_links_that_never_meet_need_no_shoppers():
    rng = random.Random(0)
    rows = shop(intents_of(20), 1500)
    answers = LocalClient(
        [[i + rng.choice("ab") if i.endswith("-0") else i for i in r] for r in rows]
    )
    for intent in range(20):
        assert found(answers, f"intent{intent}-0a") == {f"intent{intent}-0b"}
        assert not found(answers, f"intent{intent}-1")


def test_one_common_neighbour_is_enough_only_within_a_category():
    rows = BACKGROUND + [["burger", "pickles"], ["burger", "ketchup"], ["burger", "relish"]] * 10
    assert not LocalClient(rows).substitutes("pickles")
    categories = {"type": {"pickles": "pickled", "relish": "pickled", "ketchup": "sauce"}}
    [only] = LocalClient(replace(from_rows(rows), categories=categories)).substitutes("pickles")
    assert (only.item, only.fallback, only.shoppers) == ("relish", False, None)


def test_baskets_drawn_at_random_have_none():
    rng = random.Random(0)
    answers = client([(f"s{rng.randrange(300)}", rng.sample(range(300), 6)) for _ in range(3000)])
    assert sum(bool(answers.substitutes(item)) for item in range(300)) <= 3
