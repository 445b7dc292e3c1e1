"""All stored state as one file, and back.

The file is a zip archive of MessagePack values: `index` is an `Index`, and `<partition>/<id>` maps
a block's field names to their bytes.
"""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stream_lism.model.errors import InputError, OutageError
from stream_lism.storage.blocks.codec import Block
from stream_lism.storage.blocks.format import FORMAT, BlockInfo, check_frames
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.ledger.commits import read_held
from stream_lism.storage.redis.ledger.definition import (
    Definition,
    define_feed,
    join_feed,
    read_feed,
)
from stream_lism.storage.redis.ledger.manifests import (
    BYTES_AT_ONCE,
    Progress,
    Superseded,
    is_current,
    naming_damage,
    read_fields,
    read_manifest,
    until_undisturbed,
)
from stream_lism.storage.redis.ledger.names import read_names, write_names
from stream_lism.storage.redis.ledger.partition import StoredPartition
from stream_lism.storage.redis.ledger.rebuild import next_epoch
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
            index = Index(
                FORMAT,
                feed.definition,
                {
                    at: until_undisturbed(partial(_save, store, at, feed.definition.epoch, archive))
                    for at in feed.partitions
                },
                read_names(store),
                sorted(read_exclusions(store).entries),
                copy_snapshot(store),
            )
            if read_feed(store).definition != feed.definition:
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
        if (found := msgspec.msgpack.decode(packed, type=_Format).format) != FORMAT:
            raise InputError(f"{path} has format {found}, and this release reads format {FORMAT}")
        index = msgspec.msgpack.decode(packed, type=Index)
        for at, saved in index.partitions.items():
            for info in saved.blocks:
                archive.read(f"{at}/{info.id}")
    return index


def restore(store: Store, path: Path, index: Index) -> None:
    """Replace the stored state. Running roles pause meanwhile, and until a broken run is redone."""
    with redis_errors(), _opened(path) as archive:
        definition = replace(index.definition, epoch=next_epoch(store))
        define_feed(store, replace(definition, restoring=True))
        join_feed(store, definition.identity, max(index.partitions) + 1)
        for at in read_feed(store).partitions:
            saved = index.partitions.get(at, SavedPartition(Progress(), {}, []))
            until_undisturbed(partial(_load, store, at, definition.epoch, saved, archive))
        write_names(store, index.names)
        remove_exclusions(store, read_exclusions(store).entries - set(index.exclusions))
        add_exclusions(store, index.exclusions)
        put_back_snapshot(store, index.snapshot)
        define_feed(store, definition)


def _save(store: Store, at: int, epoch: int, archive: zipfile.ZipFile) -> SavedPartition:
    manifest, held = read_manifest(store, at), read_held(store, at)
    if not is_current(store, manifest):
        raise Superseded
    if manifest.progress.epoch < epoch:
        return SavedPartition(Progress(), {}, [])
    written = set(archive.namelist())
    # The newest blocks are the first to be merged away.
    blocks = sorted(manifest.blocks.values(), key=lambda info: info.offsets, reverse=True)
    wanted = [(info, info.all_fields) for info in blocks if f"{at}/{info.id}" not in written]
    for (info, _), fields in zip(wanted, read_fields(store, at, wanted), strict=True):
        with naming_damage(store, at, [info]):
            check_frames(fields)
        archive.writestr(f"{at}/{info.id}", msgspec.msgpack.encode(fields))
    return SavedPartition(manifest.progress, held, blocks)


def _load(
    store: Store, at: int, epoch: int, saved: SavedPartition, archive: zipfile.ZipFile
) -> None:
    partition = StoredPartition(store, at, epoch)
    partition.clear(epoch)
    blocks, size = [], 0
    for info in saved.blocks:
        fields = msgspec.msgpack.decode(archive.read(f"{at}/{info.id}"), type=dict[str, bytes])
        blocks.append(Block(info, fields))
        if (size := size + info.size + 4_096) >= 4 * BYTES_AT_ONCE:
            partition.write(partition.progress, blocks)
            blocks, size = [], 0
    partition.write(replace(saved.progress, epoch=epoch), blocks, held=saved.held)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a whole stream-lism backup: {error}") from None
