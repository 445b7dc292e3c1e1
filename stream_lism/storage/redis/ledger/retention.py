"""Keeping consumers to one `retention.days`, and applying it where no baskets arrive."""

import time

from stream_lism.model.errors import SettingsError
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.ledger.definition import IMPORTS
from stream_lism.storage.redis.ledger.intake import oldest_day
from stream_lism.storage.redis.ledger.manifests import read_manifests
from stream_lism.storage.redis.ledger.partition import StoredPartition

_HOLDS_SECONDS = 20
_IDLE_SECONDS = 86_400

# ARGV: our days, and for how long they hold. The delete lets it run on a full Redis.
_CLAIM = """
local theirs = redis.call('GET', KEYS[1])
if theirs and theirs ~= ARGV[1] then return theirs end
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
return false
"""
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


def claim_retention(store: Store, days: int | None) -> None:
    """To be called every few seconds. Raises `SettingsError` if another consumer's differs."""
    ours = days or "unset"
    if theirs := store.redis.eval(_CLAIM, 1, store.keys.retention, ours, _HOLDS_SECONDS):
        raise SettingsError(
            f"retention.days is {ours} here but {theirs.decode()} in a running consumer. To change "
            f"it, stop them all first; one that was killed counts for {_HOLDS_SECONDS} seconds."
        )


def release_retention(store: Store, days: int | None) -> None:
    """Consumers that go on running claim it again at once."""
    store.redis.eval(_RELEASE, 1, store.keys.retention, days or "unset")


def expire_idle_partitions(store: Store, days: int | None) -> int:
    """Apply retention to partitions that have had no write for a day. Returns the first day kept.

    A partition goes by its own newest day, so one whose feed has ended would never expire.
    """
    manifests = read_manifests(store) if days else []
    oldest = oldest_day(max((own.progress.newest_day for own in manifests), default=0), days)
    for manifest in manifests:
        idle = manifest.progress.updated < time.time() - _IDLE_SECONDS
        due = any(info.day < oldest for info in manifest.blocks.values())
        if idle and due and manifest.partition != IMPORTS:
            StoredPartition(store, manifest.partition).expire(oldest)
    return oldest
