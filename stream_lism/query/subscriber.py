"""A local copy of the itemsets, kept current from the output topic."""

import logging
import threading
from collections.abc import Callable, Iterable
from typing import Self

from stream_lism.model.errors import NoSnapshotError, OutageError
from stream_lism.model.items import cart_items
from stream_lism.model.results import Intent, Itemset, SnapshotInfo
from stream_lism.model.tables import Found
from stream_lism.query.intents import SnapshotIndex
from stream_lism.settings.loading import load_settings
from stream_lism.storage.kafka.broker import Broker, TopicReader
from stream_lism.storage.kafka.output_messages import SNAPSHOT_KEY, Replica

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.2
RETRY_SECONDS = 1.0


class Subscriber:
    """Follows the output topic. Its copy is always one whole version, and never an older one.

    As a context manager it follows in a thread of its own, through outages; or call `poll` from
    your own loop. Callbacks run after the copy has changed, and the first version counts as
    added. `on_changed` gets an itemset as it was and as it is.

    Kafka's settings come from `LISM_KAFKA__*`, unless they or a `broker` are given.
    """

    def __init__(
        self,
        bootstrap_servers: str | None = None,
        topic: str | None = None,
        *,
        on_added: Callable[[Itemset], object] | None = None,
        on_changed: Callable[[Itemset, Itemset], object] | None = None,
        on_retired: Callable[[Itemset], object] | None = None,
        broker: Broker | None = None,
    ) -> None:
        kafka = load_settings(only="kafka").kafka.updated(
            bootstrap_servers=bootstrap_servers, output_topic=topic
        )
        self._owns_broker = broker is None
        if broker is None:
            from stream_lism.storage.kafka.cluster import KafkaBroker

            broker = KafkaBroker(kafka)
        self._broker, self._topic = broker, kafka.output_topic
        self._on_added, self._on_changed, self._on_retired = on_added, on_changed, on_retired
        self._copy = SnapshotIndex()
        self._reader: TopicReader | None = None
        self._replica = Replica()
        self._caught_up = False
        self._read_again_for: SnapshotInfo | None = None
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()
        self._news = threading.Condition()
        self._announced = 0
        self._trouble: Exception | None = None

    def snapshot(self) -> SnapshotInfo | None:
        """The version that the copy holds, once there is one."""
        return self._copy.info

    def itemsets(self) -> Found[Itemset]:
        """All the itemsets, best first."""
        return Found(self._copy.itemsets.values(), row_type=Itemset)

    def intents(self, cart: Iterable[str | int]) -> Found[Intent]:
        """The itemsets that a cart of item ids touches, with what is missing from each."""
        return Found(self._copy.intents(cart_items(cart)), row_type=Intent)

    def start(self) -> Self:
        """Follow the topic in a background thread, until `close`."""
        if self._thread is None:
            self._stopping.clear()
            self._thread = threading.Thread(target=self._follow, name="subscriber", daemon=True)
            self._thread.start()
        return self

    def wait(self, version: int = 1, timeout_seconds: float | None = 30) -> SnapshotInfo:
        """Start following, and return once the copy is at `version` or later."""
        self.start()
        with self._news:
            self._news.wait_for(
                lambda: self._announced >= version or self._stopping.is_set(), timeout_seconds
            )
        if (info := self._copy.info) and info.version >= version:
            return info
        raise self._trouble or NoSnapshotError(
            f"no whole snapshot of version {version} or later came on the topic {self._topic}"
        )

    def close(self) -> None:
        """Stop following. The copy can still be read."""
        self._stopping.set()
        thread, self._thread = self._thread, None
        if thread is None:
            self._disconnect()
        elif thread is not threading.current_thread():
            thread.join()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.close()

    def poll(self, timeout_seconds: float = POLL_SECONDS) -> bool:
        """Read what has come, and tell whether the copy moved on. An outage raises OutageError."""
        before = self._copy
        try:
            self._read(timeout_seconds)
        except OutageError:
            self._drop_reader()
            raise
        return self._copy is not before

    def _read(self, timeout_seconds: float) -> None:
        if self._reader is None:
            if self._broker.describe(self._topic) is None:
                raise OutageError(f"the topic {self._topic} does not exist; the worker creates it")
            self._reader, self._replica = self._broker.reader(self._topic), Replica()
            self._caught_up = False
        for record in self._reader.poll(timeout_seconds):
            self._replica.apply(record.key, record.value)
            if self._caught_up and record.key == SNAPSHOT_KEY:
                self._close_version()
        # Until then versions are skipped: compaction has left the older ones in pieces.
        if not self._caught_up and self._reader.at_end():
            self._caught_up = True
            self._close_version()

    def _close_version(self) -> None:
        """Take the replica if it is whole and newer; if it is damaged, read from the start."""
        info, old = self._replica.info, self._copy
        if info is None or not self._replica.closed:
            return
        if not self._replica.whole:
            logger.warning("Version %d of the itemsets does not match its digest", info.version)
            # A second reading that fails too waits for the worker's next version.
            if info != self._read_again_for:
                self._read_again_for = info
                self._drop_reader()
        elif info.version > old.version:
            self._copy = SnapshotIndex(info, self._replica.itemsets.values())
            self._announce(old, self._copy)
        elif info.version < old.version:
            logger.warning("Keeping version %d: the topic is back at %d", old.version, info.version)

    def _announce(self, old: SnapshotIndex, new: SnapshotIndex) -> None:
        for itemset in old.itemsets.values():
            if itemset.id not in new.itemsets:
                _call(self._on_retired, itemset)
        for itemset in new.itemsets.values():
            if (before := old.itemsets.get(itemset.id)) is None:
                _call(self._on_added, itemset)
            elif before != itemset:
                _call(self._on_changed, before, itemset)
        with self._news:
            self._announced = new.version
            self._news.notify_all()

    def _follow(self) -> None:
        while not self._stopping.is_set():
            try:
                self.poll()
                self._trouble = None
            except OutageError as error:
                self._trouble = error
                logger.warning("Keeping version %d for now: %s", self._copy.version, error)
                self._stopping.wait(RETRY_SECONDS)
            except Exception as error:
                self._trouble = error
                logger.exception("No longer following %s", self._topic)
                self._stopping.set()
        self._disconnect()
        with self._news:
            self._news.notify_all()

    def _disconnect(self) -> None:
        self._drop_reader()
        if self._owns_broker:
            self._broker.close()

    def _drop_reader(self) -> None:
        reader, self._reader = self._reader, None
        if reader is not None:
            reader.close()


def _call(callback: Callable[..., object] | None, *itemsets: Itemset) -> None:
    """A callback that fails must not cost the others their news."""
    if callback is not None:
        try:
            callback(*itemsets)
        except Exception:
            logger.exception("A subscriber's callback failed")
