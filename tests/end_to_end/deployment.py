"""Real `stream-lism` processes that share their settings, and what an operator sees of them."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import UnknownTopicOrPartitionError

from scripts.servers.process import HOST, free_port
from stream_lism.model.errors import OutageError
from stream_lism.settings.servers import RedisSettings
from stream_lism.storage.redis.connection import open_store, redis_errors
from stream_lism.storage.redis.ledger.manifests import read_manifests
from stream_lism.storage.redis.status import read_status

ROOT = Path(__file__).resolve().parents[2]
# Only a test that fails ever waits this long.
PATIENCE_SECONDS = 180
SESSION_SECONDS = LEASE_SECONDS = 2

_QUICK = {
    "kafka.session_timeout_seconds": SESSION_SECONDS,
    "worker.lease_seconds": LEASE_SECONDS,
    "worker.interval_seconds": 0.3,
}
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}


class Process:
    """One command. Its two outputs go to files, so that it never blocks on a pipe."""

    def __init__(self, command, settings, stem):
        self.name, self.port = stem.name, free_port()
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".log")
        variables = {
            "LISM_" + name.upper().replace(".", "__"): str(value)
            for name, value in (settings | {"monitoring.port": self.port}).items()
        }
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("LISM_")}
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self._child = subprocess.Popen(
                command,
                cwd=ROOT,
                env=inherited | _ONE_THREAD | variables,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )

    @property
    def exit_code(self):
        return self._child.poll()

    @property
    def output(self):
        return self._out.read_text()

    @property
    def log(self):
        return self._err.read_text()

    def rows(self):
        assert self.wait() == 0, self.log
        return [json.loads(line) for line in self.output.splitlines()]

    def logged(self, *levels):
        entries = map(json.loads, self.log.split("\n")[:-1])
        return [entry["message"] for entry in entries if entry["level"] in levels]

    def get(self, path):
        """The status and text of a monitoring page; no status until the port is open."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://{HOST}:{self.port}{path}", timeout=30) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, ""
        except OSError:
            return None, ""

    def is_ready(self):
        return self.get("/readyz")[0] == 200

    def metric(self, name):
        lines = self.get("/metrics")[1].splitlines()
        return next((float(own.split()[-1]) for own in lines if own.startswith(f"{name} ")), None)

    def wait(self):
        return self._child.wait(PATIENCE_SECONDS)

    def terminate(self):
        self._child.terminate()
        return self.wait()

    def kill(self):
        self._child.kill()
        self.wait()

    def freeze(self):
        self._child.send_signal(signal.SIGSTOP)

    def wake(self):
        self._child.send_signal(signal.SIGCONT)


class Deployment(ExitStack):
    """Fresh topics, a group and a key prefix. Leaving it ends its processes and deletes them all.

    `kafka_address` takes plain connections, for the test's own clients. `settings`, by their dotted
    names, may send the processes elsewhere.
    """

    def __init__(self, folder, kafka_address, redis_url, settings=None):
        super().__init__()
        self.folder, self.brokers = folder, kafka_address.split(",")
        self.name = f"test-{uuid.uuid4().hex[:12]}"
        self.input, self.output, self.dead = (f"{self.name}.{own}" for own in ("in", "out", "dead"))
        self.settings = {
            **_QUICK,
            "kafka.bootstrap_servers": kafka_address,
            "kafka.input_topic": self.input,
            "kafka.output_topic": self.output,
            "kafka.dead_letter_topic": self.dead,
            "kafka.group_id": self.name,
            "redis.url": redis_url,
            "redis.prefix": self.name,
            **(settings or {}),
        }
        self.store = open_store(RedisSettings(url=redis_url, prefix=self.name))
        self.processes = []
        self.services = []
        self.callback(self._clean_up)

    def launch(self, *arguments, settings=None, module="stream_lism"):
        stem = self.folder / f"{self.name}-{len(self.processes)}-{arguments[0]}"
        command = [sys.executable, "-m", module, *map(str, arguments)]
        process = Process(command, self.settings | (settings or {}), stem)
        self.processes.append(process)
        return process

    def start(self, *arguments, **options):
        """A service: `until` fails if it exits unasked."""
        self.services.append(process := self.launch(*arguments, **options))
        return process

    def stop(self, *services):
        for service in services:
            self.services.remove(service)
            assert service.terminate() == 0, service.log

    def run(self, *arguments, **options):
        process = self.launch(*arguments, **options)
        assert process.wait() == 0, process.log
        return process

    def rows(self, *arguments):
        return self.launch(*arguments, "--json").rows()

    def until(self, condition, what):
        """The condition's first true value. Redis may be away meanwhile."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            self.watch()
            with suppress(OutageError), redis_errors():
                if value := condition():
                    return value
            if time.monotonic() > deadline:
                logs = "".join(f"\n{own.name}:\n{own.log[-1500:]}" for own in self.services)
                raise AssertionError(f"gave up waiting for {what}{logs}")
            time.sleep(0.05)

    def watch(self):
        for service in self.services:
            assert service.exit_code is None, f"{service.name} exited:\n{service.log[-3000:]}"

    def status(self):
        return read_status(self.store)

    def offsets(self):
        return {own.partition: own.progress.offset for own in read_manifests(self.store)}

    def until_counted(self, baskets):
        self.until(lambda: self.status().baskets >= baskets, f"{baskets} baskets to be counted")

    def until_mined(self, baskets):
        def mined():
            info = self.status().snapshot
            return info and info.baskets == baskets and info

        return self.until(mined, f"a snapshot of {baskets} baskets")

    @cached_property
    def admin(self):
        return self.enter_context(closing(self.new_admin()))

    def new_admin(self):
        return KafkaAdminClient(bootstrap_servers=self.brokers)

    def create_input(self, partitions=4):
        self.admin.create_topics({self.input: {"num_partitions": partitions}})
        self.admin.wait_for_topics([self.input], timeout_ms=PATIENCE_SECONDS * 1000)

    @contextmanager
    def producer(self, **options):
        options |= {"allow_auto_create_topics": False, "metrics_enabled": False}
        with closing(KafkaProducer(bootstrap_servers=self.brokers, **options)) as producer:
            yield producer

    def send(self, messages, producer=None, partition=None):
        """Send keys and values to the input topic, and wait until Kafka has them."""
        with ExitStack() as stack:
            producer = producer or stack.enter_context(self.producer(linger_ms=20))
            receipts = [
                producer.send(self.input, value, key, partition=partition)
                for key, value in messages
            ]
            producer.flush(PATIENCE_SECONDS)
            for receipt in receipts:
                receipt.get(timeout=0)

    def records(self, topic):
        """All that is committed to a topic of one partition."""
        only, records = TopicPartition(topic, 0), []
        options = {"isolation_level": "read_committed", "fetch_max_wait_ms": 20}
        with closing(KafkaConsumer(bootstrap_servers=self.brokers, **options)) as reader:
            reader.assign([only])
            reader.seek_to_beginning(only)
            end = reader.end_offsets([only])[only]
            while reader.position(only) < end:
                records += reader.poll(200).get(only, [])
        return records

    def _clean_up(self):
        for process in self.processes:
            process.kill()
        with suppress(OutageError), redis_errors():
            for key in self.store.redis.scan_iter(f"{self.name}:*", count=10_000):
                self.store.redis.unlink(key)
            self.store.redis.close()
        with closing(self.new_admin()) as admin:
            for topic in [own for own in admin.list_topics() if own.startswith(self.name)]:
                with suppress(UnknownTopicOrPartitionError):
                    admin.delete_topics([topic])
