"""Picking the baskets of a scope from a ledger."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import compress

import numpy as np

from stream_lism.analysis.calendar import date_of, day_of, local_days, start_of
from stream_lism.baskets.batch import Floats, Mask
from stream_lism.baskets.days import SECONDS_PER_DAY, days_in_file, newest_day
from stream_lism.baskets.labels import Labels
from stream_lism.counts.ledger import Ledger, ThinnedDay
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

    noons = np.array([(own.day + 0.5) * SECONDS_PER_DAY for own in ledger.thinned])
    thinned = list(compress(ledger.thinned, _between_dates(noons, scope)))
    chosen = _between_dates(baskets.times, scope)
    if scope.window_days or scope.half_life_days:
        times, newest = _times_in_window(baskets.times, chosen, thinned, now, notes)
        oldest = newest - scope.window_days + 1 if scope.window_days else 0
        baskets, chosen = (
            replace(baskets, times=times),
            chosen & (times >= oldest * SECONDS_PER_DAY),
        )
        thinned = [own for own in thinned if own.day >= oldest]
    for name, values in scope.where.items():
        chosen &= _having(baskets.attributes, name, values, notes) if len(baskets) else False
    # Thinned days come from a format that had no attributes.
    picked = Ledger(baskets.keep(chosen), [] if scope.where else thinned)
    if not len(picked) and not notes:
        notes.append(f"No basket is in this scope: {scope}.{_span_of(ledger, scope)}")
    return picked, notes


def days_needed(scopes: Iterable[Scope], newest: int) -> tuple[int | None, int | None]:
    """The first and last UTC day that hold all the scopes' baskets; None where it is open."""
    firsts, lasts = [], []
    for scope in scopes:
        # A local day reaches into the UTC days on either side.
        first = day_of(scope.first_day) - 1 if scope.first_day else None
        if first is None and scope.window_days and not scope.last_day:
            first = newest - scope.window_days + 1
        firsts.append(first)
        lasts.append(day_of(scope.last_day) + 1 if scope.last_day else None)
    earliest = None if None in firsts else min(filter(None, firsts), default=None)
    return earliest, None if None in lasts else max(filter(None, lasts), default=None)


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


def _between_dates(times: Floats, scope: Scope) -> Mask:
    chosen = np.ones(len(times), bool)
    if scope.first_day:
        chosen &= times >= start_of(scope.first_day, scope.time_zone)
    if scope.last_day and scope.last_day.year < 9999:
        chosen &= times < start_of(scope.last_day + timedelta(days=1), scope.time_zone)
    return chosen


def _times_in_window(
    times: Floats, chosen: Mask, thinned: Sequence[ThinnedDay], now: float, notes: list[str]
) -> tuple[Floats, int]:
    """Times that lie in the day on which each basket counts, and the newest chosen day."""
    days = days_in_file(times, now)
    baskets = Counter(dict(zip(*np.unique(days[chosen], return_counts=True), strict=True)))
    for own in thinned:
        baskets[own.day] += round(own.counts.baskets)
    newest = newest_day(sorted(baskets), [baskets[day] for day in sorted(baskets)])
    if strays := int((days[chosen] > newest).sum()):
        notes.append(
            f"The window ends on {date_of(newest)}. Baskets with a stray later date "
            f"({strays:,}) count on that day."
        )
    days = days.clip(max=newest)
    return np.where(times // SECONDS_PER_DAY == days, times, days * SECONDS_PER_DAY), newest


def _span_of(ledger: Ledger, scope: Scope) -> str:
    span = scope_choices(ledger, scope.time_zone)
    return f" Baskets run from {span.first_day} to {span.last_day}." if span.first_day else ""


def numbers_in_order(value: str) -> tuple[int, str]:
    """Sorts store 9 before store 10."""
    return len(value) if value.isdigit() else 1 << 30, value
