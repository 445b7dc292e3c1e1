"""What the services rely on in a broker and a store: the same on the fakes and the real servers."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from stream_lism.model.errors import OutageError
from stream_lism.storage.kafka.broker import Message
from stream_lism.storage.redis.ledger import commits
from stream_lism.storage.redis.ledger.manifests import Superseded, read_manifest
from stream_lism.storage.redis.snapshot.lease import Lease, LeaseLost
from tests.service.harness import independent_count


def test_a_topic_is_made_once_and_has_a_new_id_when_made_again(service):
    broker, topic = service.broker, service.topic
    assert (broker.describe(topic), broker.spans(topic)) == (None, {})
    first = broker.ensure(topic, 3)
    assert first.partitions == 3
    assert broker.ensure(topic, 5) == first
    service.delete_topic(topic)
    assert broker.ensure(topic, 3).id != first.id


def test_records_come_back_as_they_were_sent(service):
    service.broker.ensure(service.topic, 2)
    sent = [Message(b"k", b"v", 1, 1_767_225_600_000, [("h", b"1")]), Message(b"k", None, 1)]
    with closing(service.broker.writer()) as writer:
        writer.send(service.topic, sent)
    first, tombstone = service.records("input_topic")
    assert (first.key, first.value, first.timestamp) == (b"k", b"v", 1_767_225_600_000)
    assert list(first.headers) == [("h", b"1")]
    assert (tombstone.offset, tombstone.value) == (1, None)
    assert service.broker.spans(service.topic) == {0: (0, 0), 1: (0, 2)}


def test_a_newer_transactional_writer_fences_the_older(service):
    service.broker.ensure(service.topic)
    with closing(service.broker.writer(service.topic)) as older:
        older.send(service.topic, [Message(b"k", b"first")])
        with closing(service.broker.writer(service.topic)) as newer:
            with pytest.raises(OutageError):
                older.send(service.topic, [Message(b"k", b"stale")])
            newer.send(service.topic, [Message(b"k", b"second")])
    while len(values := [record.value for record in service.records("input_topic")]) < 2:
        pass
    assert values == [b"first", b"second"]


def test_a_group_member_is_silent_until_it_seeks(service):
    service.send(b"a", b"b", b"c")
    with closing(service.broker.group_reader({service.topic: 0}, service.topic)) as reader:
        while not reader.assigned():
            assert not reader.poll(0.1)
        assert not reader.poll(0.3)
        reader.seek(0, 1)
        while not (fetched := reader.poll(0.1)):
            pass
        assert [record.value for record in fetched[0]] == [b"b", b"c"]
        assert (reader.position(0), reader.end(0)) == (3, 3)


def test_a_write_from_a_stale_revision_is_refused(service):
    stale = read_manifest(service.store, 0)
    written = commits.commit(service.store, stale, replace(stale.progress, offset=5))
    with pytest.raises(Superseded):
        commits.commit(service.store, stale, replace(stale.progress, offset=9))
    assert read_manifest(service.store, 0) == written


@pytest.mark.parametrize("fault", ["sent twice", "crash before the commit", "staged block lost"])
def test_a_broken_write_counts_once_and_leaves_no_key_behind(service, monkeypatch, fault):
    baskets = [["tea", "jam"]] * 10
    service.send(*baskets)
    redis, evaluate, struck = service.store.redis, service.store.redis.eval, []

    def faulty(script, count, *arguments):
        blocks = [key for key in arguments[:count] if ":block:" in key]
        if "HLEN" in script and blocks and not struck:
            struck.append(fault)
            if fault == "crash before the commit":
                raise OutageError("the connection broke")
            if fault == "sent twice":
                evaluate(script, count, *arguments)
            else:
                redis.hdel(blocks[0], "head")
        return evaluate(script, count, *arguments)

    monkeypatch.setattr(redis, "eval", faulty)
    service.consume()
    assert struck
    assert service.counted() == independent_count(baskets)
    assert len([key for key in service.redis_keys() if "block" in key or "unlisted" in key]) == 1


def test_one_lease_at_a_time(service):
    first, second = Lease(service.store, 60), Lease(service.store, 60)
    assert first.acquire()
    assert not second.acquire()
    second.release()
    first.confirm()
    first.release()
    with pytest.raises(LeaseLost):
        first.confirm()
