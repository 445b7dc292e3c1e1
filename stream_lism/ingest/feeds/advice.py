"""Noticing that a feed and its settings do not fit, where no single message is at fault."""

from collections.abc import Sequence

import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.ragged import Integers
from stream_lism.ingest.feeds.faults import MAX_OPEN_BASKETS, MAX_OPEN_LINES
from stream_lism.ingest.feeds.reader import Read
from stream_lism.model.records import Record
from stream_lism.settings.feed import FeedSettings

NO_PAIRS = (
    "no message has two items; if each is one line of an order, set feed.one_line_per_message"
    " with feed.id and feed.item"
)
NO_BASKETS = (
    "no message has given a basket; check feed.preset, or feed.lines, feed.item and feed.only,"
    " and set feed.one_line_per_message if each is one line of an order"
)
UNKEYED = (
    "messages have ids but no Kafka key, so a repeat that lands on another partition counts"
    " again; key them by id"
)
NOT_KEYED_BY_ORDER = (
    "the lines are not keyed by order, so on a topic of several partitions baskets are split;"
    " key them by feed.id (in Debezium, with message.key.columns)"
)
CLOCKS_DISAGREE = (
    "record timestamps go back by more than feed.idle_seconds, which can split baskets; raise it,"
    " or set the topic's message.timestamp.type to LogAppendTime"
)
CROWDED = (
    f"more than {MAX_OPEN_BASKETS:,} baskets or {MAX_OPEN_LINES:,} lines were open, so the longest"
    " idle were closed early; set feed.end, or lower feed.idle_seconds"
)

# How many messages it takes before a lack of pairs, or of baskets, is more than chance.
ENOUGH_MESSAGES = 20
ENOUGH_FILTERED_MESSAGES = 1_000
# The keys of this many messages in a batch are plenty to tell how a feed is keyed.
WATCHED_MESSAGES = 200


class Advisor:
    """Watches one partition, and gives each warning once."""

    def __init__(self, feed: FeedSettings) -> None:
        self._feed = feed
        self._warnings: list[str] = []
        self._given = 0
        self._messages = self._baskets = self._largest = 0
        self._item_of: dict[str, str] = {}
        self._key_of: dict[str, bytes | None] = {}

    def warn(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.append(warning)

    def new_warnings(self) -> list[str]:
        new, self._given = self._warnings[self._given :], len(self._warnings)
        return new

    def watch_contents(self, read: Read, messages: int) -> None:
        if self._largest > 1:
            return
        baskets = read.baskets.keep(read.baskets.sizes > 0)
        self._messages += messages
        self._baskets += len(baskets)
        self._largest = int(baskets.sizes.max(initial=self._largest))
        enough = ENOUGH_FILTERED_MESSAGES if self._feed.only else ENOUGH_MESSAGES
        if self._largest == 0 and self._messages >= enough:
            self.warn(NO_BASKETS)
        if self._only_singles and (self._baskets >= ENOUGH_MESSAGES or self._share_an_id(baskets)):
            self.warn(NO_PAIRS)

    def watch_end(self) -> None:
        """With no more to come, few messages are enough."""
        if self._messages > 1 and self._largest == 0:
            self.warn(NO_BASKETS)
        elif self._baskets > 1 and self._only_singles:
            self.warn(NO_PAIRS)

    def watch_delivery(self, read: Read, records: Sequence[Record], timestamps: Integers) -> None:
        keys = (records[source].key for source in read.sources[:WATCHED_MESSAGES].tolist())
        keyed = zip(read.baskets.ids, keys, strict=False)
        if not self._feed.one_line_per_message:
            if any(order is not None and key is None for order, key in keyed):
                self.warn(UNKEYED)
            return
        if (np.maximum.accumulate(timestamps) - timestamps > self._feed.idle_seconds * 1000).any():
            self.warn(CLOCKS_DISAGREE)
        if len(self._key_of) > WATCHED_MESSAGES:
            self._key_of.clear()
        for order, key in keyed:
            if key is None or self._key_of.setdefault(order, key) != key:
                self.warn(NOT_KEYED_BY_ORDER)
                break

    @property
    def _only_singles(self) -> bool:
        return self._largest == 1 and not self._feed.one_line_per_message

    def _share_an_id(self, singles: Baskets) -> bool:
        """Whether an id has come with two different items, as the lines of an order do."""
        return any(
            key is not None and self._item_of.setdefault(key, item) != item
            for key, (item,) in zip(singles.ids, singles, strict=True)
        )
