"""One run: baskets stream through a seeded list of faults, and then everything is checked.

The seed fixes the baskets, the faults and their order. Which process is hit, and the few baskets
that keep the service busy while a fault waits for it, depend on timing.
"""

import random
import time
from collections import Counter

from tests.chaos.arena import Arena
from tests.chaos.faults import Faults
from tests.chaos.reader import Reader
from tests.end_to_end.oracle import check_counts, check_output
from tests.end_to_end.shop import Shop

# How many of a hundred faults are of each kind. Those that take seconds each are the rarer ones.
MIX = {
    "kill_consumer": 14,
    "kill_worker": 4,
    "freeze_consumer": 3,
    "freeze_consumer_before_write": 6,
    "freeze_consumer_before_load": 2,
    "freeze_worker": 5,
    "lose_reply": 32,
    "restart_redis": 8,
    "roll_redis_back": 9,
    "fill_redis": 10,
    "change_topic_limits": 6,
    "restart_broker": 1,
}
_SEASONS = 60


def plan(faults, seed):
    """Every kind at least once, and the rest by their shares."""
    rest = [kind for kind, share in MIX.items() for _ in range(share)]
    chance = random.Random(seed)
    chance.shuffle(rest)
    kinds = [*MIX, *rest * (faults // len(rest) + 1)][:faults]
    chance.shuffle(kinds)
    return kinds


def run(folder, baskets, kinds, seed, *, module="stream_lism", tell=lambda line: None):
    """Returns the run's figures, or raises AssertionError."""
    started, shop = time.monotonic(), Shop(seed, season=max(1_000, baskets // _SEASONS))
    with Arena(folder, shop, module) as arena:
        reader, faults = Reader(arena.store), Faults(arena, random.Random(seed))
        arena.callback(reader.stop)
        reading = arena.meanwhile(reader.run)
        arena.open()
        for number, kind in enumerate(kinds, 1):
            arena.feed(number * baskets // (len(kinds) + 1) - len(shop.tally))
            faults.strike(kind)
            tell(
                f"{time.monotonic() - started:5.0f} s {number:4} {kind:29}"
                f"{len(shop.tally):10,} sent {faults.strikes[-1].backlog:8,} waiting"
            )
        arena.feed(baskets - len(shop.tally), closing=True)
        faults.wake_all()
        arena.until_ready()
        arena.until(lambda: arena.backlog() == 0, "the consumers to catch up")

        # Once they have exited, no stale write can still be on its way.
        arena.stop(*arena.processes_of("consume"))
        pairs = check_counts(arena, shop.tally)
        check_output(arena, len(shop.tally))
        arena.stop(*arena.processes_of("worker"))
        versions, itemsets = check_output(arena, len(shop.tally))
        reader.stop()
        reading.result()
        status, letters = arena.status(), {record.key for record in arena.records(arena.dead)}

    assert (status.rejected, len(letters)) == (shop.bad_messages, shop.bad_messages)
    assert (status.repeats, status.lost) == (shop.repeats, 0)
    assert [strike.fault for strike in faults.strikes if strike.backlog > 0] == kinds
    assert len(reader.contents) > 1, "the reader never saw the snapshot change"
    return {
        "baskets": len(shop.tally),
        "distinct pairs": pairs,
        "bad messages": shop.bad_messages,
        "edits": shop.edits,
        "cancellations": shop.cancellations,
        "repeated deliveries": shop.repeats,
        "faults": len(faults.strikes),
        **{f"  {kind}": times for kind, times in Counter(kinds).most_common()},
        "fewest messages waiting at a fault": min(strike.backlog for strike in faults.strikes),
        "versions on the topic": len(versions),
        "itemsets in the last": len(itemsets),
        "snapshots that the reader saw": len(reader.contents),
        "its reads, none mixed": reader.reads,
        "seconds": round(time.monotonic() - started),
    }
