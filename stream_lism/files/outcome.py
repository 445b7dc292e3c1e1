"""What reading gives: the baskets, the choices made on the way, and the rows left out."""

from dataclasses import dataclass, field
from typing import NamedTuple

from stream_lism.baskets.batch import Baskets


class Rejected(NamedTuple):
    """A row that could not be read. `place` is such as "line 12"."""

    place: str
    reason: str


@dataclass(frozen=True)
class Reading:
    """`baskets` are cleaned, none is empty and none repeats another."""

    baskets: Baskets
    notes: list[str] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)


@dataclass
class Report:
    """Gathers notes and bad rows during a read. `unit` is what the input's rows are called."""

    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def reject(self, number: int, reason: str) -> None:
        self.faults.setdefault(number, reason)

    def rejected(self) -> list[Rejected]:
        return [Rejected(f"{self.unit} {row}", why) for row, why in sorted(self.faults.items())]


def counted(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
