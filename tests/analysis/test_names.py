from dataclasses import replace

import pytest

from stream_lism.analysis.names import Namer, shared_words
from stream_lism.baskets.packing import from_rows
from tests.analysis.grocer import itemset

# Each product's category, type, brand and name.
PRODUCTS = {
    **{f"k{n}": ("DRINK MIXES", "SOFT DRINK POWDER", "Kool", None) for n in range(15)},
    **{f"w{n}": ("DRINK MIXES", "SOFT DRINK POWDER", "Wyler", None) for n in range(15)},
    "t1": ("DRINK MIXES", "ICED TEA", "Kool", None),
    "k99": ("MISFILED", "SOFT DRINK POWDER", "Kool", None),
    "s1": ("MEXICAN", "SHELLS", "Paso", None),
    "s2": ("MEXICAN", "SHELLS", "Paso", None),
    "b1": ("BEEF", "LEAN", "Farm", None),
    **{f"y{n}": ("DAIRY", "YOGURT", "Skyr", f"Skyr Pot {n}0g") for n in range(3)},
}
BASKETS = replace(
    from_rows([list(PRODUCTS)]),
    categories={
        name: {item: row[at] for item, row in PRODUCTS.items()}
        for at, name in enumerate(["category", "type"])
    },
    properties={"brand": {item: row[2] for item, row in PRODUCTS.items()}},
)
NAMER = Namer(BASKETS.categories, BASKETS.properties)
KOOL, WYLER = ([f"{letter}{n}" for n in range(15)] for letter in "kw")


def named(groups, previous=None):
    found = [
        itemset(id, items, [PRODUCTS[item][3] or item for item in items])
        for id, items in groups.items()
    ]
    return dict(zip(groups, NAMER.names(found, previous or {}), strict=True))


@pytest.mark.parametrize(
    ("items", "kind", "name"),
    [
        (KOOL, "range", "Soft drink powder, 15 variants"),
        ([*KOOL, "s1"], "range", "Soft drink powder, 15 variants + Shells"),
        (["k1", "k99"], "range", "Soft drink powder, 2 variants"),
        (["k1", "t1"], "range", "Drink mixes, 2 variants"),
        (["y0", "y1", "y2"], "range", "Skyr Pot, 3 variants"),
        (["s1", "s2", "b1"], "mission", "Shells + Lean beef"),
    ],
)
def test_an_itemset_is_named_by_what_its_members_share_or_by_their_types(items, kind, name):
    assert NAMER.kind(items) == kind
    assert named({"a": items}) == {"a": name}


def test_a_kind_needs_two_members_with_a_category():
    assert NAMER.kind(["s1", "new"]) is None
    assert NAMER.kind(["s1", "b1", "new"]) == "mission"


def test_names_are_distinct_and_outlast_a_change_of_rank():
    first = named({"kool": KOOL, "wyler": WYLER})
    assert first["wyler"] == "Soft drink powder (Wyler), 15 variants"
    assert named({"wyler": WYLER, "kool": KOOL}, first) == first
    alike = named({str(n): KOOL[n : n + 2] for n in range(14)})
    assert len(set(alike.values())) == 14


def test_a_name_that_no_longer_fits_is_dropped():
    renamed = named({"a": KOOL[:4]}, {"a": "Soft drink powder, 15 variants"})
    assert renamed == {"a": "Soft drink powder, 4 variants"}


@pytest.mark.parametrize(
    ("names", "shared"),
    [
        ([f"JUMBO BAG {colour}" for colour in ("RED", "PINK DOT", "OWLS")], "Jumbo bag"),
        (["salt and pepper", "fish and chips", "mac and cheese", "gin and tonic"], None),
        (["taco shells", "taco sauce", "mince"], None),
        (["1042", "1043"], None),
        (["", ""], None),
    ],
)
def test_words_are_shared_only_if_they_say_what_the_items_are(names, shared):
    assert (shared_words(names)[0] or None) == shared


def test_with_no_categories_only_the_members_that_share_the_words_are_variants():
    names = [f"LUNCH BAG {print}" for print in ("OWLS", "CARS", "RED")]
    found = [itemset("a", [*names, "flask"]), itemset("b", [*names[::-1], "flask"])]
    assert Namer({}, {}).names(found, {}) == [
        "Lunch bag, 3 variants + 1 more",
        "Lunch bag, 3 variants with red + 1 more",
    ]
