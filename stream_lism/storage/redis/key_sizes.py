"""What our keys cost in Redis's memory."""

import re
from collections import Counter
from itertools import islice

from redis.exceptions import ResponseError

from stream_lism.storage.redis.connection import Store, primaries

_KEYS_AT_ONCE = 500
# Finding our keys means walking every key, which a large shared Redis should be spared.
_MOST_KEYS_WALKED = 1_000_000


def bytes_by_kind(store: Store) -> dict[str, int]:
    """Redis's own measure of every key under the prefix; nothing if it cannot be had."""
    sizes: Counter[str] = Counter()
    try:
        for node in primaries(store):
            if node.dbsize() > _MOST_KEYS_WALKED:
                return {}
            keys = node.scan_iter(f"{store.keys.prefix}:*", count=1_000)
            while some := list(islice(keys, _KEYS_AT_ONCE)):
                pipeline = node.pipeline(transaction=False)
                for key in some:
                    # A block's fields differ widely in size, so a few samples would mislead.
                    pipeline.memory_usage(key, samples=1_000)
                for key, size in zip(some, pipeline.execute(), strict=True):
                    sizes[_kind(key.decode(errors="replace"), store.keys.prefix)] += size or 0
    except ResponseError:
        return {}
    return dict(sizes)


def _kind(key: str, prefix: str) -> str:
    """The first word of a key's name, after any partition's tag.

    >>> [_kind(key, "a") for key in ("a:{p-1}:block:9f", "a:{snapshot}:top", "a:names")]
    ['block', 'snapshot', 'names']
    """
    word = re.search(r"(?:\{p-?\d+\}:)?\{?([a-z]+)", key.removeprefix(prefix))
    return word[1] if word else "other"
