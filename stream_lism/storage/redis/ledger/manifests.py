"""Reading a partition: its manifest, and the blocks that it lists."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from stream_lism.model.errors import DamageError, OutageError
from stream_lism.storage.blocks.format import BlockInfo
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.ledger.definition import read_feed

Result = TypeVar("Result")

BLOCK_FIELD = "block:"
# No command or round trip carries much more than this, so that none stalls Redis.
BYTES_AT_ONCE = 1 << 20
_ATTEMPTS = 100
_FIELDS_AT_ONCE = 8


class Progress(msgspec.Struct, frozen=True):
    """How far a partition is counted, and its running totals. `offset` is the next one to read."""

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


def is_current(store: Store, manifest: Manifest) -> bool:
    stored = store.redis.hget(store.keys.manifest(manifest.partition), "revision")
    return (stored or b"").decode() == manifest.revision


def newest_day(manifests: Iterable[Manifest]) -> int:
    return max((block.day for own in manifests for block in own.blocks.values()), default=0)


def read_fields(
    store: Store, partition: int, wanted: Sequence[tuple[BlockInfo, Sequence[str]]]
) -> Iterator[dict[str, bytes]]:
    """The named fields of each block, in order.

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
            yield dict(zip(names, values, strict=True))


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
