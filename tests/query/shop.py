"""A small shop with known intents, and ways to put it into a store as the services would."""

import random
from dataclasses import replace

import msgspec

from stream_lism.analysis.pipeline import Analysis
from stream_lism.baskets.packing import from_rows
from stream_lism.counts.ledger import Ledger
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import Itemset, Link, SnapshotInfo, digest_of
from stream_lism.settings.loading import load_settings
from stream_lism.settings.mining import MiningSettings
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.kafka.broker import Message
from stream_lism.storage.kafka.memory import MemoryBroker
from stream_lism.storage.redis.snapshot.model import write_model
from stream_lism.storage.redis.snapshot.tables import read_snapshot, write_snapshot

TOKEN = "the-active-worker"
TACOS = ["avocado", "beans", "salsa", "tortillas"]
CREAM_TEA = ["jam", "scones", "tea"]
CHEESES = ["cheddar", "gouda", "parmesan"]
AWKWARD = ["a,b:c|{d}", "[red]tab\there", "line\nbreak\u2028🌮", "=1+1", "café"]
NAMES = {"salsa": "Green salsa", "cheddar": "Cheese", "gouda": "Cheese", "bag": "Carrier bag"}


def _rows():
    rng = random.Random(0)
    intents = [TACOS, CREAM_TEA, AWKWARD, ["7", "007"]]
    intents += [[f"left {n}", f"right {n}"] for n in range(10)]
    rows = [[i for i in intent if rng.random() < 0.85] for intent in intents for _ in range(60)]
    rows += [["pasta", "sauce", "basil", CHEESES[n % 3]] for n in range(90)]
    rows += [["loner"]]
    rng.shuffle(rows)
    return [[*row, "bag"] for row in rows]


ROWS = _rows()


def baskets_of(rows=ROWS, names=NAMES):
    return replace(from_rows(rows), names=names)


def write_jsonl(path, rows=ROWS):
    path.write_bytes(msgspec.json.Encoder().encode_lines([{"items": row} for row in rows]))
    return path


def itemset(id, items, score=0.5, support=100, name=None):
    items = tuple(items)
    return Itemset(id, name or id, items, items, score, support, Link(items[:2], 0.25))


def info_of(itemsets, version=1, notes=()):
    digest = digest_of(itemsets)
    return SnapshotInfo(version, 1e9, "auto", 1_000, len(itemsets), digest, notes=tuple(notes))


def publish(store, baskets=None, *, exclude=(), window=None, model=True, token=TOKEN, **mining):
    """Mine the baskets into the store's next snapshot, and return what was mined."""
    ledger = Ledger(baskets_of() if baskets is None else baskets)
    exclusions = Exclusions(exclude)
    last, previous = read_snapshot(store) or (info_of([], 0), [])
    scope = (window or WindowSettings()).scope()
    analysis = Analysis(ledger, scope, MiningSettings(**mining), exclusions, previous)
    info = info_of(analysis.itemsets, last.version + 1, analysis.itemsets.notes)
    write_snapshot(store, token, info, analysis, analysis.choices, previous)
    if model:
        write_model(store, token, analysis.model, info.version)
    return analysis


def consume(store, messages):
    """Count basket messages into the store, through the real consumer."""
    from stream_lism.service.consumer import Consumer

    broker, settings = MemoryBroker(), load_settings()
    broker.ensure(settings.kafka.input_topic)
    encoded = [Message(None, msgspec.json.encode(message)) for message in messages]
    broker.writer().send(settings.kafka.input_topic, encoded)
    Consumer(settings, broker, store, until_caught_up=True).run()
