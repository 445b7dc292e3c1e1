import csv
import json

import pytest

from stream_lism.cli.app import main

ROWS = [["cola A", "[red]crisps"]] * 30 + [["cola B", "[red]crisps"]] * 20


@pytest.fixture
def run(tmp_path, capfd):
    """Runs a command whose last argument is a file of ROWS; gives its exit code and streams."""
    path = tmp_path / "baskets.jsonl"
    path.write_text("".join(json.dumps({"items": row}) + "\n" for row in ROWS))

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([*map(str, arguments), str(path)])
        return stop.value.code, *capfd.readouterr()

    return run


def test_frequent(run):
    _, out, _ = run("frequent", "--min-support", 0.6, "--kind", "maximal", "--json", "--file")
    (row,) = map(json.loads, out.splitlines())
    assert (row["items"], row["support"]) == (["[red]crisps", "cola A"], 30)
    _, out, _ = run("frequent", "--top", 1, "--file")
    assert out.splitlines()[-1].split() == ["50", "100.00%", "[red]crisps"]


def test_rules(run):
    _, out, _ = run("rules", "--min-support", 30, "--min-confidence", 1, "--json", "--file")
    (row,) = map(json.loads, out.splitlines())
    fields = [row[key] for key in ("if", "then", "support", "confidence", "interest", "lift")]
    assert fields == [["cola A"], ["[red]crisps"], 30, 1, 0, 1]
    _, out, _ = run("rules", "--negative", "--file")
    assert "Then seldom" in out
    assert "-0.600" in out


def test_notes_and_errors_go_to_standard_error(run):
    code, out, err = run("frequent", "--min-support", 51, "--json", "--file")
    assert (code, out) == (0, "")
    assert "No item is frequent" in err
    code, out, err = run("rules", "--min-confidence", 80, "--file")
    assert (code, out) == (1, "")
    assert "from 0 to 1" in err


def test_evaluate(run, tmp_path):
    _, out, err = run("evaluate")
    assert "maximal frequent" in out
    assert "item-kNN" in out
    assert "Learnt from 38 baskets and judged on 12" in err
    run("evaluate", "--output", tmp_path / "scores.csv")
    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text("utf-8-sig").splitlines()))
    assert [row["subject"] for row in rows] == ["itemsets"] * 3 + ["suggestions"] * 3
    assert float(rows[3]["hit_rate"]) == 1
