"""The output topic, as the active worker writes it."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress

import msgspec
from msgspec.structs import replace

from stream_lism.model.errors import OutageError, SettingsError
from stream_lism.model.results import Itemset, SnapshotInfo, digest_of
from stream_lism.service.ownership import Owner, Ownership
from stream_lism.settings.servers import KafkaSettings
from stream_lism.storage.kafka.broker import Broker, Message, MessageTooLarge
from stream_lism.storage.kafka.output_messages import SNAPSHOT_KEY, Replica, messages_for

log = logging.getLogger(__name__)

_READ_BACK_SECONDS = 30
_OWNER_HEADER = "lism-owner"
_LEFT_OUT = "left off the topic"
_IDS_NAMED = 5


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

    def __init__(self, settings: KafkaSettings, broker: Broker, ownership: Ownership) -> None:
        self.replica = Replica()
        self._topic, self._broker, self._ownership = settings.output_topic, broker, ownership
        self._topic_id = ensure_output_topic(settings, broker)
        self._owner: Owner | None = None
        with ExitStack() as opened:
            self._reader = opened.enter_context(closing(broker.reader(self._topic)))
            # A topic that is another deployment's is refused before its worker is fenced off.
            self._read_to_end()
            writer = broker.writer(f"stream-lism-{self._topic}")
            self._writer = opened.enter_context(closing(writer))
            self._reader.extend(broker.spans(self._topic))
            self._read_to_end()
            self.close = opened.pop_all().close

    @property
    def version(self) -> int:
        return self.replica.info.version if self.replica.info else 0

    @property
    def warnings(self) -> list[str]:
        """Which itemsets the topic lacks, if any."""
        info = self.replica.info
        return [note for note in info.notes if note.startswith(_LEFT_OUT)] if info else []

    def holds(self, info: SnapshotInfo) -> bool:
        """Whether the topic holds exactly this version, whoever has written to it meanwhile."""
        topic = self._broker.describe(self._topic)
        if topic is None or topic.id != self._topic_id:
            raise OutageError(f"the topic {self._topic} was deleted, and will be filled again")
        while self._read(0):
            pass
        self._check_owner()
        held = self.replica.info
        if held and self.warnings:
            held = replace(held, itemsets=info.itemsets, digest=info.digest, notes=info.notes)
        return held == info and self.replica.whole and not self.replica.strays

    def publish(self, itemsets: Sequence[Itemset], info: SnapshotInfo) -> int:
        """Send the difference as one transaction. Returns how many itemsets it touched."""
        limit = self._broker.max_message_bytes(self._topic)
        *messages, closing_message = self._messages_within(limit, itemsets, info)
        owner = [(_OWNER_HEADER, msgspec.json.encode(self._ownership.owner()))]
        try:
            self._writer.send(self._topic, [*messages, closing_message._replace(headers=owner)])
        except MessageTooLarge as error:
            # The limit was lower than we knew. The next attempt knows better.
            raise OutageError(str(error)) from None
        deadline = time.monotonic() + _READ_BACK_SECONDS
        while self.version < info.version:
            if not self._read(0.1) and time.monotonic() > deadline:
                raise OutageError(f"the topic {self._topic} does not show the version just sent")
        return len(messages)

    def _messages_within(
        self, limit: int, itemsets: Sequence[Itemset], info: SnapshotInfo
    ) -> list[Message]:
        """An itemset past the limit is left out, and the closing message describes the rest."""
        messages = messages_for(self.replica, itemsets, info)
        too_large = {own.key for own in messages[:-1] if own.size > limit}
        if not too_large:
            return messages
        fitting = [own for own in itemsets if own.id.encode() not in too_large]
        ids = [own.id for own in itemsets if own.id.encode() in too_large]
        more = f" and {len(ids) - _IDS_NAMED:,} more" if len(ids) > _IDS_NAMED else ""
        note = (
            f"{_LEFT_OUT} {self._topic}, as too large for its max.message.bytes: itemset "
            f"{', '.join(ids[:_IDS_NAMED])}{more}"
        )
        if note not in self.warnings:
            log.warning("%s", note)
        rest = replace(
            info, itemsets=len(fitting), digest=digest_of(fitting), notes=(*info.notes, note)
        )
        return messages_for(self.replica, fitting, rest)

    def _read_to_end(self) -> None:
        while not self._reader.at_end():
            self._read(0.1)
        self._check_owner()

    def _check_owner(self) -> None:
        """A topic that names no owner, as those of the first release, is anyone's."""
        if self._owner:
            self._ownership.check_output(self._topic, self._owner)

    def _read(self, timeout_seconds: float) -> bool:
        records = self._reader.poll(timeout_seconds)
        for record in records:
            self.replica.apply(record.key, record.value)
            if record.key == SNAPSHOT_KEY:
                with suppress(KeyError, TypeError, msgspec.DecodeError):
                    named = dict(record.headers)[_OWNER_HEADER]
                    self._owner = msgspec.json.decode(named, type=Owner)
        return bool(records)
