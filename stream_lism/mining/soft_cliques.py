"""The last stage of `auto`: overlapping groups in which most pairs are linked."""

from collections import Counter
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array, triu

from stream_lism.mining.describing import Groups


def soft_cliques(graph: csr_array) -> Groups:
    upper, covered, groups, scores = triu(graph).tocoo(), set(), [], []
    order = np.argsort(-upper.data, kind="stable")
    for seed in zip(upper.row[order].tolist(), upper.col[order].tolist(), strict=True):
        if seed in covered:
            continue
        members, links = list(seed), Counter[int]()
        for item in members:
            links.update(graph.indices[graph.indptr[item] : graph.indptr[item + 1]].tolist())
            if item == members[-1] and len(members) < 15:
                best = max(
                    (i for i in links if i not in members), key=links.__getitem__, default=None
                )
                if best is not None and links[best] >= 0.7 * len(members):
                    members.append(best)
        pairs = set(combinations(sorted(members), 2))
        if len(pairs - covered) > len(pairs) / 2:
            groups.append(members)
            scores.append((len(pairs - covered) / 105) ** 0.5)
        covered |= pairs
    return Groups(groups, scores)
