"""The consumer: counts its share of each input topic, and notices when the servers change."""

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from stream_lism.ingest.feeds.decoder import FeedDecoder
from stream_lism.model.errors import OutageError
from stream_lism.model.records import Record
from stream_lism.service import metrics
from stream_lism.service.counting_context import CountingContext
from stream_lism.service.forwarding import Route
from stream_lism.service.role import Role
from stream_lism.service.topic_consumer import TopicConsumer
from stream_lism.settings.loading import Settings
from stream_lism.storage.kafka.broker import Broker, GroupReader
from stream_lism.storage.redis.connection import Store, redis_errors, refuse_eviction
from stream_lism.storage.redis.ledger.definition import join_feed
from stream_lism.storage.redis.ledger.rebuild import adopt_if_empty

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_CHECK_SECONDS = 1.0


def counting_identity(settings: Settings) -> dict[str, str]:
    """The settings that decide what a count means. A source's start with its topic."""
    identity: dict[str, str] = {}
    for topic, feed, _ in settings.inputs:
        own = {"kafka.input_topic": topic} | feed.counting_identity()
        start = "" if topic == settings.kafka.input_topic else f"{topic}:"
        identity |= {start + name: value for name, value in own.items()}
    return identity


class Consumer(Role):
    """With `until_caught_up`, it stops once all that the topics held at its start is counted."""

    def __init__(
        self, settings: Settings, broker: Broker, store: Store, *, until_caught_up: bool = False
    ) -> None:
        super().__init__("consumer", settings, broker, store, one_off=until_caught_up)
        self._until_caught_up = until_caught_up
        self._shared = CountingContext(settings, broker, store)
        self._identity, self._inputs = counting_identity(settings), settings.inputs
        for own in self._inputs:
            FeedDecoder(own.feed, own.topic)  # A bad mapping fails here.
        self._topics: dict[str, TopicConsumer] = {}
        self._targets: dict[str, dict[int, int]] = {}
        self._unread: list[str] = []
        self._reader: GroupReader | None = None
        self._generation, self._next_check, self._delivering = 0, 0.0, False

    def start(self) -> None:
        refuse_eviction(self._store)
        adopt_if_empty(self._store, self._identity)
        self._check_servers()
        self._broker.ensure(self._settings.kafka.dead_letter_topic)
        for name in self._topics:
            self._targets[name] = {at: span.end for at, span in self._broker.spans(name).items()}
        for warning in self.warnings():
            log.warning("%s", warning)

    def step(self) -> None:
        try:
            checking = time.monotonic() >= self._next_check
            if checking:
                self._check_servers()
            topics, self._shared.in_outage = self._topics, self.in_outage
            reader = self._reader = self._reader or self._broker.group_reader(
                {name: own.route.number(0) for name, own in topics.items()},
                self.ownership.group,
                self.ownership.client_id,
            )
            if sum(own.open_partitions(reader) for own in topics.values()):
                return
            fetched = self._poll(reader)
            self._delivering = sum(own.take(reader, fetched) for own in topics.values()) > 0
            if checking:
                self._maintain(reader)
            if self._until_caught_up and self._caught_up(reader):
                for own in topics.values():
                    own.finish_merges(self._stop.is_set)
                self._shared.settle()
                self.stop()
        except BaseException:
            self._forget()
            raise

    def close(self) -> None:
        try:
            with redis_errors():
                for own in self._topics.values():
                    if self._reader:
                        own.flush(self._reader)
        except OutageError as outage:
            log.warning("the last baskets will be read again: %s", outage)
        finally:
            self._leave_group()
            self._shared.close()

    def partitions(self) -> list[int]:
        topics = list(self._topics.values())
        return [counter.stored.number for own in topics for counter in own.counters()]

    def warnings(self) -> list[str]:
        return [
            f"{name} is counted but no longer read: name it as kafka.input_topic or in a source"
            for name in self._unread
        ]

    def _check_servers(self) -> None:
        """Notice a topic that was made again or has grown, a rebuild, and a restore."""
        if self.ownership.check():
            self._leave_group()
        partitions = self._settings.kafka.input_partitions
        topics = {own.topic: self._broker.ensure(own.topic, partitions) for own in self._inputs}
        sizes = {name: topic.partitions for name, topic in topics.items()}
        definition = join_feed(self._store, self._identity, sizes)
        if definition.restoring:
            raise OutageError("a restore has begun and not finished")
        self._shared.check()
        for given in self._inputs:
            self._follow(Route(given, topics[given.topic], definition, self._store.keys.prefix))
        self._unread = sorted(definition.topics.keys() - topics.keys())
        self._next_check = time.monotonic() + _CHECK_SECONDS

    def _follow(self, route: Route) -> None:
        """Start again if the topic, the epoch or the way to an order's home is another."""
        name = route.input.topic
        own = self._topics.get(name) or TopicConsumer(self._shared, route, self._check_soon)
        before, own.route, self._topics[name] = own.route, route, own
        if (route.topic, route.numbers) != (before.topic, before.numbers):
            self._leave_group()
        elif route.mark != before.mark:
            own.forget()

    def _check_soon(self) -> None:
        self._next_check = 0.0

    def _poll(self, reader: GroupReader) -> Mapping[int, Sequence[Record]]:
        try:
            # Quiet input must not hold up the parcels that are coming in.
            fetched = reader.poll(_POLL_SECONDS / (10 if self._delivering else 1))
        except OutageError:
            self._leave_group()
            raise
        if reader.generation != self._generation:
            self._generation = reader.generation
            self._forget()
        return fetched

    def _caught_up(self, reader: GroupReader) -> bool:
        reached = (
            own.has_reached(reader, self._targets[name]) for name, own in self._topics.items()
        )
        return bool(self._generation) and all(reached)

    def _forget(self) -> None:
        for own in self._topics.values():
            own.forget()

    def _leave_group(self) -> None:
        reader, self._reader, self._generation = self._reader, None, 0
        self._forget()
        if reader:
            with suppress(OutageError):
                reader.close()

    def _maintain(self, reader: GroupReader) -> None:
        deadline, topics = self._next_check - _CHECK_SECONDS / 2, self._topics.values()
        metrics.LAG.set(sum(own.maintain(reader, deadline) for own in topics))
        self._shared.imports.tend()
        counters = (counter for own in topics for counter in own.counters())
        metrics.STORE_BYTES.set(sum(info.size for own in counters for info in own.stored.blocks))
