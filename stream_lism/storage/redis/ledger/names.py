"""Items' display names. The latest one that a feed gave wins."""

from collections.abc import Mapping
from itertools import islice

from stream_lism.storage.redis.connection import Store

_NAMES_AT_ONCE = 2_000


def write_names(store: Store, names: Mapping[str, str]) -> None:
    remaining = iter(names.items())
    while portion := dict(islice(remaining, _NAMES_AT_ONCE)):
        store.redis.hset(store.keys.names, mapping=portion)


def read_names(store: Store) -> dict[str, str]:
    entries = store.redis.hscan_iter(store.keys.names, count=_NAMES_AT_ONCE)
    return {item.decode(): name.decode() for item, name in entries}
