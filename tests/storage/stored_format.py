"""The feed behind format-1.zip. A new format gets a new file; an old file is never made again."""

import sys
from pathlib import Path

from stream_lism.storage.redis.backup import back_up
from stream_lism.storage.redis.snapshot.exclusions import add_exclusions
from tests.service.harness import DAY, JANUARY, Service

FEED = {"id": "order", "time": "at", "lines": "", "item": "sku", "name": "title"}
LINES = {"feed": FEED | {"one_line_per_message": True, "end": {"last": True}}}
# Fixed, since an open order closes by the gap between record timestamps.
SENT_AT = (JANUARY + 2 * DAY) * 1000
MEALS = [["tea", "jam", "scones"], ["rice", "beans", "jalapeño"], ["soap", "towel"]]
ORDERS = [MEALS[number % 3] for number in range(90)] + [[f"stock {n}" for n in range(101)]]


def lines_of(number, items):
    time = JANUARY + number % 2 * DAY
    return [
        {"order": number, "at": time, "sku": item, "title": item.title(), "last": item == items[-1]}
        for item in items
    ]


def send_all(service):
    """Whole orders on two days, a bulk order, a bad message, and an order that is left open."""
    whole = [line for number, items in enumerate(ORDERS) for line in lines_of(number, items)]
    service.send(*whole, b"{", *lines_of(1_000, MEALS[0])[:2], timestamp=SENT_AT)


if __name__ == "__main__":
    made = Service(name="stored", **LINES)
    send_all(made)
    made.catch_up(made.consumer())
    add_exclusions(made.store, ["towel"])
    made.work()
    back_up(made.store, Path(sys.argv[1]))
