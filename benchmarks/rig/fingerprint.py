"""Pair counts reduced to two numbers, so that programs in any language can be compared."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from zlib import crc32

import numpy as np
import redis

from stream_lism.counts.pairs import Counts

MODULUS = 1 << 64


@dataclass(frozen=True)
class Fingerprint:
    """The sum of all pair counts, and of each count times the CRC-32 of both its items."""

    pairs: int
    checksum: int


@cache
def _crc(item: str) -> int:
    return crc32(item.encode())


def of_baskets(baskets: Iterable[Iterable[str]]) -> Fingerprint:
    """The right answer, found by algebra without forming a single pair."""
    pairs = checksum = 0
    for items in baskets:
        crcs = [_crc(item) for item in set(items)]
        pairs += len(crcs) * (len(crcs) - 1) // 2
        checksum += (sum(crcs) ** 2 - sum(crc * crc for crc in crcs)) // 2
    return Fingerprint(pairs, checksum % MODULUS)


def of_counts(counts: Counts) -> Fingerprint:
    crcs = np.array([_crc(item) for item in counts.items], np.uint64)
    pairs = counts.pairs.astype(np.uint64)
    return Fingerprint(int(pairs.data.sum()), int(crcs @ (pairs @ crcs)))


def of_redis_hash(client: redis.Redis) -> Fingerprint:
    """Of the hash `pairs`, whose fields are two items with a tab between."""
    pairs = checksum = 0
    for field, count in client.hscan_iter("pairs", count=10_000):
        a, b = field.split(b"\t")
        pairs += int(count)
        checksum += int(count) * crc32(a) * crc32(b)
    return Fingerprint(pairs, checksum % MODULUS)
