"""The snapshot's tables as plain bytes, for a backup."""

import msgspec

from stream_lism.model.results import SnapshotInfo
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.snapshot.lease import Lease
from stream_lism.storage.redis.snapshot.staging import (
    ENTRIES_PER_COMMAND,
    Hash,
    Ranking,
    replace_tables,
)
from stream_lism.storage.redis.snapshot.tables import from_one_revision, read_info

_HEADER = "about"
_HASHES = (
    *(_HEADER, "by-id", "itemsets", "overflow", "rest", "related", "substitutes", "profile"),
    *("names", "ids", "namesakes", "model", "weights", "assortment"),
)
_RANKINGS = ("top", "changes")
_LEASE_SECONDS = 15


class SnapshotCopy(msgspec.Struct):
    hashes: dict[str, dict[str, bytes]]
    rankings: dict[str, list[bytes]]


def copy_snapshot(store: Store) -> SnapshotCopy:
    def fields(table: str) -> dict[str, bytes]:
        entries = store.redis.hscan_iter(store.keys.snapshot(table), count=ENTRIES_PER_COMMAND)
        return {field.decode(): value for field, value in entries}

    def members(table: str) -> list[bytes]:
        ranks = dict(store.redis.zscan_iter(store.keys.snapshot(table), count=ENTRIES_PER_COMMAND))
        return sorted(ranks, key=ranks.__getitem__)

    def read() -> SnapshotCopy:
        return SnapshotCopy(
            {own: fields(own) for own in _HASHES}, {own: members(own) for own in _RANKINGS}
        )

    return from_one_revision(store, read)


def put_back_snapshot(store: Store, copy: SnapshotCopy) -> None:
    """Serve the saved snapshot, unless a newer one is there: versions never go backwards."""
    hashes = dict(copy.hashes)
    if not (header := dict(hashes.pop(_HEADER))):
        return
    current = read_info(store)
    if current and current.version > msgspec.json.decode(header["info"], type=SnapshotInfo).version:
        return
    del header["revision"]
    lease = Lease(store, _LEASE_SECONDS)
    try:
        lease.acquire(by_force=True)
        replace_tables(
            store,
            lease.token,
            _HEADER,
            header,
            *(Hash(name, fields.items()) for name, fields in hashes.items()),
            *(Ranking(name, members) for name, members in copy.rankings.items()),
        )
    finally:
        lease.release()
