"""Joining the lines of a feed of one line a message into baskets.

A stored basket keeps its lines, so one that comes late, twice or changed is joined with them. The
baskets follow from the set of lines alone, in whatever order they came.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf, isnan, nan
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.labels import Labels
from stream_lism.baskets.packing import pack
from stream_lism.baskets.ragged import Integers
from stream_lism.model.errors import DamageError
from stream_lism.model.items import MAX_BASKET_ITEMS

# Past so many lines a basket keeps only its last, so that a wrong `feed.id` cannot fill memory.
MAX_ORDER_LINES = 4 * MAX_BASKET_ITEMS
_SHOPPER = ""

Rank = tuple[float, ...]


class Line(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """One state of a line. `item` is "" if it buys nothing, as when the line is deleted.

    Where the id names an order, `rank` starts with a version, and the highest of a `key` stands.
    Where ids are reused, it is the line's time, then its offset if that time is only its record's.
    """

    key: str
    rank: Rank
    item: str
    time: float
    amount: float | None = None
    ends: bool = False
    oversized: bool = False


class LineState(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """What a basket remembers of its lines. It is stored, so it may only gain fields at its end.

    A pause of more than `gap` seconds, or an end marker, parts two baskets with one id; with no
    `gap`, the id names one order. `labelled` has the rank of the line that gave the shopper and
    each attribute, if there are several lines.
    """

    gap: float | None
    lines: list[Line]
    labelled: dict[str, Rank] = {}


class Joined(NamedTuple):
    """Baskets made of lines, each with the last row that has its id."""

    baskets: Baskets
    sources: Integers
    repeats: int
    oversized: int


encode_state = msgspec.msgpack.Encoder().encode
_decode_state = msgspec.msgpack.Decoder(LineState).decode
_by_rank = attrgetter("rank", "ends")


def join_lines(rows: Baskets, held: int) -> Joined:
    """The baskets of rows with line states. The first `held` rows are stored ones."""
    try:
        states = list(map(_decode_state, np.asarray(rows.line_states).tolist()))
    except msgspec.DecodeError:
        raise DamageError("the stored lines of an order cannot be read") from None
    columns = {_SHOPPER: rows.shoppers, **rows.attributes}
    labels = {name: own for name, own in columns.items() if own is not None}
    values = {name: own.tolist() for name, own in labels.items()}
    rows_of: defaultdict[str, list[int]] = defaultdict(list)
    for row, order in enumerate(rows.ids.tolist()):
        rows_of[order].append(row)

    made, sources, contents, repeats = [], [], [], 0
    label_rows: dict[str, list[int]] = {name: [] for name in labels}
    for own in rows_of.values():
        gap = states[own[-1]].gap
        lines, repeated = _standing_lines(
            [states[row] for row in own], gap, sum(row < held for row in own)
        )
        baskets = [LineState(gap, run) for run in _runs(lines, gap)]
        for name, column in values.items():
            label_rows[name] += _label(
                baskets, name, [row for row in own if column[row]], states, column
            )
        contents += _contents(baskets)
        made += baskets
        sources += [own[-1]] * len(baskets)
        repeats += repeated

    amounts = np.array([own[item] for own in contents for item in sorted(own)], np.float64)
    times = np.array([min(line.time for line in state.lines) for state in made])
    taken = {
        name: Labels(own.values, np.append(own.codes, np.int32(-1))[label_rows[name]])
        for name, own in labels.items()
    }
    joined = replace(
        pack(contents).baskets,
        times=np.where(times == inf, nan, times),
        ids=rows.ids[sources],
        names=rows.names,
        categories=rows.categories,
        properties=rows.properties,
        shoppers=taken.pop(_SHOPPER, None),
        attributes=taken,
        amounts=None if np.isnan(amounts).all() else amounts,
        versions=np.zeros(len(made)),
        line_states=np.fromiter(map(encode_state, made), object, len(made)),
    )
    oversized = sum(state.lines[0].oversized for state in made)
    return Joined(joined, np.array(sources, np.int64), repeats, oversized)


def _standing_lines(
    states: Sequence[LineState], gap: float | None, held: int
) -> tuple[list[Line], int]:
    """Each line's latest state with its earliest time, in order; and how many changed nothing."""
    standing: dict[object, Line] = {}
    repeats = 0
    for at, state in enumerate(states):
        for line in state.lines:
            key = line.key if gap is None else (line.key, line.rank, line.amount, line.ends)
            if (old := standing.setdefault(key, line)) is line:
                continue
            new = max(old, line, key=lambda own: (own.rank, own.item, own.amount or 0))
            new.time, new.oversized = min(old.time, line.time), old.oversized or line.oversized
            standing[key] = new
            repeats += at >= held and new.item == old.item
    return sorted(standing.values(), key=_by_rank), repeats


def _runs(lines: list[Line], gap: float | None) -> Iterator[list[Line]]:
    """The lines of each basket."""
    first = 0
    for at, (before, line) in enumerate(pairwise(lines) if gap is not None else (), 1):
        if line.rank[0] - before.rank[0] > (gap or 0) or (before.ends and line.rank > before.rank):
            yield lines[first:at]
            first = at
    yield lines[first:]


def _label(
    baskets: list[LineState], name: str, rows: list[int], states: list[LineState], values: list[Any]
) -> list[int]:
    """The row that gives each basket its shopper or attribute: the latest that has one."""
    firsts, taken = [own.lines[0].rank for own in baskets], [-1] * len(baskets)
    ranks = (states[row].labelled.get(name) or states[row].lines[0].rank for row in rows)
    for rank, _, row in sorted(zip(ranks, map(values.__getitem__, rows), rows, strict=True)):
        at = max(0, bisect_right(firsts, rank) - 1)
        taken[at], baskets[at].labelled[name] = row, rank
    return taken


def _contents(baskets: list[LineState]) -> list[dict[str, float]]:
    """What each basket holds, with the amounts. One that is too large loses its lines."""
    contents: list[dict[str, float]] = []
    for basket in baskets:
        paid: dict[str, float] = {}
        for line in basket.lines:
            if line.item:
                before, amount = (
                    paid.get(line.item, nan),
                    nan if line.amount is None else line.amount,
                )
                paid[line.item] = amount if isnan(before) else before + (line.amount or 0)
        too_large = len(paid) > MAX_BASKET_ITEMS or len(basket.lines) > MAX_ORDER_LINES
        if too_large or any(line.oversized for line in basket.lines):
            basket.lines, paid = [msgspec.structs.replace(basket.lines[-1], oversized=True)], {}
        # With no times of their own, the same items under one id are a second delivery.
        undated = basket.gap is not None and len(basket.lines[0].rank) > 1
        repeated = undated and any(paid.keys() == own.keys() for own in contents)
        contents.append({} if repeated else paid)
    return contents
