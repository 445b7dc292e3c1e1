"""The latest state of every order counts, once, however its messages and the faults interleave."""

import json
import random
import time
from itertools import combinations

import pytest

from stream_lism.counts.pairs import count
from stream_lism.ingest.files.reading import read_file
from stream_lism.settings.files import FileSettings
from stream_lism.storage.redis.ledger import order_index
from stream_lism.storage.redis.ledger.reader import LedgerReader
from tests.service.harness import DAY, JANUARY, Service, as_counters, independent_count, step_until
from tests.storage.orders import as_sent, as_stored, detailed_baskets

TEA = ["tea", "jam"]
YESTERDAY = int(time.time() - JANUARY) // DAY - 1


def story(seed):
    """Shuffled messages, some sent twice, and the baskets that stand at the end."""
    chance, messages, standing = random.Random(seed), [], []
    # Some seeds' orders go on into the days that have pair counts.
    days = {"days": 3, "first_day": YESTERDAY - 1} if seed % 2 else {"days": 300}
    states = iter(detailed_baskets(400, seed, items=12, **days))
    for number in range(40):
        versions = [
            next(states) | {"id": f"o{number}", "version": version}
            for version in range(chance.randint(1, 4))
        ]
        if chance.random() < 0.2:
            versions.insert(0, next(states) | {"id": f"o{number}"})
        if chance.random() < 0.25:
            versions.append({"id": f"o{number}", "version": 9, "cancelled": True})
        else:
            standing.append(versions[-1])
        messages += versions
    receipts = [next(states) | {"id": f"r{number % 5}"} for number in range(20)]
    messages += receipts
    messages += chance.sample(messages, 40)
    chance.shuffle(messages)
    return messages, standing + receipts


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_any_interleaving_gives_the_final_states(seed, tmp_path):
    service, chance = Service(partitions=2), random.Random(seed)
    messages, standing = story(seed)
    consumer, reader, saved = service.consumer(), LedgerReader(service.store), {}
    waiting = list(messages)
    while waiting:
        size = chance.choice([1, 3, 25])
        service.send(*waiting[:size])
        del waiting[:size]
        service.catch_up(consumer)
        event = chance.choice(["restart", "settle", "save", "lose", "read", "rebuild", "", ""])
        if event == "save":
            saved = service.save_redis()
        elif event == "read":
            reader.read()
        elif event:
            consumer.close()
            if event == "settle":
                service.consume()
            elif event == "lose":
                service.roll_redis_back(saved)
            elif event == "rebuild":
                service.rebuild()
            consumer = service.consumer()
    service.catch_up(consumer)
    step_until(consumer, lambda: not service.status().lag)

    pairs, _, occurrences, total = expected = independent_count(standing)
    assert as_stored(reader.read().baskets) == as_sent(service, standing)
    assert (service.status().baskets, service.status().pairs) == (total, pairs.total())
    for pair in combinations(sorted(occurrences)[:5], 2):
        assert service.client.count(*pair) == pairs[pair]
    (path := tmp_path / "feed.jsonl").write_text("\n".join(map(json.dumps, messages)))
    assert as_counters(count(read_file(path, FileSettings()).baskets)) == expected


def test_an_edit_takes_the_earlier_counts_away_in_the_same_write(service, monkeypatch):
    service.send({"id": "a", "ts": JANUARY, "version": 1, "items": TEA}, TEA)
    service.consume()
    service.send({"id": "a", "version": 2, "items": ["tea", "scones"]})
    evaluate, seen = service.store.redis.eval, set()

    def watching(*arguments):
        reply = evaluate(*arguments)
        seen.add((service.client.count(*TEA), service.client.count("tea", "scones")))
        return reply

    monkeypatch.setattr(service.store.redis, "eval", watching)
    service.consume()
    assert seen == {(2, 0), (1, 1)}


def test_orders_are_found_when_their_fingerprints_do_not_fit_in_memory(fake, monkeypatch):
    monkeypatch.setattr(order_index, "_FINGERPRINTS_HELD", 0)
    consumer = fake.consumer()
    for version, items in enumerate([TEA, ["tea", "scones"]]):
        for number in range(3):
            fake.send({"id": f"o{number}", "version": version, "items": items})
            fake.catch_up(consumer)
    assert fake.counted() == independent_count([["tea", "scones"]] * 3)


def test_an_edit_that_moves_an_order_past_retention_still_takes_it_away(fake):
    order = {"id": "a", "ts": JANUARY + 9 * DAY, "version": 1, "items": TEA}
    for messages in [order, order | {"id": "b"}], [order | {"version": 2, "ts": JANUARY}]:
        fake.send(*messages)
        fake.consume(retention={"days": 2})
    assert fake.client.count(*TEA) == 1
