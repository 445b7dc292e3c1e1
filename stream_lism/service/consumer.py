"""The consumer: counts its share of each input topic, and notices when the servers change."""

import logging
import time

from stream_lism.ingest.feeds.decoder import FeedDecoder
from stream_lism.model.errors import OutageError
from stream_lism.service import metrics
from stream_lism.service.counting_context import CountingContext
from stream_lism.service.forwarding import Route
from stream_lism.service.role import Role
from stream_lism.service.topic_consumer import TopicConsumer
from stream_lism.settings.loading import Settings
from stream_lism.storage.kafka.broker import Broker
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
        self._next_check, self._busy = 0.0, False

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
            self._shared.in_outage = self.in_outage
            # A quiet topic must not hold up a busy one.
            patience = _POLL_SECONDS / (1 if len(self._topics) == 1 else 50 if self._busy else 4)
            client_id, self._busy = self.ownership.client_id, False
            for name, own in self._topics.items():
                self._busy |= own.step(self._group_of(name), client_id, patience)
            if checking and self._next_check:
                self._maintain()
            if self._until_caught_up and all(
                own.has_reached(self._targets[name]) for name, own in self._topics.items()
            ):
                for own in self._topics.values():
                    own.finish_merges(self._stop.is_set)
                self._shared.settle()
                self.stop()
        except BaseException:
            for own in self._topics.values():
                own.forget()
            raise

    def close(self) -> None:
        try:
            with redis_errors():
                for own in self._topics.values():
                    own.flush()
        except OutageError as outage:
            log.warning("the last baskets will be read again: %s", outage)
        finally:
            for own in self._topics.values():
                own.leave_group()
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
            for own in self._topics.values():
                own.leave_group()
        partitions = self._settings.kafka.input_partitions
        topics = {own.topic: self._broker.ensure(own.topic, partitions) for own in self._inputs}
        sizes = {name: topic.partitions for name, topic in topics.items()}
        definition = join_feed(self._store, self._identity, sizes)
        if definition.restoring:
            raise OutageError("a restore has begun and not finished")
        self._shared.check()
        for given in self._inputs:
            route = Route(given, topics[given.topic], definition, self._store.keys.prefix)
            if given.topic not in self._topics:
                self._topics[given.topic] = TopicConsumer(self._shared, route, self._check_soon)
            self._topics[given.topic].follow(route)
        self._unread = sorted(definition.topics.keys() - topics.keys())
        self._next_check = time.monotonic() + _CHECK_SECONDS

    def _check_soon(self) -> None:
        self._next_check = 0.0

    def _group_of(self, topic: str) -> str:
        """Members of one group wait for each other to join, so each topic has its own."""
        oldest = min(self._topics, key=lambda name: self._topics[name].route.number(0))
        return self.ownership.group if topic == oldest else f"{self.ownership.group}.{topic}"

    def _maintain(self) -> None:
        deadline, topics = self._next_check - _CHECK_SECONDS / 2, self._topics.values()
        metrics.LAG.set(sum(own.maintain(deadline) for own in topics))
        self._shared.imports.tend()
        counters = (counter for own in topics for counter in own.counters())
        metrics.STORE_BYTES.set(sum(info.size for own in counters for info in own.stored.blocks))
