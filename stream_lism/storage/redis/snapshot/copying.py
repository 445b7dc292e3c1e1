"""The snapshot's tables as plain bytes, for a backup."""

import msgspec

from stream_lism.model.results import SnapshotInfo
from stream_lism.model.scope import Scope
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.snapshot import catalogue
from stream_lism.storage.redis.snapshot.given_names import give_name, read_given_names, remove_name
from stream_lism.storage.redis.snapshot.lease import Lease
from stream_lism.storage.redis.snapshot.staging import (
    ENTRIES_PER_COMMAND,
    Hash,
    Ranking,
    replace_tables,
)
from stream_lism.storage.redis.snapshot.tables import HASHES, RANKINGS, from_one_revision, read_info
from stream_lism.storage.redis.snapshot.views import keep_views, read_views

_HEADER = "about"
_LEASE_SECONDS = 15


class SnapshotCopy(msgspec.Struct):
    """One snapshot's tables. The main one also holds the views' and the names that people gave."""

    hashes: dict[str, dict[str, bytes]]
    rankings: dict[str, list[bytes]]
    views: dict[str, tuple[Scope, "SnapshotCopy"]] = {}
    given_names: dict[str, str] = {}


def copy_snapshot(store: Store) -> SnapshotCopy:
    copy = _copy(store, (*HASHES, catalogue.TABLE))
    copy.given_names = read_given_names(store)
    for name, scope in read_views(store).items():
        copy.views[name] = scope, _copy(store.view(name), HASHES)
    return copy


def put_back_snapshot(store: Store, copy: SnapshotCopy) -> None:
    for id in read_given_names(store).keys() - copy.given_names.keys():
        remove_name(store, id)
    for id, text in copy.given_names.items():
        give_name(store, id, text)
    _put_back(store, copy)
    keep_views(store, {name: scope for name, (scope, _) in copy.views.items()} | read_views(store))
    for name, (_, own) in copy.views.items():
        _put_back(store.view(name), own)


def _copy(store: Store, hashes: tuple[str, ...]) -> SnapshotCopy:
    def fields(table: str) -> dict[str, bytes]:
        entries = store.redis.hscan_iter(store.keys.snapshot(table), count=ENTRIES_PER_COMMAND)
        return {field.decode(): value for field, value in entries}

    def members(table: str) -> list[bytes]:
        ranks = dict(store.redis.zscan_iter(store.keys.snapshot(table), count=ENTRIES_PER_COMMAND))
        return sorted(ranks, key=ranks.__getitem__)

    def read() -> SnapshotCopy:
        return SnapshotCopy(
            {own: fields(own) for own in hashes}, {own: members(own) for own in RANKINGS}
        )

    return from_one_revision(store, read)


def _put_back(store: Store, copy: SnapshotCopy) -> None:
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
