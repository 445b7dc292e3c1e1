"""Status and metrics tell a quiet feed from a dead consumer, a dead worker or a lost server."""

import time
from threading import Event

import pytest
from prometheus_client import CollectorRegistry

from scripts.servers.process import wait_until
from stream_lism.baskets.packing import from_rows
from stream_lism.model.errors import DamageError, OutageError
from stream_lism.service import heartbeat, role
from stream_lism.service.embedded import Embedded
from stream_lism.service.publisher import Publisher
from stream_lism.service.refitter import Refitter
from stream_lism.service.runner import RoleRunner
from stream_lism.service.status_metrics import StatusCollector
from stream_lism.service.worker import Worker
from stream_lism.settings.loading import Settings
from stream_lism.storage.redis import status as status_module
from stream_lism.storage.redis.connection import RedisFull
from stream_lism.storage.redis.heartbeats import AWAY_SECONDS
from stream_lism.storage.redis.snapshot.lease import Lease, LeaseLost
from tests.service.harness import Service, intents

pytestmark = pytest.mark.usefixtures("quick_heartbeats")


def until(service, condition):
    """The first status that a client sees meet the condition."""
    seen = []

    def met():
        seen.append(service.client.status())
        return condition(seen[-1])

    try:
        wait_until(met, "the status", 60)
    finally:
        print(seen[-1])
    return seen[-1]


def metric(service, name, **labels):
    registry = CollectorRegistry()
    registry.register(StatusCollector(service.store))
    return registry.get_sample_value(name, labels)


def worker_of(service):
    return service.worker(worker={"interval_seconds": 0.05})


def test_a_feed_with_nothing_to_count_is_quiet_and_well(fake, monkeypatch):
    fake.send(*intents(200))
    with RoleRunner([fake.consumer(), worker_of(fake)]):
        status = until(fake, lambda own: own.snapshot and not own.warnings)
        assert status.state == "live"
        monkeypatch.setattr(status_module, "_RATE_HOLDS_SECONDS", 0)
        status = until(fake, lambda own: own.state == "quiet")
        assert (status.consumer.state, status.worker.state, status.kafka.state) == ("up",) * 3
        assert (status.warnings, status.lag) == ((), 0)
        assert [metric(fake, "lism_up", part=part) for part in ("consumer", "worker")] == [1, 1]


def test_a_stopped_consumer_is_named_and_its_backlog_shows(fake):
    fake.send(*intents(200))
    with RoleRunner([worker_of(fake)]):
        assert "no consumer has been started" in until(fake, lambda own: own.lag == 200).warnings
        with RoleRunner([fake.consumer()]):
            until(fake, lambda own: own.baskets == 200)
            stopped = time.time()
        fake.send(*intents(30))
        status = until(fake, lambda own: own.lag == 30)
        assert (status.state, status.consumer.state, status.worker.state) == ("down", "away", "up")
        assert stopped <= status.consumer.since <= time.time()
        assert status.warnings[0].startswith("no consumer is running (since 20")
        assert metric(fake, "lism_up", part="consumer") == 0
        assert metric(fake, "lism_down_since_seconds", part="consumer") == status.consumer.since
        assert metric(fake, "lism_feed_lag") == 30


def test_a_worker_that_falls_silent_is_away_since_its_last_heartbeat(fake, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(heartbeat.HeartbeatSender, "end", lambda self, *_: self._ended.set())
        with RoleRunner([worker_of(fake)]):
            until(fake, lambda own: own.worker.state == "up")
    assert fake.status().worker.state == "up"
    monkeypatch.setattr(status_module, "redis_time", lambda store: time.time() + AWAY_SECONDS + 1)
    status = fake.status()
    assert (status.state, status.worker.state) == ("down", "away")
    assert status.worker.since <= time.time()
    assert status.warnings[0].startswith("no worker is running (since 20")


def test_a_step_that_takes_long_is_no_death_but_one_that_never_ends_is_told(fake, monkeypatch):
    worker = worker_of(fake)
    monkeypatch.setattr(worker, "step", worker._stop.wait)
    with RoleRunner([worker]):
        until(fake, lambda own: own.worker.state == "up")
        monkeypatch.setattr(role, "STUCK_SECONDS", 0)
        assert "one step has taken" in until(fake, lambda own: own.worker.problem).worker.problem


def test_kafka_is_away_and_comes_back(fake, monkeypatch):
    def away(*_):
        raise OutageError("no broker answers")

    with RoleRunner([fake.consumer(), worker_of(fake)]):
        until(fake, lambda own: own.state == "quiet")
        with monkeypatch.context() as outage:
            outage.setattr(fake.broker, "describe", away)
            status = until(fake, lambda own: own.kafka.state == "away")
            assert (status.state, status.kafka.problem) == ("down", "no broker answers")
            assert status.warnings[0].startswith("Kafka is away (since 20")
            assert metric(fake, "lism_up", part="kafka") == 0
        until(fake, lambda own: own.state == "quiet")


def test_the_error_that_ended_the_last_consumer_is_told(fake, monkeypatch):
    def damaged():
        raise DamageError("a block is missing")

    consumer = fake.consumer()
    monkeypatch.setattr(consumer, "step", damaged)
    with pytest.raises(DamageError):
        consumer.run()
    assert fake.status().warnings[0].endswith("The last one failed: a block is missing")
    fake.consume()
    assert fake.status().warnings == ()
    assert fake.store.redis.hlen(fake.store.keys.roles) == 1


def test_a_partition_that_some_other_program_holds_shows_as_lag_and_a_warning():
    service = Service(partitions=2)
    service.send(*intents(10), partition=0)
    service.send(*intents(7), partition=1)
    service.broker.group_reader({service.topic: 0}, service.topic, "somebody else")
    with RoleRunner([service.consumer(), worker_of(service)]):
        status = until(service, lambda own: own.uncounted_partitions == (0,) and own.baskets)
        assert (status.state, status.baskets, status.lag) == ("down", 7, 10)
        assert status.warnings[0].startswith("no consumer is counting partition 0.")
        assert metric(service, "lism_uncounted_partitions") == 1


def test_runs_that_were_meant_to_end_are_no_trouble(fake):
    assert fake.status().state == "unknown"
    fake.send(*intents(200))
    fake.consume()
    fake.work()
    assert (fake.status().state, fake.status().warnings) == ("finished", ())


@pytest.mark.slow
def test_an_embedded_run_keeps_its_lease_however_starved(monkeypatch):

    def slow_start(*arguments, start=Publisher.__init__):
        time.sleep(1.1)
        start(*arguments)

    monkeypatch.setattr(Lease, "_keep_renewing", lambda self: None)
    monkeypatch.setattr(Publisher, "__init__", slow_start)
    monkeypatch.setattr(role.log, "warning", lambda *said: pytest.fail(str(said)))
    embedded = Embedded(Settings.model_validate({"worker": {"lease_seconds": 1}}))
    embedded.stream(from_rows([own["items"] for own in intents(200)]), lambda _: None, Event())
    status = status_module.read_status(embedded.store)
    assert (status.snapshot.baskets, status.state, status.warnings) == (200, "finished", ())


def test_a_model_that_cannot_be_stored_is_a_warning(fake, monkeypatch):
    def full(*_):
        raise RedisFull("Redis is full")

    monkeypatch.setattr(Worker, "_refit", full)
    fake.send(*intents(200))
    fake.consume()
    with RoleRunner([worker_of(fake)]):
        until(fake, lambda own: "suggestions keep their last model: Redis is full" in own.warnings)


def test_a_refit_that_outlasts_its_workers_lease_is_no_failure(caplog):
    def late():
        raise LeaseLost

    refitter = Refitter()
    refitter.submit(late)
    refitter.resume()
    refitter.finish()
    assert (refitter.problem, caplog.text) == ("", "")
