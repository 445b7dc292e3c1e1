"""Saving and restoring all state."""

import zipfile

import pytest

from stream_lism.model.errors import InputError, OutageError
from stream_lism.storage.redis import backup
from stream_lism.storage.redis.snapshot.exclusions import add_exclusions
from tests.service.harness import independent_count, intents


def snapshot_keys(service):
    return {key for key in service.redis_keys() if "snapshot" in key and not key.endswith("worker")}


def restore(service, path):
    backup.restore(service.store, path, backup.read_index(path))


@pytest.fixture
def saved(service, tmp_path):
    named = {"id": "r-1", "ts": 1_767_225_600, "items": ["g1a", "g1b"], "names": {"g1a": "Tea"}}
    service.baskets = [*intents(800), named]
    service.send(*service.baskets)
    service.consume()
    add_exclusions(service.store, ["g2a"])
    service.work()
    backup.back_up(service.store, tmp_path / "state.zip")
    return tmp_path / "state.zip"


def test_a_restore_into_an_empty_redis_brings_everything_back(service, saved):
    itemsets, keys = service.client.itemsets(), snapshot_keys(service)
    suggestions = service.client.suggest(["g1a"])
    service.roll_redis_back({})
    restore(service, saved)
    assert service.counted() == independent_count(service.baskets)
    assert (service.client.itemsets(), snapshot_keys(service)) == (itemsets, keys)
    assert service.client.suggest(["g1a"]) == suggestions
    assert service.view().names == {"g1a": "Tea"}

    service.send(service.baskets[-1], ["x", "y"])
    service.consume()
    assert (service.status().baskets, service.status().repeats) == (802, 1)


def test_a_restore_under_a_running_consumer_is_counted_on_from(service, saved):
    consumer, more = service.consumer(), intents(100, seed=1)
    service.send(*more)
    service.catch_up(consumer)
    service.work()
    restore(service, saved)
    assert (service.status().baskets, service.client.snapshot().version) == (801, 2)
    service.catch_up(consumer)
    consumer.close()
    assert service.counted() == independent_count(service.baskets + more)


@pytest.mark.parametrize("service", ["fakes"], indirect=True)
def test_a_broken_restore_pauses_everything_until_it_is_run_again(service, saved, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(backup, "write_tables", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            restore(service, saved)
    with pytest.raises(OutageError, match="restore"):
        service.consumer().step()
    restore(service, saved)
    assert service.counted() == independent_count(service.baskets)


@pytest.mark.parametrize("service", ["fakes"], indirect=True)
@pytest.mark.parametrize("harm", ["cut short", "a bit flipped", "another archive"])
def test_a_damaged_backup_is_refused_before_anything_changes(service, saved, harm):
    data = bytearray(saved.read_bytes())
    data[200] ^= harm == "a bit flipped"
    saved.write_bytes(data[:-50] if harm == "cut short" else data)
    if harm == "another archive":
        zipfile.ZipFile(saved, "w").close()
    with pytest.raises(InputError, match="not a whole stream-lism backup"):
        restore(service, saved)
    assert service.status().baskets == 801


def test_a_backup_keeps_what_is_unavailable(service, saved):
    service.client.add_unavailable(["g1b"])
    service.client.add_unavailable(["g3a"], store="7")
    listed = service.client.unavailable()
    backup.back_up(service.store, saved)
    service.client.remove_unavailable(["g1b"])
    service.client.add_unavailable(["g4a"], store="8")
    restore(service, saved)
    assert service.client.unavailable() == listed and len(listed) == 2
    assert "g1b" not in [own.item for own in service.client.suggest(["g1a"])]
