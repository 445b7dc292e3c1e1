"""A deployment refuses, or stays apart from, another's cluster, group and output topic."""

import re

import pytest

from scripts.servers.process import wait_until
from stream_lism.model.errors import SettingsError
from stream_lism.service.runner import RoleRunner
from stream_lism.storage.kafka.broker import Message
from stream_lism.storage.redis.connection import Store, memory_store
from tests.service.harness import Service, intents

pytestmark = pytest.mark.usefixtures("quick_heartbeats")


@pytest.fixture
def neighbour(service):
    """A deployment with the same settings but for its prefix."""
    store = Store(lambda: service.store.redis, f"{service.topic}-other", service.store.in_process)
    yield (other := Service(service.broker, store, service.topic))
    for key in other.redis_keys():
        store.redis.unlink(key)


def taking_over(service, refusal):
    [named] = re.findall(r'kafka.take_over_from = "(.+?)"', str(refusal.value))
    return service.sections["kafka"] | {"take_over_from": named}


def test_two_prefixes_with_one_group_each_count_everything(service, neighbour):
    service.broker.ensure(service.topic, 4)
    service.send(*intents(100))
    with RoleRunner([service.consumer()]):
        wait_until(lambda: service.status().baskets == 100, "the first to count", 60)
        with RoleRunner([neighbour.consumer()]):
            service.send(*intents(100))
            for own in (service, neighbour):
                wait_until(lambda own=own: own.status().baskets == 200, "each to count all", 60)
            assert len(service.broker.members(service.topic)) == 1, "the older keeps its group"


def test_of_two_that_meet_in_a_group_the_younger_leaves_although_it_came_first():
    older = Service(partitions=2)
    younger = Service(older.broker, memory_store("test"), partitions=2)
    older.send(*intents(10))
    older.consume()
    with RoleRunner([younger.consumer()]):
        wait_until(lambda: younger.status().baskets == 10, "the younger to count", 60)
        with RoleRunner([older.consumer()]):
            wait_until(lambda: len(older.broker.groups) == 2, "one to leave", 60)
            older.send(*intents(10))
            for own in (older, younger):
                wait_until(lambda own=own: own.status().baskets == 20, "each to count all", 60)


def test_a_deployment_with_no_id_yet_keeps_its_group_and_its_place(fake):
    fake.send(*intents(10))
    fake.consume()
    fake.store.redis.delete(fake.store.keys.deployment, fake.store.keys.roles)
    fake.broker.group_reader({fake.topic: 0}, fake.topic, "stream-lism")
    consumer = fake.consumer()
    consumer.start()
    assert consumer.ownership.group == fake.topic
    fake.broker.groups[fake.topic].clear()
    fake.send(*intents(5))
    fake.consume()
    assert fake.status().baskets == 15


def test_a_second_cluster_is_refused_until_the_feed_is_said_to_have_moved(fake):
    second = Service(store=fake.store)
    fake.send(*intents(10))
    second.send(*intents(4))
    fake.consume()
    with pytest.raises(SettingsError, match=r"kafka\.bootstrap_servers names the") as refusal:
        second.consume()
    assert (fake.status().baskets, fake.status().warnings) == (10, ())

    second.consume(kafka=taking_over(second, refusal))
    assert fake.status().baskets == 14
    with pytest.raises(SettingsError, match="Kafka cluster"):
        fake.consume()


def test_a_second_deployment_is_refused_the_output_topic_and_disturbs_nothing(service, neighbour):
    service.send(*intents(200))
    service.consume()
    neighbour.consume()
    service.work()
    first, before = service.worker(), len(service.records("output_topic"))
    first.step()
    with pytest.raises(SettingsError, match="belongs to another deployment") as refusal:
        neighbour.work()
    assert service.topics["output_topic"] in str(refusal.value)
    assert len(service.records("output_topic")) == before

    service.send(*intents(50))
    service.consume()
    first.step()  # It would raise, had it been fenced off.
    first.close()
    assert service.published().info.baskets == 250

    neighbour.work(kafka=taking_over(neighbour, refusal))
    assert service.published().info.baskets == 200
    with pytest.raises(SettingsError, match="belongs to another deployment"):
        service.work()


def test_the_same_settings_on_another_redis_are_refused_only_while_the_first_runs(fake):
    twin = Service(fake.broker, memory_store("test"))
    fake.send(*intents(200))
    fake.consume()
    twin.consume()
    fake.work()
    consumer = fake.consumer()
    consumer.step()
    with pytest.raises(SettingsError, match="in another Redis"):
        twin.work()
    consumer.close()
    twin.work()
    assert twin.published().info.version == 2


def test_an_output_topic_that_names_no_owner_is_taken_on(fake):
    fake.send(*intents(200))
    fake.consume()
    fake.work()
    unnamed = [Message(own.key, own.value) for own in fake.records("output_topic")]
    fake.broker.delete(topic := fake.topics["output_topic"])
    fake.broker.ensure(topic)
    fake.broker.writer().send(topic, unnamed)
    other = Service(fake.broker, memory_store("other"))
    other.consume()
    other.work()
    assert other.published().info.version == 2
