import json
import random
from types import SimpleNamespace

import pytest

from stream_lism.mining.links.explanation import Calibration
from stream_lism.model.errors import InputError, OutageError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.scope import Scope
from stream_lism.settings.mining import MiningSettings
from stream_lism.storage.redis.snapshot import exclusions, staging
from stream_lism.storage.redis.snapshot import tables as snapshots
from stream_lism.storage.redis.snapshot.copying import copy_snapshot
from stream_lism.storage.redis.snapshot.lease import LeaseLost
from stream_lism.storage.redis.snapshot.tables import (
    read_changes,
    read_info,
    read_snapshot,
    write_snapshot,
)
from tests.query.shop import ROWS, TOKEN, baskets_of, info_of, itemset, publish


def write(store, itemsets, version=1, previous=(), names=None, onto=None):
    names = names or {item: item for found in itemsets for item in found.items}
    mined = SimpleNamespace(calibration=Calibration(), names=names, profiles=list)
    analysis = SimpleNamespace(
        itemsets=itemsets,
        mined=mined,
        scope=Scope(),
        settings=MiningSettings(),
        exclusions=Exclusions(),
    )
    return write_snapshot(store, TOKEN, info_of(itemsets, version), analysis, None, previous, onto)


def tables(store):
    keys = store.redis.scan_iter(store.keys.snapshot("*"), count=10_000)
    return {key.decode().removeprefix(store.keys.snapshot("")) for key in keys}


def staged(store):
    return {table for table in tables(store) if table.startswith("staged:")}


def before_the_swap(store, monkeypatch, act):
    swap = store.redis.eval

    def eval(*arguments):
        act(arguments)
        return swap(*arguments)

    monkeypatch.setattr(store.redis, "eval", eval)


@pytest.mark.slow
def test_a_snapshot_reads_back_and_never_expires(store):
    assert read_snapshot(store) is None
    assert read_info(store) is None
    mined = publish(store)
    info, itemsets = read_snapshot(store)
    assert itemsets == mined.itemsets != []
    assert read_info(store) == info
    assert not staged(store)
    assert {store.redis.ttl(store.keys.snapshot(table)) for table in tables(store)} == {-1}


def test_an_empty_snapshot_removes_the_tables_of_the_last(store):
    publish(store)
    publish(store, baskets_of([]))
    assert read_snapshot(store)[1] == []
    assert tables(store) == {"about", "changes", "choices", "model", "assortment", "lease"}


def test_a_worker_that_lost_the_lease_changes_nothing(store, monkeypatch):
    write(store, [itemset("old", "ab")])
    before_the_swap(store, monkeypatch, lambda _: store.redis.set(store.keys.lease, "another"))
    with pytest.raises(LeaseLost):
        write(store, [itemset("new", "cd")], 2)
    assert read_snapshot(store)[1] == [itemset("old", "ab")]
    assert not staged(store)


def test_an_incomplete_staging_is_never_swapped_in(store, monkeypatch):
    def lose_a_field(arguments):
        key = next(a for a in arguments[2:] if "staged" in a and a.endswith(":itemsets"))
        store.redis.hdel(key, "c")

    write(store, [itemset("old", "ab")])
    before_the_swap(store, monkeypatch, lose_a_field)
    with pytest.raises(OutageError, match="lost part"):
        write(store, [itemset("new", "cd")], 2)
    assert read_snapshot(store)[1] == [itemset("old", "ab")]
    assert not staged(store)


def name_tables(store):
    hashes = copy_snapshot(store).hashes
    return [hashes[table] for table in ("names", "ids", "namesakes")]


def test_adding_to_the_names_gives_what_writing_them_whole_does(store):
    chance, names, written = random.Random(0), {"a": "A"}, None
    for _ in range(40):
        names = names | {chance.choice("abcdefgh"): chance.choice("ABCDEFGHb")}
        if chance.random() < 0.2 and len(names) > 1:
            del names[chance.choice(list(names))]
        write(store, [], names=names, onto=written)
        added = name_tables(store)
        written = write(store, [], names=names)
        assert added == name_tables(store)
    assert not staged(store)


def test_only_new_names_are_sent(store, monkeypatch):
    def look(arguments):
        key = next(a for a in arguments[2:] if "staged" in a and a.endswith(":names"))
        sent.append(store.redis.hgetall(key))

    sent, written = [], write(store, [], names={"a": "A", "b": "B"})
    before_the_swap(store, monkeypatch, look)
    write(store, [], names={"a": "A", "b": "B", "c": "C"}, onto=written)
    assert sent == [{b"c": b"C"}]


def test_names_are_written_whole_if_the_last_are_gone(store):
    written = write(store, [], names={"a": "A"})
    write(store, [], names={"b": "B"})
    written = write(store, [], names={"a": "A", "c": "C"}, onto=written)
    assert name_tables(store)[0] == {"a": b"A", "c": b"C"}
    store.redis.delete(store.keys.snapshot("names"))
    write(store, [], names={"a": "A", "c": "C"}, onto=written)
    assert name_tables(store)[0] == {"a": b"A", "c": b"C"}


def test_names_are_never_added_to_another_revision(store, monkeypatch):
    written, about = write(store, [], names={"a": "A"}), store.keys.snapshot("about")
    before_the_swap(store, monkeypatch, lambda _: store.redis.hset(about, "revision", "older"))
    with pytest.raises(OutageError, match="lost part"):
        write(store, [], names={"a": "A", "c": "C"}, onto=written)
    assert name_tables(store)[0] == {"a": b"A"}


def test_a_swap_that_is_sent_again_does_no_harm(store, monkeypatch):
    sent, swap = [], store.redis.eval
    before_the_swap(
        store, monkeypatch, lambda arguments: (sent.append(arguments), swap(*arguments))
    )
    write(store, [itemset("old", "ab")])
    write(store, [itemset("new", "cd")], 2)
    assert swap(*sent[0]) == b"incomplete"
    assert read_snapshot(store)[1] == [itemset("new", "cd")]


def test_what_a_crashed_worker_staged_expires(store, monkeypatch):
    def crash(_):
        raise KeyboardInterrupt

    before_the_swap(store, monkeypatch, crash)
    with pytest.raises(KeyboardInterrupt):
        write(store, [itemset("new", "cd")])
    lives = [store.redis.ttl(store.keys.snapshot(table)) for table in staged(store)]
    assert lives
    assert all(0 < seconds <= staging.STAGED_SECONDS for seconds in lives)
    assert read_snapshot(store) is None


@pytest.mark.slow
def test_a_large_snapshot_goes_in_small_commands_and_bounded_lists(store, monkeypatch):
    batches, split = [], staging._batches
    monkeypatch.setattr(staging, "_batches", lambda e: (batches.append(b) or b for b in split(e)))
    cliques = [itemset(f"id{n}", ["hub", f"{n:0400}"], 1 / (n + 1)) for n in range(1_200)]
    write(store, cliques)
    assert read_snapshot(store)[1] == cliques
    assert max(map(len, batches)) <= 2 * staging.ENTRIES_PER_COMMAND
    assert max(sum(map(len, batch[1::2])) for batch in batches) < 1.2 * staging.BYTES_PER_COMMAND
    listed = json.loads(store.redis.hget(store.keys.snapshot("itemsets"), "hub"))
    assert [found["id"] for found in listed] == [f"id{n}" for n in range(25)]
    assert store.redis.hgetall(store.keys.snapshot("overflow")) == {b"hub": b"1175"}
    assert len(read_changes(store)) == snapshots.CHANGES_KEPT["added"]


def test_a_backup_covers_every_table(store):
    publish(
        store, baskets_of([*ROWS, *[["hub", f"spoke {n}"] for n in range(30)] * 5]), method="paper"
    )
    copy = copy_snapshot(store)
    assert {*copy.hashes, *copy.rankings} == tables(store) - {"lease"} | {"catalogue"}


def test_routine_changes_push_out_no_new_or_retired_itemset(store):
    def steady(extra):
        return [itemset(f"s{n}", [f"a{n}", f"b{n}", extra]) for n in range(250)]

    gone = [itemset(f"g{n}", [f"c{n}", f"d{n}"]) for n in range(113)]
    new = itemset("new", "ef")
    write(store, [*steady("y"), new], 2, [*steady("x"), *gone])
    write(store, [*steady("z"), new], 3, [*steady("y"), new])
    kept = [(c.kind, c.itemset.id) for c in read_changes(store) if c.kind != "changed"]
    assert kept == [("added", "new"), *(("retired", each.id) for each in gone)]


def test_changes_pile_up_newest_first(store):
    first, second = [itemset("a", "ab"), itemset("b", "cd")], [itemset("a", "abe")]
    write(store, first)
    write(store, second, 2, first)
    write(store, second, 3, second)
    changes = [(c.version, c.kind, c.itemset.id) for c in read_changes(store)]
    assert changes == [
        (2, "changed", "a"),
        (2, "retired", "b"),
        (1, "added", "a"),
        (1, "added", "b"),
    ]


def test_a_read_in_pages_starts_again_after_a_swap(store, monkeypatch):
    old, new = ([itemset(f"{age}{n}", "ab") for n in range(5)] for age in ("old", "new"))
    write(store, old)
    monkeypatch.setattr(snapshots, "ENTRIES_PER_COMMAND", 2)
    page, swaps = store.redis.zrange, [lambda: write(store, new, 2)]

    def zrange(key, first, last):
        if first and key.endswith("top") and swaps:
            swaps.pop()()
        return page(key, first, last)

    monkeypatch.setattr(store.redis, "zrange", zrange)
    assert read_snapshot(store) == (info_of(new, 2), new)


def test_exclusions_are_cleaned_kept_and_bounded(store, monkeypatch):
    assert exclusions.add_exclusions(store, [" tea ", "cafe\u0301", 7]) == ["tea", "café", "7"]
    assert exclusions.add_exclusions(store, ["tea", "*bag*"]) == ["*bag*"]
    assert exclusions.remove_exclusions(store, ["café", "jam"]) == ["café"]
    assert exclusions.read_exclusions(store).entries == {"tea", "7", "*bag*"}
    with pytest.raises(InputError, match="blank"):
        exclusions.add_exclusions(store, [" "])
    monkeypatch.setattr(exclusions, "MAX_EXCLUSIONS", 3)
    with pytest.raises(InputError, match="at most 3"):
        exclusions.add_exclusions(store, ["more"])
