import pytest

from stream_lism import LocalClient, NoSnapshotError, OutageError, Subscriber
from stream_lism.query import subscriber as subscribing
from stream_lism.query.intents import SnapshotIndex
from stream_lism.storage.kafka.broker import Message
from stream_lism.storage.kafka.memory import MemoryBroker
from stream_lism.storage.kafka.output_messages import Replica, messages_for
from tests.query.shop import CREAM_TEA, ROWS, info_of, itemset

TEA = itemset("tea", ["tea", "jam", "scones"], 0.4)
TACOS = itemset("tacos", ["salsa", "tortillas"], 0.6)
TOAST = itemset("toast", ["bread", "jam"], 0.5)


class Topic:
    """Publishes versions as the worker does, and makes subscribers that note their callbacks."""

    def __init__(self, broker, name="itemsets"):
        self.broker, self.name, self.replica, self.heard = broker, name, Replica(), []
        broker.ensure(name, compacted=True)
        self.writer = broker.writer()

    def messages(self, version, *itemsets):
        messages = messages_for(self.replica, itemsets, info_of(itemsets, version))
        for message in messages:
            self.replica.apply(message.key, message.value)
        return messages

    def send(self, messages):
        self.writer.send(self.name, messages)

    def publish(self, version, *itemsets):
        self.send(self.messages(version, *itemsets))

    def subscriber(self):
        return Subscriber(
            topic=self.name,
            broker=self.broker,
            on_added=lambda new: self.heard.append(f"added {new.id}"),
            on_changed=lambda old, new: self.heard.append(f"{old.items} to {new.items}"),
            on_retired=lambda old: self.heard.append(f"retired {old.id}"),
        )


@pytest.fixture
def topic():
    return Topic(MemoryBroker())


def test_callbacks_tell_what_was_added_changed_and_retired(topic):
    subscriber = topic.subscriber()
    assert not subscriber.poll(0)
    topic.publish(1, TACOS, TOAST)
    topic.publish(2, itemset("tacos", ["salsa", "beans"]), TEA)
    assert subscriber.poll(0)
    assert topic.heard == [
        "added tacos",
        "added toast",
        "retired toast",
        "('salsa', 'tortillas') to ('salsa', 'beans')",
        "added tea",
    ]


def test_half_a_version_is_never_shown(topic):
    topic.publish(1, TEA)
    subscriber = topic.subscriber()
    subscriber.poll(0)
    *changes, closing = topic.messages(2, TACOS)
    topic.send(changes)
    assert not subscriber.poll(0)
    assert subscriber.itemsets() == [TEA]
    topic.send([closing])
    assert subscriber.poll(0)
    assert subscriber.itemsets() == [TACOS]


def test_a_late_joiner_hears_only_the_latest_version(topic):
    topic.publish(1, TEA)
    topic.publish(2, TOAST, TACOS)
    subscriber = topic.subscriber()
    subscriber.poll(0)
    assert topic.heard == ["added tacos", "added toast"]


def test_a_missed_tombstone_makes_it_read_from_the_start(topic):
    topic.publish(1, TEA)
    subscriber = topic.subscriber()
    subscriber.poll(0)
    # Compaction has taken both the itemset and its tombstone while the subscriber was away.
    topic.broker.expire(topic.name, 0, before=2)
    topic.send([message for message in topic.messages(2, TACOS) if message.value])
    assert not subscriber.poll(0)
    assert subscriber.itemsets() == [TEA]
    assert subscriber.poll(0)
    assert subscriber.itemsets() == [TACOS]
    assert topic.heard == ["added tea", "retired tea", "added tacos"]


def test_a_damaged_topic_is_read_twice_and_then_waited_on(topic, monkeypatch):
    readers, reader = [], topic.broker.reader
    monkeypatch.setattr(topic.broker, "reader", lambda name: readers.append(name) or reader(name))
    lost, *rest = topic.messages(1, TEA, TACOS)
    topic.send(rest)
    subscriber = topic.subscriber()
    assert not any(subscriber.poll(0) for _ in range(5))
    assert len(readers) == 2
    topic.send([lost, Message(b"other", b"noise"), *topic.messages(2, TEA, TACOS)])
    assert subscriber.poll(0)


def test_versions_never_go_backwards(topic):
    topic.publish(5, TEA)
    subscriber = topic.subscriber()
    subscriber.poll(0)
    topic.publish(4, TACOS)
    assert not subscriber.poll(0)
    assert (subscriber.snapshot().version, subscriber.itemsets()) == (5, [TEA])


def test_a_cart_touches_intents_and_lacks_their_other_members(topic):
    topic.publish(1, TEA, TACOS, TOAST)
    subscriber = topic.subscriber()
    subscriber.poll(0)
    intents = subscriber.intents([" jam", "tea", "soap"])
    assert [(i.itemset.id, i.held, i.missing) for i in intents] == [
        ("tea", ("tea", "jam"), ("scones",)),
        ("toast", ("jam",), ("bread",)),
    ]


def test_missing_members_are_scored_by_their_attach_rate():
    rows = ROWS + [["jam", "tea"]] * 20
    index = SnapshotIndex(None, LocalClient(rows).itemsets())
    showing = [row for row in rows if len({*row} & {*CREAM_TEA}) >= 2]
    rates = {item: sum(item in row for row in showing) / len(showing) for item in CREAM_TEA}
    for cart, scale in (["tea", "jam"], 1), (["tea"], 0.5):
        [intent] = index.intents(cart)
        expected = [scale * rates[item] for item in intent.missing]
        assert intent.scores == pytest.approx(expected, abs=1e-3)


def test_a_failing_callback_stops_nothing(topic, caplog):
    topic.publish(1, TEA, TACOS)
    with Subscriber(broker=topic.broker, on_added=lambda _: 1 / 0) as subscriber:
        assert subscriber.wait().version == 1
    assert caplog.text.count("callback failed") == 2


def test_it_waits_for_a_topic_that_is_not_there_yet(monkeypatch):
    monkeypatch.setattr(subscribing, "RETRY_SECONDS", 0.01)
    broker = MemoryBroker()
    with pytest.raises(OutageError, match="does not exist"):
        Subscriber(broker=broker).poll(0)
    with Subscriber(broker=broker) as subscriber:
        Topic(broker).publish(1, TEA)
        assert subscriber.wait().version == 1
        with pytest.raises((NoSnapshotError, OutageError)):
            subscriber.wait(2, timeout_seconds=0.01)
