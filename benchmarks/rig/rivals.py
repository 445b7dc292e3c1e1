"""Installs and runs the peers. Each function gives the CPU that a peer spends on a feed."""

import json
import sys
import tempfile
import venv
from functools import cache
from pathlib import Path

from benchmarks.harness import ROOT, require_equal, time_command
from benchmarks.rig.deployment import deployment
from benchmarks.rig.fingerprint import Fingerprint, of_redis_hash
from benchmarks.rig.rates import Feed
from scripts.servers.kafka import Kafka, jars_of
from scripts.servers.process import STATE, program, run

PEERS = ROOT / "benchmarks" / "peers"


def kafka_streams(kafka: Kafka, feed: Feed) -> float:
    # The program reports its own CPU, taken before it reads its counts back for the check.
    with tempfile.TemporaryDirectory() as state:
        command = [*_kafka_streams_command(), *_arguments(kafka, feed), state]
        report = json.loads(time_command(command).output)
    counted = Fingerprint(report["pairs"], report["checksum"])
    require_equal(counted, feed.expected, "Kafka Streams' counts")
    return float(report["cpu"])


def quix_streams(kafka: Kafka, feed: Feed) -> float:
    return _count_into_redis(kafka, feed, [_quix_python(), PEERS / "quix.py"])


def hincrby_loop(kafka: Kafka, feed: Feed) -> float:
    return _count_into_redis(kafka, feed, [sys.executable, PEERS / "loops.py", "hincrby"])


def idle_loop(loop: str, kafka: Kafka, feed: Feed) -> float:
    """A loop that counts nothing: `poll` or `parse`."""
    return time_command(
        [sys.executable, PEERS / "loops.py", loop, *_arguments(kafka, feed), ""]
    ).cpu


def _count_into_redis(kafka: Kafka, feed: Feed, command: list[str | Path]) -> float:
    with deployment(kafka, feed.topic) as servers:
        cost = servers.time([*command, *_arguments(kafka, feed), servers.url])
        require_equal(of_redis_hash(servers.redis), feed.expected, f"The counts of {command[1]}")
    return cost.cpu


def _arguments(kafka: Kafka, feed: Feed) -> list[str]:
    return [kafka.address, feed.topic, str(feed.baskets)]


@cache
def _kafka_streams_command() -> list[str]:
    classes = STATE / "kafka-streams"
    path = f"{jars_of(PEERS / 'streams' / 'pom.xml')}/*:{classes}"
    source = PEERS / "streams" / "PairCounts.java"
    run([program("javac", "install a JDK"), "-cp", path, "-d", classes, source])
    # Of the collectors, the parallel one spends the least CPU; a roomy heap spares it more.
    options = ["-Xms4g", "-Xmx4g", "-XX:+UseParallelGC"]
    options.append("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
    return [program("java", "install a JDK"), *options, "-cp", path, "PairCounts"]


@cache
def _quix_python() -> Path:
    """Quix Streams pins a pydantic older than ours, so it gets an environment of its own."""
    python = STATE / "quix" / "bin" / "python"
    if not python.exists():
        venv.create(STATE / "quix", with_pip=True)
    run([python, "-m", "pip", "install", "--quiet", "-r", PEERS / "quix-requirements.txt"])
    return python
