"""The whole service in one process: the same consumer and worker, with no servers."""

import threading
from collections.abc import Callable

from stream_lism.baskets.batch import Baskets
from stream_lism.service.consumer import Consumer
from stream_lism.service.producer import produce
from stream_lism.service.runner import RoleRunner
from stream_lism.service.worker import Worker
from stream_lism.settings.feed import FeedSettings
from stream_lism.settings.loading import Settings
from stream_lism.storage.kafka.memory import MemoryBroker
from stream_lism.storage.redis.connection import memory_store
from stream_lism.storage.redis.ledger.manifests import read_manifests

_INTERVAL_SECONDS = 2
_MESSAGES_AHEAD = 20_000
_FOREVER_SECONDS = 10 * 365 * 86_400


class Embedded:
    """The service on an in-process broker and Redis, which end with this object."""

    def __init__(self, settings: Settings) -> None:
        self.store = memory_store(settings.redis.prefix)
        self._broker = MemoryBroker()
        # No other worker can come, and a busy machine can starve the thread that renews a lease.
        worker = settings.worker.updated(lease_seconds=_FOREVER_SECONDS)
        if "interval_seconds" not in worker.model_fields_set:
            worker = worker.updated(interval_seconds=_INTERVAL_SECONDS)
        # Whatever the file's mapping was, its baskets travel as plain messages.
        self._settings = settings.model_copy(
            update={
                "feed": FeedSettings(),
                "sources": {},
                "kafka": settings.kafka.updated(input_partitions=1),
                "worker": worker,
            }
        )

    def stream(
        self, baskets: Baskets, advance: Callable[[int], None], stopping: threading.Event
    ) -> None:
        """Feed the baskets through. Returns once the snapshot holds them all, or on `stopping`."""
        parts = self._settings, self._broker, self.store
        topic = self._settings.kafka.input_topic
        sent = counted = 0

        def wait_for_consumer(ahead: int) -> None:
            nonlocal counted
            while sent - counted > ahead:
                if stopping.is_set() or runner.stopping.wait(0.05):
                    raise InterruptedError
                before, counted = (
                    counted,
                    sum(m.progress.offset for m in read_manifests(self.store)),
                )
                advance(counted - before)
            self._broker.expire(topic, 0, counted)

        def keep_pace(more: int) -> None:
            nonlocal sent
            sent += more
            wait_for_consumer(_MESSAGES_AHEAD)

        # The last is made now, so that no pause before it can pass for the end of the run.
        roles, last = [Consumer(*parts), Worker(*parts)], Worker(*parts, once=True)
        for role in roles:
            role.one_off = True
        try:
            with RoleRunner(roles) as runner:
                produce(self._settings.kafka, self._broker, baskets, keep_pace)
                wait_for_consumer(0)
                runner.finish(stopping)
        except InterruptedError:
            return
        if not stopping.is_set():
            last.run()
