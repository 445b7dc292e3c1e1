"""Starting the counts afresh, while the snapshot goes on serving."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from stream_lism.model.errors import DamageError
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.ledger.commits import read_held
from stream_lism.storage.redis.ledger.definition import Definition, define_feed, read_feed
from stream_lism.storage.redis.ledger.manifests import (
    Manifest,
    read_manifest,
    read_manifests,
    until_undisturbed,
)
from stream_lism.storage.redis.ledger.partition import StoredPartition


def start_afresh(
    store: Store, identity: dict[str, str], topic_id: str, targets: Mapping[int, int]
) -> None:
    """One write voids every count. Consumers then read the topic from its start."""
    with redis_errors():
        epoch = next_epoch(store)
        store.redis.unlink(store.keys.names)
        define_feed(store, Definition(identity, epoch, topic_id, dict(targets)))
        # A consumer would free its own partitions too, but some may be gone from the topic.
        for partition in read_feed(store).partitions:
            until_undisturbed(partial(StoredPartition, store, partition, epoch))


def is_rebuilding(definition: Definition, manifests: Sequence[Manifest]) -> bool:
    """Whether a partition is short of its target. Targets mean nothing in a later topic."""
    if any(own.progress.topic_id not in ("", definition.topic_id) for own in manifests):
        return False
    offsets = {own.partition: own.progress.offset for own in manifests}
    return any(offsets.get(at, 0) < target for at, target in definition.targets.items())


def adopt_if_empty(store: Store, identity: dict[str, str]) -> None:
    """While nothing is counted, as when a wrong mapping rejected it all, any settings will do.

    Not after a rebuild or restore, which chose them: a consumer with the old ones may restart.
    """
    definition = read_feed(store).definition
    if definition.identity in ({}, identity) or definition.epoch:
        return
    manifests = read_manifests(store)
    if not any(own.blocks or read_held(store, own.partition).get("open") for own in manifests):
        define_feed(store, replace(definition, identity=identity))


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
