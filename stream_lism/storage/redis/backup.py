"""All stored state as one file, and back.

The file is a zip archive of MessagePack values: `index` is an `Index`, and `<partition>/<id>` maps
a block's field names to their bytes.
"""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stream_lism.model.errors import DamageError, InputError, OutageError
from stream_lism.storage.blocks.format import FORMAT, Block, BlockInfo, check_frames
from stream_lism.storage.redis.connection import (
    RedisFull,
    Store,
    primaries,
    read_memory,
    redis_errors,
)
from stream_lism.storage.redis.ledger.commits import read_held
from stream_lism.storage.redis.ledger.definition import (
    Definition,
    list_partitions,
    read_feed,
    redefine,
    upgraded,
)
from stream_lism.storage.redis.ledger.erasure import forget
from stream_lism.storage.redis.ledger.item_tables import NAMES, Tables, read_tables, write_tables
from stream_lism.storage.redis.ledger.manifests import (
    BYTES_AT_ONCE,
    Progress,
    Superseded,
    blocks_of,
    is_current,
    is_rebuilding,
    naming_damage,
    read_blocks,
    read_manifest,
    read_manifests,
    until_undisturbed,
)
from stream_lism.storage.redis.ledger.partition import StoredPartition
from stream_lism.storage.redis.ledger.rebuild import clear, next_epoch
from stream_lism.storage.redis.ledger.shopper_digests import read_forgotten, restore_shoppers
from stream_lism.storage.redis.snapshot.copying import (
    SnapshotCopy,
    copy_snapshot,
    put_back_snapshot,
)
from stream_lism.storage.redis.snapshot.exclusions import (
    add_exclusions,
    read_exclusions,
    remove_exclusions,
)
from stream_lism.storage.redis.unavailable import StoredAvailability


class SavedPartition(msgspec.Struct):
    progress: Progress
    held: dict[str, bytes]
    blocks: list[BlockInfo]


class Index(msgspec.Struct):
    format: int
    definition: Definition
    partitions: dict[int, SavedPartition]
    names: dict[str, str]
    exclusions: list[str]
    snapshot: SnapshotCopy
    columns: Tables = {}
    shoppers: dict[bytes, bytes] = {}
    unavailable: dict[str, list[str]] = {}

    @property
    def baskets(self) -> int:
        return sum(info.baskets for own in self.partitions.values() for info in own.blocks)


class _Format(msgspec.Struct):
    format: int


def back_up(store: Store, path: Path) -> Index:
    """Consumers and workers may keep running. The file appears only once it is whole."""
    unfinished = path.with_name(f".{path.name}.unfinished")
    try:
        with redis_errors(), zipfile.ZipFile(unfinished, "w") as archive:
            feed = read_feed(store)
            if not feed.partitions or feed.definition.restoring:
                raise InputError(f"nothing whole is stored under the prefix {store.keys.prefix}")
            if is_rebuilding(feed.definition, read_manifests(store)):
                raise InputError(
                    "a rebuild is under way; back up once the consumers have caught up"
                )
            partitions = {
                at: until_undisturbed(partial(_save, store, at, feed.definition.epoch, archive))
                for at in feed.partitions
            }
            tables = read_tables(store)
            index = Index(
                FORMAT,
                feed.definition,
                partitions,
                tables.pop(NAMES),
                sorted(read_exclusions(store).entries),
                copy_snapshot(store),
                tables,
                store.redis.hgetall(store.keys.shoppers),
                StoredAvailability(store).everything(),
            )
            if not index.baskets and path.exists():
                raise InputError(f"no baskets are stored, so {path} is left as it is")
            if read_feed(store).definition.epoch != feed.definition.epoch:
                raise OutageError("a rebuild or restore began during the backup; run it again")
            archive.writestr("index", msgspec.msgpack.encode(index), zipfile.ZIP_DEFLATED)
        unfinished.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        unfinished.unlink(missing_ok=True)
    return index


def read_index(path: Path) -> Index:
    """Check the whole file, so that a restore never finds it damaged halfway."""
    with _opened(path) as archive:
        packed = archive.read("index")
        if (found := msgspec.msgpack.decode(packed, type=_Format).format) > FORMAT:
            raise InputError(f"{path} has format {found}, and this release reads format {FORMAT}")
        index = msgspec.msgpack.decode(packed, type=Index)
        for at, saved in index.partitions.items():
            for info in saved.blocks:
                archive.read(f"{at}/{info.id}")
    return replace(index, definition=upgraded(index.definition, index.partitions))


def restore(store: Store, path: Path, index: Index) -> None:
    """Replace the stored state. Running roles pause meanwhile, and until a broken run is redone."""
    with redis_errors(), _opened(path) as archive:
        fits = _fits(store, index)
        epoch = next_epoch(store)
        definition = replace(
            index.definition, epoch=epoch, keeps_history=False, keeps_imports=False
        )
        redefine(store, lambda _: replace(definition, restoring=True))
        list_partitions(store, set(index.partitions))
        # All is freed before any is loaded, in case Redis is full.
        for at in read_feed(store).partitions:
            until_undisturbed(lambda: clear(StoredPartition(store, at), epoch))  # noqa: B023
        for key in store.keys.names, store.keys.columns, store.keys.attributes:
            store.redis.delete(key)
        for at, saved in index.partitions.items():
            until_undisturbed(partial(_load, store, at, epoch, saved, archive, fits))
        write_tables(store, {NAMES: index.names, **index.columns}, in_place=fits)
        restore_shoppers(store, index.shoppers)
        if len(forgotten := read_forgotten(store)):
            forget(store, forgotten)
        remove_exclusions(store, read_exclusions(store).entries - set(index.exclusions))
        add_exclusions(store, index.exclusions)
        StoredAvailability(store).replace_with(index.unavailable)
        # The worker makes a snapshot of these counts once there is room.
        with suppress(RedisFull), redis_errors():
            put_back_snapshot(store, index.snapshot)
        redefine(store, lambda _: definition)


def _fits(store: Store, index: Index) -> bool:
    """Whether the backup takes no more room than it frees. One that cannot fit is refused."""
    needed = sum(info.size for own in index.partitions.values() for info in own.blocks)
    with suppress(DamageError):
        # Merging changes a ledger's size a little.
        needed -= int(1.1 * sum(info.size for info in blocks_of(read_manifests(store))))
    memory = read_memory(store)
    if needed <= 0 or not (memory and memory.limit and len(primaries(store)) == 1):
        return needed <= 0
    if needed > memory.limit - memory.used and not read_feed(store).definition.restoring:
        raise InputError(
            f"the backup needs about {needed:,} bytes more than the counts that it replaces, which "
            "Redis does not have. Raise its maxmemory. Nothing has changed."
        )
    return False


def _save(store: Store, at: int, epoch: int, archive: zipfile.ZipFile) -> SavedPartition:
    manifest, held = read_manifest(store, at), read_held(store, at)
    if not is_current(store, manifest):
        raise Superseded
    if manifest.progress.epoch < epoch:
        return SavedPartition(Progress(), {}, [])
    written = set(archive.namelist())
    # Small blocks are the first to be merged away.
    blocks = sorted(manifest.blocks.values(), key=lambda info: info.size)
    wanted = [(info, info.fields_without()) for info in blocks if f"{at}/{info.id}" not in written]
    for block in read_blocks(store, at, wanted):
        with naming_damage(store, at, [block.info]):
            check_frames(block)
        archive.writestr(f"{at}/{block.info.id}", msgspec.msgpack.encode(block.fields))
    return SavedPartition(manifest.progress, held, blocks)


def _load(
    store: Store, at: int, epoch: int, saved: SavedPartition, archive: zipfile.ZipFile, fits: bool
) -> None:
    partition = StoredPartition(store, at)
    clear(partition, epoch)
    blocks, size = [], 0
    for info in saved.blocks:
        fields = msgspec.msgpack.decode(archive.read(f"{at}/{info.id}"), type=dict[str, bytes])
        blocks.append(Block(info, fields))
        if (size := size + info.size + 4_096) >= 4 * BYTES_AT_ONCE:
            partition.write(partition.progress, blocks, in_place=fits)
            blocks, size = [], 0
    partition.write(replace(saved.progress, epoch=epoch), blocks, held=saved.held, in_place=fits)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a whole stream-lism backup: {error}") from None
