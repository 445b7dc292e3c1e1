"""How a role runs: in steps, pausing through outages, until it is done or asked to stop."""

import logging
import threading
import time
from abc import ABC, abstractmethod

from stream_lism.model.errors import OutageError
from stream_lism.service import metrics
from stream_lism.storage.redis.connection import redis_errors

log = logging.getLogger(__name__)

# A server that never answers is more likely a wrong address than an outage.
STARTUP_PATIENCE_SECONDS = 10.0
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 3.0
# A full Redis still answers reads, so one good step does not show that an outage is over.
_RECOVERY_SECONDS = 5.0


class Role(ABC):
    """A consumer or a worker. `ready` and `last_step` are for health checks."""

    def __init__(self) -> None:
        self.ready = self.in_outage = False
        self.last_step = time.monotonic()
        self._stop = threading.Event()

    def stop(self) -> None:
        """Ask `run` to finish what it holds and return. Safe from any thread."""
        self._stop.set()

    def run(self) -> None:
        """Work until stopped or done. A wrong setting or damage raises; an outage pauses."""
        give_up_at: float | None = time.monotonic() + STARTUP_PATIENCE_SECONDS
        pause = backoff = recovered_at = 0.0
        try:
            while not self._stop.wait(pause):
                try:
                    with redis_errors():
                        if give_up_at:
                            self.start()
                            give_up_at = None
                        self.step()
                except OutageError as outage:
                    if give_up_at and time.monotonic() > give_up_at:
                        raise
                    if not self.in_outage:
                        log.warning("paused, and will try again: %s", outage)
                        metrics.OUTAGES.inc()
                        backoff = _FIRST_PAUSE_SECONDS
                    self.ready, self.in_outage = False, True
                    pause, backoff = backoff, min(2 * backoff, _LONGEST_PAUSE_SECONDS)
                    recovered_at = time.monotonic() + pause + _RECOVERY_SECONDS
                else:
                    if self.in_outage and time.monotonic() >= recovered_at:
                        log.info("working again")
                        self.in_outage = False
                    self.ready, pause = not self.in_outage, 0.0
                self.last_step = time.monotonic()
        finally:
            self.ready = False
            self.close()

    @abstractmethod
    def start(self) -> None:
        """Reach the servers and check the settings against them."""

    @abstractmethod
    def step(self) -> None:
        """Do a little work, or wait a little for some. Safe to call again after an outage."""

    @abstractmethod
    def close(self) -> None:
        """Finish what can be finished, and let go of the servers."""
