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
from stream_lism.mining.links import chance

# Where shoppers are known, nothing that is published rests on fewer.
LEAST_SHOPPERS = 3

# Shoppers are compared within strata that each span this factor in their number of items.
STRATUM_WIDTH = 1.6
STRATA = 20
# A correlation is shrunk as if this many more shoppers had bought the other item alone.
SHRINKAGE = 10
# Fewer shared shoppers than this mostly name a coincidence, however rare both items are.
LEAST_SHARED = 5

# An item's panel is a sample of this many of its shoppers at most. All panels together read the
# larger of a fixed number of lines and a multiple of the window's. Smaller panels would prove
# little, so past that the items with the fewest shoppers go without.
MOST_IN_PANEL = 400
LEAST_STEPS = 1_000_000_000
STEPS_PER_LINE = 10


class Histories(NamedTuple):
    """Baskets by shopper: shopper `s` has the baskets `order[firsts[s]:firsts[s + 1]]`.

    `buyers` counts each item's shoppers; a basket with no shopper is its own. Only those who came
    back can show what they buy instead, and they alone have a stratum (else -1). `by_stratum`
    counts them for each item, and `steps` sums their lines. No shopper has over `longest` lines.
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
    longest: int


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
    """Pairs that share more shoppers than chance explains: `surprise` is minus the log of p."""

    items: Integers
    others: Integers
    scores: Floats
    surprise: Floats


def histories_of(baskets: Baskets) -> Histories:
    """Group baskets that have shoppers. It takes 4 bytes a basket, and shares their members."""
    assert baskets.shoppers is not None
    order = np.argsort(baskets.shoppers.codes).astype(np.int32)
    codes = baskets.shoppers.codes[order]
    firsts = np.flatnonzero(np.r_[True, (codes[1:] != codes[:-1]) | (codes[1:] < 0), True])
    arrays = baskets.members.astype(np.int32, copy=False), baskets.starts, order, firsts
    return Histories._make((*arrays, *compiled(_totals)(*arrays, len(baskets.items))))


def panels_of(histories: Histories) -> Panels:
    """Choose the shoppers whose baskets are read for each item."""
    counts = histories.by_stratum.sum(1).astype(np.int64)
    sizes = np.minimum(counts, MOST_IN_PANEL) * (counts >= LEAST_SHARED)
    order, steps = np.argsort(-counts, kind="stable"), histories.steps / counts.clip(1) * sizes
    budget = max(LEAST_STEPS, STEPS_PER_LINE * len(histories.members))
    sizes[order[np.cumsum(steps[order]) > budget]] = 0
    starts = starts_of(sizes)
    # Digests of what they bought shuffle the shoppers the same way, however they are coded.
    returning = np.flatnonzero(histories.strata >= 0)
    shuffled = returning[np.argsort(histories.digests[returning])]
    everyone = np.bincount(histories.strata[returning], minlength=STRATA).clip(1)
    rates = histories.by_stratum / everyone.astype(np.float32)
    spreads = np.sqrt(np.einsum("ij,ij->i", histories.by_stratum, 1 - rates), dtype=float)
    return Panels(starts, compiled(_first_buyers)(histories, shuffled, starts), rates, spreads)


def candidates_for(shared: tuple[Histories, Panels, Integers], items: Integers) -> Candidates:
    """The best-correlated items for each of `items`, within its group if that is not -1."""
    histories, panels, groups = shared
    lengths, others, counts = compiled(fastmath=True)(_candidates)(histories, panels, groups, items)
    both, expected, variance = counts.T
    own, buyers = np.repeat(items, lengths), histories.buyers[others]
    sampled = np.diff(panels.starts)[own] / histories.by_stratum[own].sum(1)
    scores = (both - expected) / sampled / (panels.spreads[own] * panels.spreads[others])
    scores *= np.sqrt(buyers / (buyers + SHRINKAGE))
    # Where many in a stratum buy an item, its count varies less than a Poisson count would.
    surprise = chance.surprise(both, expected, np.log) * expected / variance
    return Candidates(own, others, scores, surprise)


def shared_shoppers(histories: Histories, starts: Integers, others: Integers) -> Integers:
    """How many shoppers buy both item `a` and each of `others[starts[a]:starts[a + 1]]`."""
    return compiled(_shared)(histories, starts, others, np.diff(starts) > 0)


def _totals(
    members: Integers, starts: Integers, order: Integers, firsts: Integers, size: int
) -> tuple[Integers, Integers, Numbers, Integers, Numbers, int]:
    buyers, steps = np.zeros(size, np.int64), np.zeros(size, np.int64)
    by_stratum, strata = np.zeros((size, STRATA), np.float32), np.full(len(firsts) - 1, -1, np.int8)
    digests, last = np.zeros(len(strata), np.uint64), np.full(size, -1, np.int32)
    bought, longest = np.empty(size + 1, np.int32), 0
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
        longest = max(longest, lines)
        if firsts[shopper + 1] - firsts[shopper] > 1 and kinds:
            strata[shopper] = min(int(np.log(kinds) / np.log(STRATUM_WIDTH)), STRATA - 1)
        for item in bought[:kinds]:
            buyers[item] += 1
            if strata[shopper] >= 0:
                by_stratum[item, strata[shopper]] += 1
                steps[item] += lines
    return buyers, strata, by_stratum, steps, digests, longest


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
) -> tuple[Integers, Integers, Floats]:
    """Each item's number of candidates; those; and their shared shoppers, its mean and variance."""
    members, starts, order, firsts, buyers, strata = histories[:6]
    rates, lengths, found = panels.rates, np.zeros(len(items), np.int64), 0
    others, counts = np.empty(0, np.int32), np.empty((0, 3))
    # For each other item: its last shopper and its shoppers, then the same without the item.
    row, touched = np.zeros((len(buyers), 4), np.int32), np.empty(len(buyers) + 1, np.uint32)
    # One shopper's lines, and for each the shopper's number if its basket lacks the item.
    lines, marks = np.empty(histories.longest, np.uint32), np.empty(histories.longest, np.int32)
    for number, item in enumerate(items):
        mix, used = np.zeros(STRATA, np.float32), 0
        for place in range(panels.starts[item], panels.starts[item + 1]):
            shopper, visit = panels.shoppers[place], np.int32(place - panels.starts[item] + 1)
            mix[strata[shopper]] += 1
            size = np.uint64(0)
            for trip in range(firsts[shopper], firsts[shopper + 1]):
                first, end = np.uint64(starts[order[trip]]), np.uint64(starts[order[trip] + 1])
                begun, held = size, False
                for line in range(first, end):
                    lines[size], marks[size] = members[line], visit
                    held |= members[line] == item
                    size += np.uint64(1)
                if held:
                    marks[begun:size] = 0
            for at in range(size):
                other = lines[at]
                last, last_apart = row[other, 0], row[other, 2]
                touched[np.uint32(used)] = other
                used += last == 0
                row[other, 0], row[other, 2] = visit, max(marks[at], last_apart)
                row[other, 1] += last != visit
                row[other, 3] += marks[at] > last_apart

        if found + used > len(others):
            others = np.concatenate((others, np.empty(found + used, np.int32)))
            counts = np.concatenate((counts, np.empty((found + used, 3))))
        for other in touched[:used]:
            both, apart = row[other, 1], row[other, 3]
            row[other, 0] = row[other, 1] = row[other, 2] = row[other, 3] = 0
            if both < LEAST_SHARED or apart < LEAST_SHOPPERS or 0 <= groups[item] != groups[other]:
                continue
            mean = squares = np.float32(0)
            for stratum in range(STRATA):
                own = mix[stratum] * rates[other, stratum]
                mean, squares = mean + own, squares + own * rates[other, stratum]
            deviation = np.sqrt(np.maximum(mean - squares, 0))
            if deviation and apart > mean + 2 * deviation and both > mean + 4 * deviation:
                others[found], counts[found, 0] = other, both
                counts[found, 1], counts[found, 2] = mean, deviation**2
                found, lengths[number] = found + 1, lengths[number] + 1
    return lengths, others[:found], counts[:found]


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
