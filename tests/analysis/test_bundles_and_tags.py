from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from stream_lism import InputError, LocalClient
from stream_lism.analysis import tags
from stream_lism.analysis.tags import tag_baskets
from stream_lism.baskets.packing import from_rows
from tests.analysis.grocer import START, Trip, baskets_of, itemset, shoppers_of


@pytest.mark.parametrize("size", [None, 2, 4, 6])
def test_bundles_are_the_subsets_that_most_baskets_hold(client, types, missions, size):
    tacos = missions["tacos"]
    holding = {
        items: [trip for trip in types if len(trip.held(items)) == len(items)]
        for items in combinations(tacos.items, size or 3)
    }
    rows = client.bundle(tacos.id, size)
    assert [row.support for row in rows] == sorted(map(len, holding.values()), reverse=True)[:5]
    for row in rows:
        own = holding[row.items]
        assert (row.support, row.shoppers) == (len(own), shoppers_of(own))
        paid = np.nansum([trip.paid[item] for trip in own for item in row.items])
        assert row.revenue == pytest.approx(paid, abs=0.006)


def test_one_households_habit_is_no_bundle():
    rows = [("fan", "abc")] * 10 + [(f"s{n}", "ab") for n in range(3)]
    made = [Trip("", START, own, None, dict.fromkeys(items, 1)) for own, items in rows]
    client, abc = LocalClient(baskets_of(made, categories=False)), itemset("x", "abc")
    assert [row.items for row in client.bundle(abc)] == [("a", "b")]
    assert "three shoppers" in client.bundle(abc, 3).notes[0]
    with pytest.raises(InputError, match="from 2 to 3 items"):
        client.bundle(abc, 4)
    with pytest.raises(InputError, match="no itemset has the id or name nope"):
        client.bundle("nope")


def test_tags_equal_a_plain_match(client, types, products, monkeypatch):
    monkeypatch.setattr(tags, "_LINES_AT_ONCE", 5_000)
    rows, itemsets = client.tag(), {own.id: own.items for own in client.itemsets()}
    assert [row.id for row in rows] == [trip.id for trip in types]
    for row, trip in zip(rows, types, strict=True):
        assert set(row.itemsets) == {id for id, items in itemsets.items() if trip.shows(items)}
        for id, held, missing in zip(row.itemsets, row.held, row.missing, strict=True):
            assert list(held) == trip.held(itemsets[id])
            assert sorted(held + missing) == sorted(itemsets[id])
    assert client.tag(baskets_of(products[:50], categories=False)) == rows[:50]


def test_overlapping_itemsets_do_not_claim_the_same_items():
    itemsets = [itemset(items, items) for items in ("abc", "abd", "de")]
    rows = tag_baskets(from_rows(map(list, ["ab", "abd", "abde", "z"])), itemsets)
    assert [(row.id, row.itemsets) for row in rows] == [
        ("1", ("abc",)),
        ("2", ("abd",)),
        ("3", ("abd", "de")),
        ("4", ()),
    ]


@pytest.mark.parametrize(
    ("ids", "own"), [(["1/7", "2/a%2Fb"], ["7", "a/b"]), (["1/7", "2/7"], ["1/7", "2/7"])]
)
def test_a_tag_keeps_the_store_in_its_id_only_where_it_is_needed(ids, own):
    baskets = replace(from_rows([["a"], ["b"]]), ids=np.array(ids, object))
    assert tags.with_own_ids(baskets).ids.tolist() == own
