"""What a release has stored opens whole, from Redis and from a backup."""

import zipfile
from pathlib import Path

import msgspec
import pytest

from stream_lism.model.errors import SettingsError
from stream_lism.service.dead_letters import Origin, Uncounted
from stream_lism.storage.redis import backup
from stream_lism.storage.redis.ledger.commits import read_held
from stream_lism.storage.redis.ledger.definition import read_feed
from stream_lism.storage.redis.ledger.manifests import read_manifest
from stream_lism.storage.redis.snapshot.copying import put_back_snapshot
from stream_lism.storage.redis.snapshot.exclusions import add_exclusions
from tests.service.harness import Service, independent_count
from tests.storage import format_2, stored_format, thinned_format
from tests.storage.orders import as_sent, as_stored

FOLDER = Path(__file__).parent


def from_backup(service, name):
    backup.restore(service.store, FOLDER / name, backup.read_index(FOLDER / name))


def in_redis(service, name):
    """Lay a backup's counts out in Redis, value for value as the release of format 1 did."""
    redis, keys, as_json = service.store.redis, service.store.keys, msgspec.json.encode
    with zipfile.ZipFile(FOLDER / name) as archive:
        index = msgspec.msgpack.decode(archive.read("index"))
        redis.hset(keys.feed, "definition", as_json(index["definition"]))
        for at, saved in index["partitions"].items():
            redis.hset(keys.feed, f"partition:{at}", 1)
            redis.hset(keys.held(at), mapping=saved["held"])
            listed = {f"block:{info['id']}": as_json(info) for info in saved["blocks"]}
            listed |= {"revision": "0123456789abcdef", "progress": as_json(saved["progress"])}
            redis.hset(keys.manifest(at), mapping=listed)
            for info in saved["blocks"]:
                fields = msgspec.msgpack.decode(archive.read(f"{at}/{info['id']}"))
                redis.hset(keys.block(at, info["id"]), mapping=fields)
    for item, name_given in index["names"].items():
        redis.hset(keys.names, item, name_given)
    add_exclusions(service.store, index["exclusions"])
    put_back_snapshot(service.store, backup.read_index(FOLDER / name).snapshot)


both_ways = pytest.mark.parametrize("load", [from_backup, in_redis])


def finish_the_open_order(service):
    """Send its last line, and a repeat of the first order."""
    last_line = stored_format.lines_of(1_000, stored_format.ORDERS[0])[-1]
    repeat = stored_format.lines_of(0, stored_format.ORDERS[0])
    service.send(last_line, *repeat, timestamp=stored_format.SENT_AT)


@both_ways
@pytest.mark.slow
def test_state_of_format_1_opens_whole(load):
    service = Service(name="stored", **stored_format.LINES)
    load(service, "format-1.zip")
    client, orders = service.client, stored_format.ORDERS

    assert service.counted() == independent_count(orders)
    assert sorted(service.ledger().baskets) == sorted(map(sorted, orders))
    assert (client.count("tea", "jam"), service.status().rejected) == (30, 1)
    assert {*client.itemsets("rice")[0].names} == {"Rice", "Beans", "Jalapeño"}
    assert client.suggest(["tea", "jam"])[0].item == "scones"
    assert client.explain("tea", "jam").kept
    assert client.exclusions().entries == {"towel"}
    progress = read_manifest(service.store, 0).progress
    rejected = Origin(progress.topic_id, 0, progress.offset - 3)
    assert rejected in Uncounted(read_held(service.store, 0)["uncounted"])

    ids = {itemset.id for itemset in client.itemsets()}
    finish_the_open_order(service)
    service.consume()
    service.work()
    assert service.counted() == independent_count([*orders, orders[0]])
    assert service.status().repeats == 1
    assert ({itemset.id for itemset in client.itemsets()}, client.snapshot().version) == (ids, 2)

    # Its blocks are now of format 2, and still know a repeat.
    assert {info.format for info in service.blocks()} == {2}
    service.send(*stored_format.lines_of(1, orders[1]), timestamp=stored_format.SENT_AT)
    service.consume()
    assert service.counted() == independent_count([*orders, orders[0]])


@pytest.mark.slow
def test_a_migration_that_is_cut_short_at_any_write_can_be_run_again(monkeypatch):
    service = Service(name="stored", **stored_format.LINES)
    in_redis(service, "format-1.zip")
    finish_the_open_order(service)
    evaluate, allowed, cuts = service.store.redis.eval, 0, 0

    class Killed(BaseException):
        pass

    def failing(script, *arguments):
        nonlocal allowed
        allowed -= "revision" in script or "definition" in script
        if allowed < 0:
            raise Killed
        return evaluate(script, *arguments)

    monkeypatch.setattr(service.store.redis, "eval", failing)
    while True:
        allowed = min(cuts, 2)
        try:
            service.consume()
            break
        except Killed:
            cuts += 1
            assert service.client.count("rice", "beans") == 30
    assert cuts > 2
    assert service.counted() == independent_count([*stored_format.ORDERS, stored_format.ORDERS[0]])


def test_format_1_takes_on_the_settings_that_it_did_not_record():
    service, feed = Service(name="stored"), stored_format.LINES["feed"]
    in_redis(service, "format-1.zip")
    with pytest.raises(SettingsError, match=r"feed\.item"):
        service.consume(feed=feed | {"item": "title"})
    service.consume(feed=feed | {"only": {"kind": "sale"}})
    with pytest.raises(SettingsError, match=r"feed\.only"):
        service.consume(feed=feed)


@both_ways
@pytest.mark.slow
def test_thinned_counts_made_at_a_level_stay_exact_beside_new_baskets(load, tmp_path):
    (path := tmp_path / "catalogue.csv").write_text(thinned_format.CATALOGUE)
    service = Service(name="stored", retention={"kept_baskets": 150})
    load(service, "format-1-thinned.zip")
    baskets = thinned_format.baskets()
    types = [[thinned_format.TYPES[item] for item in own["items"]] for own in baskets]
    assert service.counted() == independent_count(types)
    assert service.client.count("type0", "type1") == 300

    service.send(baskets[1], baskets[1] | {"id": "new"})
    service.consume()
    service.work()
    assert "catalogue.level" in "".join(service.status().warnings)
    service.work(catalogue={"path": path, "level": "type"})
    assert "catalogue.level" not in "".join(service.status().warnings)
    assert service.client.count("type0", "type1") == 301
    assert service.client.itemsets()[0].items == ("type0", "type1")


def test_a_repeat_of_format_1_is_known_though_its_id_now_has_another_home():
    service = Service(name="stored", partitions=2)
    in_redis(service, "format-1-thinned.zip")
    before, again = service.status().baskets, thinned_format.baskets()[:10]
    service.send(*(own | {"version": 1} for own in again), partition=0)
    service.store.redis.hset(service.store.keys.feed, "partition:1", 1)
    service.consume()
    assert (service.status().baskets, service.status().repeats) == (before, 10)


def test_a_version_takes_the_place_of_a_basket_among_those_of_format_1():
    service, basket = Service(name="stored"), thinned_format.baskets()[1] | {"id": "new"}
    in_redis(service, "format-1-thinned.zip")
    for message in basket, basket | {"version": 1}:
        service.send(message)
        service.consume()
    assert service.status().baskets == 601


@pytest.mark.parametrize("converted", [False, True])
def test_a_rebuild_keeps_the_blocks_of_format_1_that_the_topic_has_lost_any_of(converted):
    service = Service(name="stored", **stored_format.LINES)
    in_redis(service, "format-1.zip")
    stored_format.send_all(service)
    # The topic that was counted: it has the same id.
    topics = service.broker._topics
    topics["stored"] = read_manifest(service.store, 0).progress.topic_id, topics["stored"][1]
    if converted:
        service.consume()
    for expired in (10, 20):
        service.broker.expire(service.topic, 0, expired)
        service.rebuild()
        service.consume()
        assert service.client.count("rice", "beans") == 30
    assert read_feed(service.store).definition.epoch == 2


@pytest.mark.slow
def test_state_of_format_2_opens_whole():
    service = Service(name="stored", **format_2.SECTIONS)
    from_backup(service, "format-2.zip")
    client, baskets, blocks = service.client, service.ledger().baskets, service.blocks()
    for kind in ("covered", "bulk", "removals"):
        assert any(getattr(info, kind) for info in blocks)
    assert {"pairs", "states", "erased", "tables"} <= {
        own for info in blocks for own in info.chunks
    }

    pairs, *_ = expected = independent_count(format_2.BASKETS)
    assert service.counted() == expected
    assert (client.count("tea", "jam"), service.status().rejected) == (pairs["jam", "tea"], 1)
    from_web = [
        own | {"attributes": own["attributes"] | {"source": "web"}} for own in format_2.ORDERS
    ]
    assert as_sent(service, from_web) <= as_stored(baskets)
    assert (baskets.names["tea"], baskets.categories) == ("Tea", {"aisle": {"tea": "drinks"}})
    assert set(client.itemsets("rice")[0].items) == {"rice", "beans", "jalapeño"}
    assert client.suggest(["tea", "jam"])[0].item == "scones"
    assert client.exclusions().entries == {"towel"}

    # Old versions lose, repeats are known, a line joins its receipt, and an order can be cancelled.
    ids = {itemset.id for itemset in client.itemsets()}
    service.send(*map(format_2.order, range(3)), *format_2.PLAIN, {"id": "o3", "cancelled": True})
    format_2.send_lines(service, "jalapeño")
    service.consume()
    assert format_2.import_history(service).added == 0
    service.work()
    standing = [own for own in format_2.BASKETS[:-1] if own["id"] != "o3"]
    assert service.counted() == independent_count([*standing, format_2.MEALS[1]])
    assert ({itemset.id for itemset in client.itemsets()}, client.snapshot().version) == (ids, 2)
