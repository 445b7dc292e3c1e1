"""What is being counted, and in which partitions."""

import secrets
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from stream_lism.model.errors import DamageError, SettingsError
from stream_lism.storage.blocks.format import FORMAT
from stream_lism.storage.redis.connection import Store, set_fields

# The partition that holds imported history, and reads no log.
IMPORTS = -1
PARTITIONS_PER_TOPIC = 10_000

_DEFINITION = b"definition"
_PARTITION = b"partition:"
_RECORDED_BY_FORMAT_1 = ("kafka.input_topic", "feed.item", "feed.lines")
# Format 1 wrote these where the broker had no topic ids.
_NO_TOPIC_ID = ("", "None", "00000000-0000-0000-0000-000000000000")

# ARGV: the definition as it was read, and the next. The delete lets it run on a full Redis.
_REPLACE = """
if (redis.call('HGET', KEYS[1], 'definition') or '') ~= ARGV[1] then return 0 end
redis.call('HDEL', KEYS[1], 'definition')
return redis.call('HSET', KEYS[1], 'definition', ARGV[2])
"""


class InputTopic(msgspec.Struct, frozen=True):
    """A topic's partition `p` is the ledger's `first + p`. It had `homes` when first seen."""

    first: int
    homes: int


class Replay(msgspec.Struct, frozen=True):
    """What a rebuild can read again of one partition's log: the offsets from `start` to `end`.

    If the log has lost messages, those that were counted from `cut_at` on are not among them.
    """

    topic_id: str
    start: int
    end: int
    cut_at: int | None = None


class Definition(msgspec.Struct, frozen=True):
    """What the ledger is of. `identity` holds the settings that decide what a count means.

    Each rebuild or restore starts a new `epoch`. A partition of an earlier one counts as empty
    until it is carried over, with what `keeps_history` and `keeps_imports` allow. No snapshot is
    made until every partition has finished its replay. None is made, and nothing is counted, while
    `restoring`. `lineage` is random, and new at each rebuild.
    """

    identity: dict[str, str]
    epoch: int = 0
    lineage: str = ""
    topics: dict[str, InputTopic] = {}
    replays: dict[int, Replay] = {}
    keeps_history: bool = False
    keeps_imports: bool = False
    restoring: bool = False
    format: int = FORMAT
    # Whether `identity` has only the settings that format 1 recorded.
    partial_identity: bool = False
    # The catalogue level that format 1 counted at, if its baskets are still stored.
    old_level: str = ""
    # Only in format 1, which has one topic: a rebuild's topic, and the end of each partition.
    topic_id: str = ""
    targets: dict[int, int] = {}

    def number(self, topic: str, partition: int) -> int:
        """The ledger's partition for that one of a topic."""
        return partition + (self.topics[topic].first if topic in self.topics else 0)


@dataclass(frozen=True)
class Feed:
    definition: Definition
    partitions: list[int]


def same_topic(first_id: str, second_id: str) -> bool:
    """Without both ids there is no telling, and a broker's upgrade is likelier than a new topic."""
    return first_id == second_id or first_id in _NO_TOPIC_ID or second_id in _NO_TOPIC_ID


def read_feed(store: Store) -> Feed:
    return _feed_of(store, store.redis.hgetall(store.keys.feed))


def join_feed(store: Store, identity: dict[str, str], topics: Mapping[str, int]) -> Definition:
    """Record what is new, given each topic's number of partitions.

    Refuse settings under which counts would not be comparable.
    """

    def joined(stored: Definition) -> Definition:
        if changes := differences(stored, identity):
            raise SettingsError(
                f"new counts would not be comparable with the stored ones: {'; '.join(changes)}. "
                "Change it back, count afresh under another redis.prefix, or run `stream-lism "
                "rebuild` with the new settings."
            )
        known = stored.identity | identity
        return replace(with_topics(stored, topics), identity=known, partial_identity=False)

    feed = redefine(store, joined)
    numbers = (feed.definition.number(name, at) for name in topics for at in range(topics[name]))
    list_partitions(store, set(numbers) - set(feed.partitions))
    return feed.definition


def list_partitions(store: Store, numbers: set[int]) -> None:
    if numbers:
        set_fields(store, store.keys.feed, {f"{_PARTITION.decode()}{at}": "1" for at in numbers})


def redefine(store: Store, change: Callable[[Definition], Definition]) -> Feed:
    """Change the definition, without undoing a change that another process makes meanwhile."""
    while True:
        fields = store.redis.hgetall(store.keys.feed)
        feed = _feed_of(store, fields)
        changed = change(feed.definition)
        before, after = fields.get(_DEFINITION, b""), msgspec.json.encode(changed)
        if before == after or store.redis.eval(_REPLACE, 1, store.keys.feed, before, after):
            return Feed(changed, feed.partitions)


def with_topics(definition: Definition, topics: Mapping[str, int]) -> Definition:
    known = dict(definition.topics)
    for name, partitions in topics.items():
        if partitions > PARTITIONS_PER_TOPIC:
            raise SettingsError(f"{name} has over {PARTITIONS_PER_TOPIC:,} partitions, the limit")
        first = max((own.first + PARTITIONS_PER_TOPIC for own in known.values()), default=0)
        own = known.get(name, InputTopic(first, partitions))
        known[name] = InputTopic(own.first, min(own.homes, partitions))
    return replace(definition, topics=known, lineage=definition.lineage or secrets.token_hex(8))


def differences(definition: Definition, identity: Mapping[str, str]) -> list[str]:
    """How these settings differ from the stored ones. A key `TOPIC:name` is of that topic.

    Adding a topic or leaving one out is no difference.
    """
    stored = definition.identity
    both = {key.rpartition(":")[0] for key in stored} & {key.rpartition(":")[0] for key in identity}
    return [
        f"{key} is {identity.get(key, 'unset')} but was {stored.get(key, 'unset')}"
        for key in sorted({*stored, *identity})
        if key.rpartition(":")[0] in both and stored.get(key) != identity.get(key)
        if key in _RECORDED_BY_FORMAT_1 or not definition.partial_identity
    ]


def level_warnings(store: Store, level: str | None) -> list[str]:
    """Format 1 rolled items up before it stored them, so its history reads right at one level."""
    old = read_feed(store).definition.old_level
    warning = (
        f"history from before the upgrade was counted by {old}, and shows as items of its own. Set "
        f"catalogue.level to {old}, or run `stream-lism rebuild`."
    )
    return [warning] if old and old != level else []


def _feed_of(store: Store, fields: Mapping[bytes, bytes]) -> Feed:
    stored = fields.get(_DEFINITION)
    try:
        definition = msgspec.json.decode(stored, type=Definition) if stored else Definition({})
    except msgspec.DecodeError as error:
        raise DamageError(f"{store.keys.feed} is damaged: {error}") from None
    if definition.format > FORMAT:
        raise SettingsError(
            f"the counts in Redis have format {definition.format}, and this release reads format "
            f"{FORMAT}. Upgrade stream-lism."
        )
    numbers = sorted(int(name.removeprefix(_PARTITION)) for name in fields if name != _DEFINITION)
    return Feed(upgraded(definition, numbers), numbers)


def upgraded(definition: Definition, partitions: Sized) -> Definition:
    """A definition of format 1 in today's terms. Storing it is the whole of a migration."""
    if definition.format == FORMAT:
        return definition
    identity = dict(definition.identity)
    level, topic = identity.pop("catalogue.level", ""), identity.get("kafka.input_topic")
    return Definition(
        identity,
        definition.epoch,
        topics={topic: InputTopic(0, len(partitions) or PARTITIONS_PER_TOPIC)} if topic else {},
        replays={at: Replay(definition.topic_id, 0, end) for at, end in definition.targets.items()},
        restoring=definition.restoring,
        partial_identity=True,
        old_level=level,
    )
