"""The paper's fourth stage: every maximal clique of the consistency graph, within a budget."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.ragged import Integers, batches, ranges
from stream_lism.mining.links.edges import Edges, values_at

# With more open triangles than this for each edge, the graph is too dense to gain by peeling.
MOST_WEDGES_PER_EDGE = 30
WEDGES_AT_ONCE = 1 << 20


def maximal_cliques(
    edges: Edges, sizes: range, most: int, out_of_time: Callable[[], bool]
) -> tuple[list[list[int]], bool]:
    """The maximal cliques of these sizes, and whether the budget cut them short.

    A graph of n items can have 3^(n/3) of them. The search starts from the items with the fewest
    edges, so that one dense knot does not use up the budget of all the rest.
    """
    degrees = np.bincount(np.r_[edges.first, edges.second], minlength=edges.size)
    by_degree = np.argsort(degrees, kind="stable")
    ends = np.sort(edges.ends(np.argsort(by_degree)), axis=0)
    upper = csr_array((np.ones(len(edges), bool), tuple(ends)), (edges.size, edges.size))
    found: list[list[int]] = []
    for clique in _cliques(upper, by_degree):
        if len(clique) in sizes:
            if len(found) == most:
                return found, True
            found.append(clique)
        if out_of_time():
            return found, True
    return found, False


def _cliques(upper: csr_array, items: Integers) -> Iterator[list[int]]:
    """Peel off the cliques that need no search, and leave the rest to networkx.

    An edge in no triangle is a maximal clique, and so is a triangle with an edge that is in no
    other. Such edges are in no larger clique. `items` are those that the rows of `upper` stand for.
    """
    import networkx as nx  # Slow to load, and the default method does without it.

    ends, smallest = np.column_stack(upper.tocoo().coords), 2
    if (sides := _triangles(upper)) is not None:
        triangles = np.bincount(sides.ravel(), minlength=upper.nnz)
        lone = sides[:, triangles[sides].min(0) == 1]
        yield from items[ends[triangles == 0]].tolist()
        yield from items[np.column_stack([ends[lone[0]], ends[lone[1], 1]])].tolist()
        ends, smallest = ends[triangles > 1], 3
    graph: nx.Graph[int] = nx.Graph()
    graph.add_edges_from(ends.tolist())
    item = items.tolist().__getitem__
    for clique in nx.find_cliques(graph):
        if len(clique) >= smallest:
            yield list(map(item, clique))


def _triangles(upper: csr_array) -> Integers | None:
    """The positions of the edges ab, ac and bc of each triangle a < b < c, in three rows."""
    positions = np.arange(upper.nnz)
    later = np.repeat(upper.indptr[1:], np.diff(upper.indptr)) - positions - 1
    if later.sum() > MOST_WEDGES_PER_EDGE * upper.nnz:
        return None
    numbered = csr_array((positions + 1, upper.indices, upper.indptr), upper.shape)
    found = []
    for start, end in batches(later, WEDGES_AT_ONCE):
        ab = np.repeat(positions[start:end], later[start:end])
        ac = ranges(positions[start:end] + 1, later[start:end])
        bc = values_at(numbered, upper.indices[ab], upper.indices[ac]) - 1
        found.append(np.stack([ab, ac, bc])[:, bc >= 0])
    return np.concatenate(found, axis=1)
