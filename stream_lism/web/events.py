"""The stream of server-sent events: one as each snapshot arrives, or the store stops answering."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator

import msgspec
from starlette.concurrency import run_in_threadpool

from stream_lism.model.errors import LismError
from stream_lism.query.client import Client
from stream_lism.web.problems import problem_of

LOOK_SECONDS = 0.5
TICK_SECONDS = 0.1
# Proxies close a connection that stays silent.
KEEP_ALIVE_SECONDS = 15


class Events:
    """However many listen, the store is asked once in `LOOK_SECONDS`."""

    def __init__(self, client: Client, stopping: threading.Event) -> None:
        self._client = client
        self._stopping = stopping
        self._latest = b""
        self._listeners = 0
        self._watching: asyncio.Task[None] | None = None

    async def stream(self) -> AsyncIterator[bytes]:
        """The present state, then each new one, until the reader leaves or the server stops."""
        self._listeners += 1
        if self._watching is None or self._watching.done():
            self._latest = b""
            self._watching = asyncio.create_task(self._watch())
        sent, sent_at = b"", time.monotonic()
        try:
            while not (self._stopping.is_set() or self._watching.done()):
                if self._latest != sent:
                    sent, sent_at = self._latest, time.monotonic()
                    yield sent
                elif time.monotonic() - sent_at > KEEP_ALIVE_SECONDS:
                    sent_at = time.monotonic()
                    yield b": waiting\n\n"
                await asyncio.sleep(TICK_SECONDS)
        finally:
            self._listeners -= 1

    async def _watch(self) -> None:
        while self._listeners:
            self._latest = await run_in_threadpool(self._look)
            await asyncio.sleep(LOOK_SECONDS)

    def _look(self) -> bytes:
        try:
            return _event(b"snapshot", self._client.snapshot())
        except LismError as error:
            return _event(b"problem", problem_of(error))


def _event(kind: bytes, data: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (kind, msgspec.json.encode(data))
