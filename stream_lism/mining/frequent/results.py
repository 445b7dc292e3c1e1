"""Sequences of frequent itemsets and of rules. They hold arrays, and make each row when read."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import pairwise, repeat
from typing import TYPE_CHECKING, Self, TypeVar, overload

import numpy as np

from stream_lism.baskets.batch import Baskets, Floats
from stream_lism.baskets.ragged import Integers, ranges, starts_of
from stream_lism.mining.frequent.eclat import Sets
from stream_lism.mining.frequent.thresholds import Population
from stream_lism.model.errors import SettingsError
from stream_lism.model.frequent import FrequentItemset, Rule
from stream_lism.model.tables import ScopedResult, html_of, short_repr

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

Row = TypeVar("Row")
Texts = list[tuple[str, ...]]

ROWS_AT_ONCE = 4_096


class Results(Sequence[Row], ScopedResult):
    """A read-only sequence, whose `notes` say why it is empty or estimated. Slices are free."""

    def __init__(
        self,
        baskets: Baskets,
        sets: Sets,
        population: Population,
        columns: list[Integers],
        notes: list[str],
    ) -> None:
        self.notes = notes
        self._items, self._names = baskets.items, baskets.names
        self._sets, self._population, self._columns = sets, population, columns

    def __len__(self) -> int:
        return len(self._columns[0])

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Row | Self:
        if not isinstance(index, slice):
            position = range(len(self))[index]
            return next(self[position : position + 1]._rows())
        part = copy(self)
        part._columns = [column[index] for column in self._columns]
        return part

    def __iter__(self) -> Iterator[Row]:
        for start in range(0, len(self), ROWS_AT_ONCE):
            yield from self[start : start + ROWS_AT_ONCE]._rows()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Results | list) and list(self) == list(other)

    def __repr__(self) -> str:
        return short_repr(self)

    def _repr_html_(self) -> str:
        return html_of(self, self.all_notes())

    def to_pandas(self, *, names: bool = False) -> "pd.DataFrame":
        """A frame as mlxtend's: shares, and frozensets of ids or of display `names`."""
        try:
            import pandas as pd
        except ImportError:
            raise SettingsError("to_pandas needs pandas: pip install pandas") from None
        return pd.DataFrame(
            {
                heading: pd.Series(list(map(frozenset, cells)), dtype=object)
                if isinstance(cells, list)
                else cells
                for heading, cells in self._frame(names).items()
            }
        )

    def to_polars(self, *, names: bool = False) -> "pl.DataFrame":
        """The same columns as `to_pandas`, with lists for frozensets."""
        import polars as pl

        return pl.DataFrame(
            pl.Series(heading, cells, pl.List(pl.String) if isinstance(cells, list) else pl.Float64)
            for heading, cells in self._frame(names).items()
        )

    @abstractmethod
    def _rows(self) -> Iterator[Row]: ...

    @abstractmethod
    def _frame(self, names: bool) -> dict[str, Texts | Floats]: ...

    def _texts(self, sets: Integers) -> tuple[Texts, Texts]:
        """The ids of each set's members, in order, and their display names."""
        firsts = self._sets.starts[sets]
        sizes = self._sets.starts[sets + 1] - firsts
        keys = np.repeat(np.arange(len(sets)), sizes) << 32
        keys |= self._sets.members[ranges(firsts, sizes)]
        ids = tuple(map(self._items.__getitem__, np.sort(keys).astype(np.int32).tolist()))
        spans = list(pairwise(starts_of(sizes).tolist()))
        id_sets = [ids[start:end] for start, end in spans]
        if not self._names:
            return id_sets, id_sets
        names = tuple(map(self._names.get, ids, ids))
        return id_sets, [names[start:end] for start, end in spans]

    def _scaled(self, supports: Integers) -> list[int]:
        """Supports among all baskets, from those in the sample."""
        scaled: list[int] = np.rint(supports / self._population.sample).astype(np.int64).tolist()
        return scaled


class FrequentItemsets(Results[FrequentItemset]):
    """Frequent itemsets, the most frequent first."""

    row_type = FrequentItemset

    def _rows(self) -> Iterator[FrequentItemset]:
        supports = self._sets.supports[self._columns[0]]
        return map(
            FrequentItemset,
            *self._texts(self._columns[0]),
            self._scaled(supports),
            (supports / self._population.baskets).tolist(),
            repeat(self._population.sample < 1),
        )

    def _frame(self, names: bool) -> dict[str, Texts | Floats]:
        shares = self._sets.supports[self._columns[0]] / self._population.baskets
        return {"support": shares, "itemsets": self._texts(self._columns[0])[names]}


@dataclass(frozen=True)
class Measures:
    """Rules' measures. Each is one division of whole numbers, so it meets a threshold exactly."""

    left: Integers
    right: Integers
    both: Integers
    baskets: int

    @property
    def confidence(self) -> Floats:
        return self.both / self.left

    @property
    def interest(self) -> Floats:
        """The confidence, less the share of all baskets that hold the right side."""
        return (self.both * self.baskets - self.left * self.right) / (self.left * self.baskets)

    @property
    def lift(self) -> Floats:
        return self.both * self.baskets / (self.left * self.right)

    def as_mlxtend(self) -> dict[str, Floats]:
        """The numeric columns of mlxtend's `association_rules`, and then `interest`."""
        left, right, both = (side / self.baskets for side in (self.left, self.right, self.both))
        confidence, interest = self.confidence, self.interest
        leverage = interest * left
        return {
            "antecedent support": left,
            "consequent support": right,
            "support": both,
            "confidence": confidence,
            "lift": self.lift,
            "representativity": np.ones(len(both)),
            "leverage": leverage,
            "conviction": _ratio(1 - right, 1 - confidence, np.inf),
            "zhangs_metric": _ratio(leverage, np.maximum(both * (1 - left), left * (right - both))),
            "jaccard": both / (left + right - both),
            "certainty": _ratio(interest, 1 - right),
            "kulczynski": (confidence + both / right) / 2,
            "interest": interest,
        }


def _ratio(above: Floats, below: Floats, undefined: float = 0.0) -> Floats:
    ratios = np.full(len(above), undefined)
    np.divide(above, below, out=ratios, where=below != 0)
    return ratios


class Rules(Results[Rule]):
    """Association rules, the most interesting first."""

    row_type, negative = Rule, False

    def _measures(self) -> Measures:
        (left, right, both), supports = self._columns, self._sets.supports
        return Measures(supports[left], supports[right], both, self._population.baskets)

    def _rows(self) -> Iterator[Rule]:
        (ifs, if_names), (thens, then_names) = map(self._texts, self._columns[:2])
        measures = self._measures()
        return map(
            Rule,
            *(ifs, thens, if_names, then_names),
            *map(self._scaled, (measures.both, measures.left, measures.right)),
            *(each.tolist() for each in (measures.confidence, measures.interest, measures.lift)),
            repeat(self.negative),
            repeat(self._population.sample < 1),
        )

    def _frame(self, names: bool) -> dict[str, Texts | Floats]:
        ifs, thens = (self._texts(side)[names] for side in self._columns[:2])
        return {"antecedents": ifs, "consequents": thens, **self._measures().as_mlxtend()}


class NegativeRules(Rules):
    """Rules that read "if, so not then", the strongest avoidance first."""

    negative = True
