"""Putting baskets together from a feed of one line a message."""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import inf, nan
from typing import Literal

import msgspec
import numpy as np
import zstandard

from stream_lism.baskets.packing import pack
from stream_lism.ingest.feeds.faults import MAX_OPEN_BASKETS, MAX_OPEN_LINES
from stream_lism.ingest.feeds.reader import Decoded
from stream_lism.model.errors import DamageError
from stream_lism.model.items import MAX_BASKET_ITEMS

# A record: offset, timestamp in milliseconds, basket id, item, the item's name, the line's time
# (NaN for none) and whether it ends its basket. One with no id only moves the clock.
Line = tuple[int, int, str | None, str | None, str | None, float, bool]


class OpenBasket(msgspec.Struct, array_like=True, gc=False):
    """`offset` and `timestamp` are its latest record's, which came when the clock was `touched`."""

    id: str
    items: dict[str, str | None]
    time: float = inf
    offset: int = 0
    timestamp: int = 0
    touched: int = 0
    refused: bool = False


class State(msgspec.Struct, array_like=True):
    version: Literal[1]
    clock: int
    baskets: list[OpenBasket]


@dataclass
class Closed:
    """The baskets that closed, and the offsets of lines that took a basket past the size limit."""

    baskets: list[OpenBasket] = field(default_factory=list)
    overflowing: list[int] = field(default_factory=list)
    crowded: bool = False

    def decoded(self) -> Decoded:
        done = [basket for basket in self.baskets if not basket.refused]
        names: dict[str, str | None] = {}
        for basket in done:
            names.update(basket.items)
        baskets = replace(
            pack([basket.items for basket in done]).baskets,
            times=np.array([nan if basket.time == inf else basket.time for basket in done]),
            ids=np.array([basket.id for basket in done], object),
            names={item: name for item, name in names.items() if name},
        )
        offsets = np.array([basket.offset for basket in done], np.int64)
        return Decoded(baskets, offsets, np.array([basket.timestamp for basket in done]) / 1000)


class Assembler:
    """Holds the open baskets of one partition, least recently added to first.

    Its clock is the latest record timestamp so far, so what closes depends on the records alone,
    never on how they are cut into batches. A basket's time is the earliest of its lines', so an
    order that is delivered again comes out the same.
    """

    def __init__(self, idle_seconds: float, state: bytes = b"") -> None:
        self._gap = idle_seconds * 1000
        stored = _read_state(state) if state else State(1, 0, [])
        self._clock = stored.clock
        self._open = OrderedDict((basket.id, basket) for basket in stored.baskets)
        self._lines = sum(len(basket.items) for basket in stored.baskets)

    def add(self, lines: Iterable[Line], *, bounded: bool = True) -> Closed:
        closed, open_baskets = Closed(), self._open
        for offset, timestamp, key, item, name, time, ends in lines:
            # With nothing open the clock starts afresh, as it does from an empty state.
            if timestamp > self._clock or not open_baskets:
                self._clock = timestamp
                self._close_before(timestamp - self._gap, closed)
            if key is None:
                continue

            basket = open_baskets.get(key)
            if basket is not None and timestamp - basket.timestamp > self._gap:
                # A wrong timestamp has put the clock ahead, but the id's own gap still shows.
                self._close(basket, closed)
                basket = None
            if basket is not None:
                open_baskets.move_to_end(key)
            elif item is not None:
                basket = open_baskets[key] = OpenBasket(key, {})
            else:
                continue

            basket.offset, basket.timestamp, basket.touched = offset, timestamp, self._clock
            if item is not None and not basket.refused:
                if time < basket.time:
                    basket.time = time
                if item not in basket.items:
                    basket.items[item] = name
                    self._lines += 1
                    if len(basket.items) > MAX_BASKET_ITEMS:
                        self._refuse(basket, closed)
            if ends:
                self._close(basket, closed)
            while bounded and (
                self._lines > MAX_OPEN_LINES or len(open_baskets) > MAX_OPEN_BASKETS
            ):
                self._close(next(iter(open_baskets.values())), closed)
                closed.crowded = True
        return closed

    def close_idle(self, idle_seconds: float) -> Closed:
        """Close what would close if a record came after this much silence."""
        closed = Closed()
        self._close_before(self._clock + idle_seconds * 1000 - self._gap, closed)
        return closed

    def state(self) -> bytes:
        if not self._open:
            return b""
        packed = msgspec.msgpack.encode(State(1, self._clock, list(self._open.values())))
        return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(packed)

    def _close_before(self, moment: float, closed: Closed) -> None:
        while self._open and (oldest := next(iter(self._open.values()))).touched < moment:
            self._close(oldest, closed)

    def _close(self, basket: OpenBasket, closed: Closed) -> None:
        del self._open[basket.id]
        self._lines -= len(basket.items)
        closed.baskets.append(basket)

    def _refuse(self, basket: OpenBasket, closed: Closed) -> None:
        """The basket stays open, so that its further lines do not pass for a new one."""
        self._lines -= len(basket.items)
        basket.items, basket.refused = {}, True
        closed.overflowing.append(basket.offset)


def _read_state(state: bytes) -> State:
    try:
        return msgspec.msgpack.decode(zstandard.decompress(state), type=State)
    except (zstandard.ZstdError, msgspec.DecodeError):
        raise DamageError("the stored open baskets of a line feed cannot be read") from None
