"""The paper's fourth stage: every maximal clique of the consistency graph, within a budget."""

from collections.abc import Callable

import networkx as nx

from stream_lism.mining.edges import Edges


def maximal_cliques(
    edges: Edges, min_size: int, most: int, out_of_time: Callable[[], bool]
) -> tuple[list[list[int]], bool]:
    """The maximal cliques of `min_size` or more items, and whether the budget cut them short.

    A graph of n items can have 3^(n/3) of them.
    """
    graph: nx.Graph[int] = nx.Graph()
    graph.add_edges_from(zip(edges.first.tolist(), edges.second.tolist(), strict=True))
    found: list[list[int]] = []
    for clique in nx.find_cliques(graph):
        if len(clique) >= min_size:
            if len(found) == most:
                return found, True
            found.append(clique)
        if out_of_time():
            return found, True
    return found, False
