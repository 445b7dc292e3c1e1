"""The rows of a feed of one line a message, as lines that the rule for orders can join."""

from dataclasses import replace
from math import inf, isnan
from typing import Literal

import msgspec
import numpy as np
import zstandard

from stream_lism.baskets.batch import Baskets, Floats
from stream_lism.baskets.order_lines import Line, LineState, Rank, encode_state
from stream_lism.baskets.orders import FINAL
from stream_lism.baskets.packing import pack
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.feeds.reader import Read
from stream_lism.model.errors import DamageError
from stream_lism.settings.feed import FeedSettings


def as_lines(
    read: Read, feed: FeedSettings, offsets: Integers, arrivals: Floats, positions: Floats
) -> Baskets:
    """Each row with the state of its one line. `positions` are in a database's log, or zero."""
    baskets = read.baskets
    filled, cancelled = baskets.sizes > 0, np.zeros(len(baskets), bool)
    items, amounts = np.full(len(baskets), "", object), np.full(len(baskets), None)
    items[filled] = np.fromiter(baskets.items, object)[baskets.members]
    if baskets.amounts is not None:
        amounts[filled] = np.where(np.isnan(baskets.amounts), np.array(None), baskets.amounts)
    keys = np.where(read.line_ids.astype(bool), read.line_ids, items)
    dated = ~np.isnan(baskets.times)
    times = np.where(dated, baskets.times, np.where(arrivals > 0, arrivals, inf))

    ranks: list[Rank]
    if feed.names_orders:
        given = np.asarray(baskets.versions)
        versions = np.where(np.isfinite(given), given, arrivals)
        # One transaction gives all its changes one time, so the order of the logs decides.
        columns = versions, positions, arrivals, offsets, read.buys
        ranks = list(zip(*(own.astype(float).tolist() for own in columns), strict=True))
        cancelled = np.asarray(baskets.cancelled) & (keys == "")
    else:
        timed = zip(baskets.times.tolist(), arrivals.tolist(), offsets.tolist(), strict=True)
        ranks = [(arrival, at) if isnan(time) else (time,) for time, arrival, at in timed]
    bought = np.where(read.buys, items, "")
    fields = (own.tolist() for own in (bought, times, amounts, read.ends))
    gap = _gap(feed)
    states = (encode_state(LineState(gap, [line])) for line in map(Line, keys, ranks, *fields))
    # A cancellation that names no line is of the whole order.
    return replace(
        baskets,
        versions=np.where(cancelled, FINAL, 0.0),
        cancelled=cancelled,
        line_states=np.fromiter(states, object, len(baskets)),
    )


def _gap(feed: FeedSettings) -> float | None:
    return None if feed.names_orders else feed.idle_seconds


class _OpenBasket(msgspec.Struct, array_like=True):
    id: str
    items: dict[str, str | None]
    time: float
    offset: int
    timestamp: int


def reopened(stored: bytes, feed: FeedSettings) -> tuple[Baskets, Integers, Floats]:
    """The baskets that format 1 held open, as lines, with their latest offsets and arrivals."""
    try:
        layout = tuple[Literal[1], int, list[_OpenBasket]]
        held = msgspec.msgpack.decode(zstandard.decompress(stored), type=layout)[2]
    except (zstandard.ZstdError, msgspec.DecodeError):
        raise DamageError("the stored open baskets of a line feed cannot be read") from None
    states = []
    for basket in held:
        arrival = basket.timestamp / 1000
        time, rank = (basket.time, (basket.time,)) if basket.time < inf else (arrival, (arrival, 0))
        lines = [Line(item, rank if _gap(feed) else (0.0,), item, time) for item in basket.items]
        if _gap(feed) and time < arrival < time + 3_600:
            # Only its first time was kept, so empty lines bridge the pause up to its last.
            steps = np.arange(time, arrival, max(feed.idle_seconds / 2, 5)).tolist()
            lines += [Line("", (step,), "", time) for step in [*steps, arrival]]
        states.append(encode_state(LineState(_gap(feed), lines or [Line("", rank, "", time)])))
    baskets = replace(
        pack([basket.items for basket in held]).baskets,
        times=np.array([basket.time if basket.time < inf else np.nan for basket in held]),
        ids=np.array([basket.id for basket in held], object),
        names={item: name for basket in held for item, name in basket.items.items() if name},
        versions=np.zeros(len(held)),
        line_states=np.fromiter(states, object, len(held)),
    )
    offsets = np.array([basket.offset for basket in held], np.int64)
    return baskets, offsets, np.array([basket.timestamp for basket in held]) / 1000
