"""Which views the worker keeps. Each has the tables of a snapshot, under keys of its own."""

from collections.abc import Mapping

from msgspec.json import decode, encode

from stream_lism.model.scope import Scope
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.snapshot.tables import HASHES, RANKINGS


def read_views(store: Store) -> dict[str, Scope]:
    with redis_errors():
        fields = store.redis.hgetall(store.keys.views)
    return {name.decode(): decode(scope, type=Scope) for name, scope in sorted(fields.items())}


def keep_views(store: Store, scopes: Mapping[str, Scope]) -> None:
    """List these views, and delete the tables of any other. Call it before writing theirs."""
    if (listed := read_views(store)) == scopes:
        return
    with redis_errors():
        for name in listed.keys() - scopes.keys():
            store.redis.unlink(*map(store.view(name).keys.snapshot, (*HASHES, *RANKINGS)))
            store.redis.hdel(store.keys.views, name)
        if scopes:
            encoded = {name: encode(scope) for name, scope in scopes.items()}
            store.redis.hset(store.keys.views, mapping=encoded)
