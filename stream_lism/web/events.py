"""Server-sent events: one when a snapshot is published, and one when Redis stops answering."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator

import msgspec
from fastapi.sse import ServerSentEvent
from starlette.concurrency import run_in_threadpool

from stream_lism.model.errors import LismError
from stream_lism.query.client import Client
from stream_lism.web.problems import problem_of

POLL_SECONDS = 0.5
TICK_SECONDS = 0.1


class SnapshotEvents:
    """The source of `/api/events`. All its readers share one poll of Redis."""

    def __init__(self, client: Client, stopping: threading.Event) -> None:
        self._client = client
        self._stopping = stopping
        self._polling = asyncio.Lock()
        self._next_poll = 0.0
        self._latest = ServerSentEvent()

    async def stream(self) -> AsyncIterator[ServerSentEvent]:
        """The present state, then each new one, until the reader leaves or the server stops."""
        sent = None
        while not self._stopping.is_set():
            async with self._polling:
                if time.monotonic() >= self._next_poll:
                    self._latest = await run_in_threadpool(self._poll)
                    self._next_poll = time.monotonic() + POLL_SECONDS
            if self._latest != sent:
                yield (sent := self._latest)
            await asyncio.sleep(TICK_SECONDS)

    def _poll(self) -> ServerSentEvent:
        data: object
        try:
            event, data = "snapshot", self._client.snapshot()
        except LismError as error:
            event, data = "problem", problem_of(error)
        return ServerSentEvent(event=event, raw_data=msgspec.json.encode(data).decode())
