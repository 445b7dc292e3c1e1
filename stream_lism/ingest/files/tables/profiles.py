"""What the sampled values of a column are like, and how two columns relate."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from stream_lism.ingest.files.tables.cells import FLAGS, Kind, usual_kind
from stream_lism.ingest.files.tables.roles import ColumnRole, Meanings, meanings_of, roles_of
from stream_lism.ingest.rules.ids import id_text, is_stand_in

Cells = Sequence[Hashable]

# Fewer rows than this can fall into any pattern by chance.
TELLING_ROWS = 5
_MONEY = re.compile(r"-?[$€£¥₹₽₩] ?[\d.,]+|[-\d., ]+[$€£¥₹₽₩%]|-?\d{1,3}([., ]\d{3})+([.,]\d+)?")


class ColumnProfile:
    """One column of a sample. Its `cells` are blank where they hold a stand-in such as NA."""

    def __init__(self, at: int, header: str, texts: Sequence[str]) -> None:
        self.at = at
        self.header = header
        self.texts = texts

    @property
    def roles(self) -> dict[ColumnRole, int]:
        return roles_of(self.header)

    @property
    def meanings(self) -> Meanings:
        return meanings_of(self.header)

    @cached_property
    def cells(self) -> list[str]:
        plain = {
            own: "" if is_stand_in(own, zero=False) else id_text(own) for own in set(self.texts)
        }
        if set(plain.values()) <= {"", "0"}:
            return [""] * len(self.texts)
        return list(map(plain.__getitem__, self.texts))

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(filter(None, self.cells))

    @property
    def distinct(self) -> int:
        return len(self.counts)

    @property
    def filled(self) -> float:
        """The share of the rows that have a value."""
        return self.counts.total() / len(self.cells)

    @property
    def repeats(self) -> bool:
        return self.distinct < self.counts.total()

    @cached_property
    def kind(self) -> Kind | None:
        return usual_kind(self.cells)

    @property
    def is_flag(self) -> bool:
        return all(cell.lower() in FLAGS for cell in self.counts)

    @property
    def could_identify(self) -> bool:
        """Whether the values could be ids or names, unlike dates, flags and measurements."""
        whole = sum(seen for cell, seen in self.counts.items() if cell.isdigit())
        fractions = self.kind is Kind.NUMBER and whole < self.counts.total() * 0.9
        money = all(map(_MONEY.fullmatch, self.counts))
        return self.distinct > 1 and not (
            fractions or money or self.is_flag or self.kind is Kind.DATE
        )

    @property
    def is_small_number(self) -> bool:
        """Whether the values are whole numbers that are mostly near 1, as quantities are."""
        if not all(cell.removeprefix("-").isdecimal() and len(cell) < 6 for cell in self.counts):
            return False
        small = sum(self.counts[str(number)] for number in (1, 2, 3))
        return small > self.counts.total() * 0.6

    def numbers_lines(self, baskets: Cells | None) -> bool:
        """Whether the values go up in equal steps from line to line, in each basket if known."""
        groups = baskets or [0] * len(self.cells)
        rows = pairwise(zip(groups, self.cells, strict=True))
        pairs = [(before, after) for (one, before), (other, after) in rows if one == other]
        if len(pairs) < TELLING_ROWS - 2 or not all(
            cell.isdecimal() for pair in pairs for cell in pair
        ):
            return False
        return {int(after[-18:]) - int(before[-18:]) for before, after in pairs} in ({1}, {10})


def runs_in(cells: Cells) -> int:
    """How many stretches of equal values there are."""
    return sum(1 for _ in groupby(cells))


def determines(keys: Cells, values: Cells) -> bool:
    """Whether rows with one key nearly always have one value. Blanks say nothing."""
    pairs = {(key, value) for key, value in zip(keys, values, strict=True) if key and value}
    return len(pairs) <= len({key for key, _ in pairs}) * 1.05


def variety_within(groups: Cells, values: Cells) -> float | None:
    """Of the rows after each group's first, the share with a new value; None if there are none."""
    later = len(groups) - len(set(groups))
    filled = {pair for pair in zip(groups, values, strict=True) if pair[1]}
    return (len(filled) - len({group for group, _ in filled})) / later if later else None
