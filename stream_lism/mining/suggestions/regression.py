"""The suggestion weights: EASE (Steck, 2019), solved one neighbourhood at a time.

EASE predicts each item from all the others by ridge regression, through one inverse of the
item-by-item count matrix, which is cubic in the catalogue. Here each item is regressed on its
strongest neighbours alone. The inverse is symmetric, so the weight of `b` in predicting `a`,
times the ratio of their residual variances, is the weight of `a` in predicting `b`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats
from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.counts.compiling import compiled
from stream_lism.mining.links.pair_statistics import PairStatistics
from stream_lism.mining.neighbours.shoppers import LEAST_SHOPPERS

Singles = NDArray[np.float32]

# An item's penalty is RIDGE baskets, which silences the rare, plus a share of its own count,
# which is what dropping items from baskets at random comes to.
RIDGE = 50.0
DROPOUT = 0.5

# A pair counts for no more baskets than its shoppers to this power: 5 for three shoppers, and
# 1,000 for a hundred. So a few shoppers' habit weighs little, and a staple keeps its weight.
HABIT_EXPONENT = 1.5

# An item in n baskets gets this many neighbours for each square root of n, up to the most. In a
# very large catalogue all get fewer, so that the model stays within its size.
NEIGHBOURS_PER_ROOT = 12
MOST_NEIGHBOURS = 100
MOST_WEIGHTS = 10_000_000

# Every pair among this many best-sellers is kept. Other pairs count only between neighbours.
DENSE_ITEMS = 3_000

# Best-sellers also get as neighbours a few others that they avoid, such as another kind of salt
# or the staples of another cuisine. Such a pair has under this share of the baskets that chance
# predicts, and chance predicts at least the least.
AVOIDING_ITEMS = 1_000
MOST_AVOIDED = 25
AVOIDED_SHARE = 0.6
LEAST_EXPECTED = 3.0

MOST_STEPS = 30
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Regression:
    """The chance of item `b` is `baselines[b]` plus `weights[a, b]` for each held item `a`."""

    weights: csr_array
    baselines: Floats


class Shortlists(NamedTuple):
    """Each item's most correlated partners so far, in no order.

    Item `a` has `keys[starts[a]:ends[a]]`, with space up to `starts[a + 1]` for twice as many as
    it may keep. A key is a strength's bits and then a partner, so the stronger key is the larger.
    No key that is not above the item's `floors` can be among its best.
    """

    starts: Integers
    ends: Integers
    floors: Integers
    keys: Integers


class Corner(NamedTuple):
    """The covariances among the best-sellers, and each item's place among those, or -1."""

    places: Integers
    covariances: Singles


def regress(source: PairStatistics, alone: Floats) -> Regression:
    """Fit every item, in one pass over the pairs and in memory linear in the items.

    `alone` counts the baskets that hold each item and nothing else. They are left out: what is
    bought on its own, such as petrol, is no more likely to join a cart for that.
    """
    occurrences, size = np.maximum(source.occurrences - alone, 0), source.size
    baskets = max(source.baskets - alone.sum(), 1)
    ridge = min(RIDGE, baskets**0.5)
    penalties = ridge + DROPOUT * occurrences
    # The baseline is the weight of one more item, held by every basket. Solving for it first
    # takes `usual[a] * usual[b]` off each count, and leaves a covariance.
    everywhere = baskets * (1 + DROPOUT) + ridge
    usual = occurrences / everywhere**0.5
    variances = occurrences + penalties - usual**2

    near, corner = _neighbourhoods(source, occurrences, usual, (occurrences + ridge) ** -0.5)
    # Unsigned places spare the compiled loops a test for a negative index at every step.
    starts, neighbours = near.indptr.astype(np.uint32), near.indices.astype(np.uint32)
    weights, residuals = _solve_all(starts, neighbours, near.data, variances, corner)
    residuals = np.maximum(residuals, penalties).astype(np.float32)
    weights *= residuals[near.indices] / np.repeat(residuals, np.diff(near.indptr))
    matrix = csr_array((weights.clip(-1, 1), near.indices, near.indptr), (size, size))
    return Regression(matrix, (occurrences - occurrences.astype(np.float32) @ matrix) / everywhere)


def _neighbourhoods(
    source: PairStatistics, occurrences: Floats, usual: Floats, scales: Floats
) -> tuple[csr_array, Corner]:
    """Each item's covariances with its neighbours, and those among the best-sellers."""
    size, best = source.size, np.argsort(-usual, kind="stable")[:DENSE_ITEMS]
    expected = usual[best].astype(np.float32)
    corner = Corner(np.full(size, -1, np.int32), np.outer(-expected, expected))
    corner.places[best] = np.arange(len(best))

    room = np.minimum(NEIGHBOURS_PER_ROOT * np.sqrt(occurrences), MOST_NEIGHBOURS)
    room *= min(1, MOST_WEIGHTS / max(room.sum(), 1))
    starts = starts_of(2 * np.ceil(room).astype(np.int64)).astype(np.uint32)
    floors = np.where(room > 0, 0, np.iinfo(np.int64).max)
    lists = Shortlists(starts, starts[:-1].copy(), floors, np.empty(starts[-1], np.int64))
    singles = usual.astype(np.float32), scales.astype(np.float32)
    for edges in source.pairs(LEAST_SHOPPERS if source.has_shoppers else 0):
        counts = edges.baskets
        if source.has_shoppers:
            counts = np.minimum(counts, edges.counts**HABIT_EXPONENT)
        _shortlist(edges.first, edges.second, counts, *singles, lists, corner)
    near = csr_array(_chosen(lists, *singles), (size, size))
    del lists
    return _with_avoided(near, best, expected, scales, corner), corner


def _with_avoided(
    near: csr_array, best: Integers, usual: Singles, scales: Floats, corner: Corner
) -> csr_array:
    """Add the best-sellers that each best-seller most avoids, unless it has them already."""
    best, usual = best[:AVOIDING_ITEMS], usual[:AVOIDING_ITEMS]
    covariances, expected = corner.covariances[: len(best), : len(best)], np.outer(usual, usual)
    avoided = (covariances < (AVOIDED_SHARE - 1) * expected) & (expected >= LEAST_EXPECTED)
    avoided &= ~np.eye(len(best), dtype=bool) & (near[best][:, best].toarray() == 0)
    rows, columns = np.nonzero(avoided)
    values = covariances[rows, columns]
    order = np.lexsort((values * scales[best[columns]], rows))
    order = order[np.arange(len(rows)) - np.searchsorted(rows, rows) < MOST_AVOIDED]
    places = best[rows[order]], best[columns[order]]
    return near + csr_array((values[order], places), near.shape) if len(order) else near


@compiled
def _shortlist(
    firsts: Integers,
    seconds: Integers,
    counts: Floats,
    usual: Singles,
    scales: Singles,
    lists: Shortlists,
    corner: Corner,
) -> None:
    """Offer each pair to the lists of both its items, and enter it in the corner."""
    (starts, ends, floors, keys), (places, dense) = lists, corner
    for at in range(len(counts)):
        a, b, count = np.uint32(firsts[at]), np.uint32(seconds[at]), np.float32(counts[at])
        if places[a] >= 0 and places[b] >= 0:
            dense[places[a], places[b]] = dense[places[b], places[a]] = count - usual[a] * usual[b]
        for item, other in ((a, b), (b, a)):
            key = np.int64(np.float32(count * scales[other]).view(np.int32)) << 32 | other
            if key > floors[item]:
                keys[ends[item]] = key
                ends[item] += 1
                if ends[item] == starts[item + 1]:
                    kept = (ends[item] - starts[item]) // 2
                    floors[item] = _keep_largest(keys[starts[item] : ends[item]], kept)
                    ends[item] -= kept


@compiled
def _keep_largest(keys: Integers, wanted: int) -> int:
    """Move the largest of distinct keys to the front, and return the least of those.

    It finds that key by counting, not by swapping, which leaves the processor no branch to guess.
    """
    low, high, at = np.int64(-1), np.iinfo(np.int64).max, 0
    while True:
        while not low < keys[at] < high:
            at += 1
        pivot, above = keys[at], 0
        for i in range(len(keys)):
            above += keys[i] >= pivot
        if above == wanted:
            break
        low, high = (pivot, high) if above > wanted else (low, pivot)
    kept = 0
    for i in range(len(keys)):
        keys[kept] = key = keys[i]
        kept += key >= pivot
    return pivot  # type: ignore[no-any-return]


@compiled
def _chosen(
    lists: Shortlists, usual: Singles, scales: Singles
) -> tuple[Singles, Integers, Integers]:
    """The covariances with the partners that are kept, as the arrays of a sparse matrix."""
    starts, ends, _, keys = lists
    rows = np.zeros(len(starts), np.int32)
    covariances, partners = np.empty(len(keys) // 2, np.float32), np.empty(len(keys) // 2, np.int32)
    for item in range(len(ends)):
        own, room = keys[starts[item] : ends[item]], (starts[item + 1] - starts[item]) // 2
        if len(own) > room:
            _keep_largest(own, room)
        at = rows[item]
        for key in own[:room]:
            other, strength = key & 0xFFFFFFFF, np.int32(key >> 32).view(np.float32)
            partners[at], covariances[at] = other, strength / scales[other]
            covariances[at] -= usual[item] * usual[other]
            at += 1
        rows[item + 1] = at
    return covariances[: rows[-1]], partners[: rows[-1]], rows


@compiled
def _solve_all(
    starts: Integers,
    neighbours: Integers,
    covariances: Singles,
    variances: Floats,
    corner: Corner,
) -> tuple[Singles, Floats]:
    """Regress each item on its neighbours. Returns their weights, and its residual variance."""
    weights, residuals = np.zeros(len(neighbours), np.float32), variances.copy()
    position, (places, dense) = np.full(len(variances), -1, np.int32), corner
    for item in range(len(variances)):
        first, size = starts[item], starts[item + 1] - starts[item]
        near = neighbours[first : first + size]
        near_places = np.empty(size, np.int32)
        for i in range(size):
            position[near[i]], near_places[i] = i, places[near[i]]
        system = np.zeros((size, size), np.float32)
        for i in range(size):
            if near_places[i] >= 0:
                for j in range(i):
                    if near_places[j] >= 0:
                        system[i, j] = system[j, i] = dense[near_places[i], near_places[j]]
            else:
                for at in range(starts[near[i]], starts[near[i] + 1]):
                    other = position[neighbours[at]]
                    if other >= 0:
                        system[i, other] = system[other, i] = covariances[at]
            system[i, i] = variances[near[i]]
        _conjugate_gradients(system, covariances[first : first + size], weights[first:])
        for i in range(size):
            position[near[i]] = -1
            residuals[item] -= weights[first + i] * covariances[first + i]
    return weights, residuals


@compiled(fastmath=True)
def _conjugate_gradients(system: Singles, target: Singles, solution: Singles) -> None:
    """Solve from zero, scaled by the diagonal. Stops early if missing pairs spoil convexity."""
    size = len(target)
    error, direction, image = target.copy(), np.zeros(size, np.float32), np.zeros(size, np.float32)
    initial = previous = 0.0
    for _ in range(MOST_STEPS):
        left = 0.0
        for i in range(size):
            left += error[i] * error[i] / system[i, i]
        initial = max(initial, left)
        if left <= TOLERANCE * initial:
            return
        momentum = np.float32(left / previous if previous else 0.0)
        for i in range(size):
            direction[i] = error[i] / system[i, i] + momentum * direction[i]
        curvature = 0.0
        for i in range(size):
            total = np.float32(0)
            for j in range(size):
                total += system[i, j] * direction[j]
            image[i] = total
            curvature += total * direction[i]
        if curvature <= 0:
            return
        step, previous = np.float32(left / curvature), left
        for i in range(size):
            solution[i] += step * direction[i]
            error[i] -= step * image[i]
