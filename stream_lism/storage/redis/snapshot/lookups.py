"""Reading what the snapshot holds on some items, in one round trip."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.json import Decoder
from msgspec.structs import fields, replace
from redis.exceptions import NoScriptError

from stream_lism.mining.item_index import RECOMMENDING, Entry, Lookup, Part, has_room
from stream_lism.mining.suggestions.weights import Assortment
from stream_lism.model.exclusions import Exclusions
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.snapshot.exclusions import exclusions_from
from stream_lism.storage.redis.snapshot.model import read_assortment
from stream_lism.storage.redis.snapshot.tables import About, from_one_revision

ITEMS_PER_COMMAND = 100
_MOST_REMEMBERED = 100_000
_NO_EXCLUSIONS = Exclusions()

# KEYS: about, names, ids, namesakes, the tables to read, and to recommend, unavailable, model and
# exclusions.
# ARGV: the revision of the header that the reader holds, the number of tables, then the texts.
_LOOK_UP = """
local last_table = 4 + ARGV[2]
local reply = {false, false, false}
if redis.call('HGET', KEYS[1], 'revision') ~= ARGV[1] then
  reply[1] = redis.call('HGETALL', KEYS[1])
end
if #KEYS > last_table then
  reply[2] = redis.call('HMGET', KEYS[#KEYS - 1], 'revision', 'version')
  reply[2][3] = redis.call('HGET', KEYS[#KEYS - 2], ' ') or ''
  reply[3] = redis.call('SMEMBERS', KEYS[#KEYS])
end
for text = 3, #ARGV do
  local item, namesakes = ARGV[text], false
  local name = redis.call('HGET', KEYS[2], item)
  if not name then
    local id = redis.call('HGET', KEYS[3], item)
    if id then item, name = id, item else namesakes = redis.call('HGET', KEYS[4], item) end
  end
  local entry = {item, name, namesakes}
  for at = 5, last_table do entry[at - 1] = redis.call('HGET', KEYS[at], item) end
  reply[text + 1] = entry
end
return reply
"""
_DIGEST = hashlib.sha1(_LOOK_UP.encode(), usedforsecurity=False).hexdigest()
_DECODE: dict[str, Callable[[bytes], Any]] = {
    field.name: Decoder(field.type).decode for field in fields(Entry)
}


class Lookups:
    """Looks items up by id or display name. It keeps the header, which is sent only when new."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.about: About | None = None
        self._assortment: tuple[bytes, Assortment] | None = None
        self._keys: dict[tuple[Part, ...], list[bytes]] = {}
        self._answered: set[tuple[str, Part]] = set()

    def read_one(self, text: str, parts: tuple[Part, ...]) -> Lookup:
        """Like `read`, but the entry may hold only the first part, if that answers the question.

        An id that had an answer last time is likely to have one again, so it gets a plain HGET,
        which is quicker than the script.
        """
        asked = text, (table := parts[0])
        if asked in self._answered:
            with redis_errors():
                value = self._store.redis.hget(self._store.keys.snapshot(table), text)
            if value and _is_uncut(entry := Entry(text, text, **{table: _DECODE[table](value)})):
                return Lookup([entry], _NO_EXCLUSIONS)
            self._answered.discard(asked)
        lookup = self._read([text], parts)
        [entry] = lookup.entries
        if entry.item == text and getattr(entry, table) and _is_uncut(entry):
            if len(self._answered) >= _MOST_REMEMBERED:
                self._answered.clear()
            self._answered.add(asked)
        return lookup

    def read(self, texts: Sequence[str], parts: tuple[Part, ...]) -> Lookup:
        """With the parts that recommend come the exclusions as they are now."""
        if len(texts) <= ITEMS_PER_COMMAND:
            return self._read(texts, parts)

        def read_in_slices() -> Lookup:
            starts = range(0, len(texts), ITEMS_PER_COMMAND)
            slices = [self._read(texts[at : at + ITEMS_PER_COMMAND], parts) for at in starts]
            return replace(slices[0], entries=[e for lookup in slices for e in lookup.entries])

        return from_one_revision(self._store, read_in_slices)

    def _read(self, texts: Sequence[str], parts: tuple[Part, ...]) -> Lookup:
        about, keys = self.about, self._keys.get(parts) or self._keys_for(parts)
        arguments = len(keys), *keys, about.revision if about else b"", len(parts), *texts
        send: Callable[..., Any] = self._store.redis.execute_command
        with redis_errors():
            try:
                header, model, excluded, *rows = send("EVALSHA", _DIGEST, *arguments)
            except NoScriptError:
                header, model, excluded, *rows = send("EVAL", _LOOK_UP, *arguments)
        if about is None or header is not None:
            about = self.about = About.from_fields(
                dict(zip(header[::2], header[1::2], strict=True))
            )
        revision, version, availability = model or (None, None, None)
        return Lookup(
            [_entry(row, parts) for row in rows],
            about.exclusions if excluded is None else exclusions_from(frozenset(excluded)),
            about.calibration,
            self._assortment_of(revision) if revision else None,
            about.info.version if "related" in parts else version and int(version),
            availability,
        )

    def _assortment_of(self, revision: bytes) -> Assortment:
        if (known := self._assortment) is None or known[0] != revision:
            known = self._assortment = revision, read_assortment(self._store)
        return known[1]

    def _keys_for(self, parts: tuple[Part, ...]) -> list[bytes]:
        keys = [
            self._store.keys.snapshot(t) for t in ("about", "names", "ids", "namesakes", *parts)
        ]
        if not RECOMMENDING.isdisjoint(parts):
            own = self._store.keys
            keys += [own.unavailable, own.snapshot("model"), own.exclusions]
        return self._keys.setdefault(parts, [key.encode() for key in keys])


def _is_uncut(entry: Entry) -> bool:
    """Whether its list of itemsets is too short to have overflowed."""
    return has_room(len(entry.itemsets), sum(len(itemset.items) for itemset in entry.itemsets))


def _entry(row: list[Any], parts: tuple[Part, ...]) -> Entry:
    item, name, *texts = row
    named = zip(("namesakes", *parts), texts, strict=True)
    found = {field: _DECODE[field](text) for field, text in named if text}
    return Entry(item.decode(), name.decode() if name else None, **found)
