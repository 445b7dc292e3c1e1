"""The published snapshot as a whole: writing it, and reading its lists back.

Its tables are described in docs/redis.md. `lookups` reads them one item at a time.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress
from operator import ne
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.json import decode, encode
from msgspec.structs import replace

from stream_lism.mining.item_index import ids_by_name, positions_by_item
from stream_lism.mining.links.explanation import Calibration, ItemProfile
from stream_lism.model.changes import CHANGES_KEPT, Change, changes_between, latest_of_each_kind
from stream_lism.model.errors import NoSnapshotError, OutageError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Itemset, SnapshotInfo
from stream_lism.model.scope import Scope, ScopeChoices
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.snapshot.staging import (
    ENTRIES_PER_COMMAND,
    MOST_ADDITIONS,
    Additions,
    Field,
    Hash,
    Ranking,
    replace_tables,
)

if TYPE_CHECKING:
    from stream_lism.analysis.pipeline import Analysis

Value = TypeVar("Value")

# Every table of a snapshot and its suggestion model, by its Redis type.
HASHES = (
    *("about", "by-id", "itemsets", "overflow", "rest", "related", "substitutes", "profile"),
    *("names", "ids", "namesakes", "choices", "model", "weights", "assortment"),
)
RANKINGS = ("top", "changes")
_READ_ATTEMPTS = 20


class About(Struct, frozen=True):
    """A snapshot's header: what it is, and the settings that it was mined with."""

    revision: bytes
    info: SnapshotInfo
    scope: Scope
    mining: dict[str, Any]
    exclusions: Exclusions
    calibration: Calibration

    @classmethod
    def from_fields(cls, fields: Mapping[bytes, bytes]) -> "About":
        if not fields:
            raise NoSnapshotError(
                "there is no snapshot yet: a worker publishes one once baskets have been counted"
            )
        return cls(
            fields[b"revision"],
            decode(fields[b"info"], type=SnapshotInfo),
            decode(fields[b"scope"], type=Scope) if b"scope" in fields else _of_window(fields),
            decode(fields.get(b"mining", b"{}")),
            Exclusions(decode(fields[b"exclusions"])),
            decode(fields[b"calibration"], type=Calibration),
        )


def _of_window(fields: Mapping[bytes, bytes]) -> Scope:
    """The scope of a snapshot of format 1."""
    window = decode(fields[b"window"])
    return Scope(window_days=window["days"], half_life_days=window["half_life_days"])


class Written(NamedTuple):
    """A snapshot's revision and its tables of names, which the next one need only add to."""

    revision: str
    name_tables: dict[str, Mapping[str, bytes | str]]


def write_snapshot(
    store: Store,
    token: str,
    info: SnapshotInfo,
    analysis: "Analysis",
    choices: ScopeChoices | None = None,
    previous: Sequence[Itemset] = (),
    onto: Written | None = None,
) -> Written:
    """Replace the snapshot, or raise and leave the last one whole."""
    mined, scope = analysis.mined, analysis.scope
    about = {
        "info": encode(info),
        "window": encode({"days": scope.window_days, "half_life_days": scope.half_life_days}),
        "scope": encode(scope),
        "mining": encode(analysis.settings.model_dump(exclude_defaults=True)),
        "exclusions": encode(sorted(analysis.exclusions.entries)),
        "calibration": encode(mined.calibration),
    }
    older = (change for change in read_changes(store) if change.version < info.version)
    changes = chain(changes_between(previous, analysis.itemsets, info), older)
    name_tables = _name_tables(mined.names)
    onto = onto if onto and _still_stored(store, onto) else None
    revision = replace_tables(
        store,
        token,
        "about",
        about,
        *_itemset_tables(analysis.itemsets),
        Hash("choices", [("choices", encode(choices))] if choices else []),
        *_profile_tables(mined.profiles()),
        *(_changed(name, fields, onto) for name, fields in name_tables.items()),
        Ranking("changes", map(encode, latest_of_each_kind(changes))),
        base=onto.revision if onto else "",
    )
    return Written(revision, name_tables)


def _itemset_tables(itemsets: Sequence[Itemset]) -> Iterator[Hash | Ranking]:
    texts = list(map(encode, itemsets))
    ids = [itemset.id for itemset in itemsets]
    listed, rest = positions_by_item(itemsets)
    lists = (_json_array(map(texts.__getitem__, own)) for own in listed.values())
    yield Ranking("top", texts)
    yield Hash("by-id", zip(ids, texts, strict=True))
    yield Hash("itemsets", zip(listed, lists, strict=True))
    yield Hash("overflow", _encoded((item, len(own)) for item, own in rest.items()))
    yield Hash("rest", _encoded((item, [ids[at] for at in own]) for item, own in rest.items()))


def _profile_tables(profiles: Iterable[tuple[str, ItemProfile]]) -> Iterable[Hash]:
    related: list[Field] = []
    rest: list[Field] = []
    for item, profile in profiles:
        if profile.related:
            related.append((item, encode(profile.related)))
        rest.append((item, encode(replace(profile, related=()))))
    return Hash("related", related), Hash("profile", rest)


def _name_tables(names: Mapping[str, str]) -> dict[str, Mapping[str, bytes | str]]:
    ids, namesakes = ids_by_name(names)
    return {"names": names, "ids": ids, "namesakes": dict(_encoded(namesakes.items()))}


def _still_stored(store: Store, written: Written) -> bool:
    """False if Redis has since lost writes, or someone has deleted a table."""
    key, tables = store.keys.snapshot, written.name_tables
    with redis_errors():
        return store.redis.hget(key("about"), "revision") == written.revision.encode() and all(
            store.redis.hlen(key(name)) == len(fields) for name, fields in tables.items()
        )


def _changed(name: str, fields: Mapping[str, bytes | str], onto: Written | None) -> Hash:
    """The whole table, unless it has lost nothing and gained little."""
    if onto:
        old = onto.name_tables[name]
        new = list(compress(fields.items(), map(ne, fields.values(), map(old.get, fields))))
        gained = sum(field not in old for field, _ in new)
        if len(new) <= MOST_ADDITIONS and len(fields) == len(old) + gained:
            return Additions(name, new)
    return Hash(name, fields.items())


def _encoded(fields: Iterable[tuple[str, object]]) -> Iterator[Field]:
    return ((field, encode(value)) for field, value in fields)


def _json_array(texts: Iterable[bytes]) -> bytes:
    return b"[%b]" % b",".join(texts)


def read_about(store: Store) -> About:
    with redis_errors():
        fields = store.redis.hgetall(store.keys.snapshot("about"))
    return About.from_fields(fields)


def read_info(store: Store) -> SnapshotInfo | None:
    with redis_errors():
        text = store.redis.hget(store.keys.snapshot("about"), "info")
    return decode(text, type=SnapshotInfo) if text else None


def read_choices(store: Store) -> ScopeChoices:
    """What scopes could choose from when the snapshot was made."""
    with redis_errors():
        text = store.redis.hget(store.keys.snapshot("choices"), "choices")
    return decode(text or b"{}", type=ScopeChoices)


def read_snapshot(store: Store) -> tuple[SnapshotInfo, list[Itemset]] | None:
    """The current version and all of its itemsets, best first."""
    try:
        return read_top(store)
    except NoSnapshotError:
        return None


def read_top(
    store: Store, offset: int = 0, top: int | None = None
) -> tuple[SnapshotInfo, list[Itemset]]:
    def read() -> tuple[SnapshotInfo, list[bytes]]:
        info = read_about(store).info
        end = info.itemsets if top is None else min(offset + top, info.itemsets)
        return info, _members(store, "top", offset, end)

    info, texts = from_one_revision(store, read)
    return info, decode(_json_array(texts), type=list[Itemset])


def read_itemsets_of(store: Store, item: str, end: int | None) -> list[Itemset]:
    """At least an item's best `end` itemsets, however many of them overflow its list."""

    def read() -> list[Itemset]:
        listed, rest = (
            store.redis.hget(store.keys.snapshot(table), item) or b"[]"
            for table in ("itemsets", "rest")
        )
        itemsets, ids = decode(listed, type=list[Itemset]), decode(rest)[:end]
        for first in range(0, len(ids), ENTRIES_PER_COMMAND):
            page = ids[first : first + ENTRIES_PER_COMMAND]
            # An id is missing only after a swap, which makes the whole read start again.
            texts = filter(None, store.redis.hmget(store.keys.snapshot("by-id"), page))
            itemsets += decode(_json_array(texts), type=list[Itemset])
        return itemsets

    return from_one_revision(store, read)


def read_itemset(store: Store, itemset_id: str) -> Itemset | None:
    with redis_errors():
        text = store.redis.hget(store.keys.snapshot("by-id"), itemset_id)
    return decode(text, type=Itemset) if text else None


def read_changes(store: Store) -> list[Change]:
    """The latest changes, newest version first."""
    texts = _members(store, "changes", 0, sum(CHANGES_KEPT.values()))
    return decode(_json_array(texts), type=list[Change])


def read_names(store: Store) -> dict[str, str]:
    """Every item of the snapshot with its display name, sorted by id."""

    def read() -> list[tuple[bytes, bytes]]:
        read_about(store)
        return list(store.redis.hscan_iter(store.keys.snapshot("names"), count=1_000))

    return {item.decode(): name.decode() for item, name in sorted(from_one_revision(store, read))}


def from_one_revision(store: Store, read: Callable[[], Value]) -> Value:
    """The result of a read of several commands, repeated until no swap falls between them."""

    def revisions() -> list[object]:
        headers = map(store.keys.snapshot, ("about", "model"))
        return [store.redis.hget(header, "revision") for header in headers]

    with redis_errors():
        before = revisions()
        for _ in range(_READ_ATTEMPTS):
            value, after = read(), revisions()
            if after == before:
                return value
            before = after
    raise OutageError("snapshots are being replaced faster than one can be read; ask for less")


def _members(store: Store, table: str, start: int, end: int) -> list[bytes]:
    key, members = store.keys.snapshot(table), []
    with redis_errors():
        for first in range(start, end, ENTRIES_PER_COMMAND):
            last = min(first + ENTRIES_PER_COMMAND, end) - 1
            members += store.redis.zrange(key, first, last)
    return members
