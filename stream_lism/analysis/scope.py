"""Picking the baskets of a scope from a ledger."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from stream_lism.analysis.calendar import date_of, local_days, start_of
from stream_lism.baskets.batch import Baskets, Mask
from stream_lism.baskets.days import SECONDS_PER_DAY, days_in_file
from stream_lism.baskets.labels import Labels
from stream_lism.counts.ledger import Ledger
from stream_lism.model.errors import InputError
from stream_lism.model.scope import Scope, ScopeChoices

# An attribute with more values than this can still be asked for, but they are not listed.
_MOST_VALUES_LISTED = 5_000
_VALUES_IN_A_HINT = 8


def in_scope(ledger: Ledger, scope: Scope, now: float = np.inf) -> tuple[Ledger, list[str]]:
    """The scope's baskets, still item by item, and notes on what a person might not expect.

    Baskets dated after `now` cannot move the window.
    """
    baskets, notes = ledger.baskets, list[str]()
    if scope.needs_times and len(baskets) and np.isnan(baskets.times).all():
        raise InputError("dates, a window or a half-life need times, and these baskets have none")
    if not (scope.where or scope.needs_times):
        return ledger, notes

    chosen = _between_dates(baskets.times, scope)
    for name, values in scope.where.items():
        chosen &= _having(baskets.attributes, name, values, notes) if len(baskets) else False
    noons = np.array([(own.day + 0.5) * SECONDS_PER_DAY for own in ledger.thinned])
    dated = zip(ledger.thinned, _between_dates(noons, scope), strict=True)
    # Thinned days come from a format that had no attributes.
    thinned = [] if scope.where else [own for own, inside in dated if inside]
    picked = Ledger(baskets.keep(chosen), thinned)
    if len(picked) and (scope.window_days or scope.half_life_days):
        picked = _in_window(picked, scope.window_days, now, notes)
    if len(ledger) and not len(picked) and not notes:
        notes.append(f"No basket is in this scope: {scope}.{_span_of(ledger, scope)}")
    return picked, notes


def scope_choices(ledger: Ledger, time_zone: str) -> ScopeChoices:
    """The attributes and dates that the ledger has."""
    attributes = {}
    for name, labels in ledger.baskets.attributes.items():
        values = labels.values[labels.counts() > 0].tolist()
        listed = sorted(values, key=numbers_in_order) if len(values) <= _MOST_VALUES_LISTED else ()
        attributes[name] = tuple(listed)
    times = np.append(ledger.baskets.times, [own.day * SECONDS_PER_DAY for own in ledger.thinned])
    if np.isnan(times).all():
        return ScopeChoices(attributes=attributes)
    first, last = local_days(np.array([np.nanmin(times), np.nanmax(times)]), time_zone)
    return ScopeChoices(attributes=attributes, first_day=date_of(first), last_day=date_of(last))


def attribute_named(attributes: Mapping[str, Labels], name: str) -> Labels:
    """The attribute of this name, in any letter case."""
    for own in sorted(attributes, key=lambda own: own != name):
        if own.casefold() == name.casefold():
            return attributes[own]
    known = f"they have {', '.join(sorted(attributes))}" if attributes else "they have none"
    raise InputError(f"the baskets have no attribute called {name}: {known}")


def _having(
    attributes: Mapping[str, Labels], name: str, wanted: Sequence[str], notes: list[str]
) -> Mask:
    """A value matches exactly or, where no basket has it so, in any letter case."""
    labels = attribute_named(attributes, name)
    picked = np.zeros(len(labels.values), bool)
    for value in wanted:
        matches = labels.values == value
        if not matches.any():
            matches = np.array([own.casefold() == value.casefold() for own in labels.values], bool)
        if not matches.any():
            commonest = labels.values[np.argsort(-labels.counts())[:_VALUES_IN_A_HINT]]
            notes.append(f"No basket has {name} {value}. The commonest: {', '.join(commonest)}.")
        picked |= matches
    return labels.among(picked)


def _between_dates(times: np.ndarray, scope: Scope) -> Mask:
    chosen = np.ones(len(times), bool)
    if scope.first_day:
        chosen &= times >= start_of(scope.first_day, scope.time_zone)
    if scope.last_day and scope.last_day.year < 9999:
        chosen &= times < start_of(scope.last_day + timedelta(days=1), scope.time_zone)
    return chosen


def _in_window(ledger: Ledger, length: int | None, now: float, notes: list[str]) -> Ledger:
    """The newest `length` days. Every basket's time then lies within the day that it counts on."""
    baskets: Baskets = ledger.baskets
    days = days_in_file(baskets.times, now)
    newest = max([int(days.max(initial=0)), *(own.day for own in ledger.thinned)])
    if strays := int((days > newest).sum()):
        notes.append(
            f"The window ends on {date_of(newest)}. Baskets with a stray later date "
            f"({strays:,}) count on that day."
        )
    days = days.clip(max=newest)
    times = np.where(baskets.times // SECONDS_PER_DAY == days, baskets.times, days * 86_400.0)
    oldest = newest - length + 1 if length else 0
    return Ledger(
        replace(baskets, times=times).keep(days >= oldest),
        [own for own in ledger.thinned if own.day >= oldest],
    )


def _span_of(ledger: Ledger, scope: Scope) -> str:
    span = scope_choices(ledger, scope.time_zone)
    return f" Baskets run from {span.first_day} to {span.last_day}." if span.first_day else ""


def numbers_in_order(value: str) -> tuple[int, str]:
    """Sorts store 9 before store 10."""
    return len(value) if value.isdigit() else 1 << 30, value
