"""The worker on a real Dask cluster gives what it gives on threads."""

from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from distributed import Client

from scripts.servers.dask import DaskScheduler, DaskWorker
from scripts.servers.process import HOST, free_port
from stream_lism import OutageError
from stream_lism.mining.links import pair_statistics
from stream_lism.service import dask_executor
from stream_lism.service.dask_executor import DaskExecutor
from stream_lism.settings.servers import RedisSettings
from stream_lism.storage.redis.connection import open_store
from tests.service.chain import orders
from tests.service.harness import Service

pytestmark = pytest.mark.slow

ORDERS = [own | {"amounts": dict.fromkeys(own["items"], 1.5)} for own in orders(3_000)]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with ExitStack() as stack:
        scheduler = stack.enter_context(DaskScheduler(folder / "scheduler"))
        workers = [stack.enter_context(DaskWorker(folder / name, scheduler)) for name in "ab"]
        client = stack.enter_context(Client(scheduler.url, set_as_default=False))
        yield SimpleNamespace(url=scheduler.url, workers=workers, client=client)


@pytest.fixture
def counted(redis_url, unique_name, monkeypatch):
    """A store on real Redis, whose small ledger is cut into many tasks."""
    monkeypatch.setattr(pair_statistics, "STEPS_IN_A_TASK", 500)
    monkeypatch.setattr(dask_executor, "_LARGE_BYTES", 1_000)
    monkeypatch.setattr(dask_executor, "_PIECE_BYTES", 10_000)
    redis = {"url": redis_url, "prefix": unique_name}
    service = Service(None, open_store(RedisSettings(**redis)), unique_name, 2, redis=redis)
    service.send(*ORDERS)
    yield service
    service.store.redis.unlink(*service.redis_keys())


def results(client):
    return (
        client.itemsets(),
        client.related("tea"),
        client.substitutes("tea"),
        client.suggest(["tea"]),
    )


@pytest.fixture(scope="module")
def on_threads():
    service = Service()
    service.send(*ORDERS)
    service.consume()
    service.work()
    assert service.client.itemsets()[0].revenue
    return results(service.client)


def plugins(cluster):
    names = cluster.client.run_on_scheduler(dask_executor._plugin_names)
    return [name for name in names if name.startswith("stream-lism")]


def test_dask_workers_read_redis_themselves_and_leave_nothing(
    counted, cluster, on_threads, monkeypatch
):
    sent = []
    register = Client.register_plugin

    def noting(client, plugin, name):
        sent.append(plugin._make.func.__name__)
        return register(client, plugin, name)

    monkeypatch.setattr(Client, "register_plugin", noting)
    counted.consume()
    counted.work(worker={"scheduler": cluster.url})
    assert results(counted.client) == on_threads
    assert sent.count("_read_columns") == 1
    assert plugins(cluster) == []


def test_blocks_that_are_merged_before_dask_reads_them(counted, cluster, on_threads, monkeypatch):
    with closing(counted.consumer(consumer={"batch_size": 200, "flush_seconds": 0})) as consumer:
        consumer.start()
        counted.catch_up(consumer)
    before, use_ledger = {info.id for info in counted.blocks()}, DaskExecutor.use_ledger

    def merged_meanwhile(*arguments):
        use_ledger(*arguments)
        counted.consume()

    monkeypatch.setattr(DaskExecutor, "use_ledger", merged_meanwhile)
    counted.work(worker={"scheduler": cluster.url})
    assert before - {info.id for info in counted.blocks()}
    assert results(counted.client) == on_threads


def test_a_dask_worker_killed_mid_run_changes_nothing(counted, cluster, on_threads, monkeypatch):
    victim, result_of, lost = cluster.workers[0], DaskExecutor._result_of, []
    # Frozen, it keeps the tasks that it is given, so that some are sure to die with it.
    results_of = DaskExecutor._results

    def freeze(*arguments):
        if not lost:
            victim.pause()
        return results_of(*arguments)

    def kill(executor, future):
        while not lost:
            lost.extend(cluster.client.processing()[f"tcp://{victim.address}"])
        victim.kill()
        return result_of(executor, future)

    monkeypatch.setattr(DaskExecutor, "_results", freeze)
    monkeypatch.setattr(DaskExecutor, "_result_of", kill)
    counted.consume()
    counted.work(worker={"scheduler": cluster.url})
    assert lost
    assert results(counted.client) == on_threads
    victim.start()


def test_a_scheduler_that_is_away_is_named(monkeypatch):
    monkeypatch.setattr(dask_executor, "_CONNECT_SECONDS", 0.2)
    with pytest.raises(OutageError, match=r"worker\.scheduler"):
        DaskExecutor(f"tcp://{HOST}:{free_port()}", RedisSettings(), None)
