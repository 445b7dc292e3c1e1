"""A service on fakes or on real servers, driven by hand, and an independent count to hold it to."""

import json
import random
import time
from collections import Counter
from contextlib import closing
from itertools import combinations

from stream_lism.query.client import Client
from stream_lism.service.consumer import Consumer
from stream_lism.service.rebuilding import plan_rebuild
from stream_lism.service.worker import Worker
from stream_lism.settings.loading import Settings
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.kafka.broker import Message, read_to_end
from stream_lism.storage.kafka.memory import MemoryBroker
from stream_lism.storage.kafka.output_messages import Replica
from stream_lism.storage.redis.connection import memory_store
from stream_lism.storage.redis.ledger.manifests import read_manifests
from stream_lism.storage.redis.ledger.reader import LedgerReader, read_window
from stream_lism.storage.redis.ledger.rebuild import start_afresh
from stream_lism.storage.redis.status import read_status

DAY = 86_400
JANUARY = 1_767_225_600


class Service:
    def __init__(self, broker=None, store=None, name="test", partitions=1, **sections):
        self.broker = broker or MemoryBroker()
        self.store = store or memory_store(name)
        self.client = Client.from_store(self.store)
        self.topics = {
            "input_topic": name,
            "output_topic": f"{name}.out",
            "dead_letter_topic": f"{name}.dead",
        }
        kafka = self.topics | {"group_id": name, "input_partitions": partitions}
        self.sections = {"kafka": kafka, "consumer": {"flush_seconds": 0}} | sections
        self.topic = name

    def settings(self, **sections):
        return Settings.model_validate(self.sections | sections)

    def send(self, *messages, partition=None, timestamp=None):
        """Lists of items, whole basket messages, or raw payloads."""
        self.broker.ensure(self.topic, self.sections["kafka"]["input_partitions"])
        with closing(self.broker.writer()) as writer:
            writer.send(self.topic, [_message(own, partition, timestamp) for own in messages])

    def consumer(self, **sections):
        return Consumer(self.settings(**sections), self.broker, self.store)

    def worker(self, **sections):
        sections = {"worker": {"interval_seconds": 1e-6}} | sections
        return Worker(self.settings(**sections), self.broker, self.store)

    def consume(self, **sections):
        Consumer(self.settings(**sections), self.broker, self.store, until_caught_up=True).run()

    def work(self, **sections):
        Worker(self.settings(**sections), self.broker, self.store, once=True).run()

    def rebuild(self, drop_history=False, drop_imports=False, **sections):
        drops = {"drop_history": drop_history, "drop_imports": drop_imports}
        plan = plan_rebuild(self.settings(**sections), self.broker, self.store, **drops)
        start_afresh(self.store, plan.definition)

    def ledger(self):
        return LedgerReader(self.store).read()

    def catch_up(self, consumer):
        """Step a consumer, which unlike `consume` leaves its blocks unsettled."""
        ends = {at: span.end for at, span in self.broker.spans(self.topic).items()}
        step_until(consumer, lambda: all(self.offsets().get(at, 0) == ends[at] for at in ends))

    def offsets(self):
        return {own.partition: own.progress.offset for own in read_manifests(self.store)}

    def blocks(self):
        return [info for own in read_manifests(self.store) for info in own.blocks.values()]

    def status(self):
        return read_status(self.store)

    def view(self, **window):
        return read_window(self.store, WindowSettings(**window))

    def counted(self, **window):
        return as_counters(self.view(**window).everything)

    def records(self, topic):
        batches = read_to_end(self.broker.reader(self.topics[topic]))
        return [record for batch in batches for record in batch]

    def published(self):
        replica = Replica()
        for record in self.records("output_topic"):
            replica.apply(record.key, record.value)
        return replica

    def redis_keys(self):
        return {key.decode() for key in self.store.redis.scan_iter(f"{self.store.keys.prefix}:*")}

    def save_redis(self):
        return {key: self.store.redis.dump(key) for key in self.redis_keys() if "lease" not in key}

    def roll_redis_back(self, saved):
        self.store.redis.delete(*self.redis_keys())
        for key, value in saved.items():
            self.store.redis.restore(key, 0, value)


def _message(given, partition, timestamp):
    if given is None or isinstance(given, bytes):
        return Message(b"raw", given, partition, timestamp)
    basket = given if isinstance(given, dict) else {"items": given}
    key = basket["id"].encode() if "id" in basket else None
    return Message(key, json.dumps(basket).encode(), partition, timestamp)


def step_until(role, done, seconds=120):
    deadline = time.monotonic() + seconds
    while not done():
        assert time.monotonic() < deadline, "it never happened"
        role.step()


def independent_count(baskets, weights=None):
    """Pairs, marginals, basket counts by item, and the number of baskets."""
    pairs, marginals, occurrences, total = Counter(), Counter(), Counter(), 0
    for basket, weight in zip(baskets, weights or [1] * len(baskets), strict=True):
        items = sorted(set(basket["items"] if isinstance(basket, dict) else basket))
        total += weight * bool(items)
        occurrences.update(dict.fromkeys(items, weight))
        for a, b in combinations(items, 2):
            pairs[a, b] += weight
            marginals.update({a: weight, b: weight})
    return +pairs, +marginals, +occurrences, total


def as_counters(counts):
    entries, items = counts.pairs.tocoo(), counts.items
    listed = zip(entries.row, entries.col, entries.data.tolist(), strict=True)
    return (
        Counter({(items[a], items[b]): count for a, b, count in listed}),
        +Counter(dict(zip(items, counts.marginals.tolist(), strict=True))),
        Counter(dict(zip(items, counts.occurrences.tolist(), strict=True))),
        counts.baskets,
    )


def random_baskets(number, seed=0, items=40, days=3, first_day=0):
    """Dated baskets with no ids, so that nothing but the offset keeps one from counting twice."""
    chance = random.Random(seed)
    return [
        {
            "ts": JANUARY + (first_day + chance.randrange(days)) * DAY + chance.randrange(DAY),
            "items": [f"i{chance.randrange(items)}" for _ in range(chance.randint(1, 7))],
        }
        for _ in range(number)
    ]


def intents(number, seed=0, first=0, groups=8, ts=JANUARY):
    """Baskets that each hold most of one of several groups of four items."""
    chance = random.Random(seed)
    drawn = (first + chance.randrange(groups) for _ in range(number))
    return [
        {"ts": ts, "items": [f"g{group}{member}" for member in chance.sample("abcd", 3)]}
        for group in drawn
    ]
