"""What is being counted, and in which partitions."""

from dataclasses import dataclass

import msgspec

from stream_lism.model.errors import DamageError, SettingsError
from stream_lism.storage.blocks.format import FORMAT
from stream_lism.storage.redis.connection import Store

_DEFINITION = b"definition"
_PARTITION = b"partition:"


class Definition(msgspec.Struct, frozen=True):
    """`identity` holds the settings that decide what a count means.

    Each rebuild starts a new `epoch`, which voids the manifests of earlier ones. No snapshot is
    made until every partition has reached its offset in `targets`, which are of the topic
    `topic_id`. None is made, and nothing is counted, while `restoring`.
    """

    identity: dict[str, str]
    epoch: int = 0
    topic_id: str = ""
    targets: dict[int, int] = {}
    restoring: bool = False
    format: int = FORMAT


@dataclass(frozen=True)
class Feed:
    definition: Definition
    partitions: list[int]


def read_feed(store: Store) -> Feed:
    fields = store.redis.hgetall(store.keys.feed)
    stored = fields.pop(_DEFINITION, None)
    try:
        definition = msgspec.json.decode(stored, type=Definition) if stored else Definition({})
    except msgspec.DecodeError as error:
        raise DamageError(f"{store.keys.feed} is damaged: {error}") from None
    if definition.format != FORMAT:
        raise SettingsError(
            f"the counts in Redis have format {definition.format}, and this release reads format "
            f"{FORMAT}. Upgrade stream-lism."
        )
    return Feed(definition, sorted(int(name.removeprefix(_PARTITION)) for name in fields))


def join_feed(store: Store, identity: dict[str, str], partitions: int) -> Definition:
    """Record the feed if it is new. Refuse settings under which counts would not be comparable."""
    feed = read_feed(store)
    if not feed.definition.identity or not set(feed.partitions).issuperset(range(partitions)):
        store.redis.hsetnx(store.keys.feed, _DEFINITION, msgspec.json.encode(Definition(identity)))
        listed = {b"%s%d" % (_PARTITION, at): 1 for at in range(partitions)}
        store.redis.hset(store.keys.feed, mapping=listed)
        feed = read_feed(store)
    stored = feed.definition.identity
    if changes := [
        f"{name} is {identity.get(name, 'unset')} but was {stored.get(name, 'unset')}"
        for name in sorted(stored | identity)
        if stored.get(name) != identity.get(name)
    ]:
        raise SettingsError(
            f"new counts would not be comparable with the stored ones: {'; '.join(changes)}. "
            "Change it back, count afresh under another redis.prefix, or run `stream-lism "
            "rebuild` with the new settings."
        )
    return feed.definition


def define_feed(store: Store, definition: Definition) -> None:
    store.redis.hset(store.keys.feed, _DEFINITION, msgspec.json.encode(definition))
