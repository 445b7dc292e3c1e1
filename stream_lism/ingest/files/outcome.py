"""What reading gives: the baskets, the choices made on the way, and the rows left out."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.repeats import digests_of, first_deliveries
from stream_lism.model.errors import InputError

_SHOWN_REJECTS = 3


class Rejected(NamedTuple):
    """A row that could not be read. `place` is such as "line 12"."""

    place: str
    reason: str


@dataclass(frozen=True)
class Reading:
    """`baskets` are cleaned, none is empty and none repeats another.

    `why_no_times` is set when the file has dates that could not be used. A job that needs times
    should stop with it.
    """

    baskets: Baskets
    notes: list[str] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    why_no_times: str | None = None


@dataclass
class Report:
    """Gathers notes and bad rows during a read. `unit` is what the input's rows are called."""

    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)
    why_no_times: str | None = None

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def reject(self, number: int, reason: str) -> None:
        self.faults.setdefault(number, reason)

    def lack_times(self, reason: str) -> None:
        self.why_no_times = reason
        self.note(f"The baskets have no times: {reason}.")

    def reading(self, baskets: Baskets) -> Reading:
        """Drop empty and repeated baskets, and refuse an input that has no others."""
        rejected = [Rejected(f"{self.unit} {row}", why) for row, why in sorted(self.faults.items())]
        baskets = baskets.keep(baskets.sizes > 0)
        if rejected:
            self.note(rejection_note(rejected))
        if not len(baskets):
            raise InputError(" ".join(["it holds no baskets.", *reversed(self.notes)]))
        first = first_deliveries(digests_of(baskets))
        if self.why_no_times and not first.all():
            # Without their times, baskets of different days would pass for repeats.
            ids = baskets.ids.copy()
            ids[~first] = None
            baskets, first[:] = replace(baskets, ids=ids), True
        if repeats := len(baskets) - int(first.sum()):
            self.note(f"Left out {counted(repeats, 'repeat')} of an id, its time and its items.")
        return Reading(baskets.keep(first), self.notes, rejected, self.why_no_times)


def rejection_note(rejected: list[Rejected]) -> str:
    shown = "; ".join(f"{place}: {reason}" for place, reason in rejected[:_SHOWN_REJECTS])
    more = "; …" if len(rejected) > _SHOWN_REJECTS else "."
    return f"Rejected {counted(len(rejected), 'row')}: {shown}{more}"


def counted(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
