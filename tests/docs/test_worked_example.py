"""The tables of the worked example in docs/method.md are what the default method gives."""

from dataclasses import replace
from pathlib import Path

import pytest

from stream_lism import LocalClient
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.packing import from_rows

PAGE = (Path(__file__).parents[2] / "docs" / "method.md").read_text("utf-8")
EXAMPLE = PAGE.partition("## A worked example")[2].partition("\n## ")[0]
BASKETS, PAIRS, ITEMSETS = (
    [line.strip("| ").split(" | ") for line in part.splitlines()[2:]]
    for part in EXAMPLE.split("\n\n")
    if part.startswith("|")
)


@pytest.fixture(scope="module")
def shop():
    trips = [
        (items.split(", "), f"{items} {n % int(shoppers)}")
        for baskets, shoppers, items in BASKETS
        for n in range(int(baskets))
    ]
    rows, shoppers = zip(*trips, strict=True)
    return LocalClient(replace(from_rows(rows), shoppers=Labels.of(shoppers)))


def test_the_pairs(shop):
    assert len(shop.item_names()) == 12
    for pair, *figures, outcome in PAIRS:
        told = shop.explain(*pair.split(", "))
        assert [
            f"{told.count}",
            f"{told.shoppers}",
            f"{told.lift:.1f}",
            f"`{told.stage}`",
        ] == figures
        assert told.kept == outcome.startswith("Linked")
    told = shop.explain("shells", "salsa")
    assert f"/ {shop.mined.calibration.total:.0f} = {told.expected:.1f} times" in EXAMPLE
    assert "their {} and {} of the {} baskets".format(*told.occurrences, told.baskets) in EXAMPLE


def test_the_itemsets(shop):
    assert [
        [f"{rank}", ", ".join(own.items), f"{own.score:.2f}", f"{own.shoppers}"]
        for rank, own in enumerate(shop.itemsets(), 1)
    ] == ITEMSETS
