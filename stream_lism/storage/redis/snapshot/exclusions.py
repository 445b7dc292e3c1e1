"""The items and patterns to leave out, kept as one Redis set."""

from collections.abc import Iterable
from functools import lru_cache

from stream_lism.model.errors import InputError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.items import required_item
from stream_lism.storage.redis.connection import Store, redis_errors

MAX_EXCLUSIONS = 10_000


def read_exclusions(store: Store) -> Exclusions:
    with redis_errors():
        members = store.redis.smembers(store.keys.exclusions)
    return exclusions_from(frozenset(members))


@lru_cache(maxsize=4)
def exclusions_from(members: frozenset[bytes]) -> Exclusions:
    """The set's members as exclusions. Cached, since every suggestion reads them again."""
    return Exclusions(member.decode(errors="replace") for member in members)


def add_exclusions(store: Store, entries: Iterable[object]) -> list[str]:
    """Exclude these items, names or patterns, and return those that are new."""
    held = read_exclusions(store).entries
    new = [entry for entry in dict.fromkeys(map(required_item, entries)) if entry not in held]
    if len(held) + len(new) > MAX_EXCLUSIONS:
        raise InputError(f"at most {MAX_EXCLUSIONS:,} exclusions are kept; use patterns for more")
    if new:
        with redis_errors():
            store.redis.sadd(store.keys.exclusions, *new)
    return new


def remove_exclusions(store: Store, entries: Iterable[object]) -> list[str]:
    """Drop these entries, and return those that were there."""
    held = read_exclusions(store).entries
    found = [entry for entry in dict.fromkeys(map(required_item, entries)) if entry in held]
    if found:
        with redis_errors():
            store.redis.srem(store.keys.exclusions, *found)
    return found
