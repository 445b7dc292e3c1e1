"""A reader that polls the snapshot all through a run, and fails on a mix of two versions."""

import json
import threading
from contextlib import suppress

from stream_lism.model.errors import OutageError
from stream_lism.storage.redis.connection import redis_errors
from stream_lism.storage.redis.snapshot.tables import read_snapshot
from tests.end_to_end.oracle import digest


class Reader:
    """It reads in one transaction, as any language can, and in several, as the client does."""

    def __init__(self, store):
        self.reads = 0
        self.contents = {}
        self._store = store
        self._stopping = threading.Event()

    def run(self):
        while not self._stopping.wait(0.03):
            with suppress(OutageError), redis_errors():
                self._read_tables()
                if snapshot := read_snapshot(self._store):
                    info, itemsets = snapshot
                    rows = [(own.id, own.items, own.score, own.support) for own in itemsets]
                    self._check(info.created, info.digest, rows)

    def stop(self):
        self._stopping.set()

    def _read_tables(self):
        key = self._store.keys.snapshot
        with self._store.redis.pipeline(transaction=True) as reading:
            reading.hget(key("about"), "info").zrange(key("top"), 0, -1)
            info, top, by_id, by_item = reading.hvals(key("by-id")).hvals(key("itemsets")).execute()
        assert set(top) == set(by_id), "the ranking and the table by id are of two versions"
        assert bool(info) or not top, "there are itemsets and no header"
        if info:
            info, rows = json.loads(info), [_row(json.loads(text)) for text in top]
            listed = {_row(itemset) for text in by_item for itemset in json.loads(text)}
            assert listed == set(rows), "the ranking and the table by item are of two versions"
            self._check(info["created"], info["digest"], rows)

    def _check(self, created, expected, rows):
        assert digest({row[0]: row[1] for row in rows}) == expected, "the header is of another"
        contents = hash(tuple(rows))
        assert self.contents.setdefault(created, contents) == contents, "a version has changed"
        self.reads += 1


def _row(itemset):
    return itemset["id"], tuple(itemset["items"]), itemset["score"], itemset["support"]
