"""Which baskets an answer is about, and at which level of the catalogue."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from stream_lism.model.errors import InputError

# The level at which items are as they were sold, whatever level the service publishes.
ITEM_LEVEL = "item"

Conditions = Mapping[str, object] | str | Iterable[str]


class Scope(Struct, frozen=True, omit_defaults=True):
    """A choice of baskets and a catalogue level. The default is every basket, item by item.

    `where` maps an attribute to the values that it may have. Both days are included, and are
    days of `time_zone`. A window ends at the newest of those days that has baskets, in any store.

    >>> print(Scope.of(where="store=367", first_day="2026-03-01", level="category"))
    store 367, from 2026-03-01, by category
    """

    level: tuple[str, ...] = ()
    where: dict[str, tuple[str, ...]] = {}
    first_day: date | None = None
    last_day: date | None = None
    window_days: int | None = None
    half_life_days: float | None = None
    time_zone: str = "UTC"

    def __post_init__(self) -> None:
        if self.first_day and self.last_day and self.first_day > self.last_day:
            raise InputError(f"the dates run backwards: from {self.first_day} to {self.last_day}")

    @classmethod
    def of(
        cls,
        *,
        level: str | Iterable[str] | None = None,
        where: Conditions | None = None,
        first_day: date | str | None = None,
        last_day: date | str | None = None,
        window_days: int | None = None,
        half_life_days: float | None = None,
        time_zone: str = "UTC",
    ) -> Self:
        """A scope from what people type: `"department,category"`, `"store=367"`, ISO dates."""
        columns = level.split(",") if isinstance(level, str) else level or ()
        return cls(
            tuple(filter(None, map(str.strip, columns))),
            _conditions(where or {}),
            _day(first_day),
            _day(last_day),
            window_days,
            half_life_days,
            time_zone,
        )

    def __hash__(self) -> int:
        return hash(msgspec.json.encode(self, order="sorted"))

    def __str__(self) -> str:
        parts = [f"{name} {' or '.join(values)}" for name, values in self.where.items()]
        dates = {"from": self.first_day, "to": self.last_day}
        if span := " ".join(f"{word} {day}" for word, day in dates.items() if day):
            parts.append(span if self.time_zone == "UTC" else f"{span} ({self.time_zone})")
        if self.window_days:
            days = "day" if self.window_days == 1 else f"{self.window_days} days"
            parts.append(f"the newest {days}")
        parts = parts or ["all baskets"]
        if self.half_life_days:
            parts.append(f"weights halving every {self.half_life_days:g} days")
        if self.rolls_up:
            parts.append(f"by {' and '.join(self.level)}")
        return ", ".join(parts)

    @property
    def rolls_up(self) -> bool:
        return self.level not in ((), (ITEM_LEVEL,))

    @property
    def needs_times(self) -> bool:
        return bool(self.first_day or self.last_day or self.window_days or self.half_life_days)

    def narrowed(self, other: "Scope") -> Self:
        """This scope with each part that `other` sets. Dates take the place of a window."""
        default = asdict(Scope())
        given = {name: value for name, value in asdict(other).items() if value != default[name]}
        if other.first_day or other.last_day:
            given = {"window_days": None, "half_life_days": None} | given
        return replace(self, **given | {"where": self.where | other.where})


class ScopeChoices(Struct, frozen=True):
    """What a scope can choose from. `levels` run from coarse to fine.

    `mission_level` is the level at which missions show best; it is empty with no categories.
    """

    levels: tuple[str, ...] = ()
    mission_level: tuple[str, ...] = ()
    views: tuple[str, ...] = ()
    attributes: dict[str, tuple[str, ...]] = {}
    first_day: date | None = None
    last_day: date | None = None


def _conditions(given: Conditions) -> dict[str, tuple[str, ...]]:
    pairs: list[tuple[str, object]] = []
    if isinstance(given, Mapping):
        for name, values in given.items():
            several = values if isinstance(values, list | tuple | set | frozenset) else [values]
            pairs += [(name, value) for value in several]
    else:
        for text in [given] if isinstance(given, str) else given:
            name, equals, value = text.partition("=")
            if not (name.strip() and equals and value.strip()):
                raise InputError(f"a condition is NAME=VALUE, such as store=367, not {text!r}")
            pairs.append((name, value))
    conditions: dict[str, set[str]] = {}
    for name, wanted in pairs:
        conditions.setdefault(name.strip(), set()).add(str(wanted).strip())
    return {name: tuple(sorted(conditions[name])) for name in sorted(conditions)}


def _day(given: date | str | None) -> date | None:
    if not isinstance(given, str):
        return given.date() if isinstance(given, datetime) else given
    try:
        return date.fromisoformat(given.strip())
    except ValueError:
        raise InputError(f"a date is written as in 2026-03-31, not {given!r}") from None
