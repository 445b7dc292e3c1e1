"""Sending baskets to the input topic, as plain basket messages."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from typing import TypeVar

import msgspec
import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.days import SECONDS_PER_DAY, days_in_file
from stream_lism.baskets.labels import Labels
from stream_lism.settings.feed import FeedSettings
from stream_lism.settings.servers import KafkaSettings
from stream_lism.storage.kafka.broker import Broker, Message

_MESSAGES_AT_ONCE = 20_000

Value = TypeVar("Value")


class PlainBasket(msgspec.Struct, omit_defaults=True, kw_only=True, gc=False):
    """The plain message."""

    id: str | None = None
    ts: datetime | None = None
    items: list[str]
    names: dict[str, str] | None = None
    shopper: str | None = None
    attributes: dict[str, str] | None = None
    amounts: dict[str, float] | None = None
    categories: dict[str, dict[str, str]] | None = None
    properties: dict[str, dict[str, str]] | None = None
    version: float | None = None
    cancelled: bool | None = None


def plain_baskets(baskets: Baskets) -> Iterator[PlainBasket]:
    """Each basket as a message. An empty one with a version is a cancellation."""
    nothing = [None] * len(baskets)
    shoppers = nothing if baskets.shoppers is None else baskets.shoppers.tolist()
    versions = nothing if baskets.versions is None else baskets.versions.tolist()
    attributes = {name: labels.tolist() for name, labels in baskets.attributes.items()}
    amounts = None if baskets.amounts is None else iter(baskets.amounts.tolist())
    categories, properties = _by_item(baskets.categories), _by_item(baskets.properties)
    for row, (items, seconds) in enumerate(zip(baskets, baskets.times.tolist(), strict=True)):
        message = PlainBasket(
            id=baskets.ids[row],
            ts=None if math.isnan(seconds) else datetime.fromtimestamp(seconds, UTC),
            items=items,
            names=_of_items(baskets.names, items),
            shopper=shoppers[row],
            categories=_of_items(categories, items),
            properties=_of_items(properties, items),
        )
        if attributes:
            message.attributes = {
                name: own[row] for name, own in attributes.items() if own[row]
            } or None
        if amounts:
            paid = zip(items, amounts, strict=False)
            message.amounts = {item: own for item, own in paid if math.isfinite(own)} or None
        if (version := versions[row]) is not None and not math.isnan(version):
            message.version = version if math.isfinite(version) else None
            message.cancelled = not items if not items or message.version is None else None
        yield message


def with_numbered_shoppers(baskets: Baskets) -> Baskets:
    """The baskets with "shopper 1" and so on, which show who came twice but not who it was."""
    if baskets.shoppers is None:
        return baskets
    numbered = Labels.of(baskets.shoppers.tolist())
    names = np.array([f"shopper {at + 1}" for at in range(len(numbered.values))], object)
    return replace(baskets, shoppers=Labels(names, numbered.codes))


def _by_item(columns: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, str]]:
    rows: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name, values in columns.items():
        for item, value in values.items():
            rows[item][name] = value
    return dict(rows)


def _of_items(known: Mapping[str, Value], items: list[str]) -> dict[str, Value] | None:
    return ({item: known[item] for item in items if item in known} or None) if known else None


def reads_plain_baskets(feed: FeedSettings) -> bool:
    """Whether a consumer with this mapping finds the items, id and time that `produce` sends."""
    return (
        feed.format == "json"
        and feed.is_plain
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
