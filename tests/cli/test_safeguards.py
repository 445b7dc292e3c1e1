"""Commands that would destroy their input, send it in vain, or exclude nothing."""

import subprocess
import sys

import pytest

from stream_lism.model.exclusions import Exclusions

TEXT = "tea,jam\n" * 5


@pytest.mark.parametrize(
    "command",
    [
        "mine in.csv --output in.csv",
        "mine in.csv --report ./in.csv",
        "mine in.csv --output link.csv",
        "mine other.csv --catalogue in.csv --output in.csv",
        "frequent --file in.csv --output in.csv",
        "suggest --carts in.csv --output in.csv",
        "graph link.xml --file in.csv",
        "inspect in.csv --output in.csv",
        "evaluate in.csv --output in.csv",
        "run in.csv --output in.csv",
    ],
)
def test_no_command_writes_over_its_input(run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (file := tmp_path / "in.csv").write_text(TEXT)
    for link in ("link.csv", "link.xml"):
        (tmp_path / link).symlink_to(file)
    assert "this command reads that file" in run(*command.split(), code=1).err
    assert file.read_text() == TEXT


def test_nor_over_its_standard_input(tmp_path):
    (file := tmp_path / "in.csv").write_text(TEXT)
    with file.open() as text:
        command = [sys.executable, "-m", "stream_lism", "mine", "-", "--output", file]
        done = subprocess.run(command, stdin=text, capture_output=True, text=True)
    assert "this command reads that file" in done.stderr
    assert file.read_text() == TEXT


@pytest.mark.parametrize(
    "mapping",
    [
        'item = "sku"',
        'lines = "basket[]"',
        'id = "order"',
        'time = "paid"',
        'only = {kind = "sale"}',
    ],
)
def test_produce_refuses_a_mapping_that_would_misread_its_messages(run, tmp_path, mapping):
    (config := tmp_path / "lism.toml").write_text(f"[feed]\n{mapping}")
    assert "would not read" in run("produce", "in.csv", "--config", config, code=1).err


def test_but_not_one_that_reads_them(run, tmp_path):
    (config := tmp_path / "lism.toml").write_text(
        '[feed]\ntime = ["paid", "ts"]\nonly = {test = false}'
    )
    assert "cannot read in.csv" in run("produce", "in.csv", "--config", config, code=1).err


def test_produce_refuses_a_catalogue_that_it_would_not_apply(run):
    assert "[catalogue]" in run("produce", "in.csv", "--catalogue", "items.csv", code=1).err


@pytest.mark.parametrize(
    ("entry", "covered"),
    [("*[dairy]", ["MILK [DAIRY]"]), ("*[!x]", []), ("t?A", ["tea"]), ("*[", ["["]), ("Tea", [])],
)
def test_only_stars_and_question_marks_are_special(entry, covered):
    assert list(filter(Exclusions([entry]).covers, ["tea", "MILK [DAIRY]", "["])) == covered


def test_each_exclusion_tells_what_it_matches_in_a_file(run, shop_file):
    said = run("mine", shop_file, "--exclude=LEFT ?", "--exclude=jam", "--exclude=Tortillas").err
    assert "LEFT ? matches 10 items." in said
    assert "jam matches 1 item." in said
    assert "Tortillas matches no known item. Did you mean tortillas?" in said


def test_each_exclusion_tells_what_it_matches_in_the_snapshot(run, running):
    said = run("exclude", "add", "Cheese", "*carier bag*").err
    assert "Cheese matches 2 items." in said
    assert "*carier bag* matches no known item. Did you mean Carrier bag?" in said


def test_before_a_snapshot_the_matches_are_not_known(run, live_store):
    assert "no snapshot yet" in run("exclude", "add", "tea").err
