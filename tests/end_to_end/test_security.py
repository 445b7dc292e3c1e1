"""TLS and passwords on both servers: what works, what fails at start, and what is never shown."""

from types import SimpleNamespace

import pytest

from scripts.servers.certificates import make_certificates
from scripts.servers.kafka import Kafka
from scripts.servers.process import HOST, free_port
from scripts.servers.redis import Redis
from tests.end_to_end.deployment import Deployment
from tests.end_to_end.scenario import run_scenario

# Every password here, right or wrong, holds this.
SECRET = "s3cr3t"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    tls = make_certificates(folder / "tls")
    with (
        Kafka(folder / "kafka", tls=tls, users={"lism": f"kafka-{SECRET}"}) as kafka,
        Redis(folder / "redis", tls=tls, users={"lism": f"redis-{SECRET}"}) as redis,
    ):
        yield SimpleNamespace(
            kafka=kafka, redis=redis, tls=tls, stranger=make_certificates(folder / "stranger")
        )


@pytest.fixture
def deployment(tmp_path, secured):
    settings = {
        "kafka.bootstrap_servers": secured.kafka.address,
        "kafka.security_protocol": "SASL_SSL",
        "kafka.sasl_mechanism": "SCRAM-SHA-512",
        "kafka.username": "lism",
        "kafka.password": f"kafka-{SECRET}",
        "kafka.ca_file": secured.tls.authority,
        "redis.url": f"rediss://lism:redis-{SECRET}@{secured.redis.address}/0",
        "redis.ca_file": secured.tls.authority,
        "monitoring.log_level": "debug",
    }
    with Deployment(tmp_path, secured.kafka.internal_address, secured.redis.url, settings) as made:
        yield made
    for process in made.processes:
        assert SECRET not in process.log + process.output


def test_tls_and_authentication_on_both_servers(deployment, shop, tmp_path):
    run_scenario(deployment, shop.write(tmp_path / "shop.jsonl", 4_000), shop.tally)


def test_a_wrong_setting_fails_at_start_and_is_named(deployment, secured):
    nowhere, redis = f"{HOST}:{free_port()}", secured.redis.address
    wrong = f"wrong-{SECRET}"
    no_tls = {"kafka.security_protocol": "SASL_PLAINTEXT", "kafka.ca_file": ""}
    # Those that wait for a server come first, and all run at once.
    mistakes = [
        ("kafka.bootstrap_servers", {"kafka.bootstrap_servers": nowhere}),
        ("kafka.security_protocol", no_tls),
        ("redis.url", {"redis.url": f"rediss://lism:{wrong}@{nowhere}/0"}),
        ("redis.url", {"redis.url": f"redis://lism:{wrong}@{redis}/0", "redis.ca_file": ""}),
        ("kafka.password", {"kafka.password": wrong}),
        ("kafka.password", {"kafka.password": wrong, "kafka.sasl_mechanism": "PLAIN"}),
        ("kafka.ca_file", {"kafka.ca_file": secured.stranger.authority}),
        ("password in redis.url", {"redis.url": f"rediss://lism:{wrong}@{redis}/0"}),
        ("password in redis.url", {"redis.url": f"rediss://{redis}/0"}),
        ("redis.password", {"redis.url": f"rediss://lism:{wrong}/more@{redis}/0"}),
        ("redis.ca_file", {"redis.ca_file": secured.stranger.authority}),
    ]
    attempts = [
        (named, deployment.launch(("consume", "worker")[at % 2], settings=settings))
        for at, (named, settings) in enumerate(mistakes)
    ]
    status = deployment.launch("status", settings={"kafka.password": wrong})
    for named, process in attempts:
        assert process.wait() == 1, process.log
        assert "Traceback" not in process.log, process.log
        assert named in process.log.partition("Error: ")[2], process.log
    assert status.wait() == 0
    assert "kafka.password" in status.log
