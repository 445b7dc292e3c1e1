"""The items that are not to be recommended for now: a Redis set for the chain and each store."""

import secrets
from collections.abc import Mapping, Sequence

from stream_lism.model.recommending import Availability
from stream_lism.storage.redis.connection import Store, redis_errors

ITEMS_PER_COMMAND = 1_000
MOST_STORES_REMEMBERED = 50_000

# KEYS: the revisions, and one store's set. ARGV: SADD or SREM, the store, a revision, the items.
# The revisions have a field for each store, "" for the chain and " " for the last change to any.
_CHANGE = """
local changed = {}
for at = 4, #ARGV do
  if redis.call(ARGV[1], KEYS[2], ARGV[at]) == 1 then changed[#changed + 1] = ARGV[at] end
end
if #changed > 0 then redis.call('HSET', KEYS[1], ARGV[2], ARGV[3], ' ', ARGV[3]) end
if redis.call('EXISTS', KEYS[2]) == 0 then redis.call('HDEL', KEYS[1], ARGV[2]) end
if redis.call('HLEN', KEYS[1]) == 1 then redis.call('DEL', KEYS[1]) end
return changed
"""


class StoredAvailability(Availability):
    """The lists in Redis. Each is read again only when its revision has changed."""

    def __init__(self, store: Store) -> None:
        self._store, self._keys = store, store.keys
        self._known: dict[str, tuple[bytes | str, frozenset[str]]] = {}
        self._latest: dict[str, tuple[bytes | None, list[frozenset[str]]]] = {}

    def stores(self) -> list[str]:
        with redis_errors():
            fields = self._store.redis.hkeys(self._keys.unavailable)
        return sorted({name.decode() for name in fields} - {" "})

    def listed(self, store: str) -> frozenset[str]:
        key = self._keys.unavailable_in(store)
        with redis_errors():
            return frozenset(
                i.decode() for i in self._store.redis.sscan_iter(key, count=ITEMS_PER_COMMAND)
            )

    def unavailable_in(self, store: str, revision: bytes | None = None) -> list[frozenset[str]]:
        if revision == b"":
            return []
        if (latest := self._latest.get(store)) is None or not revision or latest[0] != revision:
            latest = revision, self._read(store)
            if len(self._latest) < MOST_STORES_REMEMBERED:
                self._latest[store] = latest
        return latest[1]

    def _read(self, store: str) -> list[frozenset[str]]:
        stores = ["", store] if store else [""]
        with redis_errors():
            revisions = self._store.redis.hmget(self._keys.unavailable, stores)
        lists = []
        for name, revision in zip(stores, revisions, strict=True):
            if revision:
                # A change during the reading has a newer revision, so the next request reads again.
                if (known := self._known.get(name)) is None or known[0] != revision:
                    known = self._known[name] = revision, self.listed(name)
                lists.append(known[1])
        return lists

    def add(self, items: list[str], store: str) -> list[str]:
        return self._change("SADD", items, store)

    def remove(self, items: list[str], store: str) -> list[str]:
        return self._change("SREM", items, store)

    def everything(self) -> dict[str, list[str]]:
        """Each store's items, for a backup."""
        return {store: sorted(self.listed(store)) for store in self.stores()}

    def replace_with(self, lists: Mapping[str, Sequence[str]]) -> None:
        """Make the lists those of a backup."""
        for store in {*self.stores(), *lists}:
            wanted = list(lists.get(store, ()))
            self.add(wanted, store)
            self.remove(list(self.listed(store).difference(wanted)), store)

    def _change(self, command: str, items: list[str], store: str) -> list[str]:
        keys, changed = (self._keys.unavailable, self._keys.unavailable_in(store)), []
        with redis_errors():
            for first in range(0, len(items), ITEMS_PER_COMMAND):
                some = items[first : first + ITEMS_PER_COMMAND]
                changed += self._store.redis.eval(
                    _CHANGE, 2, *keys, command, store, secrets.token_hex(8), *some
                )
        return [item.decode() for item in changed]
