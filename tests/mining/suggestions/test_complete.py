import random

import pytest

from stream_lism.mining.item_index import Entry
from stream_lism.mining.suggestions.allowed import Allowed
from stream_lism.mining.suggestions.array_scores import ArrayScores
from stream_lism.mining.suggestions.complete import Scores, complete
from stream_lism.mining.suggestions.weights import Assortment, ItemWeights, Popular
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Itemset, Link

ROWS = {
    "tea": ItemWeights({"jam": 1000, "milk": 3000, "scone": 900}, linked=1),
    "scone": ItemWeights({"jam": 2500, "tea": 800, "milk": -500, "bread": -10}, linked=2),
}
POPULAR = Popular(("bread", "milk"), ("Bread", "Whole milk"), (0.4, 0.3), (2000, 500))
SHOP = Assortment.of_popular(POPULAR, {item: item.title() for item in ("tea", "scone", "jam")})


def itemset(*items):
    names = tuple(map(str.title, items))
    return Itemset("-".join(items), "cream tea", items, names, 0.5, 9, Link(items[:2], 0.4))


def suggested(cart, itemsets=(), exclude=(), top=10, rows=ROWS, shop=SHOP):
    entries = [Entry(item, itemsets=itemsets, weights=rows.get(item)) for item in cart]
    allowed = Allowed(shop, [Exclusions(exclude)])
    plain, quick = (complete(entries, allowed, top, list, own) for own in (Scores, ArrayScores))
    assert plain == quick
    return plain


def test_weights_and_baselines_add_up_and_best_sellers_fill_the_rest():
    found = suggested(["tea", "scone", "tea"])
    assert [(s.name, s.score, s.reason, s.because, s.fallback) for s in found] == [
        ("Jam", 0.35, "goes with Scone, Tea", ("scone", "tea"), False),
        ("Whole milk", 0.3, "predicted from Tea", ("tea",), False),
        ("Bread", 0, "best-seller, in 40% of baskets", (), True),
    ]
    assert not found.notes
    assert suggested(["tea", "scone"], top=1) == found[:1]


@pytest.mark.parametrize("seed", range(20))
def test_scores_are_plain_sums_of_the_rows(seed):
    rng, items = random.Random(seed), [f"item {n:02}" for n in range(40)]
    baselines = tuple(rng.randint(-300, 900) for _ in range(5))
    popular = Popular(tuple(items[:5]), tuple(items[:5]), (0.1,) * 5, baselines)
    shop = Assortment.of_popular(popular, dict(zip(items, items, strict=True)))
    cart = rng.sample(items, 6)
    rows = {
        held: ItemWeights({b: rng.randint(-10_000, 10_000) for b in rng.sample(items, 12)})
        for held in cart
    }
    expected = {}
    for at, item in enumerate(items):
        own = [row.weights[item] for row in rows.values() if item in row.weights]
        score = sum(own) + (baselines[at] if at < 5 else 0)
        if item not in cart and score > 0 and max(own, default=0) > 0:
            expected[item] = score / 10_000
    found = [s for s in suggested(cart, top=40, rows=rows, shop=shop) if not s.fallback]
    assert [(s.item, s.score) for s in found] == sorted(expected.items(), key=lambda e: -e[1])
    for own in found:
        weights = {held: rows[held].weights.get(own.item, 0) for held in cart}
        best = sorted(filter(lambda held: weights[held] > 0, cart), key=weights.get)[::-1]
        assert own.because == tuple(best[:3])


def test_the_last_member_of_an_itemset_comes_first():
    first = suggested(["tea", "scone"], [itemset("tea", "scone", "cream")])[0]
    assert (first.name, first.reason) == ("Cream", "completes cream tea")
    assert (first.itemset, first.because) == ("tea-scone-cream", ("tea", "scone"))


def test_an_itemset_that_lacks_more_is_a_reason_but_no_promotion():
    first = suggested(["tea", "scone"], [itemset("tea", "scone", "jam", "cream")])[0]
    assert (first.item, first.score, first.reason) == ("jam", 0.35, "helps complete cream tea")


def test_overlapping_itemsets_leave_room_for_the_model():
    itemsets = [itemset("tea", "scone", f"cake {n}") for n in range(10)]
    assert [s.item for s in suggested(["tea", "scone"], itemsets)][2:4] == ["cake 2", "jam"]


def test_excluded_items_are_never_offered():
    itemsets = [itemset("tea", "scone", "cream")]
    found = suggested(["tea", "scone"], itemsets, exclude=["whole*", "Cream", "bread"])
    assert [s.item for s in found] == ["jam"]


@pytest.mark.parametrize(("cart", "note"), [([], "cart is empty"), (["yeti"], "ignored: yeti")])
def test_the_fallback_is_labelled(cart, note):
    found = suggested(cart)
    assert [(s.item, s.fallback) for s in found] == [("bread", True), ("milk", True)]
    assert note in found.notes[0]


def test_nothing_left_to_suggest():
    found = suggested(["bread", "milk"])
    assert (found, found.notes[-1]) == ([], "There is no other item to suggest.")


def test_an_alternative_to_a_held_item_is_not_suggested():
    rows = ROWS | {"tea": ItemWeights(ROWS["tea"].weights, instead=("jam",))}
    itemsets = [itemset("tea", "scone", "jam"), itemset("tea", "scone", "cream")]
    found = suggested(["tea", "scone"], itemsets, rows=rows)
    assert [s.item for s in found] == ["cream", "milk", "bread"]
