"""The feed behind format-2.zip, which is never made again.

It has each kind of block and of row: recent ones with pair counts, edited, cancelled and erased
orders, a bulk order, an order of single lines from a second source, and imports that a feed covers.
"""

import json
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from stream_lism.ingest.files.reading import read_file
from stream_lism.storage.kafka.broker import Message
from stream_lism.storage.redis.backup import back_up
from stream_lism.storage.redis.ledger.erasure import forget
from stream_lism.storage.redis.ledger.history import Import
from stream_lism.storage.redis.ledger.shopper_digests import shopper_key
from stream_lism.storage.redis.snapshot.exclusions import add_exclusions
from tests.service.harness import DAY, JANUARY, Service

NOW = JANUARY + 5 * DAY
SECTIONS = {
    "sources": {
        "web": {"topic": "stored"},
        "tills": {"topic": "stored.tills", "preset": "till-lines"},
    },
    "shoppers": {"secret": "the secret of the fixture"},
}
MEALS = [["jam", "scones", "tea"], ["beans", "jalapeño", "rice"], ["soap", "towel"]]


def order(number, items=None, version=1):
    items = items or MEALS[number % 3]
    return {
        "id": f"o{number}",
        "ts": JANUARY + number % 5 * DAY + number + 0.25,
        "items": items,
        "shopper": f"c{number % 45}",
        "attributes": {"store": f"s{number % 2}"},
        "amounts": {items[0]: 2.5},
        "version": version,
    }


def line(item):
    receipt = {"store": 1, "till": 2, "receipt": 3, "time": NOW - 60}
    return receipt | {"sku": item, "quantity": 1}


DESCRIBED = {"names": {"tea": "Tea"}, "categories": {"tea": {"aisle": "drinks"}}}
PLAIN = [
    {"id": "r1", "ts": NOW - 1, "items": ["tea", "jam"], **DESCRIBED},
    {"id": "r2", "ts": JANUARY, "items": [f"stock {number}" for number in range(101)]},
]
HISTORY = [
    {"id": "h1", "ts": JANUARY - 200 * DAY, "items": ["tea", "jam"]},
    PLAIN[1] | {"id": "h2"},
]
EDITED, FORGOTTEN = order(0, ["jam", "tea"], version=2), "c2"
# The orders that stand: the second is cancelled.
ORDERS = [EDITED, *(order(number) for number in range(2, 90) if f"c{number % 45}" != FORGOTTEN)]
BASKETS = [*ORDERS, *PLAIN, HISTORY[0], {"items": ["beans", "rice"]}]


def send_lines(service, *items):
    service.broker.ensure("stored.tills")
    with closing(service.broker.writer()) as writer:
        lines = [
            Message(b"1/2/3", json.dumps(line(item)).encode(), 0, NOW * 1000) for item in items
        ]
        writer.send("stored.tills", lines)


def import_history(service):
    settings = service.settings()
    with TemporaryDirectory() as folder:
        (path := Path(folder, "history.jsonl")).write_text("\n".join(map(json.dumps, HISTORY)))
        return Import(service.store, settings, read_file(path, settings.files).baskets).run()


def make(path):
    service = Service(name="stored", **SECTIONS)
    service.send(*map(order, range(90)), PLAIN[1], b"{", timestamp=NOW * 1000)
    send_lines(service, "beans", "rice")
    service.consume()
    import_history(service)
    forget(
        service.store, shopper_key(service.store, service.settings().shoppers).digests([FORGOTTEN])
    )
    service.send(EDITED, {"id": "o1", "version": 2, "cancelled": True}, timestamp=NOW * 1000)
    service.catch_up(consumer := service.consumer())
    service.send(PLAIN[0], timestamp=NOW * 1000)
    service.catch_up(consumer)
    consumer.close()
    add_exclusions(service.store, ["towel"])
    service.work()
    back_up(service.store, path)


if __name__ == "__main__":
    with patch.object(time, "time", lambda: NOW):
        make(Path(sys.argv[1]))
