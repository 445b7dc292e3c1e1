"""What each running process says of itself, for `status` and the metrics."""

import time
from contextlib import suppress
from typing import Literal

import msgspec
from redis.exceptions import ResponseError

from stream_lism.storage.redis.connection import RedisMemory, Store, set_fields

BEAT_SECONDS = 2.0
# A process that has been silent for this long is taken for dead.
AWAY_SECONDS = 15.0


class InputLog(msgspec.Struct, frozen=True, array_like=True):
    """The offsets that one partition of the input holds."""

    topic_id: str
    start: int
    end: int


class Survey(msgspec.Struct, frozen=True):
    """The servers as one process last found them, so that a reader of Redis need not ask them.

    `logs` is keyed by the number under which a partition is counted.
    """

    logs: dict[int, InputLog] = {}
    kafka_problem: str = ""
    kafka_answered: float | None = None
    memory: RedisMemory | None = None


class Heartbeat(msgspec.Struct, frozen=True):
    """One process's latest report. Times are on Redis's clock, so hosts' clocks may differ.

    `since` is when it entered its `state`. `settled` says that a consumer has held the same
    `partitions` for long enough that no rebalance can be under way.
    """

    role: Literal["consumer", "worker"]
    state: Literal["up", "paused", "stopped", "finished"]
    seen: float
    since: float
    problem: str = ""
    partitions: tuple[int, ...] = ()
    settled: bool = False
    warnings: tuple[str, ...] = ()
    survey: Survey = Survey()

    def is_running(self, now: float) -> bool:
        return self.state in ("up", "paused") and now - self.seen < AWAY_SECONDS


def redis_time(store: Store) -> float:
    """Seconds since the epoch on Redis's clock, or on ours if this user may not read that."""
    with suppress(ResponseError):
        seconds, microseconds = store.redis.time()
        return float(seconds + microseconds / 1e6)
    return time.time()


def read_heartbeats(store: Store) -> dict[str, Heartbeat]:
    """The latest of each process, by its token."""
    beats = {}
    for token, stored in store.redis.hgetall(store.keys.roles).items():
        with suppress(msgspec.DecodeError):
            beats[token.decode()] = msgspec.json.decode(stored, type=Heartbeat)
    return beats


def write_heartbeat(store: Store, token: str, beat: Heartbeat) -> None:
    set_fields(store, store.keys.roles, {token: msgspec.json.encode(beat)})


def forget_ended(store: Store, role: str, now: float) -> None:
    """A role's ended processes only matter until another of that role starts."""
    beats = read_heartbeats(store).items()
    if ended := [token for token, own in beats if own.role == role and not own.is_running(now)]:
        store.redis.hdel(store.keys.roles, *ended)
