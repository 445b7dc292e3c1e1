"""Edited and cancelled orders, however they are keyed and from however many sources."""

import json
import random
import tracemalloc
from contextlib import closing, suppress
from unittest.mock import patch

import pytest
from kafka import KafkaAdminClient
from kafka.partitioner.default import murmur2

from stream_lism.ingest.files.reading import read_file
from stream_lism.model.errors import OutageError, SettingsError
from stream_lism.service.dead_letters import send_again, waiting_letters
from stream_lism.service.forwarding import homes_of
from stream_lism.service.inbox import Inbox
from stream_lism.service.inspection import inspect_topics
from stream_lism.service.parcels import Parcel
from stream_lism.storage.kafka.broker import Message, read_to_end
from stream_lism.storage.kafka.memory import _Log
from stream_lism.storage.redis.ledger.definition import read_feed
from stream_lism.storage.redis.ledger.manifests import is_rebuilding, read_manifests
from stream_lism.storage.redis.ledger.partition import StoredPartition
from stream_lism.storage.redis.ledger.reader import LedgerReader
from tests.ingest.feeds import orders
from tests.ingest.feeds.streams import PRESETS, stream
from tests.service.harness import JANUARY, Service, independent_count, step_until

FORWARDING = "test.test.by-order-3"


def send(service, messages, topic=None, partitions=3):
    service.broker.ensure(topic or service.topic, partitions)
    with closing(service.broker.writer()) as writer:
        writer.send(topic or service.topic, [Message(*own) for own in messages])


def plain(key, partition=None, **fields):
    return key, json.dumps({"ts": JANUARY, "items": ["tea", "jam"]} | fields).encode(), partition


def assert_counted(service, baskets):
    assert service.counted() == independent_count(baskets)
    assert sorted(filter(None, LedgerReader(service.store).read().baskets)) == sorted(baskets)
    status = service.status()
    assert (status.baskets, status.lag, status.lost, status.rejected) == (len(baskets), 0, 0, 0)


def test_an_orders_home_is_where_kafkas_default_partitioner_puts_it():
    chance = random.Random(0)
    ids = ["".join(chance.choices("a7/é🌮\0", k=chance.randint(1, 30))) for _ in range(300)]
    assert homes_of(ids, 7).tolist() == [(murmur2(own.encode()) & 0x7FFFFFFF) % 7 for own in ids]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(PRESETS)))
def test_a_file_and_a_feed_with_restarts_give_the_final_states(seed, tmp_path, monkeypatch):
    """Writes fail both before and after they take effect, and each time a new consumer starts."""
    chance, preset, write = random.Random(seed), PRESETS[seed], StoredPartition.write
    sent = stream(preset, seed, 25, keys=chance.choice(["message", None]), tombstones=False)
    service = Service(partitions=3, feed={"preset": preset})

    def unreliable(*args, **options):
        if (luck := chance.random()) > 0.05:
            write(*args, **options)
        if luck < 0.1:
            raise OutageError("a crash")

    monkeypatch.setattr("stream_lism.service.consumer._CHECK_SECONDS", 0)
    monkeypatch.setattr("stream_lism.service.consumer._POLL_SECONDS", 0)
    with monkeypatch.context() as patched:
        patched.setattr(StoredPartition, "write", unreliable)
        for first in range(0, len(sent.messages), step := len(sent.messages) // 4 + 1):
            send(service, sent.messages[first : first + step])
            consumer = service.consumer()
            with suppress(OutageError):
                for _ in range(chance.randint(4, 9)):
                    consumer.step()
            service.broker.groups.clear()
    service.consume()
    assert_counted(service, sent.baskets)

    path, settings = tmp_path / "orders.jsonl", service.settings()
    path.write_bytes(b"\n".join(value for _, value in sent.messages))
    assert sorted(read_file(path, settings.files, settings.feed).baskets) == sent.baskets
    assert sorted(inspect_topics(settings.inputs, service.broker, 999).baskets) == sent.baskets


@pytest.mark.slow
def test_every_vendor_feeds_one_model_as_a_source_and_a_rebuild_gives_the_same(service):
    streams = {preset or "plain": stream(preset, keys="message") for preset in PRESETS}
    sources = {name: {"topic": f"{service.topic}.{name}"} for name in streams}
    for preset, (name, own) in zip(PRESETS, streams.items(), strict=True):
        sources[name]["preset"] = preset
        send(service, own.messages, sources[name]["topic"])
    service.sections["sources"] = sources
    expected = [basket for own in streams.values() for basket in own.baskets]

    service.consume()
    assert_counted(service, expected)
    baskets = LedgerReader(service.store).read().baskets
    of_source = list(zip(baskets.attributes["source"].tolist(), baskets, strict=True))
    for name, own in streams.items():
        assert (
            sorted(items for source, items in of_source if source == name and items) == own.baskets
        )
    assert service.status().ignored >= sum(own.others for own in streams.values())

    service.rebuild()
    service.consume()
    assert_counted(service, expected)


@pytest.mark.slow
def test_edits_and_repeats_find_their_orders_after_partitions_are_added(service, request):
    ids = [str(number) for number in range(40)]
    homes = dict(zip(ids, homes_of(ids, 3).tolist(), strict=True))

    def versions(version, partition_of):
        edited = {"version": version, "items": ["tea", f"v{version}"]}
        return [
            plain(own.encode(), partition_of(own), id=own, **edited if int(own) % 2 else {})
            for own in ids
        ]

    send(service, versions(1, homes.get))
    service.consume()
    assert not service.broker.describe(f"{service.topic}.{service.topic}.by-order-3")
    if hasattr(service.broker, "logs"):
        service.broker.logs(service.topic).extend([_Log(), _Log()])
    else:
        address = request.getfixturevalue("kafka_address")
        with closing(KafkaAdminClient(bootstrap_servers=address)) as admin:
            admin.create_partitions({service.topic: 5})
        while service.broker.describe(service.topic).partitions < 5:
            pass
    send(service, versions(2, lambda own: int(own) % 5))
    service.consume()
    assert_counted(service, [["jam", "tea"]] * 20 + [["tea", "v2"]] * 20)
    assert service.status().repeats == 20


def test_keyed_baskets_stay_where_they_land_and_can_still_be_cancelled(fake):
    send(fake, [plain(b"store", 0, id=number) for number in range(12)])
    fake.consume()
    assert not fake.broker.describe(FORWARDING)
    send(fake, [plain(b"store", 0, id=number, cancelled=True) for number in range(8)])
    send(fake, [plain(None, at, id="unkeyed") for at in range(3)])
    fake.consume()
    assert_counted(fake, [["jam", "tea"]] * 5)


@pytest.mark.slow
def test_a_parcel_holds_no_raw_shopper_and_fits_its_topic(fake):
    chance = random.Random(0)
    baskets = [sorted(chance.randbytes(8).hex() for _ in range(3)) for _ in range(300)]
    huge = [chance.randbytes(8).hex() for _ in range(900)]
    messages = enumerate([*baskets, huge])
    send(
        fake, [plain(None, 1, id=at, items=own, shopper="ann@example.com") for at, own in messages]
    )
    fake.broker.limits[FORWARDING] = 2_000
    fake.consume()
    assert fake.counted() == independent_count(baskets)
    [letter] = waiting_letters(fake.settings(), fake.broker, fake.store)
    assert (letter.offset, FORWARDING in letter.reason) == (300, True)
    records = [own for batch in read_to_end(fake.broker.reader(FORWARDING)) for own in batch]
    assert len(records) > 2
    assert "example" not in repr([Parcel.read(own.value, "") for own in records])


def forwarded_but_not_counted(service):
    with patch.object(Inbox, "poll", return_value={}):
        step_until(service.consumer(), lambda: sum(service.offsets().values()) == 30)
    service.broker.groups.clear()


def test_baskets_on_their_way_are_lag_and_keep_a_rebuild_from_ending(fake):
    send(fake, [plain(None, 0, id=number) for number in range(30)])
    fake.consume()
    fake.rebuild()
    forwarded_but_not_counted(fake)
    status = fake.status()
    assert status.lag == 30 - status.baskets > 0
    assert is_rebuilding(read_feed(fake.store).definition, read_manifests(fake.store))
    fake.consume()
    assert not is_rebuilding(read_feed(fake.store).definition, read_manifests(fake.store))
    assert (fake.status().baskets, fake.status().repeats) == (30, 0)


def test_parcels_that_are_gone_are_reported_and_a_rebuild_brings_them_back(fake):
    send(fake, [plain(None, 0, id=number) for number in range(30)])
    forwarded_but_not_counted(fake)
    fake.broker.delete(FORWARDING)
    fake.consume()
    status = fake.status()
    assert (status.lost, status.lag) == (30 - status.baskets, 0)
    assert any(FORWARDING in warning for warning in status.warnings)
    fake.rebuild()
    fake.consume()
    assert_counted(fake, [["jam", "tea"]] * 30)


def test_a_rejected_line_of_a_source_joins_its_order_when_it_is_sent_again(fake):
    lines = [orders.till_line(1, "tea"), orders.till_line(1, "jam", quantity="two")]
    send(fake, [(None, json.dumps(line).encode()) for line in lines], "tills")
    tills = {"topic": "tills", "preset": "till-lines"}
    fake.consume(sources={"tills": tills})
    fake.sections["sources"] = {"tills": tills | {"quantity": []}}
    send_again(
        fake.settings().kafka,
        fake.broker,
        waiting_letters(fake.settings(), fake.broker, fake.store),
    )
    fake.consume()
    assert_counted(fake, [["jam", "tea"]])


def test_a_source_can_be_added_but_not_remapped_or_dropped_in_silence(fake):
    fake.send(["tea", "jam"])
    fake.consume()
    send(fake, [plain(None)], "web")
    fake.consume(sources={"web": {"topic": "web"}})
    assert fake.status().baskets == 2
    with pytest.raises(SettingsError, match=r"web:feed\.item"):
        fake.consume(sources={"web": {"topic": "web", "preset": "shopify"}})
    with pytest.raises(ValueError, match=r"sources\.b\.topic"):
        fake.settings(sources={"a": {"topic": "web"}, "b": {"topic": "web"}})
    fake.consume()
    assert any("web is counted but no longer read" in own for own in fake.status().warnings)


@pytest.mark.slow
def test_a_dead_letter_too_large_for_its_topic_goes_without_its_payload(service, request):
    dead = service.topics["dead_letter_topic"]
    if hasattr(service.broker, "limits"):
        service.broker.limits[dead] = 100_000
    else:
        address = request.getfixturevalue("kafka_address")
        with closing(KafkaAdminClient(bootstrap_servers=address)) as admin:
            limited = {"num_partitions": 1, "configs": {"max.message.bytes": "100000"}}
            admin.create_topics({dead: limited})
            admin.wait_for_topics([dead])
    service.send(b"x" * 80_000, b"y", ["tea", "jam"])
    service.consume()
    letters = waiting_letters(service.settings(), service.broker, service.store)
    assert ([own.value for own in letters], service.status().baskets) == ([None, b"y"], 1)


@pytest.mark.slow
def test_one_message_of_ten_huge_purchases_is_counted_in_bounded_memory(fake):
    huge = (orders.ga4_event("purchase", n, *map(str, range(n, n + 5_000))) for n in range(10))
    fake.send(json.dumps(orders.ga4_request(*huge)).encode())
    tracemalloc.start()
    try:
        fake.consume(feed={"preset": "ga4"})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (fake.status().baskets, fake.status().pairs) == (10, 5 * 5_000 * 4_999)
    assert peak < 100 << 20
