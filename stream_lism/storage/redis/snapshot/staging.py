"""Replacing some Redis keys all at once, with no command that keeps Redis busy for long."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from stream_lism.model.errors import LismError, OutageError
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.snapshot.lease import LeaseLost

# What a crashed worker staged is gone after this long.
STAGED_SECONDS = 600
ENTRIES_PER_COMMAND = 500
BYTES_PER_COMMAND = 256 * 1024
MOST_ADDITIONS = 2_000

# KEYS: the lease, then each table's live and staged key, the header's first.
# ARGV: the token, the revision, the one that additions build on, then each table's kind and size.
_SWAP = """
local current = redis.call('HGET', KEYS[2], 'revision')
if current == ARGV[2] then return 'done' end
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 'lease lost' end
for live = 2, #KEYS, 2 do
  local kind = ARGV[live + 2]
  local size = redis.call(kind == 'Ranking' and 'ZCARD' or 'HLEN', KEYS[live + 1])
  if size ~= tonumber(ARGV[live + 3]) or kind == 'Additions' and current ~= ARGV[3] then
    return 'incomplete'
  end
end
for live = 2, #KEYS, 2 do
  local adding, filled = ARGV[live + 2] == 'Additions', ARGV[live + 3] ~= '0'
  if not adding then redis.call('UNLINK', KEYS[live]) end
  if filled and adding then
    redis.call('HSET', KEYS[live], unpack(redis.call('HGETALL', KEYS[live + 1])))
    redis.call('UNLINK', KEYS[live + 1])
  elseif filled then
    redis.call('RENAME', KEYS[live + 1], KEYS[live])
    redis.call('PERSIST', KEYS[live])
  end
end
return 'done'
"""

Field = tuple[str, bytes | str]


@dataclass(frozen=True)
class Hash:
    """A table of distinct fields and their values."""

    name: str
    fields: Iterable[Field]


class Additions(Hash):
    """At most `MOST_ADDITIONS` fields to set in a table, whose other fields stay."""


@dataclass(frozen=True)
class Ranking:
    """A sorted set of distinct members, scored by their position from 0."""

    name: str
    members: Iterable[bytes]


def replace_tables(
    store: Store,
    token: str,
    header: str,
    fields: Mapping[str, bytes],
    *tables: Hash | Ranking,
    base: str = "",
) -> str:
    """Stage the tables and a small header hash, then swap them in if `token` holds the lease.

    The header gains a random `revision`, by which readers notice a swap and a swap that is sent
    twice knows that it is done. Returns it. `Additions` go only onto the revision `base`.
    """
    revision = secrets.token_hex(8)
    tables = (Hash(header, [*fields.items(), ("revision", revision)]), *tables)
    staged = [store.keys.staged(f"{token}-{revision}", table.name) for table in tables]
    keys, arguments = [store.keys.lease], [token, revision, base]
    try:
        with redis_errors():
            for table, key in zip(tables, staged, strict=True):
                size = _stage(store, key, table)
                keys += [store.keys.snapshot(table.name), key]
                arguments += [type(table).__name__, str(size)]
            outcome = store.redis.eval(_SWAP, len(keys), *keys, *arguments)
        if outcome == b"lease lost":
            raise LeaseLost
        if outcome != b"done":
            raise OutageError("Redis lost part of a snapshot while it was being written")
    except Exception:
        with suppress(LismError), redis_errors():
            store.redis.unlink(*staged)
        raise
    return revision


def _stage(store: Store, key: str, table: Hash | Ranking) -> int:
    """Write one table under a key that expires, and return its size."""
    if isinstance(table, Hash):
        command, entries = "HSET", table.fields
    else:
        command, entries = "ZADD", ((str(n), member) for n, member in enumerate(table.members))
    size = 0
    for arguments in _batches(entries):
        # One transaction, so that no crash can leave the key without its expiry.
        with store.redis.pipeline(transaction=True) as pipeline:
            pipeline.execute_command(command, key, *arguments)
            pipeline.expire(key, STAGED_SECONDS)
            pipeline.execute()
        size += len(arguments) // 2
    return size


def _batches(entries: Iterable[Field]) -> Iterator[list[bytes | str]]:
    batch: list[bytes | str] = []
    weight = 0
    for entry in entries:
        batch += entry
        weight += len(entry[1])
        if weight >= BYTES_PER_COMMAND or len(batch) >= 2 * ENTRIES_PER_COMMAND:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch
