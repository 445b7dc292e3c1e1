"""The other commands, Python calls and routes, each on a large public data set and a small one."""

import http.client
import json
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import networkx as nx

import stream_lism
from benchmarks.frequent import mlxtend_fpgrowth
from benchmarks.harness import Row, data_set, require_equal, runs, scaled, time_call
from benchmarks.report import with_small_in_notes
from benchmarks.rig.deployment import Deployment, deployment
from benchmarks.rig.topics import baskets_of, new_topic, private_kafka, write_lines
from benchmarks.web import serving
from scripts.servers.kafka import Kafka

SMALL, LARGE = "groceries", "askubuntu_tags"
MIN_SUPPORT, MIN_CONFIDENCE = 0.001, 0.5
CARTS = 5_000
QUESTIONS, SLOW_QUESTIONS = 200, 3
SLOW_SECONDS = 2


def measure() -> list[Row]:
    with private_kafka() as kafka:
        tables = [_rows(kafka, name) for name in scaled((SMALL, LARGE), (SMALL,))]
    return with_small_in_notes(tables[-1], tables[0], f"On {SMALL}")


def _rows(kafka: Kafka, name: str) -> list[Row]:
    with tempfile.TemporaryDirectory() as place, deployment(kafka, new_topic(kafka)) as service:
        baskets, folder = [basket["items"] for basket in baskets_of(name)], Path(place)
        rows = list(_in_python(baskets))
        rows.append(Row("`produce FILE`", "CPU s", [service.run("produce", data_set(name)).cpu]))
        service.catch_up()
        service.run("worker", "--once")
        require_equal(service.client.status().baskets, len(baskets), "baskets produced")
        # After the worker, so that no command is timed while it compiles its code.
        rows += _on_a_file(service, name, folder)
        central = [found.items[0] for found in service.client.itemsets(top=QUESTIONS)]
        pairs = [(item, service.client.related(item)[0].item) for item in central]
        carts = [basket for basket in baskets if len(basket) > 1][:QUESTIONS]
        rows += _on_the_service(service, pairs[0], folder / "backup")
        return [*rows, *_through_the_client(service, pairs, carts), *_over_http(service, pairs)]


def _in_python(baskets: list[list[str]]) -> Iterator[Row]:
    fpgrowth = mlxtend_fpgrowth(baskets, MIN_SUPPORT)
    association_rules = import_module("mlxtend.frequent_patterns").association_rules

    def ours() -> list[Any]:
        return list(stream_lism.rules(baskets, MIN_SUPPORT, MIN_CONFIDENCE))

    def mlxtend() -> Any:
        # Its rounding puts some rules that are exactly at the threshold just under it.
        return association_rules(fpgrowth(), min_threshold=MIN_CONFIDENCE - 1e-9)

    frame, slow = time_call(mlxtend)
    sides = zip(frame["antecedents"], frame["consequents"], strict=True)
    found = {(frozenset(rule.if_), frozenset(rule.then)) for rule in ours()}
    require_equal(found, set(sides), "rules")
    times = [time_call(ours)[1].cpu for _ in runs()]
    yield Row(f"`stream_lism.rules` at {MIN_SUPPORT:.1%}", "CPU s", times, "mlxtend", [slow.cpu])
    mine = partial(stream_lism.mine, baskets)
    require_equal(bool(mine()), True, "any itemsets")
    yield Row("`stream_lism.mine`", "CPU s", [time_call(mine)[1].cpu for _ in runs()])


def _on_a_file(service: Deployment, name: str, folder: Path) -> Iterator[Row]:
    file, size = data_set(name), len(baskets_of(name))
    page, graph = folder / "report.html", folder / "graph.graphml"
    carts = write_lines(baskets_of(name)[:CARTS], folder / "carts.jsonl")
    timed = partial(_command, service)
    yield timed("`inspect FILE`", f"{size:,} baskets", "inspect", file)
    yield timed("`mine FILE --report`", "Reach", "mine", file, "--report", page)
    require_equal('"itemsets":[{' in page.read_text("utf-8"), True, "itemsets in the report")
    yield timed("`graph --file`", "Wrote", "graph", graph, "--file", file)
    require_equal(nx.is_empty(nx.read_graphml(graph)), False, "an empty graph")
    least = f"--min-support={MIN_SUPPORT}"
    yield timed("`rules --file`", "Confidence", "rules", least, "--file", file)
    yield timed("`evaluate FILE`", "best-sellers", "evaluate", file)
    every_cart = rf'\A(.*"suggestions":\[{{.*\n){{{CARTS}}}'
    arguments: Sequence[str | Path] = "suggest", "--carts", carts, "--file", file, "--json"
    yield timed(f"`suggest --carts --file`, {CARTS:,} carts", every_cart, *arguments)


def _on_the_service(service: Deployment, pair: Sequence[str], backup: Path) -> Iterator[Row]:
    timed, stored = partial(_command, service), service.fingerprint()
    total = f"{service.client.status().baskets:,}"
    yield timed("`status`", total, "status")
    yield timed("`related ITEM`", "Consistency", "related", pair[0])
    yield timed("`substitutes ITEM`", f"Score|{re.escape(pair[0])}", "substitutes", pair[0])
    yield timed("`explain A B`", "Times chance", "explain", *pair)
    yield timed("`suggest A B`", "goes with|predicted|complete", "suggest", *pair)
    yield timed("`backup`", total, "backup", backup, "--yes")
    yield timed("`restore`", total, "restore", backup, "--yes")
    require_equal(service.fingerprint(), stored, "restored counts")


def _command(service: Deployment, what: str, pattern: str, *arguments: str | Path) -> Row:
    """A whole process, which must print the pattern. A slow one is run only once."""
    costs = [service.run(*arguments)]
    if costs[0].cpu < SLOW_SECONDS:
        costs += [service.run(*arguments) for _ in runs(2)]
    if not re.search(pattern, costs[0].output + costs[0].log):
        raise AssertionError(f"{what} did not print {pattern}")
    return Row(what, "CPU s", [cost.cpu for cost in costs])


def _through_the_client(
    service: Deployment, pairs: Sequence[tuple[str, str]], carts: Sequence[list[str]]
) -> Iterator[Row]:
    client, few = service.client, pairs[:SLOW_QUESTIONS]
    service.redis.set("plain", "x" * 100)
    plain = _each([partial(service.redis.get, "plain")] * QUESTIONS)
    related = _each([partial(client.related, a) for a, _ in pairs])
    yield Row("`Client.related`", "ms", related, "A plain GET", plain)
    yield Row("`Client.suggest`", "ms", _each([partial(client.suggest, cart) for cart in carts]))
    yield Row("`Client.count`", "ms", _each([partial(client.count, *pair) for pair in few]))
    yield Row("`Client.explain`", "ms", _each([partial(client.explain, *pair) for pair in few]))
    yield Row("`Client.status`", "ms", _each([lambda: client.status().baskets] * len(few)))


def _over_http(service: Deployment, pairs: Sequence[tuple[str, str]]) -> Iterator[Row]:
    with (
        serving(service) as address,
        closing(http.client.HTTPConnection(urlsplit(address).netloc)) as connection,
    ):

        def get(route: str, field: str, **query: object) -> object:
            connection.request("GET", f"/api/{route}?{urlencode(query)}")
            return json.load(connection.getresponse())[field]

        explain = [partial(get, "explain", "count", a=a, b=b) for a, b in pairs[:SLOW_QUESTIONS]]
        yield Row("HTTP, explain", "ms", _each(explain))
        rules = partial(get, "rules", "total", min_support=MIN_SUPPORT)
        rules()
        # Each asks for another confidence, as the server keeps its answers.
        fresh = [_each([partial(rules, min_confidence=0.4 + run / 100)], 1)[0] for run in runs()]
        yield Row("HTTP, rules", "ms", fresh)


def _each(calls: Sequence[Callable[[], object]], times: int = 3) -> list[float]:
    """Milliseconds a call, on the clock. Every call must find something."""
    rounds = [time_call(lambda: all(call() for call in calls)) for _ in runs(times)]
    require_equal(all(found for found, _ in rounds), True, f"answers to {calls[0]}")
    return [1000 * cost.wall / len(calls) for _, cost in rounds]
