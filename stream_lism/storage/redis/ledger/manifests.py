"""Reading a partition: its manifest, and the blocks that it lists."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from stream_lism.model.errors import DamageError, OutageError
from stream_lism.storage.blocks.format import Block, BlockInfo
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.ledger.definition import Definition, read_feed, same_topic

Result = TypeVar("Result")

BLOCK_FIELD = "block:"
# No command or round trip carries much more than this, so that none stalls Redis.
BYTES_AT_ONCE = 1 << 20
_ATTEMPTS = 100
_FIELDS_AT_ONCE = 8


class Progress(msgspec.Struct, frozen=True):
    """How far a partition is counted, and its running totals. `offset` is the next one to read.

    `era` goes up when offsets start again: at a rebuild, or in a topic that was made again. A
    rebuild must not go back past `floor`. `log_cut_at` is where the log was found to end, after
    more than that had been counted.

    `sent` and `received` count the baskets forwarded to and from each other partition, and
    `replayed` is what `sent` was when a rebuild's replay ended. `inbox_offset` is the next one to
    read in the forwarding topic, whose id is `inbox_id`.
    """

    epoch: int = 0
    topic_id: str = ""
    offset: int = 0
    newest_day: int = 0
    rejected: int = 0
    repeats: int = 0
    tombstones: int = 0
    ignored: int = 0
    lost: int = 0
    lag: int = 0
    rate: float = 0.0
    updated: float = 0.0
    warnings: dict[str, float] = {}
    begun: bool = False
    era: int = 0
    floor: int = 0
    log_cut_at: int | None = None
    sent: dict[int, int] = {}
    received: dict[int, int] = {}
    replayed: dict[int, int] = {}
    inbox_id: str = ""
    inbox_offset: int = 0

    def is_of(self, topic_id: str) -> bool:
        """Whether `offset` is one of that topic."""
        return bool(self.begun or self.topic_id) and same_topic(self.topic_id, topic_id)


@dataclass(frozen=True)
class Manifest:
    """A partition at one revision. One that was never written has the revision ""."""

    partition: int
    revision: str = ""
    progress: Progress = field(default_factory=Progress)
    blocks: dict[str, BlockInfo] = field(default_factory=dict)


class Superseded(Exception):
    """The manifest is no longer the one that was read. Read it again."""


_decode_progress = msgspec.json.Decoder(Progress).decode
_decode_info = msgspec.json.Decoder(BlockInfo).decode


def read_manifest(store: Store, partition: int) -> Manifest:
    key = store.keys.manifest(partition)
    if not (fields := store.redis.hgetall(key)):
        return Manifest(partition)
    try:
        revision, progress = fields.pop(b"revision"), _decode_progress(fields.pop(b"progress"))
        blocks = {info.id: info for info in map(_decode_info, fields.values())}
    except (KeyError, msgspec.DecodeError):
        raise damage(key, "it cannot be read") from None
    return Manifest(partition, revision.decode(), progress, blocks)


def read_manifests(store: Store) -> list[Manifest]:
    """Every partition's manifest. One from before the latest rebuild counts as empty."""
    feed = read_feed(store)
    manifests = (read_manifest(store, partition) for partition in feed.partitions)
    epoch = feed.definition.epoch
    return [own if own.progress.epoch >= epoch else Manifest(own.partition) for own in manifests]


def read_progress(store: Store) -> dict[int, Progress]:
    """That of each partition whose manifest can be read, of whatever epoch."""
    found = {}
    for partition in read_feed(store).partitions:
        with suppress(DamageError):
            found[partition] = read_manifest(store, partition).progress
    return found


def glance_at(store: Store, partitions: Sequence[int], epoch: int) -> dict[int, Progress]:
    """The progress of those partitions that are of this epoch, without reading their blocks."""
    pipeline = store.redis.pipeline(transaction=False)
    for partition in partitions:
        pipeline.hget(store.keys.manifest(partition), "progress")
    found = {}
    for partition, stored in zip(partitions, pipeline.execute(), strict=True):
        with suppress(msgspec.DecodeError):
            found[partition] = _decode_progress(stored or b"")
    return {partition: own for partition, own in found.items() if own.epoch == epoch}


def in_transit(sent: Mapping[int, Mapping[int, int]], reached: Mapping[int, Progress]) -> int:
    """How many of the baskets that each partition has `sent` to each other are not yet counted."""
    return sum(
        max(0, baskets - reached.get(home, Progress()).received.get(sender, 0))
        for sender, own in sent.items()
        for home, baskets in own.items()
    )


def is_current(store: Store, manifest: Manifest) -> bool:
    stored = store.redis.hget(store.keys.manifest(manifest.partition), "revision")
    return (stored or b"").decode() == manifest.revision


def is_rebuilding(definition: Definition, manifests: Sequence[Manifest]) -> bool:
    """Whether some of a replay is yet to be counted. Its end means nothing in a later topic."""
    reached = {own.partition: own.progress for own in manifests}
    return in_transit({at: own.replayed for at, own in reached.items()}, reached) > 0 or any(
        (progress := reached.get(number, Progress())).offset < replay.end
        and same_topic(progress.topic_id, replay.topic_id)
        for number, replay in definition.replays.items()
    )


def baskets_by_day(blocks: Iterable[BlockInfo]) -> Counter[int]:
    """The number of baskets on each day that has any."""
    baskets: Counter[int] = Counter()
    for block in blocks:
        for day, count in block.baskets_by_day:
            if count:
                baskets[day] += count
    return baskets


def blocks_of(manifests: Iterable[Manifest]) -> list[BlockInfo]:
    return [block for manifest in manifests for block in manifest.blocks.values()]


def read_blocks(
    store: Store, partition: int, wanted: Sequence[tuple[BlockInfo, Sequence[str]]]
) -> Iterator[Block]:
    """Each block with the named fields, in order.

    A block that has vanished raises `Superseded` if it was merged away, and is damage if it is
    still listed.
    """
    for group in _round_trips(wanted):
        pipeline = store.redis.pipeline(transaction=False)
        commands = [_commands(info, names) for info, names in group]
        for (info, _), own in zip(group, commands, strict=True):
            for names in own:
                pipeline.hmget(store.keys.block(partition, info.id), names)
        replies = iter(pipeline.execute())
        for (info, names), own in zip(group, commands, strict=True):
            values = [value for _ in own for value in next(replies)]
            if None in values:
                if store.redis.hexists(store.keys.manifest(partition), BLOCK_FIELD + info.id):
                    raise damage(store.keys.block(partition, info.id), "all or part is missing")
                raise Superseded
            yield Block(info, dict(zip(names, values, strict=True)))


def until_undisturbed(job: Callable[[], Result]) -> Result:
    """Run a job, and again whenever a consumer changes a manifest from under it."""
    with redis_errors():
        for _ in range(_ATTEMPTS):
            with suppress(Superseded):
                return job()
    raise OutageError("the counts keep changing faster than they can be read")


@contextmanager
def naming_damage(store: Store, partition: int, blocks: Sequence[BlockInfo]) -> Iterator[None]:
    """Say which key a failed checksum came from."""
    try:
        yield
    except DamageError as error:
        keys = " or ".join(store.keys.block(partition, info.id) for info in blocks)
        raise damage(keys, str(error)) from None


def log_damage(partition: int, progress: Progress) -> str:
    """What is wrong with a partition whose `log_cut_at` is set."""
    return (
        f"partition {partition} is counted to offset {progress.offset:,}, but its log was cut to "
        f"{progress.log_cut_at:,}: Kafka has lost messages. Run `stream-lism rebuild`."
    )


def damage(key: str, problem: str) -> DamageError:
    return DamageError(
        f"{key} is damaged: {problem}. Run `stream-lism rebuild`, or `restore` a backup."
    )


def _commands(info: BlockInfo, names: Sequence[str]) -> list[Sequence[str]]:
    step = _FIELDS_AT_ONCE if info.size > BYTES_AT_ONCE else len(names) or 1
    return [names[at : at + step] for at in range(0, len(names), step)]


def _round_trips(
    wanted: Sequence[tuple[BlockInfo, Sequence[str]]],
) -> Iterator[Sequence[tuple[BlockInfo, Sequence[str]]]]:
    first = size = 0
    for at, (info, _) in enumerate(wanted, 1):
        size += info.size
        if size >= 4 * BYTES_AT_ONCE or at == len(wanted):
            yield wanted[first:at]
            first, size = at, 0
