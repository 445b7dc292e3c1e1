"""Running roles on threads until one ends, fails, or the process is asked to stop."""

import logging
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:  # Importing it would add the roles' metrics to those of `serve`.
    from stream_lism.service.role import Role

log = logging.getLogger(__name__)

# Leaving sooner loses nothing: whatever was not written is read again.
DRAIN_SECONDS = 20


class RoleRunner:
    """A context in which the roles run. Leaving it drains them and raises a role's failure."""

    def __init__(self, roles: "Sequence[Role]", stopping: threading.Event | None = None) -> None:
        self.stopping = stopping or threading.Event()
        self._roles = roles
        self._failures: list[BaseException] = []
        self._threads = [
            threading.Thread(target=self._run, args=[role], name=type(role).__name__, daemon=True)
            for role in roles
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        for role in self._roles:
            role.stop()
        deadline = time.monotonic() + DRAIN_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
            if thread.is_alive():
                log.warning(
                    "the %s is still busy; its work will be done again", thread.name.lower()
                )
        if self._failures:
            raise self._failures[0]

    def finish(self, interrupted: threading.Event) -> None:
        """Stop the roles and wait for them, however long their work in hand takes."""
        for role in self._roles:
            role.stop()
        for thread in self._threads:
            while thread.is_alive() and not interrupted.is_set():
                thread.join(0.1)

    def _run(self, role: "Role") -> None:
        try:
            role.run()
        except BaseException as failure:
            self._failures.append(failure)
        finally:
            self.stopping.set()


class _StopRequest(threading.Event):
    """An event that is waited for in short stretches: on Windows, no signal interrupts a wait."""

    def wait(self, timeout: float | None = None) -> bool:
        while timeout is None and not super().wait(0.25):
            pass
        return super().wait(timeout or 0)


@contextmanager
def as_a_service() -> Iterator[threading.Event]:
    """Yields an event that SIGTERM or Ctrl-C sets. A second signal has its usual effect."""
    stopping = _StopRequest()
    usual = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}

    def on_signal(*_: object) -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)
        # A handler that took the event's lock itself could deadlock the thread that it interrupts.
        threading.Thread(target=stopping.set).start()

    for number in usual:
        signal.signal(number, on_signal)
    try:
        yield stopping
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
