"""Explanations, profiles and the exported graph."""

import subprocess
import sys
from dataclasses import replace

import msgspec
import networkx as nx
import pytest

from stream_lism.baskets.packing import from_rows
from stream_lism.counts.pairs import count
from stream_lism.counts.window import count_window
from stream_lism.mining.links.explanation import (
    Calibration,
    Counted,
    ItemProfile,
    explain,
)
from stream_lism.mining.pipeline import mine_counts
from stream_lism.model.exclusions import Exclusions
from stream_lism.settings.mining import MiningSettings
from tests.mining.explaining import explained
from tests.mining.shops import BACKGROUND, intents_of, mine, shop

ROWS = shop(intents_of(20), 1500)


@pytest.fixture(scope="module")
def mined():
    return mine([[*row, "bag"] for row in ROWS] + [["x", "y"]], exclude=["stray7"])


@pytest.mark.parametrize(
    ("a", "b", "stage", "words"),
    [
        ("intent0-0", "intent0-1", "denoising", "Kept"),
        ("intent0-0", "bag", "lift", "twice"),
        ("x", "y", "count", "1 basket,"),
        ("x", "bag", "count", "never"),
        ("stray7", "bag", "excluded", "stray7 is excluded"),
        ("bag", "unicorn", "unknown", "unicorn"),
        ("bag", "bag", "unknown", "itself"),
    ],
)
def test_an_explanation_names_the_stage(mined, a, b, stage, words):
    told = explained(mined, a, b)
    assert (told.stage, told.kept) == (stage, words == "Kept") and words in told.verdict


def test_an_explanation_gives_the_counts(mined):
    told = explained(mined, "intent0-0", "intent0-1")
    assert told.count == sum({"intent0-0", "intent0-1"} <= set(row) for row in ROWS)
    assert told.lift == pytest.approx(told.count / told.expected)
    assert 0 < told.consistency_before < told.consistency_after <= 1


def test_every_verdict_agrees_with_the_graph():
    mined = mine(shop(intents_of(40), 300))
    graph, items = mined.graph(), sorted(mined.names)[:30]
    told = [explained(mined, a, b) for a in items for b in items if a < b and a[:8] == b[:8]]
    assert all(t.kept == graph.has_edge(*t.items) and t.stage != "pending" for t in told)
    assert any(t.kept for t in told) and any("Luck" in t.verdict for t in told)


def test_stored_profiles_explain_newer_counts():
    def stored(value, kind):
        return msgspec.json.decode(msgspec.json.encode(value), type=kind)

    mined = mine(BACKGROUND)
    calibration = stored(mined.calibration, Calibration)
    assert stored(mined.profile("left0"), ItemProfile) == mined.profile("left0")
    newer = count(from_rows(BACKGROUND + [["x", "y"]] * 10)).of_pair("x", "y")
    newer = Counted(newer, newer, 10)
    assert (
        explain("x", "y", newer, ItemProfile("x"), ItemProfile("y"), calibration).stage == "pending"
    )


def test_display_names_name_and_exclude():
    names = {"left0": "Tea", "right0": "Jam", "left1": "Carrier bag"}
    view = replace(count_window(from_rows(BACKGROUND)), names=names)
    mined = mine_counts(view, MiningSettings(), exclusions=Exclusions(["*BAG"]))
    assert len(mined.itemsets) == 9 and "Tea + Jam" in [s.name for s in mined.itemsets]
    assert mined.profile("left0").related[0].name == "Jam"


def test_graphml_holds_any_text(tmp_path):
    odd = ['<a href="x">&', "tab\there\n🍵", "bell\a"]
    mine(BACKGROUND + [odd] * 10).write_graphml(tmp_path / "graph.graphml")
    graph = nx.read_graphml(tmp_path / "graph.graphml")
    assert set(graph[odd[0]]) == {odd[1], "bell\\u0007"}
    assert graph.edges["left0", "right0"]["count"] == 10


def test_explaining_loads_no_numerical_library():
    code = "import sys, stream_lism.mining.links.explanation; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
