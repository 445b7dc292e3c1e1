"""The one queue for work that reads all the baskets, so that it cannot starve the other routes."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastapi import HTTPException

# Each request in the queue holds one of the server's 40 threads.
MOST_QUEUED = 24
CHECK_SECONDS = 0.1


class WorkQueue:
    """A bounded queue in which requests work one at a time, in the order of their arrival."""

    def __init__(self) -> None:
        self._tickets: deque[object] = deque()
        self._moved = threading.Condition()

    @contextmanager
    def turn(self, client_left: Callable[[], bool]) -> Iterator[None]:
        """Wait to be first. A request whose client has left gives up its place and does no work."""
        ticket = object()
        with self._moved:
            if len(self._tickets) >= MOST_QUEUED:
                raise HTTPException(429, "the server is busy with other questions; try again soon")
            self._tickets.append(ticket)
        try:
            first = False
            while not first:
                with self._moved:
                    first = self._moved.wait_for(lambda: self._tickets[0] is ticket, CHECK_SECONDS)
                if client_left():
                    raise HTTPException(408, "the client left while it was waiting")
            yield
        finally:
            with self._moved:
                self._tickets.remove(ticket)
                self._moved.notify_all()
