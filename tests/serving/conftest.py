import json
import re
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from scripts.servers.redis_groups import Cluster
from stream_lism.cli.app import main
from stream_lism.settings.servers import RedisSettings
from stream_lism.store.connection import memory_store, open_store
from tests.serving.shop import ROWS, TOKEN, consume, publish, write_jsonl


@contextmanager
def leased(store):
    """The store with the lease taken. Afterwards, no staged key may be left to stay for ever."""
    store.redis.set(store.keys.lease, TOKEN)
    try:
        yield store
        staged = store.redis.scan_iter(store.keys.staged("*", "*"), count=10_000)
        assert [key for key in staged if store.redis.ttl(key) == -1] == []
    finally:
        for key in list(store.redis.scan_iter(f"{store.keys.prefix}:*", count=10_000)):
            store.redis.unlink(key)
        store.redis.close()


@pytest.fixture(scope="session")
def cluster_url(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster.url


@pytest.fixture(params=["fake", "redis", "cluster"])
def store(request, unique_name):
    if request.param == "fake":
        opened = memory_store()
    else:
        url = request.getfixturevalue(f"{request.param}_url")
        opened = open_store(RedisSettings(url=url, prefix=unique_name))
    with leased(opened):
        yield opened


@pytest.fixture
def service(redis_url, unique_name, monkeypatch):
    """An empty store on the real Redis, which the environment points at."""
    monkeypatch.setenv("LISM_REDIS__URL", redis_url)
    monkeypatch.setenv("LISM_REDIS__PREFIX", unique_name)
    for topic in ("INPUT", "OUTPUT"):
        monkeypatch.setenv(f"LISM_KAFKA__{topic}_TOPIC", f"{unique_name}-{topic}")
    with leased(open_store(RedisSettings(url=redis_url, prefix=unique_name))) as opened:
        yield opened


@pytest.fixture
def running(service):
    """`service`, once it has counted the shop and published it."""
    consume(service, [{"items": row} for row in ROWS])
    publish(service)
    return service


@pytest.fixture(scope="session")
def shop_file(tmp_path_factory):
    return str(write_jsonl(tmp_path_factory.mktemp("shop") / "baskets.jsonl"))


@pytest.fixture
def run(capsys):
    """Runs a command in this process. With --json, `rows` holds its output."""

    def command(*arguments, code=0):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert ended.value.code == code, err
        rows = [json.loads(line) for line in out.splitlines()] if "--json" in arguments else None
        return SimpleNamespace(out=re.sub(r"\x1b\[[\d;]*m", "", out), err=err, rows=rows)

    return command
