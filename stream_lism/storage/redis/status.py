"""The service's totals and health, worked out from the manifests and the heartbeats."""

import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from stream_lism.model.results import Presence, Status
from stream_lism.storage.redis.connection import Store, eviction_problem, redis_errors
from stream_lism.storage.redis.heartbeats import (
    Heartbeat,
    InputLog,
    Survey,
    read_heartbeats,
    redis_time,
)
from stream_lism.storage.redis.ledger.manifests import (
    Manifest,
    in_transit,
    log_damage,
    read_manifests,
)
from stream_lism.storage.redis.snapshot.tables import read_info
from stream_lism.storage.redis.snapshot.worker_notes import read_worker_notes

# A partition with no write for this long is taking in nothing.
_RATE_HOLDS_SECONDS = 15
WARNINGS_HOLD_SECONDS = 86_400
_NEARLY_FULL = 0.8


def read_status(store: Store, survey: Survey | None = None) -> Status:
    """Kafka and the lag are as the running roles last saw them, or as in a `survey` just made."""
    with redis_errors():
        manifests = read_manifests(store)
        info, held_up = read_info(store), read_worker_notes(store).problem
        health = _Health(list(read_heartbeats(store).values()), redis_time(store), survey)
    now = time.time()
    partitions = [manifest.progress for manifest in manifests]
    blocks = [block for manifest in manifests for block in manifest.blocks.values()]
    lag = _lag(manifests, health.logs, just_made=bool(survey and survey.logs))
    rate = sum(own.rate for own in partitions if now - own.updated < _RATE_HOLDS_SECONDS)
    cut = [own for own in manifests if own.progress.log_cut_at is not None]
    troubles = [*(log_damage(own.partition, own.progress) for own in cut), *health.troubles(lag)]
    warnings = [
        *troubles,
        *health.cautions(),
        *(
            text
            for own in partitions
            for text, given in own.warnings.items()
            if now - given < WARNINGS_HOLD_SECONDS
        ),
    ]
    if held_up and not any(held_up in text for text in troubles):
        warnings.append(f"no new snapshot: {held_up}")
    roles, memory = {health.consumer.state, health.worker.state}, health.memory
    working = "live" if rate or lag else "quiet"
    resting = "finished" if "finished" in roles else "unknown"
    return Status(
        baskets=sum(block.baskets for block in blocks),
        pairs=sum(block.total for block in blocks),
        rejected=sum(own.rejected for own in partitions),
        repeats=sum(own.repeats for own in partitions),
        tombstones=sum(own.tombstones for own in partitions),
        ignored=sum(own.ignored for own in partitions),
        lost=sum(own.lost for own in partitions),
        lag=lag,
        baskets_per_second=round(rate, 1),
        store_bytes=sum(block.size for block in blocks),
        snapshot=info,
        snapshot_age_seconds=round(max(0.0, now - info.created), 1) if info else None,
        warnings=tuple(dict.fromkeys(warnings)),
        state="down" if troubles else working if "up" in roles else resting,  # type: ignore[arg-type]
        consumer=health.consumer,
        worker=health.worker,
        kafka=health.kafka,
        uncounted_partitions=health.uncounted,
        redis_bytes=memory.used or None if memory else None,
        redis_max_bytes=memory.limit or None if memory else None,
    )


class _Health:
    """What the heartbeats say, taken together."""

    def __init__(self, beats: Sequence[Heartbeat], now: float, survey: Survey | None) -> None:
        self._beats = sorted(beats, key=lambda own: -own.seen)
        self._running = [own for own in self._beats if own.is_running(now)]
        self.consumer, self.worker = self._presence("consumer"), self._presence("worker")
        # Consumers come first: theirs is the Kafka cluster that is counted.
        theirs = [own.survey for own in sorted(self._running, key=lambda own: own.role)]
        self._surveys = [survey, *theirs] if survey else theirs
        self.logs = next((own.logs for own in self._surveys if own.logs), {})
        self.memory = next((own.memory for own in self._surveys if own.memory), None)
        # The command that made `survey` may be the only one that cannot reach Kafka.
        self.kafka = _kafka(theirs or self._surveys)
        self.uncounted = self._uncounted()

    def troubles(self, lag: int) -> Iterator[str]:
        """Whatever keeps the counts or the snapshot from being current."""
        if self.kafka.state == "away":
            yield f"Kafka is away{_since(self.kafka.since)}: {self.kafka.problem}"
        for role, own in (("consumer", self.consumer), ("worker", self.worker)):
            if own.state == "away":
                cause = f". The last one failed: {own.problem}" if own.problem else ""
                yield f"no {role} is running{_since(own.since)}{cause}"
            elif own.state == "unknown" and (self._running or (lag and role == "consumer")):
                yield f"no {role} has been started"
        # One line for each cause, dated by the process that met it first.
        by_age = sorted(self._running, key=lambda own: -own.since)
        paused = {(own.role, own.problem): own.since for own in by_age if own.state == "paused"}
        for (role, problem), since in paused.items() if self.kafka.state != "away" else ():
            yield f"a {role} is held up{_since(since)}: {problem}"
        if self.uncounted and self.consumer.state == "up":
            yield (
                f"no consumer is counting partition {', '.join(map(str, self.uncounted))}. Some "
                "other program may be in the group kafka.group_id."
            )

    def cautions(self) -> Iterator[str]:
        """What needs attention although the service is working."""
        for role in ("consumer", "worker"):
            for own in _of(role, self._running) or _of(role, self._beats)[:1]:
                yield from own.warnings
        if self._surveys and self.kafka.state != "away" and self._surveys[0].kafka_problem:
            yield f"the lag may be out of date, since {self._surveys[0].kafka_problem}"
        if self._surveys and (problem := eviction_problem(self.memory)):
            yield problem
        if self.memory and self.memory.share >= _NEARLY_FULL:
            yield f"Redis has used over {_NEARLY_FULL:.0%} of its maxmemory"

    def _presence(self, role: str) -> Presence:
        if running := _of(role, self._running):
            best = min(running, key=lambda own: (own.state != "up", own.since))
            state = "up" if best.state == "up" else "paused"
            return Presence(state, best.since, best.problem, len(running))  # type: ignore[arg-type]
        if not (ended := _of(role, self._beats)):
            return Presence()
        last = ended[0]
        if last.state == "finished":
            return Presence("finished", last.seen)
        return Presence("away", last.seen, last.problem if last.state == "stopped" else "")

    def _uncounted(self) -> tuple[int, ...]:
        consumers = _of("consumer", self._running)
        if self.consumer.state == "finished" or not all(own.settled for own in consumers):
            return ()
        return tuple(sorted(set(self.logs).difference(*(own.partitions for own in consumers))))


def _kafka(surveys: Sequence[Survey]) -> Presence:
    answered = [own.kafka_answered for own in surveys if own.kafka_answered]
    if any(own.kafka_answered and not own.kafka_problem for own in surveys):
        return Presence("up")
    problem = next((own.kafka_problem for own in surveys if own.kafka_problem), "")
    return Presence("away", max(answered, default=None), problem) if problem else Presence()


def _lag(manifests: Sequence[Manifest], logs: Mapping[int, InputLog], *, just_made: bool) -> int:
    """A consumer's last write may know of a later end than an older survey does."""
    progress = {own.partition: own.progress for own in manifests}
    lags = {} if just_made else {at: own.lag for at, own in progress.items()}
    for at, log in logs.items():
        own = progress.get(at)
        offset = own.offset if own and own.is_of(log.topic_id) else 0
        lags[at] = max(lags.get(at, 0), log.end - max(log.start, offset))
    sent = {at: own.sent for at, own in progress.items()}
    return sum(lags.values()) + in_transit(sent, progress)


def _of(role: str, beats: Sequence[Heartbeat]) -> list[Heartbeat]:
    return [own for own in beats if own.role == role]


def _since(seconds: float | None) -> str:
    when = seconds and datetime.fromtimestamp(seconds, UTC)
    return f" (since {when:%Y-%m-%d %H:%M:%S} UTC)" if when else ""
