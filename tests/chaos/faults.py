"""The faults. Each waits for a process to write, so the service has recovered from those before."""

import re
import time
from contextlib import closing, suppress
from typing import NamedTuple

from kafka.admin import ConfigResource

from stream_lism.model.errors import OutageError
from stream_lism.storage.redis.connection import redis_errors
from tests.chaos.proxy import COMMIT, LOAD, STAGE, SWAP
from tests.end_to_end.deployment import LEASE_SECONDS, SESSION_SECONDS

_PAST_TIMEOUTS_SECONDS = max(SESSION_SECONDS, LEASE_SECONDS) + 1
# Further faults can keep a successor from ever writing, so a frozen process wakes in any case.
_LONGEST_FREEZE_SECONDS = 30
# Each takes any one itemset of this shop, and few at a time.
_TOPIC_LIMITS = (3_000, 5_000, 20_000)


class Strike(NamedTuple):
    """A fault, and the messages that were in Kafka and not yet counted when it struck."""

    fault: str
    backlog: int


class Faults:
    def __init__(self, arena, chance):
        self.strikes = []
        self._arena, self._chance = arena, chance
        self._frozen = {}
        self._fault = ""

    def strike(self, fault):
        self._fault = fault
        getattr(self, fault)()

    def wake_all(self):
        self._arena.until(lambda: all(own.done() for own in self._frozen.values()), "all to wake")

    def kill_consumer(self):
        self._kill(self._catch(self._chance.choice([STAGE, COMMIT])))

    def kill_worker(self):
        self._kill(self._catch(SWAP))

    def freeze_consumer(self):
        """Stopped anywhere, for longer than the group waits."""
        self._until_awake("consume")
        held = self._catch(COMMIT)
        held.land()
        time.sleep(self._chance.uniform(0, 0.1))
        self._freeze(held)

    def freeze_consumer_before_write(self):
        """Its write arrives after another consumer has counted the same baskets."""
        self._until_awake("consume")
        self._freeze_until_overtaken(self._catch(STAGE))

    def freeze_consumer_before_load(self):
        """A lost reply makes it load its partition again, and what it reads is from far later."""
        self._until_awake("consume")
        held, trap = self._catch(COMMIT), self._arena.trap
        trap.set(LOAD, held.proxy)
        held.land(lose_reply=True)
        self._freeze_until_overtaken(self._feed_until(lambda: trap.held, "it to load again"))

    def freeze_worker(self):
        """Stopped before its swap or between that and the topic, until another has published."""
        self._until_awake("worker")
        held, store = self._catch(SWAP), self._arena.store
        about = store.keys.snapshot("about")
        landing = self._chance.random() < 0.5
        self._freeze(held, lambda: store.redis.hget(about, "revision"), landing=landing)

    def lose_reply(self):
        held = self._catch(self._chance.choice([STAGE, COMMIT, COMMIT, SWAP]))
        self._note()
        held.land(lose_reply=True)

    def restart_redis(self):
        held = self._catch(self._chance.choice([COMMIT, SWAP]))
        self._note()
        held.release()
        self._arena.redis.restart(crash=self._chance.random() < 0.7)

    def roll_redis_back(self):
        """A crash that loses writes which Redis had acknowledged."""
        arena = self._arena
        [journal] = arena.redis.folder.glob("appendonlydir/*.incr.aof")
        kept, offsets = journal.stat().st_size, arena.offsets()
        self._feed_until(lambda: arena.offsets() != offsets, "a write to lose")
        held = self._catch(self._chance.choice([STAGE, COMMIT, SWAP]))
        self._note()
        arena.redis.kill()
        assert journal.stat().st_size > kept
        with journal.open("r+b") as file:
            file.truncate(kept)
        arena.redis.start()
        held.release()

    def fill_redis(self):
        """Redis runs out of memory during a write, or a few kilobytes after it."""
        arena = self._arena
        held = self._catch(self._chance.choice([STAGE, COMMIT, SWAP]))
        self._note()

        def refusals():
            return re.findall(r"errorstat_OOM:count=(\d+)", arena.redis.command("INFO", "all"))

        before, room = refusals(), self._chance.choice([-100_000, 0, 20_000])
        limit = arena.store.redis.info("memory")["used_memory"] + room
        arena.redis.command("CONFIG", "SET", "maxmemory", limit)
        held.release()

        def refused():
            nonlocal limit
            limit = max(1, limit - 20_000)
            arena.redis.command("CONFIG", "SET", "maxmemory", limit)
            return refusals() != before

        self._feed_until(refused, "Redis to refuse a write")
        arena.redis.command("CONFIG", "SET", "maxmemory", 0)

    def change_topic_limits(self):
        """The worker is about to publish, and still goes by the limit that it last read."""
        held = self._catch(SWAP)
        self._note()
        limit = {"max.message.bytes": str(self._chance.choice(_TOPIC_LIMITS))}
        topics = [
            ConfigResource("TOPIC", own, limit) for own in (self._arena.output, self._arena.dead)
        ]
        with closing(self._arena.new_admin()) as admin:
            assert set(admin.alter_configs(topics)["topic"].values()) == {"OK"}
        held.release()

    def restart_broker(self):
        """The worker is about to open a transaction."""
        held = self._catch(SWAP)
        self._note()
        held.land()
        time.sleep(self._chance.uniform(0, 0.05))
        self._arena.kafka.kill()
        self._arena.stop_feeding()
        self._arena.kafka.start()

    def _kill(self, held):
        """Before its command lands, as it lands, or a little later."""
        moment, delay = self._chance.randrange(3), self._chance.uniform(0, 0.1)
        if moment == 2:
            held.land()
            time.sleep(delay)
        self._note()
        role = self._arena.crash(held.proxy)
        if moment == 0:
            held.discard()
        held.release()
        self._arena.revive(held.proxy, role)

    def _freeze_until_overtaken(self, held):
        manifest = re.search(rb"\S+:manifest", held.command)[0]
        self._freeze(held, lambda: self._arena.store.redis.hget(manifest, "revision"))

    def _freeze(self, held, successors_mark=None, *, landing=False):
        role, process = self._arena.members[held.proxy]
        self._note()
        process.freeze()
        if landing:
            held.land()
        mark = successors_mark and successors_mark()

        def wake_later():
            deadline = time.monotonic() + _LONGEST_FREEZE_SECONDS
            time.sleep(_PAST_TIMEOUTS_SECONDS)
            while successors_mark and time.monotonic() < deadline:
                with suppress(OutageError), redis_errors():
                    if successors_mark() != mark:
                        break
                time.sleep(0.05)
            held.release()
            process.wake()

        self._frozen[role] = self._arena.meanwhile(wake_later)

    def _until_awake(self, role):
        if waking := self._frozen.get(role):
            self._feed_until(waking.done, "the last frozen process to wake")

    def _catch(self, command):
        self._arena.trap.set(command)
        return self._feed_until(lambda: self._arena.trap.held, f"a write, for {self._fault}")

    def _note(self):
        """Call it just before the blow."""
        backlog = self._feed_until(self._arena.backlog, "work to remain", gap_seconds=0)
        self.strikes.append(Strike(self._fault, backlog))

    def _feed_until(self, condition, what, gap_seconds=0.25):
        """Keep a few baskets coming, so that the service always has something to write."""
        next_feed = 0

        def met():
            nonlocal next_feed
            if not condition() and time.monotonic() >= next_feed:
                self._arena.feed()
                next_feed = time.monotonic() + gap_seconds
            return condition()

        return self._arena.until(met, what)
