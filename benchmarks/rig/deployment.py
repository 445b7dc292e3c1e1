"""stream-lism as an operator runs it: the real commands, on a Redis that starts empty."""

import json
import subprocess
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
import redis

from benchmarks.harness import ROOT, STREAM_LISM, Cost, environment, time_command
from benchmarks.rig import fingerprint
from scripts.servers.kafka import Kafka
from scripts.servers.process import wait_until
from scripts.servers.redis import Redis
from stream_lism import Client
from stream_lism.counts.pairs import Counts
from stream_lism.settings.servers import RedisSettings
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.redis.connection import open_store
from stream_lism.storage.redis.ledger.reader import read_window
from stream_lism.storage.redis.snapshot.tables import read_info


class Deployment:
    """Settings are the defaults, but for the places and names, and whatever `settings` adds."""

    def __init__(self, kafka: Kafka, topic: str, url: str, settings: Mapping[str, str]) -> None:
        name = uuid.uuid4().hex[:8]
        self.url = url
        self.output_topic = f"itemsets-{name}"
        self.redis = redis.Redis.from_url(url)
        self.client = Client(url)
        self.store = open_store(RedisSettings(url=url))
        self.env = {
            "LISM_KAFKA__BOOTSTRAP_SERVERS": kafka.address,
            "LISM_KAFKA__INPUT_TOPIC": topic,
            "LISM_KAFKA__OUTPUT_TOPIC": self.output_topic,
            "LISM_KAFKA__DEAD_LETTER_TOPIC": f"dead-{name}",
            "LISM_KAFKA__GROUP_ID": f"group-{name}",
            "LISM_REDIS__URL": url,
            **settings,
        }

    def run(self, *arguments: str | Path) -> Cost:
        """The cost of one of our commands, Redis's CPU included."""
        return self.time([*STREAM_LISM, *arguments])

    def time(self, command: Sequence[str | Path]) -> Cost:
        before = self.redis_cpu()
        cost = time_command(command, self.env)
        return replace(cost, cpu=cost.cpu + self.redis_cpu() - before)

    def catch_up(self, *arguments: str | Path) -> Cost:
        return self.run("consume", "--until-caught-up", *arguments)

    @contextmanager
    def running(self, role: str) -> Iterator[psutil.Process]:
        """A consumer or a worker in the background, which must still be alive at the end."""
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen(
                [*STREAM_LISM, role], cwd=ROOT, env=environment(self.env), stdout=log, stderr=log
            )
            try:
                yield psutil.Process(process.pid)
            finally:
                status = process.poll()
                process.kill()
                process.wait()
                if status is not None:
                    log.seek(0)
                    raise RuntimeError(f"{role} exited {status}:\n{log.read()[-3000:]}")

    def status(self) -> dict[str, Any]:
        return dict(json.loads(self.run("status", "--json").output))

    def counts(self) -> Counts:
        return read_window(self.store, WindowSettings()).everything

    def fingerprint(self) -> fingerprint.Fingerprint:
        return fingerprint.of_counts(self.counts())

    def wait_for_snapshot(self, baskets: int, seconds: float = 180) -> None:
        """Until the worker has published what it found in at least this many baskets."""

        def published() -> bool:
            info = read_info(self.store)
            return info is not None and info.baskets >= baskets

        wait_until(published, f"a snapshot of {baskets} baskets", seconds)

    def redis_figure(self, name: str) -> float:
        return float(self.redis.info()[name])

    def redis_cpu(self) -> float:
        """Redis's CPU so far, with the children that rewrite its append-only file."""
        wait_until(lambda: not self.redis_figure("aof_rewrite_in_progress"), "Redis's rewrite")
        used = self.redis.info("cpu")
        parts = ("sys", "user", "sys_children", "user_children")
        return float(sum(used[f"used_cpu_{part}"] for part in parts))


@contextmanager
def deployment(kafka: Kafka, topic: str, **settings: str) -> Iterator[Deployment]:
    with tempfile.TemporaryDirectory() as folder, Redis(Path(folder)) as server:
        yield Deployment(kafka, topic, server.url, settings)
