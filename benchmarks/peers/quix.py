"""Pair counts in Quix Streams. Arguments: broker, topic, number of baskets, Redis URL.

A batching sink sums each checkpoint's pairs and adds them to Redis a thousand to a script call.
That is quicker than keeping the counts in Quix's own state store.
"""

import sys
import uuid
from collections import Counter
from itertools import chain, combinations

import redis
from quixstreams import Application
from quixstreams.sinks import BatchingSink, SinkBatch

PAIRS_A_CALL = 1000
ADD = "for i = 1, #ARGV, 2 do redis.call('HINCRBY', KEYS[1], ARGV[i], ARGV[i + 1]) end"


class PairSink(BatchingSink):  # type: ignore[misc]
    def __init__(self, url: str) -> None:
        super().__init__()
        self._add = redis.Redis.from_url(url).register_script(ADD)

    def write(self, batch: SinkBatch) -> None:
        baskets = (sorted(set(message.value["items"])) for message in batch)
        counts = Counter(map("\t".join, chain.from_iterable(combinations(b, 2) for b in baskets)))
        arguments: list[str | int] = list(chain.from_iterable(counts.items()))
        for start in range(0, len(arguments), 2 * PAIRS_A_CALL):
            self._add(["pairs"], arguments[start : start + 2 * PAIRS_A_CALL])


def main(broker: str, topic: str, baskets: str, url: str) -> None:
    remaining = int(baskets)

    def stop_at_the_end(*_: object) -> None:
        nonlocal remaining
        remaining -= 1
        if not remaining:
            application.stop()

    application = Application(
        broker,
        consumer_group=f"quix-{uuid.uuid4()}",
        auto_offset_reset="earliest",
        on_message_processed=stop_at_the_end,
        loglevel="WARNING",
    )
    application.dataframe(application.topic(topic)).sink(PairSink(url))
    application.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
