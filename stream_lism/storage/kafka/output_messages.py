"""The output topic's messages: how to write the next version, and how to read a copy back."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec.structs import asdict

from stream_lism.model.results import Itemset, SnapshotInfo, digest_of
from stream_lism.storage.kafka.broker import Message

SNAPSHOT_KEY = b"snapshot"
# A score or a size is sent again once it is this share away from the value last sent.
NOTABLE_MOVE = 0.1


class ItemsetMessage(Itemset, frozen=True, kw_only=True, tag="itemset"):
    """A new or changed itemset, keyed by its id. `version` is the snapshot that sent it."""

    schema: Literal[1]
    version: int


class SnapshotMessage(SnapshotInfo, frozen=True, kw_only=True, tag="snapshot"):
    """Closes a version, under the key `snapshot`. A whole copy has this digest."""

    schema: Literal[1]


_decode = msgspec.json.Decoder(ItemsetMessage | SnapshotMessage).decode


def json_schema() -> dict[str, Any]:
    """The JSON Schema of every message that is not a tombstone."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "stream-lism output message",
        **msgspec.json.schema(ItemsetMessage | SnapshotMessage),
    }


class Replica:
    """What a reader of the topic holds after applying its records in order.

    `closed` tells that nothing has changed since the snapshot message. `strays` are the keys
    whose latest value is not one of our messages.
    """

    def __init__(self) -> None:
        self.itemsets: dict[str, Itemset] = {}
        self.info: SnapshotInfo | None = None
        self.strays: set[bytes] = set()
        self.closed = False

    @property
    def whole(self) -> bool:
        """Whether the itemsets are exactly those of the version in `info`."""
        if self.info is None or not self.closed:
            return False
        count, digest = self.info.itemsets, self.info.digest
        return len(self.itemsets) == count and digest_of(self.itemsets.values()) == digest

    def apply(self, key: bytes | None, value: bytes | None) -> None:
        if key is None:
            return
        self.strays.discard(key)
        message = None if value is None else _understood(value)
        if isinstance(message, SnapshotMessage) and key == SNAPSHOT_KEY:
            self.info = msgspec.convert(message, SnapshotInfo, from_attributes=True)
            self.closed = True
        elif isinstance(message, ItemsetMessage) and key == message.id.encode():
            self.itemsets[message.id] = msgspec.convert(message, Itemset, from_attributes=True)
            self.closed = False
        else:
            if self.itemsets.pop(key.decode(errors="replace"), None) or key == SNAPSHOT_KEY:
                self.closed = False
            if value is not None:
                self.strays.add(key)


def messages_for(
    replica: Replica, itemsets: Sequence[Itemset], info: SnapshotInfo
) -> list[Message]:
    """What turns `replica` into `itemsets`, closed by the snapshot message.

    The replica is left alone: apply the messages to it once they are sent.
    """
    upserts = [
        Message(
            itemset.id.encode(),
            msgspec.json.encode(ItemsetMessage(**asdict(itemset), schema=1, version=info.version)),
        )
        for itemset in itemsets
        if _worth_sending(replica.itemsets.get(itemset.id), itemset)
    ]
    held = {name.encode() for name in replica.itemsets} | replica.strays
    wanted = {itemset.id.encode() for itemset in itemsets} | {SNAPSHOT_KEY}
    tombstones = [Message(key, None) for key in sorted(held - wanted)]
    closing = msgspec.json.encode(SnapshotMessage(**asdict(info), schema=1))
    return [*upserts, *tombstones, Message(SNAPSHOT_KEY, closing)]


def _worth_sending(sent: Itemset | None, now: Itemset) -> bool:
    return (
        sent is None
        or sent.name != now.name
        or _members(sent) != _members(now)
        or _moved(sent.score, now.score)
        or _moved(sent.support, now.support)
        or _moved(sent.reach, now.reach)
        or _moved(sent.shoppers, now.shoppers)
        or _moved(sent.revenue or 0, now.revenue or 0)
        or (sent.kind, sent.seasonal) != (now.kind, now.seasonal)
    )


def _members(itemset: Itemset) -> dict[str, str]:
    return dict(zip(itemset.items, itemset.names, strict=False))


def _moved(sent: float, now: float) -> bool:
    return now != sent and (sent == 0 or abs((now - sent) / sent) >= NOTABLE_MOVE)


def _understood(value: bytes) -> object:
    try:
        return _decode(value)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
