"""The HTTP API beside an empty route of the same server, and the page, with 10,000 itemsets."""

import http.client
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import urlencode, urlsplit

from benchmarks.chromium import chromium
from benchmarks.harness import (
    STREAM_LISM,
    Row,
    environment,
    percentile,
    require_equal,
    runs,
    scaled,
)
from benchmarks.rig.deployment import Deployment, deployment
from benchmarks.rig.topics import new_topic, private_kafka, send
from stream_lism.model.results import Itemset

CONNECTIONS = 4
MEMBERS = 5
COPIES = 6
PAGE_LIMIT_MILLISECONDS = 1000

# An address, with a body if it is a POST.
Request = tuple[str, str | None]


def measure() -> list[Row]:
    size = scaled(10_000, 500)
    groups = [[f"aisle {g:05} item {m}" for m in range(MEMBERS)] for g in range(size)]
    with private_kafka() as kafka:
        baskets = ({"id": at, "items": items} for at, items in enumerate(groups * COPIES))
        topic = send(kafka, new_topic(kafka), baskets)
        with deployment(kafka, topic) as service:
            service.catch_up()
            service.run("worker", "--once")
            itemsets = service.client.itemsets()
            require_equal(len(itemsets), size, "itemsets")
            with serving(service) as address:
                return [*_api(address, itemsets), *_page(address, itemsets)]


@contextmanager
def serving(service: Deployment) -> Iterator[str]:
    command, env = [*STREAM_LISM, "serve", "--port", "0"], environment(service.env)
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            yield process.stderr.readline().split()[-1]
        finally:
            process.terminate()


def _api(address: str, itemsets: list[Itemset]) -> Iterator[Row]:
    def get(route: str, **query: object) -> Request:
        return f"/api/{route}?{urlencode(query)}", None

    routes: dict[str, Callable[[int, Itemset], Request]] = {
        "a sorted page of 50": lambda at, _: get("itemsets", sort="support", offset=at),
        "a search": lambda _, s: get("itemsets", search=s.items[0].split()[1]),
        "one itemset": lambda _, s: get("itemset", id=s.id),
        "related items": lambda _, s: get("related", item=s.items[0]),
        "a cart": lambda _, s: ("/api/suggest", json.dumps({"cart": s.items[:3]})),
    }
    # Each request differs, so that no cache could flatter a route.
    sample = list(enumerate(itemsets))[:: scaled(8, 5)]
    empty = [_load(address, [("/livez", None)] * len(sample)) for _ in runs()]
    empty_rates, empty_tails = zip(*empty, strict=True)
    peer, note = "An empty route", f"{CONNECTIONS} connections, {len(itemsets):,} itemsets"
    for name, make in routes.items():
        requests = [make(at, itemset) for at, itemset in sample]
        _load(address, requests[: 2 * CONNECTIONS])
        rates, tails = zip(*(_load(address, requests) for _ in runs()), strict=True)
        yield Row(f"HTTP, {name}", "requests/s", rates, peer, empty_rates, "higher", note=note)
        yield Row(f"HTTP, {name}, p99", "ms", tails, peer, empty_tails)


def _load(address: str, requests: list[Request]) -> tuple[float, float]:
    """Requests a second and their p99 in milliseconds. Each connection asks one at a time."""

    def ask(share: list[Request]) -> list[float]:
        waits = []
        with closing(http.client.HTTPConnection(urlsplit(address).netloc)) as connection:
            for path, body in share:
                start = time.perf_counter()
                headers = {"Content-Type": "application/json"}
                connection.request("POST" if body else "GET", path, body, headers)
                reply = connection.getresponse()
                reply.read()
                waits.append(_milliseconds_since(start))
                require_equal(reply.status, 200, path)
        return waits

    start = time.perf_counter()
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        shares = pool.map(ask, [requests[at::CONNECTIONS] for at in range(CONNECTIONS)])
        waits = [wait for share in shares for wait in share]
    return len(waits) / (time.perf_counter() - start), percentile(waits, 99)


def _page(address: str, itemsets: list[Itemset]) -> list[Row]:
    opening, searching = [], []
    with chromium() as browser:
        for run in runs(5):
            with browser.new_page() as page:
                start = time.perf_counter()
                page.goto(address)
                page.wait_for_function("() => document.querySelector('.node')")
                opening.append(_milliseconds_since(start))

                wanted = itemsets[-1 - run]
                start = time.perf_counter()
                page.locator("[type=search]").fill(wanted.items[0].split()[1])
                first_is = "id => document.querySelector('.row')?.dataset.key === id"
                page.wait_for_function(first_is, arg=wanted.id)
                searching.append(_milliseconds_since(start))
    limit, note = [PAGE_LIMIT_MILLISECONDS], f"Headless Chromium, {len(itemsets):,} itemsets"
    return [
        Row("Page, opening to list and graph", "ms", opening, "Limit", limit, target=1, note=note),
        Row("Page, search to result", "ms", searching, "Limit", limit, target=1),
    ]


def _milliseconds_since(start: float) -> float:
    return 1000 * (time.perf_counter() - start)
