"""A small shop: the real consumer and worker, on the in-memory broker and store."""

import json
from contextlib import contextmanager

from fakeredis import FakeRedis, FakeServer

from stream_lism.query.client import Client
from stream_lism.service.consumer import Consumer
from stream_lism.service.worker import Worker
from stream_lism.settings.loading import Settings
from stream_lism.storage.kafka.broker import Message
from stream_lism.storage.kafka.memory import MemoryBroker
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.snapshot.exclusions import add_exclusions

TOKEN = "open+ses&ame#%41/="
MARKUP = "<img src=x onerror=alert(1)>"
SCRIPT = "</script><!--<script>alert(2)"
SLASHED = "mince 50/50 #1 & co?"

TACOS = ("taco shells", "salsa", SLASHED, "jalapeño")
PICNIC = ("hamper", "blanket", "lemonade", "quiche", "napkins", "strawberries")
FORMULA = ('=HYPERLINK("x")', "@cell")
SPELLINGS = ("İNCİR reçeli", "Women's socks")
PLUSSED = ("2 + 1 shampoo", "חלב 3% טרי", "towel")
INTENTS = [
    TACOS,
    FORMULA,
    SPELLINGS,
    PLUSSED,
    (MARKUP, SCRIPT, "plain"),
    ("pasta", "sauce", "parmesan"),
    ("pasta", "sauce", "pecorino"),
    *((f"aisle {n} left", f"aisle {n} right") for n in range(60)),
]


def baskets_of(items, times=30):
    return [list(items)] * times


class Shop:
    def __init__(self):
        self.server, self.broker, self.settings = FakeServer(), MemoryBroker(), Settings()
        self.store = Store(lambda: FakeRedis(server=self.server), "lism")
        self.client = Client.from_store(self.store)
        self.sent = 0
        self.address = None

    def open(self):
        self.sell([b for n, items in enumerate(INTENTS) for b in baskets_of(items, 30 + n % 7)])
        return self

    def sell(self, baskets):
        """Count the baskets and publish a snapshot."""
        self.send([{"items": items} for items in baskets])
        self.publish()

    def send(self, orders):
        """Count these messages."""
        topic = self.settings.kafka.input_topic
        self.broker.ensure(topic)
        self.broker.writer().send(topic, [Message(None, json.dumps(o).encode()) for o in orders])
        self.sent += len(orders)
        Consumer(self.settings, self.broker, self.store, until_caught_up=True).run()

    def exclude(self, *items):
        add_exclusions(self.store, items)
        self.publish()

    def publish(self):
        Worker(self.settings, self.broker, self.store, once=True).run()

    @contextmanager
    def store_away(self):
        self.server.connected = False
        try:
            yield
        finally:
            self.server.connected = True
