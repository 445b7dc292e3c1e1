"""The suggestion weights: EASE (Steck, 2019), solved one neighbourhood at a time.

EASE predicts each item from all the others by ridge regression, through one inverse of the
item-by-item count matrix, which is cubic in the catalogue. Here each item is regressed on its
strongest neighbours alone. The inverse is symmetric, so the weight of `b` in predicting `a`,
times the ratio of their residual variances, is the weight of `a` in predicting `b`.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.counts.pairs import Counts
from stream_lism.counts.triangle import Numbers

Singles = NDArray[np.float32]

# An item's penalty is RIDGE baskets, which silences the rare, plus a share of its own count,
# which is what dropping items from baskets at random comes to.
RIDGE = 50.0
DROPOUT = 0.5

# An item in n baskets gets this many neighbours for each square root of n, up to the most.
NEIGHBOURS_PER_ROOT = 12
MOST_NEIGHBOURS = 100

# Every pair among this many best-sellers is kept. Other pairs count only between neighbours.
DENSE_ITEMS = 3_000

MOST_STEPS = 30
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Regression:
    """The chance of item `b` is `baselines[b]` plus `weights[a, b]` for each held item `a`."""

    weights: csr_array
    baselines: Floats


def regress(counts: Counts, allowed: Mask) -> Regression:
    """Fit the allowed items, in time linear in the pairs and memory linear in the items."""
    size, pairs = len(counts.items), counts.pairs
    occurrences = np.where(allowed, counts.occurrences, 0.0)
    ridge = min(RIDGE, max(counts.baskets, 1) ** 0.5)
    penalties = ridge + DROPOUT * occurrences
    # The baseline is the weight of one more item, held by every basket. Solving for it first
    # takes `usual[a] * usual[b]` off each count, and leaves a covariance.
    everywhere = counts.baskets * (1 + DROPOUT) + ridge
    usual = occurrences / everywhere**0.5
    variances = occurrences + penalties - usual**2

    room = np.minimum(np.ceil(NEIGHBOURS_PER_ROOT * np.sqrt(occurrences)), MOST_NEIGHBOURS)
    # Unsigned places spare the compiled loops a test for a negative index at every step.
    starts: Integers = starts_of(room.astype(np.int64)).astype(np.uint32)
    arrays = pairs.indptr.astype(np.int64), pairs.indices.astype(np.int32, copy=False), pairs.data
    neighbours, covariances = _strongest(*arrays, usual, (occurrences + ridge) ** -0.5, starts)
    filled = neighbours >= 0
    starts, neighbours = starts_of(filled.view(np.int8))[starts], neighbours[filled]

    near = starts.astype(np.uint32), neighbours.view(np.uint32), covariances[filled]
    incoming, residuals = _solve_all(*near, variances, *_dense_corner(pairs, usual))
    residuals = np.maximum(residuals, penalties)
    weights = incoming * residuals[neighbours] / np.repeat(residuals, np.diff(starts))
    matrix = csr_array((weights.clip(-1, 1), neighbours, starts), (size, size))
    return Regression(matrix, (occurrences - occurrences @ matrix) / everywhere)


def _dense_corner(pairs: csr_array, usual: Floats) -> tuple[Integers, Singles]:
    """Each item's place among the best-sellers (or -1), and their covariances."""
    best = np.argsort(-usual, kind="stable")[:DENSE_ITEMS]
    places = np.full(len(usual), -1, np.int32)
    places[best] = np.arange(len(best))
    upper = pairs[best][:, best].astype(np.float32).toarray()
    expected = usual[best].astype(np.float32)
    return places, upper + upper.T - np.outer(expected, expected)


@njit(cache=True, nogil=True)
def _strongest(
    rows: Integers,
    columns: Integers,
    counts: Numbers,
    usual: Floats,
    scales: Floats,
    starts: Integers,
) -> tuple[Integers, Singles]:
    """Each item's most correlated partners (-1 for none) and covariances, in one pass of pairs.

    Item `a` has the slots from `starts[a]` to `starts[a + 1]`: a heap with the weakest on top.
    """
    strengths = np.zeros(starts[-1], np.float32)
    neighbours = np.full(starts[-1], -1, np.int32)
    covariances = np.zeros(starts[-1], np.float32)
    weakest = np.zeros(len(usual), np.float32)
    for a in range(len(usual)):
        for at in range(rows[a], rows[a + 1]):
            b = np.int64(columns[at])
            if usual[a] == 0 or usual[b] == 0:
                continue
            covariance = counts[at] - usual[a] * usual[b]
            for item, other in ((a, b), (b, a)):
                strength = np.float32(counts[at] * scales[other])
                if strength <= weakest[item]:
                    continue
                top, end = starts[item], starts[item + 1]
                slot, child = top, np.uint32(top + 1)
                while child < end:
                    sibling = np.uint32(child + 1)
                    if sibling < end and strengths[sibling] < strengths[child]:
                        child = sibling
                    if strengths[child] >= strength:
                        break
                    strengths[slot], neighbours[slot] = strengths[child], neighbours[child]
                    covariances[slot] = covariances[child]
                    slot, child = child, np.uint32(2 * child - top + 1)
                strengths[slot], neighbours[slot], covariances[slot] = strength, other, covariance
                weakest[item] = strengths[top]
    return neighbours, covariances


@njit(cache=True, nogil=True)
def _solve_all(
    starts: Integers,
    neighbours: Integers,
    covariances: Singles,
    variances: Floats,
    places: Integers,
    dense: Singles,
) -> tuple[Singles, Floats]:
    """Regress each item on its neighbours. Returns their weights, and its residual variance."""
    weights, residuals = np.zeros(len(neighbours), np.float32), variances.copy()
    position = np.full(len(variances), -1, np.int32)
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


@njit(cache=True, nogil=True, fastmath=True)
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
