"""Which items the same shoppers buy, on the same trip or another.

Two items' score is their correlation over shoppers, compared only among shoppers who buy about as
many different things, as in the Cochran-Mantel-Haenszel test. Things that are used together also
share their shoppers. So a substitute must besides be bought, more than chance explains, on the
trips on which those shoppers do without the item.
"""

from typing import NamedTuple

import numpy as np

from stream_lism.baskets.batch import Baskets, Floats, Mask
from stream_lism.baskets.ragged import Integers, starts_of
from stream_lism.counts.compiling import compiled
from stream_lism.counts.triangle import Numbers

# Where shoppers are known, nothing that is published rests on fewer.
LEAST_SHOPPERS = 3

# Shoppers are compared within strata that each span this factor in their number of items.
STRATUM_WIDTH = 1.6
STRATA = 20
# A correlation is shrunk as if this many more shoppers had bought the other item alone.
SHRINKAGE = 10
MOST_CANDIDATES = 16

# All items together read this many lines of their shoppers' baskets: the larger of a fixed
# number and a multiple of the window's lines. Past that, each item reads a sample of its shoppers.
LEAST_STEPS = 1_000_000_000
STEPS_PER_LINE = 20


class Histories(NamedTuple):
    """Baskets by shopper: shopper `s` has the baskets `order[firsts[s]:firsts[s + 1]]`.

    `buyers` counts each item's shoppers; a basket with no shopper is its own. Only those who came
    back can show what they buy instead, and they alone have a stratum (else -1). `by_stratum`
    counts them for each item, and `steps` sums their lines.
    """

    members: Integers
    starts: Integers
    order: Integers
    firsts: Integers
    buyers: Integers
    strata: Integers
    by_stratum: Numbers
    steps: Integers
    digests: Numbers


class Panels(NamedTuple):
    """The shoppers whose baskets are read for item `a`: `shoppers[starts[a]:starts[a + 1]]`.

    `rates[a, k]` is the share of stratum `k` who buy `a`, and `spreads[a]` the standard deviation
    of its number of shoppers.
    """

    starts: Integers
    shoppers: Integers
    rates: Numbers
    spreads: Floats


class Candidates(NamedTuple):
    """For each of some items, a row of others (-1 for none), best first.

    `shared` of the item's panel buy the other, where chance predicts `expected`.
    """

    others: Integers
    scores: Floats
    shared: Floats
    expected: Floats


def histories_of(baskets: Baskets) -> Histories:
    """Group baskets that have shoppers. It takes 4 bytes a basket, and shares their members."""
    assert baskets.shoppers is not None
    order = np.argsort(baskets.shoppers.codes).astype(np.int32)
    codes = baskets.shoppers.codes[order]
    firsts = np.flatnonzero(np.r_[True, (codes[1:] != codes[:-1]) | (codes[1:] < 0), True])
    arrays = baskets.members.astype(np.int32, copy=False), baskets.starts, order, firsts
    return Histories(*arrays, *compiled(_totals)(*arrays, len(baskets.items)))


def panels_of(histories: Histories) -> Panels:
    """Choose each item's shoppers: all of them, or a sample that is larger for a best-seller."""
    counts = histories.by_stratum.sum(1)
    steps = np.where(counts >= LEAST_SHOPPERS, histories.steps, 0)
    budget, scales = max(LEAST_STEPS, STEPS_PER_LINE * len(histories.members)), np.sqrt(counts)
    level = float(steps.max(initial=0))
    while np.minimum(steps, level * scales).sum() > budget:
        level *= 0.9
    sizes = np.ceil(counts * np.minimum(steps, level * scales) / np.maximum(steps, 1))
    starts = starts_of(np.minimum(sizes, counts).astype(np.int64))
    # Digests of what they bought shuffle the shoppers the same way, however they are coded.
    returning = np.flatnonzero(histories.strata >= 0)
    shuffled = returning[np.argsort(histories.digests[returning])]
    everyone = np.bincount(histories.strata[returning], minlength=STRATA).clip(1)
    rates = histories.by_stratum / everyone.astype(np.float32)
    spreads = np.sqrt(np.einsum("ij,ij->i", histories.by_stratum, 1 - rates), dtype=float)
    return Panels(starts, compiled(_first_buyers)(histories, shuffled, starts), rates, spreads)


def candidates_for(shared: tuple[Histories, Panels, Integers], items: Integers) -> Candidates:
    """The best-correlated items for each of `items`, within its group if that is not -1."""
    return Candidates(*compiled(_candidates)(*shared, items))


def shared_shoppers(histories: Histories, starts: Integers, others: Integers) -> Integers:
    """How many shoppers buy both item `a` and each of `others[starts[a]:starts[a + 1]]`."""
    return compiled(_shared)(histories, starts, others, np.diff(starts) > 0)


def _totals(
    members: Integers, starts: Integers, order: Integers, firsts: Integers, size: int
) -> tuple[Integers, Integers, Numbers, Integers, Numbers]:
    buyers, steps = np.zeros(size, np.int64), np.zeros(size, np.int64)
    by_stratum, strata = np.zeros((size, STRATA), np.float32), np.full(len(firsts) - 1, -1, np.int8)
    digests, last = np.zeros(len(strata), np.uint64), np.full(size, -1, np.int32)
    bought = np.empty(size + 1, np.int32)
    for shopper in range(len(strata)):
        kinds = lines = 0
        for basket in order[firsts[shopper] : firsts[shopper + 1]]:
            digest = np.uint64(1)
            for item in members[starts[basket] : starts[basket + 1]]:
                bought[kinds] = item
                kinds += last[item] != shopper
                last[item] = shopper
                digest = (digest + np.uint64(item)) * np.uint64(0x9E3779B97F4A7C15)
                digest ^= digest >> np.uint64(29)
            digests[shopper] += digest
            lines += starts[basket + 1] - starts[basket]
        if firsts[shopper + 1] - firsts[shopper] > 1 and kinds:
            strata[shopper] = min(int(np.log(kinds) / np.log(STRATUM_WIDTH)), STRATA - 1)
        for item in bought[:kinds]:
            buyers[item] += 1
            if strata[shopper] >= 0:
                by_stratum[item, strata[shopper]] += 1
                steps[item] += lines
    return buyers, strata, by_stratum, steps, digests


def _first_buyers(histories: Histories, shoppers: Integers, places: Integers) -> Integers:
    """For each item, the first of `shoppers` to buy it, as many as it has places."""
    members, starts, order, firsts = histories[:4]
    panels, filled = np.empty(places[-1], np.int32), places.copy()
    last = np.full(len(places) - 1, -1, np.int32)
    for shopper in shoppers:
        for basket in order[firsts[shopper] : firsts[shopper + 1]]:
            for item in members[starts[basket] : starts[basket + 1]]:
                if last[item] != shopper and filled[item] < places[item + 1]:
                    panels[filled[item]] = last[item] = shopper
                    filled[item] += 1
    return panels


def _candidates(
    histories: Histories, panels: Panels, groups: Integers, items: Integers
) -> tuple[Integers, Floats, Floats, Floats]:
    members, starts, order, firsts, buyers, strata, by_stratum = histories[:7]
    rates, spreads = panels.rates, panels.spreads
    best = np.full((len(items), MOST_CANDIDATES), -1, np.int32)
    scores, shared, expected = np.zeros(best.shape), np.zeros(best.shape), np.zeros(best.shape)
    # For each other item: its last shopper and its shoppers, then the same without the item.
    row, touched = np.zeros((len(buyers), 4), np.int32), np.empty(len(buyers) + 1, np.uint32)
    for number, item in enumerate(items):
        panel = panels.shoppers[panels.starts[item] : panels.starts[item + 1]]
        if len(panel) < LEAST_SHOPPERS or spreads[item] == 0:
            continue
        mix, used = np.zeros(STRATA, np.float32), 0
        for visit in range(1, len(panel) + 1):
            shopper = panel[visit - 1]
            mix[strata[shopper]] += 1
            for basket in order[firsts[shopper] : firsts[shopper + 1]]:
                first, end, without = np.uint64(starts[basket]), np.uint64(starts[basket + 1]), True
                for line in range(first, end):
                    without &= members[line] != item
                for line in range(first, end):
                    other = np.uint32(members[line])
                    touched[used] = other
                    used += row[other, 0] == 0
                    row[other, 1] += row[other, 0] != visit
                    row[other, 0] = visit
                    if without:
                        row[other, 3] += row[other, 2] != visit
                        row[other, 2] = visit

        scale = by_stratum[item].sum() / len(panel) / spreads[item]
        for other in touched[:used]:
            both, apart = row[other, 1], row[other, 3]
            row[other, 0] = row[other, 1] = row[other, 2] = row[other, 3] = 0
            if apart < LEAST_SHOPPERS or spreads[other] == 0 or 0 <= groups[item] != groups[other]:
                continue
            chance = variance = 0.0
            for stratum in range(STRATA):
                chance += mix[stratum] * rates[other, stratum]
                variance += mix[stratum] * rates[other, stratum] * (1 - rates[other, stratum])
            if apart <= chance + 2 * np.sqrt(variance):
                continue
            score = (both - chance) * scale / spreads[other]
            score *= np.sqrt(buyers[other] / (buyers[other] + SHRINKAGE))
            at = MOST_CANDIDATES
            while at and (score, -np.int64(other)) > (
                scores[number, at - 1],
                -best[number, at - 1],
            ):
                at -= 1
            if at < MOST_CANDIDATES:
                for later in range(MOST_CANDIDATES - 1, at, -1):
                    best[number, later] = best[number, later - 1]
                    for column in (scores, shared, expected):
                        column[number, later] = column[number, later - 1]
                best[number, at], scores[number, at] = other, score
                shared[number, at], expected[number, at] = both, chance
    return best, scores, shared, expected


def _shared(histories: Histories, places: Integers, others: Integers, asked: Mask) -> Integers:
    members, starts, order, firsts = histories[:4]
    counts, last = np.zeros(len(others), np.int64), np.full(len(asked), -1, np.int32)
    bought = np.empty(len(asked) + 1, np.int32)
    for shopper in range(len(firsts) - 1):
        kinds = 0
        for basket in order[firsts[shopper] : firsts[shopper + 1]]:
            for item in members[starts[basket] : starts[basket + 1]]:
                bought[kinds] = item
                kinds += (last[item] != shopper) & asked[item]
                last[item] = shopper
        for item in bought[:kinds]:
            for at in range(places[item], places[item + 1]):
                counts[at] += last[others[at]] == shopper
    return counts
