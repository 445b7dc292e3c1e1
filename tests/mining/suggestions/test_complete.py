import pytest

from stream_lism.mining.suggestions.complete import complete
from stream_lism.mining.suggestions.weights import ItemWeights, Popular
from stream_lism.model.errors import InputError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Itemset, Link, Neighbour

ROWS = {
    "tea": ItemWeights(
        "Tea", {"jam": 1000, "milk": 3000, "scone": 900}, ("Jam", "Whole milk", "Scone")
    ),
    "scone": ItemWeights("Scone", {"jam": 2500, "tea": 800, "milk": -500, "bread": -10}),
}
POPULAR = Popular(("bread", "milk"), ("Bread", "Whole milk"), (0.4, 0.3), (2000, 500))


def itemset(*items):
    names = tuple(map(str.title, items))
    return Itemset("-".join(items), "cream tea", items, names, 0.5, 9, Link(items[:2], 0.4))


def suggested(cart, itemsets=(), exclude=(), top=10):
    return complete(cart, ROWS, itemsets, POPULAR, Exclusions(exclude), top)


def test_weights_and_baselines_add_up_and_best_sellers_fill_the_rest():
    found = suggested(["tea", "scone", "tea"])
    assert [(s.name, s.score, s.reason, s.because, s.fallback) for s in found] == [
        ("Jam", 0.35, "goes with Scone, Tea", ("scone", "tea"), False),
        ("Whole milk", 0.3, "goes with Tea", ("tea",), False),
        ("Bread", 0, "best-seller, in 40% of baskets", (), True),
    ]
    assert not found.notes
    assert suggested(["tea", "scone"], top=1) == found[:1]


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


def test_excluded_items_are_never_offered_and_call_for_nothing():
    itemsets = [itemset("tea", "scone", "cream")]
    found = suggested(["tea", "scone"], itemsets, exclude=["whole*", "Cream", "bread"])
    assert [s.item for s in found] == ["jam"]
    assert all(s.fallback for s in suggested(["tea"], exclude=["tea"]))


@pytest.mark.parametrize(("cart", "note"), [([], "cart is empty"), (["yeti"], "ignored: yeti")])
def test_the_fallback_is_labelled(cart, note):
    found = suggested(cart)
    assert [(s.item, s.fallback) for s in found] == [("bread", True), ("milk", True)]
    assert note in found.notes[0]


def test_nothing_left_to_suggest():
    found = suggested(["bread", "milk"])
    assert (found, found.notes[-1]) == ([], "There is no other item to suggest.")


def test_top_must_be_positive():
    with pytest.raises(InputError, match="top"):
        suggested(["tea"], top=0)


def test_a_member_that_stands_in_for_a_held_one_is_not_called_for():
    itemsets = [itemset("tea", "scone", "jam"), itemset("tea", "scone", "cream")]
    substitutes = {"tea": [Neighbour(item, item, 0.7) for item in ("jam", "milk")]}
    found = complete(["tea", "scone"], ROWS, itemsets, POPULAR, substitutes=substitutes)
    assert [s.item for s in found if not s.fallback] == ["cream", "milk"]
