"""Keeping consumers that run together to one `retention.days`."""

from stream_lism.model.errors import SettingsError
from stream_lism.storage.redis.connection import Store

_HOLDS_SECONDS = 20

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
