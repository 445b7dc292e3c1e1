"""The alerts and the Compose file agree with the code."""

import re
from pathlib import Path

import yaml
from prometheus_client import generate_latest

from stream_lism.service import metrics
from stream_lism.service.status_metrics import export_status
from stream_lism.settings.loading import load_settings
from stream_lism.storage.redis.connection import RedisMemory
from tests.service.harness import intents

ROOT = Path(__file__).resolve().parents[2]


def test_alerts_and_docs_name_the_metrics_that_there_are(fake, monkeypatch):
    memory = RedisMemory(1, 100, "noeviction")
    monkeypatch.setattr("stream_lism.service.heartbeat.read_memory", lambda store: memory)
    fake.send(*intents(100))
    fake.consume()
    fake.work()
    worker = fake.worker()
    worker._begin()
    with export_status(fake.store):
        exported = generate_latest().decode()
    worker._heartbeats.end("stopped")
    assert metrics.BASKETS.describe()[0].name in exported
    names = set(re.findall(r"^# TYPE (lism_(?!web_)\w+(?<!_created)) ", exported, re.M))

    alerted = set(re.findall(r"lism_\w+", (ROOT / "config" / "alerts.yml").read_text()))
    assert {name.removesuffix("_sum") for name in alerted} <= names
    documented = re.findall(r"`(lism_\w+)", (ROOT / "docs" / "operations.md").read_text("utf-8"))
    assert set(documented) == names


def test_every_container_has_a_memory_limit_and_ours_read_the_mounted_settings():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert all("mem_limit" in own for own in services.values())
    assert "--maxmemory " in services["redis"]["command"]
    for own in (own for own in services.values() if "build" in own and "profiles" not in own):
        [(folder, mounted)] = [
            re.fullmatch(r"\$\{\w+:-(.*)\}:(.*):ro", text).groups() for text in own["volumes"]
        ]
        assert own["read_only"] and own["working_dir"] == mounted
        load_settings(ROOT / folder / own["command"][own["command"].index("--config") + 1])
