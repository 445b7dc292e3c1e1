"""What reading gives: the baskets, the choices made on the way, and the rows left out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from stream_lism.baskets.batch import Baskets, Mask
from stream_lism.baskets.orders import settled
from stream_lism.baskets.repeats import digests_of, first_deliveries
from stream_lism.ingest.rules.ids import id_text
from stream_lism.model.errors import InputError

# A row's number in an input of several parts has the part's position above these bits.
PART_BITS = 40

_SHOWN_REJECTS = 3
_SHARD = re.compile(
    r"(^|[-_/])((part|shard|chunk)[-_.]?\d|data_\d+[_.]|0000\d*[-_.])", re.IGNORECASE
)


class Rejected(NamedTuple):
    """A row that could not be read. `place` is such as "line 12"."""

    place: str
    reason: str


@dataclass(frozen=True)
class Reading:
    """`baskets` are cleaned, none is empty and none repeats another.

    `why_no_times` is set when the file has dates that could not be used. A job that needs times
    should stop with it. With `ids_have_store`, the reader put a store or till, and a slash, before
    the file's own ids. `ended` are the orders whose final state is cancelled or empty.
    """

    baskets: Baskets
    notes: list[str] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    why_no_times: str | None = None
    ids_have_store: bool = False
    ended: Baskets | None = None


@dataclass
class Report:
    """The notes and bad rows of a read. `unit` is what the input's rows are called.

    Each file or sheet has a report of its own, which the whole input's takes in. There a row's
    number has the part's `offset` added.
    """

    name: str = ""
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)
    why_no_times: str | None = None
    parts: list["Report"] = field(default_factory=list)
    offset: int = 0

    @property
    def is_shard(self) -> bool:
        """Whether the name is such as part-00003, as programs name the pieces of one table."""
        return bool(_SHARD.search(self.name))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def reject(self, number: int, reason: str) -> None:
        self.faults.setdefault(number, reason)

    def lack_times(self, reason: str) -> None:
        self.why_no_times = reason
        self.note(f"The baskets have no times: {reason}.")

    def include(self, parts: list["Report"]) -> None:
        self.parts = parts
        for position, part in enumerate(parts):
            part.offset = position << PART_BITS

    def absorb(self, part: "Report") -> None:
        for text in part.notes:
            self.note(text)
        for number, reason in part.faults.items():
            self.reject(number + part.offset, reason)

    def reading(
        self,
        baskets: Baskets,
        conditions: Mapping[str, Sequence[str]] = {},
        *,
        distinct: bool = False,
    ) -> Reading:
        """Keep each order's final state, once, and refuse an input that then has no baskets.

        `conditions` are on attributes. Baskets that are known to be `distinct` are not compared.
        """
        rejected = [Rejected(self._place(row), why) for row, why in sorted(self.faults.items())]
        baskets, ended = self._final_states(baskets), None
        if baskets.versions is not None:
            ended = baskets.keep((baskets.sizes == 0) & ~np.isnan(baskets.versions))
        baskets = baskets.keep((baskets.sizes > 0) & _meeting(baskets, conditions))
        if rejected:
            self.note(rejection_note(rejected))
        if not len(baskets):
            raise InputError(" ".join(["it holds no baskets.", *reversed(self.notes)]))
        if self.why_no_times or not distinct:
            baskets = self._without_repeats(baskets)
        return Reading(baskets, self.notes, rejected, self.why_no_times, ended=ended)

    def _place(self, number: int) -> str:
        position, row = divmod(number, 1 << PART_BITS)
        part = self.parts[position] if self.parts else self
        return f"{part.unit} {row}" + (f" of {part.name}" if len(self.parts) > 1 else "")

    def _final_states(self, baskets: Baskets) -> Baskets:
        if baskets.versions is None and baskets.cancelled is None:
            return baskets
        final = settled(baskets).added
        states = np.count_nonzero(baskets.sizes) - np.count_nonzero(final.sizes)
        if states and baskets.line_states is None:
            self.note(f"Left out {counted(int(states), 'earlier or cancelled state')} of an order.")
        return final

    def _without_repeats(self, baskets: Baskets) -> Baskets:
        first = first_deliveries(digests_of(baskets))
        if self.why_no_times and not first.all():
            # Without their times, baskets of different days would pass for repeats.
            return replace(baskets, ids=np.where(first, baskets.ids, np.array(None)))
        if repeats := len(baskets) - int(first.sum()):
            self.note(f"Left out {counted(repeats, 'repeat')} of an id, its time and its items.")
        return baskets.keep(first)


def _meeting(baskets: Baskets, conditions: Mapping[str, Sequence[str]]) -> Mask:
    meeting = np.ones(len(baskets), bool)
    attributes = {name.casefold(): labels for name, labels in baskets.attributes.items()}
    for name, values in conditions.items() if len(baskets) else ():
        if (labels := attributes.get(name.casefold())) is None:
            known = ", ".join(sorted(attributes)) or "none"
            raise InputError(f"the baskets have no attribute called {name}: they have {known}")
        wanted = {id_text(value).casefold() for value in values}
        meeting &= labels.among(np.array([own.casefold() in wanted for own in labels.values], bool))
    return meeting


def rejection_note(rejected: list[Rejected]) -> str:
    shown = "; ".join(f"{place}: {reason}" for place, reason in rejected[:_SHOWN_REJECTS])
    more = "; …" if len(rejected) > _SHOWN_REJECTS else "."
    return f"Rejected {counted(len(rejected), 'row')}: {shown}{more}"


def counted(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
