import csv
import json
import subprocess
import sys

import networkx as nx
import polars as pl
import pytest
import typer
from rich.progress import Progress

from stream_lism.cli.app import make_app
from tests.query.shop import (
    AWKWARD,
    CHEESES,
    CREAM_TEA,
    ROWS,
    TACOS,
    baskets_of,
    consume,
    publish,
    write_jsonl,
)

HEAVY = {"numpy", "scipy", "networkx", "numba", "polars", "fastapi"}
QUERIES = [
    ["itemsets"],
    ["itemsets", "tea"],
    ["count", "tea"],
    ["count", "tea", "jam"],
    ["related", "tea"],
    ["substitutes", "parmesan"],
    ["explain", "tea", "jam"],
    ["suggest", "tea", "jam"],
]


def modules_after(code):
    """The top-level modules that a fresh interpreter has loaded once it has run the code."""
    script = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return {name.partition(".")[0] for name in done.stderr.splitlines()[-1].split()}


def running_all(commands):
    return (
        "from stream_lism.cli.app import main\n"
        f"for command in {commands}:\n"
        "    try: main(command)\n"
        "    except SystemExit as end: assert not end.code, command"
    )


def test_help_loads_no_library_that_it_does_not_need():
    loaded = modules_after(running_all([["--help"], ["mine", "--help"]]))
    assert "typer" in loaded
    assert loaded & {*HEAVY, "redis", "kafka"} == set()


@pytest.mark.parametrize("live", [False, True])
def test_queries_and_the_clients_load_no_mining_library_and_json_no_rich(running, live):
    """Only a live count, which unpacks blocks, needs numpy."""
    queries = [own for own in QUERIES if (own[0] in ("count", "explain")) == live]
    commands = [[*query, "--json"] for query in [*queries, ["exclude", "list"]]]
    loaded = modules_after(f"from stream_lism import Client, Subscriber\n{running_all(commands)}")
    assert "redis" in loaded
    assert loaded & {*HEAVY, "rich", "kafka"} == ({"numpy"} if live else set())


def test_a_command_is_prepared_alone_and_a_misspelt_one_among_all(run):
    assert list(typer.main.get_command(make_app("count")).commands) == ["count"]
    assert "Did you mean 'itemsets'?" in run("itemset", code=2).err


def test_mine_prints_json_lines_best_first(run, shop_file):
    rows = run("mine", shop_file, "--json").rows
    found = [sorted(row["items"]) for row in rows]
    assert TACOS in found
    assert sorted(AWKWARD) in found
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    assert run("mine", shop_file, "--json", "--top", 2).rows == rows[:2]


def test_flags_come_before_the_environment_and_that_before_the_file(
    run, shop_file, tmp_path, monkeypatch
):
    def smallest(*flags):
        rows = run("mine", shop_file, "--json", "--config", config, *flags).rows
        return min(len(row["items"]) for row in rows)

    config = tmp_path / "lism.toml"
    config.write_text("[mining]\nmin_size = 4")
    assert smallest() == 4
    monkeypatch.setenv("LISM_MINING__MIN_SIZE", "3")
    assert smallest() == 3
    assert smallest("--min-size", 2) == 2


def test_mine_takes_exclusions_and_a_catalogue_and_writes_a_report(run, shop_file, tmp_path):
    catalogue, report = tmp_path / "items.csv", tmp_path / "report.html"
    lines = [f"{cheese},{cheese.title()},cheese" for cheese in CHEESES]
    catalogue.write_text("\n".join(["item,name,category", "tea,Assam,", *lines]))
    flags = ["--json", "--catalogue", catalogue, "--exclude", "s*s", "--exclude", "salsa"]
    rows = run("mine", shop_file, *flags, "--level", "category", "--report", report).rows
    assert {"Assam (no category)", "cheese"} <= {name for row in rows for name in row["names"]}
    found = [sorted(row["items"]) for row in rows]
    assert ["jam", "tea"] in found
    assert ["avocado", "beans", "tortillas"] in found
    assert ["basil", "cheese", "pasta", "sauce"] in found
    assert "Assam" in report.read_text("utf-8")


def test_a_table_shows_text_as_text(run, shop_file):
    table = run("itemsets", "café", "--file", shop_file).out
    assert "[red]tab\\there" in table
    assert "line\\nbreak\\u2028🌮" in table
    assert len(table.splitlines()) == 3


def test_a_long_table_is_cut_and_says_so(run, tmp_path):
    file = write_jsonl(tmp_path / "many.jsonl", [[f"a{n}", f"b{n}"] for n in range(60)] * 20)
    assert "10 more not shown" in run("mine", file).err
    assert len(run("mine", file, "--top", 60).out.splitlines()) == 62


def test_a_long_list_of_rejects_is_cut_for_a_person_alone(run, tmp_path):
    (file := tmp_path / "bad.jsonl").write_text('{"items": ["tea"]}\n' + '{"items": 7}\n' * 25)
    said = run("inspect", file).err
    assert said.count("Rejected line") == 10
    assert "15 more rejected" in said
    assert run("inspect", file, "--json").err.count("Rejected line") == 25


def test_a_terminal_gets_a_bar_while_the_file_is_read(run, shop_file, monkeypatch):
    shares, update = [], Progress.update
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(
        Progress, "update", lambda *a, **k: (shares.append(k["completed"]), update(*a, **k))
    )
    assert run("mine", shop_file, "--json").rows
    assert shares == []
    assert "tortillas" in run("mine", shop_file).out
    assert shares[-1] == 1


def test_output_files(run, shop_file, tmp_path):
    ids = [row["id"] for row in run("mine", shop_file, "--json").rows]
    for suffix in ("jsonl", "csv", "parquet"):
        assert run("mine", shop_file, "--output", tmp_path / f"found.{suffix}").out == ""
    assert [json.loads(line)["id"] for line in (tmp_path / "found.jsonl").open("rb")] == ids
    with (tmp_path / "found.csv").open(encoding="utf-8-sig", newline="") as lines:
        assert [row["id"] for row in csv.DictReader(lines)] == ids
    assert pl.read_parquet(tmp_path / "found.parquet")["id"].to_list() == ids


@pytest.mark.slow
def test_a_closed_pipe_is_quiet(shop_file):
    command = [sys.executable, "-m", "stream_lism", "count", "tea", "--file", shop_file, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        said = process.stderr.read().decode()
    assert "Broken" not in said
    assert "Traceback" not in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mine", "missing.csv"], "cannot read missing.csv"),
        (["mine", "missing.csv", "--output", "found.xls"], "must end in"),
        (["mine", "missing.csv", "--report", "nowhere/r.html"], "no folder"),
        (["mine", "missing.csv", "--min-size", "1"], "min_size"),
        (["itemsets", "--method", "paper"], "--method needs --file"),
        (["related", "tea", "--min-size", "3"], "--min-size needs --file"),
        (["graph", "baskets.csv"], "must end in .graphml"),
        (["suggest", "tea", "--carts", "carts.jsonl"], "one way"),
    ],
)
def test_a_mistake_is_one_line(run, arguments, message):
    done = run(*arguments, code=1)
    assert done.out == ""
    [line] = done.err.splitlines()
    assert message in line


def test_live_and_file_queries_agree(run, live_store, shop_file):
    consume(live_store, [{"items": row} for row in ROWS])
    publish(live_store, baskets_of(names={}))
    for query in QUERIES:
        live = run(*query, "--json").rows
        assert live == run(*query, "--json", "--file", shop_file).rows != []
        assert run(*query).out == run(*query, "--file", shop_file).out != ""


def test_the_rows_of_each_query(run, shop_file):
    def rows(*query):
        return run(*query, "--file", shop_file, "--json").rows

    assert rows("count", "bag") == [{"items": ["bag"], "count": len(ROWS)}]
    assert sorted(row["item"] for row in rows("related", "tea")) == CREAM_TEA[:2]
    assert rows("explain", "tea", "jam")[0]["kept"]
    [row] = rows("suggest", "tea", "jam", "--top", 3)
    assert row["suggestions"][0]["item"] == "scones"
    assert len(row["suggestions"]) == 3


def test_an_empty_answer_says_why_on_standard_error(run, shop_file):
    done = run("related", "tortilas", "--file", shop_file)
    assert done.out == ""
    assert "tortilas is unknown" in done.err
    assert "did you mean tortillas?" in done.err


@pytest.mark.parametrize(
    "text",
    [
        '{"items": ["tea", "jam"]}\n{"items": []}\n\n["tea", "jam"]\n{"id": 1, "items": ["x"]}',
        "\ufefftea,jam\r\n\r\ntea, jam,\r\nx\r\n",
    ],
)
def test_each_cart_gets_a_row_in_order(run, shop_file, tmp_path, text):
    (carts := tmp_path / "carts").write_bytes(text.encode())
    rows = run("suggest", "--file", shop_file, "--carts", carts, "--json").rows
    assert [row["cart"] for row in rows] == [["tea", "jam"], [], ["tea", "jam"], ["x"]]
    assert [row["suggestions"][0]["item"] for row in rows] == ["scones", "bag", "scones", "bag"]


def test_a_bad_cart_is_named(run, shop_file, tmp_path):
    (carts := tmp_path / "carts.jsonl").write_text('["tea"]\n{"items": "tea"}')
    assert "cart 2" in run("suggest", "--file", shop_file, "--carts", carts, code=1).err


def test_graph_from_a_file_and_live(run, running, shop_file, tmp_path):
    run("graph", tmp_path / "file.graphml", "--file", shop_file)
    run("graph", tmp_path / "live.graphml")
    from_file, live = (nx.read_graphml(tmp_path / f"{name}.graphml") for name in ("file", "live"))
    assert from_file.has_edge("tea", "jam")
    assert nx.utils.edges_equal(from_file.edges(data=True), live.edges(data=True))


def test_no_snapshot_yet(run, live_store):
    assert "no snapshot yet" in run("itemsets", code=1).err
    assert run("count", "tea", "--json").rows[0]["count"] == 0


def test_status(run, running, kafka_address):
    [row] = run("status", "--json").rows
    pairs = sum(len(basket) * (len(basket) - 1) // 2 for basket in ROWS)
    assert (row["baskets"], row["pairs"], row["rejected"]) == (len(ROWS), pairs, 0)
    assert "version 1" in run("status").out


def test_exclude(run, live_store):
    assert "Nothing is excluded" in run("exclude", "list").err
    run("exclude", "add", "tea", "*bag*")
    assert "Not in `exclude list`: jam" in run("exclude", "remove", "tea", "jam").err
    assert run("exclude", "list", "--json").rows == [{"item": "*bag*"}]


def test_a_cart_with_one_cheese_is_not_offered_the_others(run, running, shop_file):
    def called_for(*arguments):
        [row] = run("suggest", "pasta", "sauce", "basil", "--json", *arguments).rows
        return {each["item"] for each in row["suggestions"]}

    for source in ([], ["--file", shop_file]):
        assert called_for(*source) >= {*CHEESES}
        assert not called_for("parmesan", *source) & {*CHEESES}
        assert not called_for("parmesan", "gouda", *source) & {*CHEESES}
