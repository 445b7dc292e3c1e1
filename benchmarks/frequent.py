"""Frequent itemsets beside mlxtend and pyfim, and suggestions beside implicit's item-kNN.

Every side starts from the same lists of strings, and is timed by CPU after a first call that
loads its code. Our results are arrays behind a sequence, so making every row is timed too.
"""

import gzip
import json
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

import stream_lism
from benchmarks.harness import Row, Unavailable, data_set, in_turn, require_equal, scaled, time_call
from stream_lism.baskets.packing import from_rows
from stream_lism.counts.window import count_window
from stream_lism.mining.evaluation.split import split_baskets
from stream_lism.mining.evaluation.suggestions import score_suggester, trials_of
from stream_lism.mining.suggestions.fit import Model
from stream_lism.model.exclusions import Exclusions

CASES = {"fimi_retail": 0.0005, "cj_type": 0.001, "online_retail": 0.01}
NEIGHBOURS = 100
TOP = 10


def measure() -> list[Row]:
    cases = scaled(CASES, {"groceries": 0.005})
    rows = [row for name, share in cases.items() for row in _frequent(name, share)]
    return [*rows, *_suggestions(scaled("cj_product", "groceries"))]


def mlxtend_fpgrowth(baskets: list[list[str]], share: float) -> Callable[[], Any]:
    """The call to time, with its code loaded. A sparse frame is quicker than a dense one."""
    encoder, pandas = _peer("mlxtend.preprocessing").TransactionEncoder(), _peer("pandas")
    patterns = _peer("mlxtend.frequent_patterns")

    def fpgrowth() -> Any:
        flags = encoder.fit_transform(baskets, sparse=True)
        one_hot = pandas.DataFrame.sparse.from_spmatrix(flags, columns=encoder.columns_)
        return patterns.fpgrowth(one_hot, share, use_colnames=True)

    return fpgrowth


def _frequent(name: str, share: float) -> Iterator[Row]:
    baskets, fim = _read(name), _peer("fim")
    fpgrowth = mlxtend_fpgrowth(baskets, share)

    def eclat() -> Any:
        return fim.eclat(baskets, supp=100 * share)

    found = {frozenset(row.items): row.support for row in stream_lism.frequent(baskets, share)}
    require_equal(found, {frozenset(items): count for items, count in eclat()}, "pyfim")
    frame, slow = time_call(fpgrowth)
    counts = (frame["support"] * len(baskets)).round()
    require_equal(found, dict(zip(frame["itemsets"], counts, strict=True)), "mlxtend")

    ours, listed, fast = in_turn(
        _cpu_of(lambda: stream_lism.frequent(baskets, share)),
        _cpu_of(lambda: list(stream_lism.frequent(baskets, share))),
        _cpu_of(eclat),
        times=21,  # The calls are short and close, so a few runs would mostly show noise.
    )
    what, note = f"frequent, {name} at {share:.2%}", f"{len(found):,} itemsets"
    yield Row(what, "CPU s", ours, "mlxtend fpgrowth", [slow.cpu], target=scaled(20, None))
    yield Row(what, "CPU s", ours, "pyfim eclat", fast, target=scaled(2, None), note=note)
    yield Row(f"{what}, every row made", "CPU s", listed, "pyfim eclat", fast)


def _suggestions(name: str) -> Iterator[Row]:
    split = split_baskets(from_rows(_read(name)), 0.2)
    baskets, trials = split.learning, trials_of(split.judging)
    numbers = {item: number for number, item in enumerate(baskets.items)}
    matrix = csr_matrix((np.ones(len(baskets.members)), baskets.members, baskets.starts))
    peer = _peer("implicit.nearest_neighbours").CosineRecommender(NEIGHBOURS, num_threads=1)

    def fit_peer() -> None:
        with warnings.catch_warnings(action="ignore"):
            peer.fit(matrix, show_progress=False)

    def fit() -> None:
        model = Model(count_window(baskets), Exclusions())
        model.row(model.assortment.items[0])

    fit()
    fits = in_turn(_cpu_of(fit), _cpu_of(fit_peer), times=3)
    shop = stream_lism.LocalClient(baskets)

    def ours(cart: list[str], top: int) -> list[str]:
        return [found.item for found in shop.suggest(cart, top)]

    def theirs(cart: list[str], top: int) -> list[str]:
        held = [numbers[item] for item in cart if item in numbers]
        vector = csr_matrix((np.ones(len(held)), held, [0, len(held)]), (1, len(numbers)))
        found, _ = peer.recommend(0, vector, N=top + len(held))
        return [baskets.items[number] for number in found.tolist() if number not in held][:top]

    score_suggester("", ours, trials, TOP)  # This mines, fits and reads the rows.
    our_score, our_cost = time_call(lambda: score_suggester("", ours, trials, TOP))
    peer_score, peer_cost = time_call(lambda: score_suggester("", theirs, trials, TOP))
    each, knn = 1_000 / len(trials), "implicit item-kNN"
    yield Row(f"count and fit suggestions, {name}", "CPU s", fits[0], knn, fits[1])
    yield Row(
        f"complete a cart, {name}",
        "CPU ms",
        [our_cost.cpu * each],
        knn,
        [peer_cost.cpu * each],
        note="ours is `LocalClient.suggest`, with itemsets, names and reasons",
    )
    hits = [100 * our_score.hit_rate], [100 * peer_score.hit_rate]
    yield Row(f"hit rate at {TOP} on later baskets, {name}", "%", hits[0], knn, hits[1], "higher")


def _cpu_of(call: Callable[[], object]) -> Callable[[], float]:
    return lambda: time_call(call)[1].cpu


def _read(name: str) -> list[list[str]]:
    with gzip.open(data_set(name)) as lines:
        return [json.loads(line)["items"] for line in lines]


def _peer(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise Unavailable(f"needs the module {module}, from the bench extra") from None
