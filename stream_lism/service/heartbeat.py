"""Telling Redis how a role is doing, and how it finds the servers."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

from msgspec.structs import replace

from stream_lism.model.errors import LismError
from stream_lism.settings.loading import Settings
from stream_lism.storage.kafka.broker import Broker, NotAllowed
from stream_lism.storage.redis.connection import Store, read_memory, redis_errors
from stream_lism.storage.redis.heartbeats import (
    BEAT_SECONDS,
    Heartbeat,
    InputLog,
    Survey,
    forget_ended,
    redis_time,
    write_heartbeat,
)
from stream_lism.storage.redis.ledger.definition import Definition, read_feed, with_topics

_SETTLED_SECONDS = 3 * BEAT_SECONDS


def input_logs(settings: Settings, broker: Broker, definition: Definition) -> dict[int, InputLog]:
    """Every partition that the consumers should count, by the number that it is counted under."""
    topics = {own.topic: found for own in settings.inputs if (found := broker.describe(own.topic))}
    numbered = with_topics(definition, {name: own.partitions for name, own in topics.items()})
    return {
        numbered.number(name, at): InputLog(topic.id, *span)
        for name, topic in topics.items()
        for at, span in broker.spans(name).items()
    }


def survey_servers(
    settings: Settings, broker: Broker, store: Store, last: Survey | None = None
) -> Survey:
    """Ask both servers. What one of them cannot tell now stays as it was in the `last` survey."""
    survey, now, definition = last or Survey(), time.time(), Definition({})
    with suppress(LismError), redis_errors():
        survey, now = replace(survey, memory=read_memory(store)), redis_time(store)
        definition = read_feed(store).definition
    try:
        logs = input_logs(settings, broker, definition)
    except NotAllowed:  # A worker needs no rights to the input.
        logs = {}
    except LismError as error:
        return replace(survey, kafka_problem=str(error))
    return replace(survey, logs=logs, kafka_problem="", kafka_answered=now)


class Condition(NamedTuple):
    """A role as it is now. `problem` is what holds it up, if anything does."""

    problem: str
    partitions: tuple[int, ...]
    warnings: tuple[str, ...]
    survey: Survey


class HeartbeatSender:
    """A thread that reports a role's condition, so that a long step is not taken for a death."""

    def __init__(
        self, store: Store, role: Literal["consumer", "worker"], condition: Callable[[], Condition]
    ) -> None:
        self._store, self._role, self._condition = store, role, condition
        self._token = secrets.token_hex(8)
        self._last: Heartbeat | None = None
        self._assigned_at = 0.0
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._keep_sending, name="heartbeat", daemon=True)

    def start(self) -> None:
        self._send()
        self._thread.start()

    def end(self, state: Literal["stopped", "finished"], failure: str = "") -> None:
        """Say how the role ended, unless it never began."""
        if self._thread.is_alive():
            self._ended.set()
            self._thread.join()
            self._send(state, failure)

    def _keep_sending(self) -> None:
        while not self._ended.wait(BEAT_SECONDS):
            self._send()

    def _send(self, ended: Literal["stopped", "finished"] | None = None, failure: str = "") -> None:
        own, last = self._condition(), self._last
        with suppress(LismError), redis_errors():
            now = redis_time(self._store)
            if not last:
                forget_ended(self._store, self._role, now)
            beat = Heartbeat(
                self._role,
                ended or ("paused" if own.problem else "up"),
                seen=now,
                since=now,
                problem=failure if ended else own.problem,
                partitions=own.partitions,
                warnings=own.warnings,
                survey=own.survey,
            )
            if last and last.state == beat.state:
                beat = replace(beat, since=last.since)
            if not last or last.partitions != own.partitions or own.problem:
                self._assigned_at = now
            self._last = replace(beat, settled=now - self._assigned_at >= _SETTLED_SECONDS)
            write_heartbeat(self._store, self._token, self._last)
