"""Topic limits, client options and old brokers, on a real Kafka."""

import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient
from kafka.cluster import ClusterMetadata

from scripts.servers.process import wait_until
from stream_lism.model.errors import OutageError, SettingsError
from stream_lism.settings.servers import KafkaSettings
from stream_lism.storage.kafka import readers
from stream_lism.storage.kafka.broker import Message, MessageTooLarge, read_to_end
from stream_lism.storage.kafka.cluster import KafkaBroker
from tests.fixtures.service import on_real_servers
from tests.service.harness import JANUARY, intents

pytestmark = pytest.mark.slow


@pytest.fixture
def real(request, unique_name):
    yield from on_real_servers(request, unique_name)


@pytest.fixture
def limit(kafka_address):
    """Makes a topic that takes no more than so many bytes at once."""

    def create(topic, size, policy="delete"):
        configs = {"max.message.bytes": str(size), "cleanup.policy": policy}
        admin.create_topics({topic: {"num_partitions": 1, "configs": configs}})
        admin.wait_for_topics([topic])

    with closing(KafkaAdminClient(bootstrap_servers=kafka_address)) as admin:
        yield create


@pytest.fixture(params=["stated", "hidden"])
def limits_may_be_hidden(request, monkeypatch):
    if request.param == "hidden":
        monkeypatch.setattr(KafkaBroker, "_config", lambda *_: None)


def broker_with(address, **settings):
    return closing(KafkaBroker(KafkaSettings(bootstrap_servers=address, **settings)))


@pytest.mark.usefixtures("limits_may_be_hidden")
def test_batches_fit_a_small_limit_and_keep_their_order(real, limit):
    limit(real.topic, 10_000)
    values = [b"%0300d" % number for number in range(2_000)]
    with closing(real.broker.writer()) as writer:
        writer.send(real.topic, [Message(None, value) for value in values])
    assert [record.value for record in real.records("input_topic")] == values


def test_the_largest_message_that_is_said_to_fit_does(real, limit):
    limit(real.topic, 10_000)
    most = real.broker.max_message_bytes(real.topic)
    assert 9_800 < most < 10_000
    with closing(real.broker.writer()) as writer:
        with pytest.raises(MessageTooLarge, match=rf"{real.topic}\. Raise its max.message.bytes"):
            writer.send(real.topic, [Message(None, b"small"), Message(b"k", bytes(most))])
        writer.send(real.topic, [Message(b"k", bytes(most - 1))] * 2)
    assert len(real.records("input_topic")) == 2


@pytest.mark.usefixtures("limits_may_be_hidden", "quick_heartbeats")
def test_an_itemset_past_the_limit_is_named_and_the_rest_are_published(real, limit):
    limit(real.topics["output_topic"], 3_000, "compact")
    long = [letter * 200 for letter in "abcdefghij"]
    real.send(*intents(1_000, groups=30), *[{"ts": JANUARY, "items": long}] * 30)
    real.consume()
    real.work()
    itemsets = {own.id: own for own in real.client.itemsets()}
    [large] = [own.id for own in itemsets.values() if long[0] in own.items]
    published = real.published()
    assert published.whole
    assert set(published.itemsets) == set(itemsets) - {large}
    assert len(published.itemsets) >= 30

    real.work()
    assert real.published().info == published.info, "a later worker has nothing to do"
    [warning] = real.status().warnings
    assert large in warning and real.topics["output_topic"] in warning


def test_a_broker_that_gives_no_topic_ids_still_counts(real, kafka_address):
    real.send(*intents(10))
    assert real.broker.describe(real.topic).id
    with broker_with(kafka_address, options={"api_version": "2.7"}) as old:
        assert old.describe(real.topic).id == ""
        assert old.cluster_id() == real.broker.cluster_id()
        assert sum(map(len, read_to_end(old.reader(real.topic)))) == 10


def test_client_options_reach_each_client_that_has_them(real, kafka_address):
    options = {"request_timeout_ms": "45000", "max_request_size": 5_000, "fetch_min_bytes": "2"}
    with broker_with(kafka_address, options=options) as broker:
        broker.ensure(real.topic)
        assert broker.max_message_bytes(real.topic) < 5_000
        with closing(broker.writer()) as writer, closing(broker.reader(real.topic)) as reader:
            for client in (broker._client, writer._client, reader._client):
                assert client.config["request_timeout_ms"] == 45_000
            assert reader._client.config["fetch_min_bytes"] == 2
            writer.send(real.topic, [Message(None, bytes(1_000))] * 20)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"request_timeout": 1}, "request_timeout: kafka-python has no such option"),
        ({"isolation_level": "read_uncommitted"}, "isolation_level: stream-lism sets this"),
        ({"request_timeout_ms": "long"}, "request_timeout_ms: the value is of the wrong kind"),
    ],
)
def test_a_wrong_client_option_is_named(kafka_address, options, said):
    with (
        broker_with(kafka_address, options=options) as broker,
        pytest.raises(SettingsError, match=f"kafka.options.{said}"),
    ):
        broker.describe("any")


def test_a_replication_factor_past_the_brokers_is_named(real, kafka_address):
    with (
        broker_with(kafka_address, replication_factor=3) as broker,
        pytest.raises(SettingsError, match=r"kafka\.replication_factor"),
    ):
        broker.ensure(real.topic)


def test_a_consumer_whose_first_request_for_partitions_is_lost_asks_again(real, monkeypatch):
    real.send(*intents(10))
    usual, began = ClusterMetadata.metadata_request, {}

    def forgetful(cluster):
        """As when the answer to an earlier request, for no topics, is taken for this one's."""
        request = usual(cluster)
        if time.monotonic() < began.setdefault(cluster, time.monotonic()) + 1.5:
            request.topics = []
        return request

    monkeypatch.setattr(ClusterMetadata, "metadata_request", forgetful)
    with closing(real.broker.group_reader({real.topic: 0}, real.topic)) as reader:
        wait_until(lambda: reader.poll(0.1) or reader.generation, "an assignment", 60)
        assert reader.assigned() == {0}


def test_a_join_that_never_ends_is_an_outage(real, monkeypatch):
    real.broker.ensure(real.topic)
    monkeypatch.setattr(readers, "_JOIN_PATIENCE_SECONDS", -60)
    with closing(real.broker.group_reader({real.topic: 0}, real.topic)) as reader:
        monkeypatch.setattr(reader._client, "poll", lambda timeout: {})
        with pytest.raises(OutageError, match=f"join the group {real.topic}"):
            reader.poll(0)
