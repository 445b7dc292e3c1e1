"""Old, restricted and full Redis servers."""

from contextlib import closing

import pytest
from prometheus_client import CollectorRegistry

from scripts.servers.process import HOST, free_port
from scripts.servers.redis import Redis
from stream_lism.model.errors import OutageError, SettingsError
from stream_lism.service.status_metrics import StatusCollector
from stream_lism.settings.servers import RedisSettings
from stream_lism.storage.redis.connection import open_store, redis_errors
from stream_lism.storage.redis.heartbeats import read_heartbeats
from tests.chaos.proxy import Proxy, Trap
from tests.service.harness import Service, intents

pytestmark = pytest.mark.slow


@pytest.fixture
def server(tmp_path):
    with Redis(tmp_path) as started:
        yield started


def service_on(url):
    return Service(store=open_store(RedisSettings(url=url, timeout_seconds=30)))


def metrics_of(service):
    registry = CollectorRegistry()
    registry.register(StatusCollector(service.store))
    return {
        (own.name, *own.labels.values()): own.value
        for family in registry.collect()
        for own in family.samples
    }


@pytest.mark.parametrize("query", ["", "?protocol=2"])
def test_hello_always_names_a_version_as_redis_6_0_requires(server, query):
    trap = Trap()
    trap.set([b"*1\r\n$5\r\nHELLO\r\n"])
    with closing(Proxy(server.port, trap)) as proxy:
        store = open_store(RedisSettings(url=proxy.url + query, timeout_seconds=10))
        assert store.redis.hgetall("nothing") == {}
    assert trap.held is None


def test_a_redis_from_before_hello_is_named(tmp_path):
    with (
        Redis(tmp_path, config=['rename-command HELLO ""']) as old,
        pytest.raises(SettingsError, match=r"older than Redis 6\.0"),
        redis_errors(),
    ):
        open_store(RedisSettings(url=old.url)).redis.ping()


def test_several_addresses_must_be_a_cluster_and_one_must_answer(server):
    nowhere = f"{HOST}:{free_port()}"
    with pytest.raises(SettingsError, match="no Cluster"):
        open_store(RedisSettings(url=f"redis://{nowhere},{server.address}/0")).redis.ping()
    with pytest.raises(OutageError, match=nowhere):
        open_store(RedisSettings(url=f"redis://{nowhere},{HOST}:{free_port()}")).redis.ping()


def test_a_user_with_no_info_or_time_is_told_that_eviction_was_not_checked(server, caplog):
    server.command("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    server.command("ACL", "SETUSER", "lism", "on", ">secret", "~lism:*", "+@all", "-info", "-time")
    service = service_on(f"redis://lism:secret@{server.address}/0")
    service.send(*intents(10))
    consumer = service.consumer()
    consumer._begin()
    status = service.status()
    consumer._heartbeats.end("stopped")
    assert status.consumer.state == "up"
    assert any(text.startswith("could not check that Redis's") for text in status.warnings)
    assert "could not check" in caplog.text


def test_a_full_redis_still_takes_heartbeats(server):
    service = service_on(server.url)
    server.command("CONFIG", "SET", "maxmemory", 1)
    worker = service.worker()
    worker._begin()
    status = service.status()
    worker._heartbeats.end("stopped")
    assert (status.worker.state, status.redis_max_bytes) == ("up", 1)
    assert any("of its maxmemory" in text for text in status.warnings)
    assert [own.state for own in read_heartbeats(service.store).values()] == ["stopped"]


def test_the_metrics_account_for_all_that_the_service_stores(server):
    service = service_on(server.url)
    baskets = [
        {"items": [f"{at}-a", f"{at}-b"], "names": {f"{at}-a": f"the name of item {at} " * 4}}
        for at in range(10_000)
    ]
    service.send(*baskets, *intents(500))
    service.consume()
    service.work()
    sizes = {own[1]: size for own, size in metrics_of(service).items() if "key_bytes" in own[0]}
    assert {"block", "names", "snapshot", "manifest"} <= sizes.keys()

    def used():
        service.store.redis.client_kill_filter(_type="normal", skipme=True)
        return service.store.redis.info("memory")["used_memory"]

    before = used()
    server.command("FLUSHALL", "SYNC")
    assert sum(sizes.values()) == pytest.approx(before - used(), rel=0.2)


def test_the_metrics_say_so_when_redis_is_away():
    assert metrics_of(service_on(f"redis://{HOST}:{free_port()}")) == {("lism_up", "redis"): 0}
