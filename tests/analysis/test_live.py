import msgspec
import pytest

from stream_lism import Client, LocalClient
from stream_lism.service.consumer import Consumer
from stream_lism.service.producer import produce
from stream_lism.service.worker import Worker
from stream_lism.settings.loading import load_settings
from stream_lism.storage.kafka.memory import MemoryBroker
from stream_lism.storage.redis.connection import open_store
from tests.analysis.grocer import baskets_of, trips, type_of


@pytest.mark.slow
def test_the_service_answers_as_the_file_does(redis_url, unique_name, tmp_path, monkeypatch, run):
    baskets, catalogue = baskets_of(trips(1_500), categories=False), tmp_path / "products.csv"
    rows = (f"{item},{type_of(item)}" for item in baskets.items)
    catalogue.write_text("\n".join(["sku,category", *rows]))
    for name, value in {
        "REDIS__URL": redis_url,
        "REDIS__PREFIX": unique_name,
        "CATALOGUE__PATH": str(catalogue),
        "CATALOGUE__LEVEL": "category",
        "WINDOW__TIME_ZONE": "Asia/Tokyo",
    }.items():
        monkeypatch.setenv(f"LISM_{name}", value)
    settings, broker = load_settings(), MemoryBroker()
    store = open_store(settings.redis)
    local = LocalClient(baskets, catalogue=catalogue, level="category", time_zone="Asia/Tokyo")
    try:
        produce(settings.kafka, broker, baskets)
        Consumer(settings, broker, store, until_caught_up=True).run()
        Worker(settings, broker, store, once=True).run()
        live = Client.from_store(store)
        for ask in (
            lambda client: client.itemsets(),
            lambda client: client.weekly(),
            lambda client: client.compare("store"),
            lambda client: client.scoped(where="store=north").compare("weekday"),
            lambda client: client.trend("2025-11-01", "2025-11-30"),
            lambda client: client.bundle(local.itemsets()[0].id),
            lambda client: client.tag(baskets),
        ):
            assert ask(live) == ask(local) != []
        (cart := tmp_path / "cart.jsonl").write_text('{"items": ["tea 1", "scones 3"]}')
        tagged = msgspec.json.decode(msgspec.json.encode(local.tag(cart)))
        assert run("tag", cart, "--json").rows == tagged
        assert tagged[0]["itemsets"]
    finally:
        store.redis.unlink(*store.redis.scan_iter(f"{unique_name}:*", count=10_000))
