"""Sending baskets to the input topic, as plain basket messages."""

from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice

import msgspec

from stream_lism.baskets.batch import Baskets
from stream_lism.broker.base import Broker, Message
from stream_lism.settings.servers import KafkaSettings

_MESSAGES_AT_ONCE = 20_000


class PlainBasket(msgspec.Struct, omit_defaults=True, kw_only=True, gc=False):
    id: str | None = None
    ts: datetime | None = None
    items: list[str]
    names: dict[str, str] | None = None


def plain_baskets(baskets: Baskets) -> Iterator[PlainBasket]:
    names = baskets.names
    for items, basket_id, time in zip(baskets, baskets.ids, baskets.times.tolist(), strict=True):
        yield PlainBasket(
            id=basket_id,
            ts=datetime.fromtimestamp(time, UTC) if time == time else None,
            items=items,
            names=({item: names[item] for item in items if item in names} or None)
            if names
            else None,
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
        for basket in plain_baskets(baskets)
    )
    with closing(broker.writer()) as writer:
        while portion := list(islice(messages, _MESSAGES_AT_ONCE)):
            writer.send(settings.input_topic, portion)
            advance(len(portion))
