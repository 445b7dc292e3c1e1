"""Counting again what the topics still hold, and keeping what they can no longer give."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stream_lism.baskets.batch import Floats, Mask
from stream_lism.model.errors import DamageError
from stream_lism.storage.blocks.chunks import head_of, read_columns
from stream_lism.storage.blocks.codec import decode_column, decode_moments, decode_sizes, present
from stream_lism.storage.blocks.format import HEAD, Block, BlockInfo, check_frames
from stream_lism.storage.blocks.making import without
from stream_lism.storage.blocks.rows import MILLISECONDS_PER_DAY, Column
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.ledger.commits import read_held
from stream_lism.storage.redis.ledger.definition import (
    IMPORTS,
    Definition,
    Replay,
    differences,
    read_feed,
    redefine,
)
from stream_lism.storage.redis.ledger.manifests import (
    Progress,
    read_manifest,
    read_manifests,
    until_undisturbed,
)
from stream_lism.storage.redis.ledger.partition import StoredPartition

_PLACE: tuple[Column, ...] = ("offset", "span", "origin", "era", "erased")


class _History(NamedTuple):
    """What a replay cannot give: by block which rows, and how many baskets that is in all.

    The replay must begin at `floor` or later.
    """

    rows: dict[str, Mask]
    baskets: int
    floor: int


class _Places(NamedTuple):
    """Where a block's rows came from, the baskets that each counts for, and each order's moment."""

    info: BlockInfo
    columns: dict[Column, np.ndarray]
    counted: np.ndarray
    order_moments: Floats


def open_partition(store: Store, number: int, epoch: int) -> StoredPartition:
    """The partition, carried over first if a rebuild or restore has left it behind."""
    stored = StoredPartition(store, number)
    if stored.progress.epoch < epoch:
        _carry_over(stored, read_feed(store).definition)
    return stored


def start_afresh(store: Store, definition: Definition) -> None:
    """One write voids every partition. Each is then carried over as `definition` says."""
    with redis_errors():
        fresh = replace(definition, epoch=next_epoch(store), lineage=secrets.token_hex(8))
        feed = redefine(store, lambda _: fresh)
        # A consumer would carry its own partitions over too, but some may be gone from the topic.
        for number in feed.partitions:
            until_undisturbed(partial(open_partition, store, number, fresh.epoch))
        if not any(manifest.blocks for manifest in read_manifests(store)):
            for key in store.keys.names, store.keys.columns, store.keys.attributes:
                store.redis.unlink(key)


def baskets_beyond_replay(store: Store, replays: Mapping[int, Replay]) -> int:
    """How many of the feeds' stored baskets these replays would not give again."""

    def count(number: int) -> int:
        try:
            return _history(StoredPartition(store, number), replays).baskets
        except DamageError:
            return 0

    numbers = [number for number in read_feed(store).partitions if number != IMPORTS]
    return sum(until_undisturbed(partial(count, number)) for number in numbers)


def adopt_if_empty(store: Store, identity: dict[str, str]) -> None:
    """While no feed is counted, as when a wrong mapping rejected it all, any settings will do.

    Not after a rebuild or restore, which chose them: a consumer with the old ones may restart.
    """
    definition = read_feed(store).definition
    if definition.epoch or not differences(definition, identity):
        return
    manifests = [own for own in read_manifests(store) if own.partition != IMPORTS]
    if not any(own.blocks or read_held(store, own.partition).get("open") for own in manifests):
        moved = identity.get("kafka.input_topic") not in definition.topics
        redefine(
            store, lambda own: replace(own, identity=identity, topics={} if moved else own.topics)
        )


def next_epoch(store: Store) -> int:
    """An epoch after all that are stored. A manifest that cannot be read is deleted on the way."""
    feed = read_feed(store)
    epochs = [feed.definition.epoch]
    for partition in feed.partitions:
        with suppress(DamageError):
            epochs.append(read_manifest(store, partition).progress.epoch)
            continue
        for key in store.redis.scan_iter(store.keys.block(partition, "*"), count=1_000):
            store.redis.unlink(key)
        store.redis.unlink(store.keys.manifest(partition), store.keys.held(partition))
    return max(epochs) + 1


def clear(stored: StoredPartition, epoch: int) -> None:
    """Delete everything. It goes a part at a time, while readers ignore the partition."""
    stored.write(replace(stored.progress, epoch=-1))
    stored.drop(list(stored.blocks))
    stored.write(Progress(epoch), held=dict.fromkeys(stored.held, b""))


def _carry_over(stored: StoredPartition, definition: Definition) -> None:
    """It only takes rows away, so it works on a full Redis, and can be run again."""
    imports = stored.number == IMPORTS
    if not (definition.keeps_imports if imports else definition.keeps_history):
        clear(stored, definition.epoch)
        return
    history = _history(stored, definition.replays)
    wanted = [info for info in stored.blocks if history.rows.get(info.id, np.zeros(1)).any()]
    kept = {info.id for info in wanted if _is_whole(stored, info)}
    stored.drop([info for info in stored.blocks if info.id not in kept])
    amended = stored.without(
        {own: ~history.rows[own] for own in kept if not history.rows[own].all()}
    )
    if imports and not definition.keeps_history:
        # The feeds' baskets that stood in for these may not come back.
        shapes = stored.shapes(info for info in stored.blocks if info.covered)
        none = np.empty(0, int)
        amended = [without(replace(info, covered=False), none, *shape) for info, shape in shapes]
    replay, before = definition.replays.get(stored.number), stored.progress
    progress = Progress(definition.epoch, era=before.era + 1)
    if kept:
        progress = replace(progress, newest_day=before.newest_day)
    if replay and history.floor > replay.start:
        progress = replace(progress, topic_id=replay.topic_id, begun=True)
        progress = replace(progress, offset=history.floor, floor=history.floor)
    stored.write(progress, amended=amended, held=dict.fromkeys(stored.held, b""))
    # The replay needs the room that its rows had.
    for info in [info for info in stored.blocks if info.removals]:
        stored.exchange(info, stored.rewritten(info, lambda rows: rows))


def _history(stored: StoredPartition, replays: Mapping[int, Replay]) -> _History:
    progress, own = stored.progress, replays.get(stored.number)
    blocks = [found for info in stored.blocks if (found := _places(stored, info))]
    if own is None or not progress.is_of(own.topic_id):
        replays, floor = {}, 0
    else:
        # Format 1 placed only whole blocks in the log, so the replay begins where none is split.
        floor = max(own.start, progress.floor)
        spans = {
            (int(first), int(first + span))
            for info, columns, *_ in blocks
            if info.inherited
            for first, span, era in np.unique(
                [columns[name] for name in ("offset", "span", "era")], axis=1
            ).T
            if span and era == progress.era
        }
        for first, end in sorted(spans):
            floor = end if first < floor < end <= progress.offset else floor
        replays = {**replays, stored.number: replace(own, start=floor)}

    rows, newest_expired = {}, -np.inf
    for info, columns, _, order_moments in blocks:
        offsets, logs = (
            columns["offset"],
            np.where(columns["origin"], columns["origin"] - 1, stored.number),
        )
        again = np.zeros(len(offsets), bool)
        for log in replays.keys() & np.unique(logs).tolist():
            start, cut_at = replays[log].start, replays[log].cut_at
            again |= (
                (logs == log)
                & (start <= offsets)
                & (offsets < (np.inf if cut_at is None else cut_at))
            )
        # A block of format 1 that goes on past the stored offset is of an earlier topic.
        again &= (columns["span"] == 0) | (offsets + columns["span"] <= progress.offset)
        rows[info.id] = ~again | (columns["era"] != progress.era) | (columns["erased"] != 0)
        expired = order_moments[~again & (columns["era"] == progress.era)]
        newest_expired = np.fmax.reduce(expired, initial=newest_expired)
    # An order's messages may lie in several logs, and those expire unevenly. Only its first is
    # placed, so each order stays that is about as old as one that has expired. A replay of an
    # order changes nothing.
    if any(found.columns["origin"].any() for found in blocks):
        for found in blocks:
            rows[found.info.id] |= found.order_moments <= newest_expired + MILLISECONDS_PER_DAY
    baskets = sum(int(found.counted[rows[found.info.id]].sum()) for found in blocks)
    return _History(rows, baskets, floor)


def _places(stored: StoredPartition, info: BlockInfo) -> _Places | None:
    """None if they are damaged. A block of format 1 is taken as one row."""
    if info.format == 1:
        first, end = info.offsets
        known = dict(zip(_PLACE, np.array([[first], [end - first], [0], [0], [0]]), strict=True))
        return _Places(info, known, np.array([info.baskets]), np.array([np.nan]))

    def unpack(block: Block) -> _Places:
        columns = {name: decode_column(block, name).astype(np.int64) for name in _PLACE}
        moments = np.full(info.rows, np.nan)
        if info.orders:
            versions = read_columns(block, "versions", np.uint64)[0].view(np.float64)
            moments = np.where(np.isnan(versions), np.nan, decode_moments(block, head_of(block)))
        return _Places(info, columns, (decode_sizes(block) > 0) & present(info), moments)

    with suppress(DamageError):
        fields = [HEAD, *info.fields("sizes", "times", "versions", *_PLACE)]
        [(_, places)] = stored.unpacked([info], lambda _: fields, unpack)
        return places
    return None


def _is_whole(stored: StoredPartition, info: BlockInfo) -> bool:
    with suppress(DamageError):
        return bool(list(stored.unpacked([info], BlockInfo.fields_without, check_frames)))
    return False
