"""An item's most consistent neighbours, and the items that can stand in for it."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, diags_array

from stream_lism.baskets.batch import Floats, Integers, starts_of
from stream_lism.mining.describing import DIGITS
from stream_lism.mining.edges import Edges, values_at
from stream_lism.mining.explanation import ItemProfile
from stream_lism.mining.source import Source
from stream_lism.results import Neighbour

MOST_RELATED = 50
MOST_SUBSTITUTES = 10
LEAST_LIKENESS = 0.2
ITEMS_AT_ONCE = 2048


class Neighbourhoods:
    """Builds profiles from the consistency graph, for one item or for all of them."""

    def __init__(self, source: Source, graph: csr_array, marginals: Floats) -> None:
        self._source, self._graph, self._marginals = source, graph, marginals
        self._items = np.array(source.counts.items, object)
        self._labels = np.array(source.labels, object)
        lengths = np.sqrt((graph * graph).sum(1))
        self._directions = (diags_array(1 / np.maximum(lengths, 1e-12)) @ graph).tocsr()
        self._reverse = self._directions.T.tocsr()

    def profiles(self, numbers: Integers) -> Iterator[tuple[str, ItemProfile]]:
        for start in range(0, len(numbers), ITEMS_AT_ONCE):
            yield from self._profiles(numbers[start : start + ITEMS_AT_ONCE])

    def _profiles(self, numbers: Integers) -> Iterator[tuple[str, ItemProfile]]:
        source, near = self._source, self._graph[numbers].tocoo()
        related = self._ranked(len(numbers), near.row, near.col, near.data)
        substitutes = self._ranked(len(numbers), *self._alike(numbers))
        for number, links, others in zip(numbers.tolist(), related, substitutes, strict=True):
            yield (
                self._items[number],
                ItemProfile(
                    source.labels[number],
                    tuple(links[:MOST_RELATED]),
                    tuple(others[:MOST_SUBSTITUTES]),
                    {link.item: link.score for link in links},
                    self._marginals[number].item(),
                    source.hidden[number].item(),
                    source.excluded[number].item(),
                ),
            )

    def _alike(self, numbers: Integers) -> tuple[Integers, Integers, Floats]:
        likeness = (self._directions[numbers] @ self._reverse).tocoo()
        close = (likeness.data >= LEAST_LIKENESS) & (numbers[likeness.row] != likeness.col)
        rows, others, scores = likeness.row[close], likeness.col[close], likeness.data[close]
        first, second = np.minimum(numbers[rows], others), np.maximum(numbers[rows], others)
        together = values_at(self._source.counts.pairs, first, second).astype(float)
        expected = self._source.expected(Edges(self._source.size, first, second, together))
        apart = together <= expected + 2 * np.sqrt(expected)
        return rows[apart], others[apart], scores[apart]

    def _ranked(
        self, size: int, rows: Integers, others: Integers, scores: Floats
    ) -> list[list[Neighbour]]:
        scores = scores.round(DIGITS)
        order = np.lexsort((others, -scores, rows))
        others = others[order]
        every = list(
            map(Neighbour, self._items[others], self._labels[others], scores[order].tolist())
        )
        return [
            every[a:b] for a, b in pairwise(starts_of(np.bincount(rows, minlength=size)).tolist())
        ]
