"""Shoppers reach the store only as keyed digests, and one who is forgotten stays out."""

import zipfile

import msgspec
import pytest
import zstandard

from stream_lism.model.errors import SettingsError
from stream_lism.storage.redis import backup
from stream_lism.storage.redis.ledger import attributes, erasure
from stream_lism.storage.redis.ledger.shopper_digests import shopper_key
from tests.service.harness import JANUARY, Service
from tests.storage.orders import as_sent, as_stored, detailed_baskets

TEA = ["tea", "jam"]
SECRET = {"shoppers": {"secret": "a long random phrase"}}


def key_of(service, **sections):
    return shopper_key(service.store, service.settings(**sections).shoppers)


def forget(service, shopper):
    return erasure.forget(service.store, key_of(service).digests([shopper]))


def everything_stored(service, path):
    """Every byte in Redis and in a backup of it, unpacked."""
    backup.back_up(service.store, path)
    with zipfile.ZipFile(path) as archive:
        parts = [archive.read("index")]
        for name in set(archive.namelist()) - {"index"}:
            parts += msgspec.msgpack.decode(archive.read(name)).values()
    redis = service.store.redis
    for key in service.redis_keys():
        if redis.type(key) == b"hash":
            parts += [part for entry in redis.hgetall(key).items() for part in entry]
    packed = [part for part in parts if part.startswith(zstandard.FRAME_HEADER)]
    return b"".join([*parts, *map(zstandard.decompress, packed)])


def test_neither_a_shopper_nor_a_sealed_key_is_stored(fake, tmp_path, caplog):
    fake.send({"id": "a", "items": TEA, "shopper": "ann@example.com", "version": 1})
    fake.consume(**SECRET)
    fake.work()
    stored, key = everything_stored(fake, tmp_path / "state.zip"), key_of(fake, **SECRET)
    assert key.digests(["ann@example.com"]).tobytes() in stored
    assert b"example" not in stored + caplog.text.encode()
    assert key.key not in stored and msgspec.json.encode(key.key) not in stored


def test_deployments_have_their_own_keys():
    assert key_of(Service()) != key_of(Service())


def test_a_secret_may_be_added_later_but_not_changed_or_left_out(fake):
    before = key_of(fake)
    assert key_of(fake, **SECRET) == key_of(fake, **SECRET) == before
    for sections in {}, {"shoppers": {"secret": "another"}}:
        with pytest.raises(SettingsError, match=r"shoppers\.secret"):
            fake.consume(**sections)


@pytest.mark.slow
def test_a_forgotten_shopper_stays_out(service, tmp_path):
    baskets = detailed_baskets(200, days=200)
    baskets[::2] = [own | {"id": f"o{n}", "version": 1} for n, own in enumerate(baskets[::2])]
    others = [own for own in baskets if own.get("shopper") != "card-3"]
    theirs = [own for own in baskets if own not in others]
    consumer, path = service.consumer(), tmp_path / "before.zip"
    service.send(*baskets)
    service.catch_up(consumer)
    backup.back_up(service.store, path)

    def assert_forgotten():
        service.catch_up(consumer)
        assert as_stored(service.ledger().baskets) == as_sent(service, others)
        assert service.status().baskets == len(others)

    assert forget(service, "card-3") == len(theirs) > 0
    assert_forgotten()
    order = next(own for own in theirs if "version" in own)
    service.send(*theirs, {"id": order["id"], "version": 2, "items": TEA})
    assert_forgotten()
    service.rebuild()
    assert_forgotten()
    backup.restore(service.store, path, backup.read_index(path))
    assert service.status().baskets == len(others)
    assert_forgotten()
    consumer.close()


def test_forgetting_also_erases_replaced_versions(fake, tmp_path):
    order = {"id": "a", "ts": JANUARY, "version": 1, "items": ["private"], "shopper": "ann"}
    consumer = fake.consumer()
    for messages in [order, {"ts": JANUARY, "items": TEA}], [order | {"version": 2, "items": TEA}]:
        fake.send(*messages)
        fake.catch_up(consumer)
    traces = b"private", key_of(fake).digests(["ann"]).tobytes()
    assert all(own in everything_stored(fake, tmp_path / "state.zip") for own in traces)
    assert forget(fake, "ann") == 1
    assert not any(own in everything_stored(fake, tmp_path / "state.zip") for own in traces)


def test_attributes_and_their_values_are_limited_across_restarts(service, monkeypatch):
    monkeypatch.setattr(attributes, "MAX_STORED_ATTRIBUTES", 2)
    monkeypatch.setattr(attributes, "MAX_STORED_VALUES", 3)
    for stores in "ab", "cdae":
        given = ({"store": own, "channel": "web", f"note-{own}": "x"} for own in stores)
        service.send(*({"items": TEA, "attributes": own} for own in given))
        service.consume()
    stored = service.ledger().baskets.attributes
    assert stored.keys() == {"store", "channel"}
    assert sorted(own or "-" for own in stored["store"].tolist()) == list("--aabc")
    assert sum("new ones are left out" in text for text in service.status().warnings) == 2
