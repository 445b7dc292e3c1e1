"""The output topic, as the active worker writes it."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing

from stream_lism.model.errors import OutageError, SettingsError
from stream_lism.model.results import Itemset, SnapshotInfo
from stream_lism.settings.servers import KafkaSettings
from stream_lism.storage.kafka.broker import Broker
from stream_lism.storage.kafka.output_messages import Replica, messages_for

_READ_BACK_SECONDS = 30


def ensure_output_topic(settings: KafkaSettings, broker: Broker) -> str:
    """Returns the topic's id."""
    topic = broker.ensure(settings.output_topic, compacted=True)
    if topic.partitions != 1:
        raise SettingsError(
            f"kafka.output_topic {settings.output_topic} has {topic.partitions} partitions. It "
            "needs exactly one, so that each version arrives in order. Delete it, or name another."
        )
    return topic.id


class Publisher:
    """The output topic's writer, which fences off earlier ones. After an error, make another.

    `replica` holds only what was read back from the topic, so it is what subscribers see.
    """

    def __init__(self, settings: KafkaSettings, broker: Broker) -> None:
        self.replica = Replica()
        self._settings, self._broker = settings, broker
        self._topic_id = ensure_output_topic(settings, broker)
        with ExitStack() as opened:
            writer = broker.writer(f"stream-lism-{settings.output_topic}")
            self._writer = opened.enter_context(closing(writer))
            self._reader = opened.enter_context(closing(broker.reader(settings.output_topic)))
            while not self._reader.at_end():
                self._read(0.1)
            self.close = opened.pop_all().close

    @property
    def version(self) -> int:
        return self.replica.info.version if self.replica.info else 0

    def holds(self, info: SnapshotInfo) -> bool:
        """Whether the topic holds exactly this version, whoever has written to it meanwhile."""
        topic = self._broker.describe(self._settings.output_topic)
        if topic is None or topic.id != self._topic_id:
            raise OutageError("the output topic was deleted, and will be filled again")
        while self._read(0):
            pass
        return self.replica.info == info and self.replica.whole and not self.replica.strays

    def publish(self, itemsets: Sequence[Itemset], info: SnapshotInfo) -> int:
        """Send the difference as one transaction. Returns how many itemsets it touched."""
        messages = messages_for(self.replica, itemsets, info)
        self._writer.send(self._settings.output_topic, messages)
        deadline = time.monotonic() + _READ_BACK_SECONDS
        while self.version < info.version:
            if not self._read(0.1) and time.monotonic() > deadline:
                raise OutageError("the output topic does not show the version that was just sent")
        return len(messages) - 1

    def _read(self, timeout_seconds: float) -> bool:
        records = self._reader.poll(timeout_seconds)
        for record in records:
            self.replica.apply(record.key, record.value)
        return bool(records)
