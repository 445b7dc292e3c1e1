"""Writing a partition: blocks, offset and open baskets change together or not at all.

Each script first compares the manifest's revision with the one that its caller read. That one
check covers a crash, a command sent twice, and a consumer that wakes after losing its partition.
"""

import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence

import msgspec

from stream_lism.storage.blocks.codec import Block
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.ledger.manifests import (
    BLOCK_FIELD,
    BYTES_AT_ONCE,
    Manifest,
    Progress,
    Superseded,
)

REVISION_CHECK = "if (redis.call('HGET', KEYS[1], 'revision') or '') ~= ARGV[1] then return 0 end\n"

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

# KEYS: manifest, unlisted, held, new blocks, dropped blocks. ARGV: revision, next revision,
# progress, number of new blocks; for each its field count, manifest field and entry; each dropped
# block's manifest field; then the held fields. Lua cannot roll back, so the checks come first.
_COMMIT = """
local new = tonumber(ARGV[4])
for b = 1, new do
  if redis.call('HLEN', KEYS[3 + b]) ~= tonumber(ARGV[2 + 3 * b]) then return 0 end
end
redis.call('HSET', KEYS[1], 'revision', ARGV[2], 'progress', ARGV[3])
for b = 1, new do
  redis.call('HSET', KEYS[1], ARGV[3 + 3 * b], ARGV[4 + 3 * b])
  redis.call('SREM', KEYS[2], KEYS[3 + b])
end
local at = 5 + 3 * new
for k = 4 + new, #KEYS do
  redis.call('HDEL', KEYS[1], ARGV[at])
  redis.call('UNLINK', KEYS[k])
  at = at + 1
end
if at < #ARGV then redis.call('HSET', KEYS[3], unpack(ARGV, at)) end
for _, abandoned in ipairs(redis.call('SMEMBERS', KEYS[2])) do redis.call('UNLINK', abandoned) end
redis.call('DEL', KEYS[2])
return 1
"""


def commit(
    store: Store,
    manifest: Manifest,
    progress: Progress,
    new: Sequence[Block] = (),
    dropped: Collection[str] = (),
    held: Mapping[str, bytes] | None = None,
) -> Manifest:
    """Write the revision after `manifest`, or raise `Superseded`.

    After any other error the write may or may not have happened: read the manifest again.
    """
    keys, partition = store.keys, manifest.partition
    own_keys = [keys.manifest(partition), keys.unlisted(partition)]

    def run(script: str, more_keys: list[str], arguments: list[object]) -> None:
        names = own_keys + more_keys
        source = REVISION_CHECK + script
        if not store.redis.eval(source, len(names), *names, manifest.revision, *arguments):
            raise Superseded

    for portion in _portions(new):
        fields = [part for own in portion.values() for part in (len(own) // 2, *own)]
        run(_STAGE, [keys.block(partition, block_id) for block_id in portion], fields)

    added = {block.info.id: block.info for block in new}
    revision = secrets.token_hex(8)
    arguments: list[object] = [revision, msgspec.json.encode(progress), len(new)]
    for block in new:
        arguments += len(block.fields), BLOCK_FIELD + block.info.id, msgspec.json.encode(block.info)
    arguments += [BLOCK_FIELD + block_id for block_id in dropped]
    arguments += [part for item in (held or {}).items() for part in item]
    block_keys = [keys.block(partition, block_id) for block_id in [*added, *dropped]]
    run(_COMMIT, [keys.held(partition), *block_keys], arguments)

    blocks = manifest.blocks | added
    for block_id in dropped:
        del blocks[block_id]
    return Manifest(partition, revision, progress, blocks)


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
