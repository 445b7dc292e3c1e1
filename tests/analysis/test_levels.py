import random
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from stream_lism.analysis import levels
from stream_lism.analysis.levels import at_level, mission_level
from stream_lism.baskets.categories import main_categories
from stream_lism.baskets.packing import from_rows
from stream_lism.ingest.catalogue.catalogue import load_catalogue
from stream_lism.model.errors import InputError
from stream_lism.settings.feed import CatalogueSettings
from tests.ingest.catalogue.test_catalogue import RAW, TABLE


@pytest.fixture
def listed(tmp_path):
    def listed(table, rows, **settings):
        (path := tmp_path / "catalogue.csv").write_text(table, "utf-8")
        return load_catalogue(CatalogueSettings(path=path, **settings)).apply(from_rows(rows))

    return listed


BAG = {"BAG": "Carrier bag (no category)"}


@pytest.mark.parametrize(
    ("level", "names"),
    [
        ("product_id", {"p1": "Green tea", "p2": "Confiture d'été", "p3": "Carrier bag"}),
        ("category id", {"10": "Hot drinks", "20": "Spreads"} | BAG),
        ("Aisle", {"Pantry": None} | BAG),
        ("title", {"Green tea": None, "Confiture d'été": None, "Carrier bag": None}),
    ],
)
def test_variants_roll_up_and_items_with_no_category_are_named_as_such(listed, level, names):
    rolled = at_level(listed(TABLE, [["007", "008", "J-1", "BAG", "new"]]), [level])
    names = names | {"new": "new (no category)"}
    assert list(rolled) == [sorted(names)]
    assert rolled.names == {item: name for item, name in names.items() if name}


def test_values_that_only_share_a_name_are_kept_apart_in_any_selection(listed):
    baskets = listed(RAW, [[1, 2, 3], [2]])
    rolled = at_level(baskets, ["product_type"])
    assert next(iter(rolled)) == ["GREEK YOGURT", "PREMIUM (BACON)", "PREMIUM (ICE CREAM)"]
    assert sorted(rolled.names.values()) == ["Greek yogurt", "Premium bacon", "Premium ice cream"]
    assert main_categories(rolled.categories)["PREMIUM (BACON)"] == "BACON"
    assert list(at_level(baskets.select(np.array([1])), ["product_type"])) == [["PREMIUM (BACON)"]]


def test_a_misfiled_row_renames_nothing(listed):
    rows = [f"{n},Fruit,Bananas" for n in range(9)]
    baskets = listed("\n".join(["sku,category,subcategory", *rows, "9,Toys,Bananas"]), [[0, 9]])
    assert list(at_level(baskets, ["subcategory"])) == [["Bananas", "Bananas (Toys)"]]


def test_a_type_that_is_called_like_another_category_says_where_it_is(listed):
    table = "sku,department,category,subcategory\n1,Dairy,Eggs,Large\n2,Health,Chilled,Eggs\n"
    assert at_level(listed(table, [[1, 2]]), ["subcategory"]).names == {"Eggs": "Eggs (Health)"}


def test_several_columns_make_one_level(listed):
    baskets = listed(RAW, [[1, 2, 3, 4]])
    assert list(at_level(baskets, ["department", "Brand"])) == [
        ["GROCERY", "GROCERY / Polar", "MEAT / Oakfarm"]
    ]


def test_ids_that_would_be_spelled_alike_stay_apart(listed):
    table = "sku,name,aisle,brand\n1,x,a / b,c\n2,y,a,b / c\n3,z,4,\n"
    assert len(at_level(listed(table, [[1, 2]]), ["aisle", "brand"]).items) == 2
    assert list(at_level(listed(table, [[3, 4]]), ["aisle"])) == [["4", "4 (no category)"]]


def test_a_parent_is_not_named_after_an_item_with_its_id(listed):
    rolled = at_level(listed("sku,name,group\n1,Tea,2\n2,Jam,3\n3,Ham,3\n", [[1, 2]]), ["group"])
    assert (list(rolled), rolled.names) == ([["2", "3"]], {})


def test_an_unknown_level_lists_the_known_ones(listed):
    with pytest.raises(InputError, match=r"'colour'.*department, product_category"):
        at_level(listed(RAW, [[1]]), ["colour"])
    with pytest.raises(InputError, match="give a catalogue"):
        at_level(from_rows([[1]]), ["colour"])


def test_no_baskets_roll_up(listed):
    assert list(at_level(listed(RAW, []), ["department"])) == []


def test_members_and_amounts_equal_a_plain_sum(monkeypatch):
    monkeypatch.setattr(levels, "_LINES_AT_ONCE", 50)
    chance = random.Random(1)
    baskets = from_rows(chance.sample(range(30), chance.randint(1, 9)) for _ in range(200))
    amounts = [chance.choice([np.nan, 0, 1.5, 4]) for _ in baskets.members]
    aisles = {item: f"a{int(item) % 7}" for item in baskets.items}
    baskets = replace(baskets, amounts=np.array(amounts), categories={"aisle": aisles})
    expected, paid = [], iter(amounts)
    for basket in baskets:
        lines = defaultdict(list)
        for item in basket:
            lines[aisles[item]] += [amount for amount in [next(paid)] if not np.isnan(amount)]
        expected.append(
            {aisle: sum(own) if own else np.nan for aisle, own in sorted(lines.items())}
        )
    rolled = at_level(baskets, ["aisle"])
    assert list(rolled) == list(map(list, expected))
    np.testing.assert_equal(rolled.amounts, [own for row in expected for own in row.values()])


@pytest.mark.parametrize(
    ("types", "size", "level"), [(60, 5, ("type",)), (290, 5, ()), (4, 1, ()), (12, 15, ())]
)
def test_missions_show_at_types_that_have_variants_and_are_not_in_every_basket(types, size, level):
    chance = random.Random(2)
    baskets = from_rows(chance.sample(range(300), size) for _ in range(500))
    assert mission_level(baskets) == ()
    column = {item: str(int(item) % types) for item in baskets.items}
    assert mission_level(replace(baskets, categories={"type": column})) == level


def test_history_that_was_stored_at_the_level_joins_its_group(listed):
    baskets = listed(TABLE, [["Pantry", "10"], ["007"]])
    assert list(at_level(baskets, ["aisle"])) == [["10", "Pantry"], ["Pantry"]]
    stored = replace(baskets, names={**baskets.names, "10": "Hot drinks"})
    assert list(at_level(stored, ["category_id"])) == [["10", "Pantry"], ["10"]]
