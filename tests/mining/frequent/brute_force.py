"""The definitions, written for clarity alone, and random baskets to try them on."""

import random
from collections import Counter
from itertools import combinations


def random_baskets(seed):
    rng = random.Random(seed)
    chances = {f"i{n}": rng.choice([0.1, 0.3, 0.6, 0.9, 1]) for n in range(rng.randint(1, 7))}
    rows = [
        [item for item, chance in chances.items() if rng.random() < chance]
        for _ in range(rng.choice([1, 5, 20, 64, 65, 200]))
    ]
    # A twin is always bought with its original, which closed sets must notice.
    twins = [[*row, "twin"] if seed % 2 and "i0" in row else row for row in rows]
    return [row for row in twins if row] or [["i0"]]


def subsets(items):
    return [part for n in range(1, len(items) + 1) for part in combinations(sorted(items), n)]


def supports_of(rows):
    return Counter(subset for row in rows for subset in subsets(row))


def frequent(rows, minimum, kind="all"):
    found = {items: count for items, count in supports_of(rows).items() if count >= minimum}

    def outdone(items):
        above = [count for other, count in found.items() if set(items) < set(other)]
        return bool(above) if kind == "maximal" else found[items] in above

    return {items: count for items, count in found.items() if kind == "all" or not outdone(items)}


def splits(rows):
    """Every rule that some basket bears out, with the supports of both sides, left and right."""
    supports = supports_of(rows)
    return {
        (left, right): (both, supports[left], supports[right])
        for items, both in supports.items()
        for left in subsets(items)
        if (right := tuple(item for item in items if item not in left))
    }
