"""Refitting the suggestion model beside the worker, so that it never delays the itemsets."""

import logging
import threading
import time
from collections.abc import Callable

from stream_lism.model.errors import LismError
from stream_lism.service import metrics
from stream_lism.storage.redis.snapshot.lease import LeaseLost

log = logging.getLogger(__name__)

# After a refit it rests this many times as long, which leaves most of the CPU to mining.
_REST = 4


class Refitter:
    """Runs one job at a time on a thread. A job that has to wait gives way to a newer one."""

    def __init__(self) -> None:
        self._waiting: Callable[[], None] | None = None
        self._thread: threading.Thread | None = None
        self._rested_at = 0.0
        self.problem = ""

    def submit(self, job: Callable[[], None] | None) -> None:
        """Make this the next job; None drops the one that waits."""
        self._waiting = job

    def resume(self) -> None:
        """Start the waiting job, if the last one is over and has had its rest."""
        busy = self._thread is not None and self._thread.is_alive()
        if self._waiting and not busy and time.monotonic() >= self._rested_at:
            job, self._waiting = self._waiting, None
            self._thread = threading.Thread(target=self._run, args=[job], name="refit", daemon=True)
            self._thread.start()

    def finish(self) -> None:
        """Do whatever is left now. A job's error reaches the caller."""
        if self._thread:
            self._thread.join()
        job, self._waiting = self._waiting, None
        if job:
            job()

    def _run(self, job: Callable[[], None]) -> None:
        started = time.monotonic()
        try:
            job()
            self.problem = ""
        except LeaseLost:
            return  # Whichever worker is active next does this job.
        except Exception as error:
            problem = f"suggestions keep their last model: {error}"
            if problem != self.problem:
                log.warning("%s", problem, exc_info=not isinstance(error, LismError))
            self.problem = problem
            self._waiting = self._waiting or job
        seconds = time.monotonic() - started
        metrics.STAGE_SECONDS.labels("refit").observe(seconds)
        self._rested_at = time.monotonic() + max(_REST * seconds, 1.0)
