"""The result of mining. All but the itemsets is worked out when it is first asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.counts.window import WindowCounts
from stream_lism.mining.itemsets.describing import DIGITS
from stream_lism.mining.links.edges import Edges
from stream_lism.mining.links.explanation import Calibration, ItemProfile
from stream_lism.mining.links.pair_statistics import PairStatistics
from stream_lism.mining.neighbours.profiles import Neighbourhoods
from stream_lism.model.results import Itemset
from stream_lism.model.tables import Found

if TYPE_CHECKING:
    import networkx as nx

# Most of a profile's cost is fixed, so those of the next items come nearly free.
_PROFILES_AT_ONCE = 64


@dataclass(frozen=True)
class Mined:
    """The itemsets, best first, and the consistency graph behind them.

    `quality` is the paper's Q after each round of denoising.
    """

    itemsets: Found[Itemset]
    truncated: bool
    quality: tuple[float, ...]
    calibration: Calibration
    _window: WindowCounts = field(repr=False)
    _statistics: PairStatistics = field(repr=False)
    _links: csr_array = field(repr=False)
    _edges: Edges = field(repr=False)
    _marginals: Floats = field(repr=False)
    _profiled: dict[int, dict[str, ItemProfile]] = field(default_factory=dict, repr=False)

    @cached_property
    def names(self) -> dict[str, str]:
        """The display name of every item in the window, whether it was mined or not."""
        items = [*self._window.whole.items]
        items += (item for day in self._window.thinned for item in day.counts.items)
        return dict(zip(items, map(self._window.names.get, items, items), strict=True))

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self._statistics, self._links, self._edges, self._marginals)

    def profile(self, item: str) -> ItemProfile | None:
        number = self._statistics.number(item)
        if number is None or not self._telling[number]:
            return None
        first = number - number % _PROFILES_AT_ONCE
        if first not in self._profiled:
            telling = np.flatnonzero(self._telling[first : first + _PROFILES_AT_ONCE])
            self._profiled[first] = dict(self.neighbourhoods.profiles(first + telling))
        return self._profiled[first].get(item)

    def profiles(self) -> Iterator[tuple[str, ItemProfile]]:
        """The profile of every item that has one."""
        return self.neighbourhoods.profiles(np.flatnonzero(self._telling))

    def graph(self) -> "nx.Graph[str]":
        """The linked items, with `name` and `baskets`; edges have `weight` and `count`."""
        import networkx as nx

        statistics, links = self._statistics, self._links.tocoo()
        items, upper = statistics.items, links.row < links.col
        graph: nx.Graph[str] = nx.Graph(measure=self.calibration.scale.measure)
        for at in np.unique(links.row).tolist():
            graph.add_node(
                items[at], name=statistics.labels[at], baskets=statistics.occurrences[at].item()
            )
        first, second = links.row[upper], links.col[upper]
        counts = statistics.look_up(first, second).baskets
        weights = links.data[upper].round(DIGITS)
        for a, b, weight, count in zip(
            *(x.tolist() for x in (first, second, weights, counts)), strict=True
        ):
            graph.add_edge(items[a], items[b], weight=weight, count=count)
        return graph

    def write_graphml(self, path: str | Path) -> None:
        """Write the graph. XML cannot hold most control characters, so they become escapes."""
        import networkx as nx

        graph = self.graph()
        for node in graph.nodes.values():
            node["name"] = node["name"].translate(_XML_ESCAPES)
        nx.write_graphml(nx.relabel_nodes(graph, lambda item: item.translate(_XML_ESCAPES)), path)

    @cached_property
    def _telling(self) -> Mask:
        """The items of which a query may need to know more than their counts."""
        statistics = self._statistics
        return (
            (self._marginals > 0)
            | statistics.excluded
            | (statistics.hidden + statistics.repeats > 0)
        )


_XML_ESCAPES = {
    code: f"\\u{code:04x}" for code in (*range(32), 0xFFFE, 0xFFFF) if chr(code) not in "\t\n\r"
}
