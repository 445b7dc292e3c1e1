"""How a role runs: in steps, pausing through outages, until it is done or asked to stop."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Literal

from stream_lism.model.errors import LismError, OutageError
from stream_lism.service import metrics
from stream_lism.service.heartbeat import Condition, HeartbeatSender, survey_servers
from stream_lism.service.ownership import Ownership
from stream_lism.settings.loading import Settings
from stream_lism.storage.kafka.broker import Broker
from stream_lism.storage.redis.connection import Store, eviction_problem, redis_errors
from stream_lism.storage.redis.heartbeats import Survey

log = logging.getLogger(__name__)

# A server that never answers is more likely a wrong address than an outage.
STARTUP_PATIENCE_SECONDS = 10.0
# An outage or a long recompute is no reason to restart a process; a step that never ends is.
STUCK_SECONDS = 1_800
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 3.0
# A full Redis still answers reads, so one good step does not show that an outage is over.
_RECOVERY_SECONDS = 5.0
_SURVEY_SECONDS = 3.0


class Role(ABC):
    """A consumer or a worker. While it runs, it sends heartbeats to Redis.

    One that is `one_off` is meant to end, so nothing warns that it has. `failure` is for what
    holds a role's work up although its steps go on.
    """

    def __init__(
        self,
        name: Literal["consumer", "worker"],
        settings: Settings,
        broker: Broker,
        store: Store,
        *,
        one_off: bool,
    ) -> None:
        self._settings, self._broker, self._store = settings, broker, store
        self.ownership = Ownership(settings.kafka, broker, store)
        self.one_off = one_off
        self.ready = False
        self.failure = self._outage = ""
        self._last_step = time.monotonic()
        self._stop = threading.Event()
        self._survey, self._next_survey = Survey(), 0.0
        self._heartbeats = HeartbeatSender(store, name, self._condition)

    @property
    def in_outage(self) -> bool:
        return bool(self._outage)

    @property
    def stuck(self) -> bool:
        return time.monotonic() - self._last_step > STUCK_SECONDS

    def stop(self) -> None:
        """Ask `run` to finish what it holds and return. Safe from any thread."""
        self._stop.set()

    def run(self) -> None:
        """Work until stopped or done. A wrong setting or damage raises; an outage pauses."""
        try:
            try:
                self._keep_stepping()
            finally:
                self.ready = False
                self.close()
        except BaseException as error:
            # Only our own messages are known to hold no secret or payload.
            cause = str(error) if isinstance(error, LismError) else type(error).__name__
            self._heartbeats.end("stopped", cause)
            raise
        self._heartbeats.end("finished" if self.one_off else "stopped")

    @abstractmethod
    def start(self) -> None:
        """Reach the servers and check the settings against them."""

    @abstractmethod
    def step(self) -> None:
        """Do a little work, or wait a little for some. Safe to call again after an outage."""

    @abstractmethod
    def close(self) -> None:
        """Finish what can be finished, and let go of the servers."""

    def partitions(self) -> Iterable[int]:
        """The partitions that this role is counting. Called from another thread."""
        return ()

    def warnings(self) -> Iterable[str]:
        """What `status` should say of this role's work. Called from another thread."""
        return ()

    def _keep_stepping(self) -> None:
        give_up_at: float | None = time.monotonic() + STARTUP_PATIENCE_SECONDS
        pause = backoff = recovered_at = 0.0
        while not self._stop.wait(pause):
            try:
                with redis_errors():
                    if give_up_at:
                        self._begin()
                        give_up_at = None
                    self._survey_if_due()
                    self.step()
            except OutageError as outage:
                if give_up_at and time.monotonic() > give_up_at:
                    raise
                if not self._outage:
                    log.warning("paused, and will try again: %s", outage)
                    metrics.OUTAGES.inc()
                    backoff = _FIRST_PAUSE_SECONDS
                self.ready, self._outage = False, str(outage)
                self._store.reconnect()
                pause, backoff = backoff, min(2 * backoff, _LONGEST_PAUSE_SECONDS)
                recovered_at = time.monotonic() + pause + _RECOVERY_SECONDS
            else:
                if self._outage and time.monotonic() >= recovered_at:
                    log.info("working again")
                    self._outage = ""
                self.ready, pause = not self._outage, 0.0
            self._last_step = time.monotonic()

    def _begin(self) -> None:
        self.start()
        self._survey_if_due()
        if problem := eviction_problem(self._survey.memory):
            log.warning("%s", problem)
        self._heartbeats.start()

    def _survey_if_due(self) -> None:
        if time.monotonic() >= self._next_survey:
            self._survey = survey_servers(self._settings, self._broker, self._store, self._survey)
            self._next_survey = time.monotonic() + _SURVEY_SECONDS

    def _condition(self) -> Condition:
        stuck = f"one step has taken over {STUCK_SECONDS // 60} minutes" if self.stuck else ""
        return Condition(
            stuck or self._outage or self.failure,
            tuple(sorted(self.partitions())),
            tuple(self.warnings()),
            self._survey,
        )
