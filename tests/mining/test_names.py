"""Names that tell itemsets apart, and stay."""

from msgspec.structs import replace

from tests.mining.shops import BACKGROUND, holding, mine

CORE = ["a", "b + c", "d"]
FIRST, SECOND = ([f"{side}{n}" for n in range(12)] for side in "xy")


def baskets(first, second):
    """Two intents whose most central members are the same three."""
    rows = BACKGROUND * 200
    for own, times in ((FIRST, first), (SECOND, second)):
        rows += [[*CORE, one, other] for one in own for other in own if one < other] * times
    return rows + [[item] for item in FIRST + SECOND] * 20


def test_the_lesser_of_two_itemsets_is_named_by_what_sets_it_apart():
    mined = mine(baskets(12, 8))
    better, lesser = holding(mined, "a")
    assert list(better.items[:3]) == list(lesser.items[:3]) == CORE
    assert better.name == "a + b + c + d + 12 more"
    assert lesser.name == " + ".join([*lesser.items[3:6], "12 more"])


def test_published_names_stay_whichever_itemset_is_the_better():
    rows = baskets(12, 8)
    better, lesser = holding(mine(rows), "a")
    swapped = [
        replace(better, name=" + ".join([*better.items[3:6], "12 more"])),
        replace(lesser, name=better.name),
    ]
    assert holding(mine(rows, previous=swapped), "a") == swapped


def test_a_published_name_that_resembles_a_better_one_gives_way():
    rows = baskets(12, 8)
    better, lesser = holding(mine(rows), "a")
    alike = [better, replace(lesser, name=better.name)]
    assert holding(mine(rows, previous=alike), "a") == [better, lesser]
