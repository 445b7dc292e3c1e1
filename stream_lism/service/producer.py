"""Sending baskets to the input topic, as plain basket messages."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

import msgspec
import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.days import SECONDS_PER_DAY, days_in_file
from stream_lism.settings.feed import FeedSettings
from stream_lism.settings.servers import KafkaSettings
from stream_lism.storage.kafka.broker import Broker, Message

_MESSAGES_AT_ONCE = 20_000


class PlainBasket(msgspec.Struct, omit_defaults=True, kw_only=True, gc=False):
    id: str | None = None
    ts: datetime | None = None
    items: list[str]
    names: dict[str, str] | None = None


def plain_baskets(baskets: Baskets) -> Iterator[PlainBasket]:
    names = baskets.names
    for items, basket_id, seconds in zip(baskets, baskets.ids, baskets.times.tolist(), strict=True):
        yield PlainBasket(
            id=basket_id,
            ts=datetime.fromtimestamp(seconds, UTC) if not math.isnan(seconds) else None,
            items=items,
            names=({item: names[item] for item in items if item in names} or None)
            if names
            else None,
        )


def reads_plain_baskets(feed: FeedSettings) -> bool:
    """Whether a consumer with this mapping finds the items, id and time that `produce` sends."""
    return (
        feed.format == "json"
        and not feed.item
        and feed.lines in ("items", "items[]")
        and feed.id in ((), ("id",))
        and (not feed.time or "ts" in feed.time)
        and not any(feed.only.values())
    )


def produce(
    settings: KafkaSettings,
    broker: Broker,
    baskets: Baskets,
    advance: Callable[[int], None] = lambda sent: None,
) -> None:
    """Keyed by id, so that a repeat reaches the partition that has seen its original."""
    broker.ensure(settings.input_topic, settings.input_partitions)
    messages = (
        Message(basket.id.encode() if basket.id else None, msgspec.json.encode(basket))
        for basket in plain_baskets(_dated(baskets))
    )
    with closing(broker.writer()) as writer:
        while portion := list(islice(messages, _MESSAGES_AT_ONCE)):
            writer.send(settings.input_topic, portion)
            advance(len(portion))


def _dated(baskets: Baskets) -> Baskets:
    """Among dated baskets, one with no time is as new as the newest before it, as in `mine`.

    It would otherwise take today's date from its record, and push the others out of a window.
    """
    undated = np.isnan(baskets.times)
    if undated.all() or not undated.any():
        return baskets
    days = days_in_file(baskets.times, time.time())
    return replace(baskets, times=np.where(undated, days * SECONDS_PER_DAY, baskets.times))
