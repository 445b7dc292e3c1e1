"""What the partition counters of one consumer share: a Kafka writer, and what Redis holds."""

from contextlib import suppress

from stream_lism.model.errors import OutageError, SettingsError
from stream_lism.settings.loading import Settings
from stream_lism.storage.kafka.broker import Broker, Message, Writer
from stream_lism.storage.redis.connection import RedisFull, Store, redis_errors
from stream_lism.storage.redis.ledger.attributes import AttributeLimits
from stream_lism.storage.redis.ledger.history import ImportedHistory
from stream_lism.storage.redis.ledger.item_tables import StoredTables
from stream_lism.storage.redis.ledger.manifests import until_undisturbed
from stream_lism.storage.redis.ledger.retention import claim_retention, release_retention


class CountingContext:
    """What the partition counters of one consumer share."""

    def __init__(self, settings: Settings, broker: Broker, store: Store) -> None:
        self.settings, self.broker, self.store = settings, broker, store
        self._writer: Writer | None = None
        self._limits: dict[str, int] = {}
        self.tables, self.attribute_limits = StoredTables(store), AttributeLimits(store)
        self.imports = ImportedHistory(store, settings.retention.days)
        self._claimed = self.in_outage = False

    def check(self) -> None:
        """To be called every second or so, and before any partition is opened."""
        claim_retention(self.store, self.settings.retention.days)
        self._claimed = True
        self.tables.check()

    def settle(self) -> None:
        """Do all the upkeep of imported history that is due."""
        with suppress(RedisFull):
            until_undisturbed(self.imports.settle)

    def limit_of(self, topic: str, partitions: int = 1) -> int:
        """The size of the largest message that a topic takes. It is made if it is missing."""
        if topic not in self._limits:
            if self.broker.ensure(topic, partitions).partitions < partitions:
                raise SettingsError(f"the topic {topic} needs {partitions} partitions")
            self._limits[topic] = self.broker.max_message_bytes(topic)
        return self._limits[topic]

    def send(self, topic: str, messages: list[Message]) -> None:
        self._writer = self._writer or self.broker.writer()
        self._writer.send(topic, messages)

    def forget(self) -> None:
        """Drop what is known of the servers, which may have lost it."""
        writer, self._writer, self._limits = self._writer, None, {}
        if writer:
            writer.close()
        self.tables.clear()
        self.attribute_limits.clear()

    def close(self) -> None:
        with suppress(OutageError), redis_errors():
            if self._claimed:
                release_retention(self.store, self.settings.retention.days)
