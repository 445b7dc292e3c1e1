from contextlib import suppress

import pytest
from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import KafkaError

from stream_lism.broker.kafka import KafkaBroker
from stream_lism.settings.servers import KafkaSettings, RedisSettings
from stream_lism.store.connection import open_store
from tests.core.service import Service


@pytest.fixture(params=["fakes", "real"])
def service(request, unique_name):
    """The same tests run on the in-process stand-ins and on Kafka and Redis."""
    if request.param == "fakes":
        made = Service(name=unique_name)
        made.delete_topic = lambda topic: made.broker.delete(topic)
        made.expire = lambda before: made.broker.expire(made.topic, 0, before)
        yield made
        assert_no_stray_keys(made)
    else:
        yield from on_real_servers(request, unique_name)


@pytest.fixture
def fake():
    made = Service()
    yield made
    assert_no_stray_keys(made)


def on_real_servers(request, name):
    address, url = request.getfixturevalue("kafka_address"), request.getfixturevalue("redis_url")
    broker = KafkaBroker(KafkaSettings(bootstrap_servers=address))
    made = Service(broker, open_store(RedisSettings(url=url, prefix=name)), name)
    admin = KafkaAdminClient(bootstrap_servers=address)

    def delete_topic(topic):
        admin.delete_topics([topic])
        while broker.describe(topic):
            pass

    made.delete_topic = delete_topic
    made.expire = lambda before: admin.delete_records({TopicPartition(made.topic, 0): before})
    yield made
    try:
        assert_no_stray_keys(made)
    finally:
        for key in made.redis_keys():
            made.store.redis.unlink(key)
        with suppress(KafkaError):
            admin.delete_topics(list(made.topics.values()), raise_errors=False)
        admin.close()
        broker.close()


def assert_no_stray_keys(service):
    """Every block is in a manifest, or in the set from which the next write removes it."""
    redis, owned = service.store.redis, set()
    for key in service.redis_keys():
        if key.endswith(":manifest"):
            owned |= {key.removesuffix("manifest") + name.decode() for name in redis.hkeys(key)}
        if key.endswith(":unlisted"):
            owned |= {member.decode() for member in redis.smembers(key)}
    assert {key for key in service.redis_keys() if ":block:" in key} <= owned
