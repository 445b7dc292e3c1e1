"""Stopping, watching and outages, as an operator meets them."""

from contextlib import closing

import pytest

from scripts.servers.kafka import Kafka
from stream_lism.storage.redis.snapshot.worker_notes import read_worker_notes
from tests.chaos.proxy import Proxy, Trap
from tests.end_to_end.deployment import Deployment
from tests.end_to_end.oracle import check_counts, check_output


def start_both(deployment, shop):
    """A consumer and a worker that have dealt with some baskets."""
    deployment.create_input()
    deployment.send(shop.messages(2_000))
    services = [deployment.start("consume"), deployment.start("worker")]
    check_output(deployment, 2_000)
    deployment.until(lambda: all(own.is_ready() for own in services), "both to be ready")
    return services


def pauses(service):
    return [line for line in service.logged("warning", "error") if line.startswith("paused")]


def test_sigterm_writes_what_was_polled_and_exits_0(deployment, shop):
    deployment.create_input()
    deployment.send(shop.messages(50))
    consumer = deployment.start("consume", settings={"consumer.flush_seconds": 3_600})
    # The lag is set after a poll, and these few baskets all come in one.
    deployment.until(lambda: consumer.metric("lism_lag") == 50, "the baskets to be polled")
    assert deployment.status().baskets == 0
    deployment.stop(consumer)
    check_counts(deployment, shop.tally)

    worker = deployment.start("worker", settings={"worker.lease_seconds": 3_600})
    deployment.until_mined(50)
    deployment.stop(worker)
    assert not deployment.store.redis.exists(deployment.store.keys.lease)


def test_each_role_serves_its_metrics(deployment, shop):
    consumer, worker = start_both(deployment, shop)
    deployment.send([(None, b"not a basket")])
    deployment.until(lambda: consumer.metric("lism_rejected_total") == 1, "the reject")
    deployment.until(lambda: consumer.metric("lism_lag") == 0, "no lag")
    deployment.until(lambda: worker.metric("lism_snapshot_age_seconds"), "the snapshot's age")
    assert consumer.metric("lism_baskets_total") == 2_000
    assert consumer.metric("lism_store_bytes") > 0
    assert consumer.metric('lism_stage_seconds_count{stage="write"}') > 0
    assert worker.metric('lism_stage_seconds_count{stage="mine"}') > 0
    assert worker.metric("lism_worker_active") == 1
    assert (
        worker.metric('lism_up{part="consumer"}') == consumer.metric('lism_up{part="kafka"}') == 1
    )
    assert consumer.get("/nothing")[0] == 404


@pytest.mark.parametrize("away", ["Redis", "Kafka"])
def test_an_outage_pauses_with_one_log_line(away, request, stack, own_redis, shop, tmp_path):
    server = own_redis if away == "Redis" else stack.enter_context(Kafka(tmp_path / "kafka"))
    kafka_address = server.address if away == "Kafka" else request.getfixturevalue("kafka_address")
    deployment = stack.enter_context(Deployment(tmp_path, kafka_address, own_redis.url))
    services = start_both(deployment, shop)

    server.kill()
    deployment.until(lambda: all(own.get("/readyz")[0] == 503 for own in services), "the pause")
    assert all(own.get("/livez")[0] == 200 for own in services)
    if away == "Kafka":
        deployment.until(
            lambda: deployment.status().kafka.state == "away", "the heartbeats to tell"
        )
    server.start()
    deployment.send(shop.messages(2_000))
    check_output(deployment, 4_000)
    check_counts(deployment, shop.tally)
    for service in services:
        deployment.until(lambda own=service: "working again" in own.log, "the end of the pause")
        [line] = pauses(service)
        assert away in line
        assert service.is_ready()


def test_an_evicting_redis_is_refused(deploy, own_redis):
    own_redis.command("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    deployment = deploy(own_redis.url)
    for process in [deployment.launch("consume"), deployment.launch("worker")]:
        assert process.wait() == 1
        assert "maxmemory-policy" in process.log


def test_a_full_redis_pauses_loses_nothing_and_resumes(deploy, own_redis, shop):
    deployment = deploy(own_redis.url)
    consumer, _ = start_both(deployment, shop)

    def refusals():
        errors = deployment.store.redis.info("errorstats")
        return errors.get("errorstat_OOM", {"count": 0})["count"]

    own_redis.command("CONFIG", "SET", "maxmemory", 1)
    deployment.send(shop.messages(2_000))
    deployment.until(lambda: refusals() >= 4, "several attempts to write")
    assert deployment.status().baskets == 2_000
    assert deployment.rows("itemsets")
    [line] = pauses(consumer)
    assert "Redis is full" in line
    assert not consumer.is_ready()

    own_redis.command("CONFIG", "SET", "maxmemory", 0)
    check_output(deployment, 4_000)
    check_counts(deployment, shop.tally)


def test_a_snapshot_that_does_not_fit_shows_in_status_and_metrics(deploy, own_redis, stack, shop):
    deployment, trap = deploy(own_redis.url, {"worker.lease_seconds": 600}), Trap()
    proxy = stack.enter_context(closing(Proxy(own_redis.port, trap)))
    deployment.create_input()
    deployment.send(shop.messages(2_000))
    deployment.run("consume", "--until-caught-up")
    worker = deployment.start("worker", settings={"redis.url": proxy.url})
    deployment.until(lambda: read_worker_notes(deployment.store).source, "all its writes to end")

    trap.set((b"HSET", b"{snapshot}:staged"))
    deployment.send(shop.messages(2_000))
    deployment.run("consume", "--until-caught-up")
    held = deployment.until(lambda: trap.held, "the next snapshot")
    own_redis.command("CONFIG", "SET", "maxmemory", 1)
    held.release()

    deployment.until(lambda: "does not fit" in deployment.status().worker.problem, "the report")
    status = deployment.status()
    assert (status.state, status.snapshot.baskets) == ("down", 2_000)
    assert len([text for text in status.warnings if "the snapshot does not fit" in text]) == 1
    assert worker.metric("lism_failed_recomputes_total") >= 1
    assert worker.metric("lism_snapshot_age_seconds") >= status.snapshot_age_seconds > 0
    assert worker.metric('lism_up{part="worker"}') == 0

    own_redis.command("CONFIG", "SET", "maxmemory", 0)
    deployment.until_mined(4_000)
    deployment.until(lambda: not deployment.status().warnings, "the warnings to end")
