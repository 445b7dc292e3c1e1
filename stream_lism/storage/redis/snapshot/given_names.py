"""The names that people have given to itemsets, by id, for every view."""

from stream_lism.model.errors import InputError
from stream_lism.storage.redis.connection import Store, redis_errors

MOST_NAMES = 10_000
LONGEST_NAME = 200


def read_given_names(store: Store) -> dict[str, str]:
    with redis_errors():
        fields = store.redis.hgetall(store.keys.given_names)
    return {id.decode(): name.decode() for id, name in sorted(fields.items())}


def give_name(store: Store, itemset_id: str, text: str) -> None:
    name = " ".join(text.split())
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise InputError(f"a name is 1 to {LONGEST_NAME} printable characters")
    with redis_errors():
        key = store.keys.given_names
        if store.redis.hlen(key) >= MOST_NAMES and not store.redis.hexists(key, itemset_id):
            raise InputError(f"at most {MOST_NAMES:,} names are kept; remove some first")
        store.redis.hset(key, itemset_id, name)


def remove_name(store: Store, itemset_id: str) -> bool:
    """Whether the itemset had one."""
    with redis_errors():
        return bool(store.redis.hdel(store.keys.given_names, itemset_id))
