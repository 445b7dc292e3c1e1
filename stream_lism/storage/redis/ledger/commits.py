"""Writing a partition: blocks, offset and open baskets change together or not at all.

Each script first compares the manifest's revision with the one that its caller read. That one
check covers a crash, a command sent twice, and a consumer that wakes after losing its partition.
"""

import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain

import msgspec

from stream_lism.storage.blocks.format import Block, BlockInfo
from stream_lism.storage.redis.connection import RedisFull, Store, redis_errors
from stream_lism.storage.redis.ledger.manifests import (
    BLOCK_FIELD,
    BYTES_AT_ONCE,
    Manifest,
    Progress,
    Superseded,
)

REVISION_CHECK = "if (redis.call('HGET', KEYS[1], 'revision') or '') ~= ARGV[1] then return 0 end\n"

# A full Redis lets a script go on if its first write is of a kind that frees memory.
_EVEN_IF_FULL = "redis.call('HDEL', KEYS[1], '')\n"

# KEYS: manifest, unlisted, blocks. ARGV: revision, then for each block a count and its fields.
_STAGE = """
local at = 2
for k = 3, #KEYS do
  local last = at + 2 * ARGV[at]
  redis.call('SADD', KEYS[2], KEYS[k])
  redis.call('HSET', KEYS[k], unpack(ARGV, at + 1, last))
  at = last + 1
end
return 1
"""

# KEYS: manifest, unlisted, held, new blocks, dropped blocks. ARGV: revision, number of new blocks,
# each one's field count, each dropped block's manifest field, number of manifest fields to set,
# those with their values, and then the held fields. Lua cannot roll back, so the checks come first.
# A delete is next, so that it runs on a full Redis too.
_COMMIT = """
local new = tonumber(ARGV[2])
for b = 1, new do
  if redis.call('HLEN', KEYS[3 + b]) ~= tonumber(ARGV[2 + b]) then return 0 end
end
redis.call('HDEL', KEYS[1], 'revision')
for k = 4, #KEYS do
  if k <= 3 + new then
    redis.call('SREM', KEYS[2], KEYS[k])
  else
    redis.call('HDEL', KEYS[1], ARGV[k - 1])
    redis.call('DEL', KEYS[k])
  end
end
local last = #KEYS + 2 * ARGV[#KEYS]
for at = #KEYS + 1, #ARGV, 2 do
  redis.call('HSET', KEYS[at < last and 1 or 3], ARGV[at], ARGV[at + 1])
end
return 1 + redis.call('SCARD', KEYS[2])
"""

# KEYS: manifest, unlisted, blocks that were found there. ARGV: revision.
_DISCARD = """
for k = 3, #KEYS do
  if redis.call('SREM', KEYS[2], KEYS[k]) == 1 then redis.call('DEL', KEYS[k]) end
end
return 1
"""


def commit(
    store: Store,
    manifest: Manifest,
    progress: Progress,
    new: Sequence[Block] = (),
    amended: Sequence[BlockInfo] = (),
    dropped: Collection[str] = (),
    held: Mapping[str, bytes] | None = None,
    in_place: bool = False,
) -> Manifest:
    """Write the revision after `manifest`, or raise `Superseded`.

    `amended` are new entries for listed blocks. It works on a full Redis if there are no `new`
    blocks, or if they are `in_place` of at least as much. After `RedisFull` nothing has changed.
    After any other error the write may or may not have happened: read the manifest again.
    """
    keys, partition = store.keys, manifest.partition
    stage = _EVEN_IF_FULL * in_place + _STAGE
    try:
        with redis_errors():
            for portion in _portions(new):
                fields = [part for own in portion.values() for part in (len(own) // 2, *own)]
                _run(
                    store, manifest, stage, [keys.block(partition, own) for own in portion], fields
                )
    except RedisFull:
        _discard_unlisted(store, manifest)
        raise

    listed = {info.id: info for info in [*amended, *(block.info for block in new)]}
    revision = secrets.token_hex(8)
    entries = {"revision": revision, "progress": msgspec.json.encode(progress)}
    entries |= {BLOCK_FIELD + own: msgspec.json.encode(info) for own, info in listed.items()}
    arguments: list[object] = [len(new), *(len(block.fields) for block in new)]
    arguments += [*(BLOCK_FIELD + block_id for block_id in dropped), len(entries)]
    arguments += chain(*entries.items(), *(held or {}).items())
    ids = [*(block.info.id for block in new), *dropped]
    block_keys = [keys.block(partition, block_id) for block_id in ids]
    abandoned = _run(store, manifest, _COMMIT, [keys.held(partition), *block_keys], arguments) - 1

    blocks = manifest.blocks | listed
    for block_id in dropped:
        del blocks[block_id]
    written = Manifest(partition, revision, progress, blocks)
    if abandoned:
        # If another writer has come first, it has seen to them.
        with suppress(Superseded):
            _discard_unlisted(store, written)
    return written


def _run(
    store: Store, manifest: Manifest, script: str, more_keys: list[str], arguments: list[object]
) -> int:
    keys = [store.keys.manifest(manifest.partition), store.keys.unlisted(manifest.partition)]
    keys += more_keys
    source = REVISION_CHECK + script
    if not (reply := store.redis.eval(source, len(keys), *keys, manifest.revision, *arguments)):
        raise Superseded
    return int(reply)


def _discard_unlisted(store: Store, manifest: Manifest) -> None:
    """Delete the blocks that a crash or a full Redis has left staged."""
    if staged := store.redis.smembers(store.keys.unlisted(manifest.partition)):
        _run(store, manifest, _DISCARD, [key.decode() for key in staged], [])


def read_held(store: Store, partition: int) -> dict[str, bytes]:
    """Read after the manifest: if it is newer than that, the next commit is refused."""
    fields = store.redis.hgetall(store.keys.held(partition))
    return {name.decode(): value for name, value in fields.items()}


def _portions(blocks: Sequence[Block]) -> Iterator[dict[str, list[object]]]:
    """Field names and values by block id, about `BYTES_AT_ONCE` at a time."""
    portion: dict[str, list[object]] = {}
    size = 0
    for block in blocks:
        for name, value in block.fields.items():
            portion.setdefault(block.info.id, []).extend((name, value))
            size += len(value) + 512
            if size >= BYTES_AT_ONCE:
                yield portion
                portion, size = {}, 0
    if portion:
        yield portion
