"""The paper's method as a plain script. Arguments: file, least count, least consistency.

Prints each itemset and its support as a line of JSON.
"""

import json
import sys
from pathlib import Path

import networkx as nx
import numpy as np
from scipy import sparse


def main(path: str, min_count: str, min_consistency: str) -> None:
    numbers: dict[str, int] = {}
    members: list[int] = []
    starts = [0]
    with Path(path).open(encoding="utf-8") as lines:
        for line in lines:
            items = set(json.loads(line)["items"])
            members += [numbers.setdefault(item, len(numbers)) for item in items]
            starts.append(len(members))
    baskets = sparse.csr_array((np.ones(len(members), np.int32), members, starts))
    holders = baskets.T.tocsr()

    pairs = (holders @ baskets).tocoo()
    keep = (pairs.data >= int(min_count)) & (pairs.row < pairs.col)
    a, b, counts = pairs.row[keep], pairs.col[keep], pairs.data[keep]
    while True:
        total = counts.sum()
        alone = (
            np.bincount(a, counts, len(numbers)) + np.bincount(b, counts, len(numbers))
        ) / total
        together = counts / total
        npmi = np.log(together / (alone[a] * alone[b])) / -np.log(together)
        keep = npmi > float(min_consistency)
        if keep.all():
            break
        a, b, counts = a[keep], b[keep], counts[keep]

    names = list(numbers)
    graph = nx.Graph(zip(a.tolist(), b.tolist(), strict=True))
    held_by = {
        item: set(holders.indices[holders.indptr[item] : holders.indptr[item + 1]].tolist())
        for item in graph
    }
    for clique in nx.find_cliques(graph):
        support = len(set.intersection(*(held_by[item] for item in clique)))
        print(json.dumps({"items": [names[item] for item in clique], "support": support}))


if __name__ == "__main__":
    main(*sys.argv[1:])
