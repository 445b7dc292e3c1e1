"""Judges of itemsets that share no code with mining: other shoppers, and planted intents."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment
from scipy.stats import poisson

Group = Sequence[str]

# What a person reads: this many itemsets, and this many members of each.
READ_ITEMSETS, READ_MEMBERS = 200, 15
STRONGEST_PAIRS = 200
LARGEST_BASKET = 100


class Verdict(NamedTuple):
    """How the first itemsets fare with other shoppers.

    `net` is their confirmed pairs less the rest, and `confirmed` the share that is. A `hollow`
    itemset has under a fifth confirmed. `strongest` is the share of those shoppers' pairs of
    greatest excess that lie within one of the itemsets.
    """

    net: int
    confirmed: float
    hollow: int
    strongest: float


class OtherShoppers:
    """The pairs that held-out lines confirm: two shoppers or more, twice chance, and p < 0.01.

    The lines have the columns basket, shopper and item.
    """

    def __init__(self, lines: pl.DataFrame) -> None:
        lines = lines.unique().filter(pl.len().over("basket") <= LARGEST_BASKET)
        coded = lines.with_columns(code=pl.col("item").rank("dense"))
        names = dict(coded.select("code", "item").unique().rows())
        a, b, seen = (
            coded.lazy()
            .select("basket", "shopper", "code")
            .join(coded.lazy().select("basket", other="code"), on="basket")
            .filter(pl.col("code") < pl.col("other"))
            .unique(["code", "other", "shopper"])
            .group_by("code", "other")
            .len()
            .sort("code", "other")
            .collect()
            .to_numpy()
            .T
        )
        sums = np.bincount(np.r_[a, b], np.r_[seen, seen])
        chance = sums[a] * sums[b] / sums.sum()
        at = np.flatnonzero(seen >= np.maximum(2, 2 * chance))
        at = at[poisson.sf(seen[at] - 1, chance[at]) < 0.01]
        at = at[np.argsort((chance - seen)[at], kind="stable")]
        pairs = [frozenset((names[x], names[y])) for x, y in zip(a[at], b[at], strict=True)]
        self._confirmed, self._strongest = set(pairs), set(pairs[:STRONGEST_PAIRS])

    def judge(self, itemsets: Sequence[Group]) -> Verdict:
        each = [
            set(map(frozenset, combinations(members[:READ_MEMBERS], 2)))
            for members in itemsets[:READ_ITEMSETS]
        ]
        claimed = set[frozenset[str]]().union(*each)
        upheld = len(claimed & self._confirmed)
        return Verdict(
            upheld - (len(claimed) - upheld),
            upheld / max(len(claimed), 1),
            sum(len(pairs & self._confirmed) < len(pairs) / 5 for pairs in each),
            len(claimed & self._strongest) / len(self._strongest),
        )


def planted_shop(baskets: int, intents: int, seed: int = 0) -> tuple[list[list[str]], list[Group]]:
    """Baskets that each hold parts of one to three intents and a few strays; and those intents.

    An intent has 4 to 10 items, and every fifth borrows one from the intent before it. Intents
    and strays both follow a power law, and a member is bought with a chance of 20% to 55%.
    """
    random = np.random.default_rng(seed)
    items = [f"item{number}" for number in random.permutation(15 * intents)]
    truth = [
        items[10 * n : 10 * n + size] for n, size in enumerate(random.integers(4, 11, intents))
    ]
    for n in range(5, intents, 5):
        truth[n][-1] = truth[n - 1][0]
    chances = [random.uniform(0.2, 0.55, len(members)) for members in truth]

    def drawn(choices: int, each: Iterable[int]) -> list[list[int]]:
        odds, ends = random.permutation(1 / (np.arange(choices) + 5)), np.cumsum(list(each))
        picks = random.choice(choices, ends[-1], p=odds / odds.sum())
        return [some.tolist() for some in np.split(picks, ends[:-1])]

    needs = drawn(intents, random.integers(1, 4, baskets))
    rows = [[items[n] for n in some] for some in drawn(len(items), random.poisson(2.5, baskets))]
    for row, own in zip(rows, needs, strict=True):
        for n in own:
            row += (
                truth[n][at] for at in np.flatnonzero(random.random(len(truth[n])) < chances[n])
            )
    return [row for row in rows if row], list(truth)


def recovery(found: Sequence[Group], truth: Sequence[Group]) -> float:
    """F1 of the best one-to-one matching, in which a match is worth its Jaccard overlap.

    Pairs are left out, as every planted intent is larger.
    """
    found = [members for members in found if len(members) > 2]
    intents_of: dict[str, list[int]] = {}
    for column, members in enumerate(truth):
        for item in members:
            intents_of.setdefault(item, []).append(column)
    overlap = np.zeros((len(found), len(truth)))
    for row, members in enumerate(found):
        for column, both in Counter(n for m in members for n in intents_of.get(m, ())).items():
            overlap[row, column] = both / (len(members) + len(truth[column]) - both)
    matched = overlap[linear_sum_assignment(overlap, maximize=True)].sum()
    return float(2 * matched / (len(found) + len(truth)))
