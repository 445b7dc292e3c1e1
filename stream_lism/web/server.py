"""Serving the application from a thread."""

import asyncio
import errno
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

import h11
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from stream_lism.model.errors import LismError, SettingsError
from stream_lism.query.client import Client
from stream_lism.settings.web import WebSettings
from stream_lism.web.app import make_app
from stream_lism.web.guard import is_loopback

GRACE_SECONDS = 3
REQUEST_SECONDS = 10
# Together these keep the open sockets well under the usual limit of 1,024 files.
MOST_UNFINISHED = 256
ACCEPTED_AT_ONCE = 64


class TimedConnection(H11Protocol):
    """An HTTP connection that is closed if its request does not arrive whole in time.

    uvicorn times only the silence between requests. When too many connections are unfinished,
    the oldest is closed early. Unlike httptools, h11 also limits the size of the headers.
    """

    deadlines: ClassVar[dict["TimedConnection", asyncio.TimerHandle]]

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._time_request()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._time_request()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._time_request()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timing()
        super().connection_lost(exc)

    def _time_request(self) -> None:
        if self.transport.is_closing() or self.conn.their_state not in (h11.IDLE, h11.SEND_BODY):
            self._stop_timing()
        elif self not in self.deadlines:
            self.deadlines[self] = self.loop.call_later(REQUEST_SECONDS, self._give_up)
            if len(self.deadlines) > MOST_UNFINISHED:
                next(iter(self.deadlines))._give_up()

    def _stop_timing(self) -> None:
        if deadline := self.deadlines.pop(self, None):
            deadline.cancel()

    def _give_up(self) -> None:
        self._stop_timing()
        self.transport.close()


@contextmanager
def running(client: Client, settings: WebSettings) -> Iterator[str]:
    """Serve the page and the API until the block ends. Gives the page's address."""
    token = settings.token.get_secret_value() if settings.token else ""

    class ServerConnection(TimedConnection):
        deadlines: ClassVar = {}

    with _listen(settings, guarded=bool(token)) as listener:
        address, port = listener.getsockname()[:2]
        local_names = {"localhost", settings.host.lower()} if is_loopback(address) else None
        stopping = threading.Event()
        server = uvicorn.Server(
            uvicorn.Config(
                make_app(client, token, local_names, stopping),
                http=ServerConnection,
                backlog=ACCEPTED_AT_ONCE,
                ws="none",
                lifespan="off",
                log_config=None,
                log_level="warning",
                access_log=False,
                server_header=False,
                proxy_headers=False,
                timeout_graceful_shutdown=GRACE_SECONDS,
            )
        )
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        thread.start()
        try:
            while not server.started:
                thread.join(0.01)
                if not thread.is_alive():
                    raise LismError("the web server could not start; the log says why")
            # asyncio uses `backlog` for the kernel's queue too, which should hold a whole burst.
            listener.listen(socket.SOMAXCONN)
            yield _page_address(settings.host, port)
        finally:
            stopping.set()
            server.should_exit = True
            thread.join(2 * GRACE_SECONDS)


def _listen(settings: WebSettings, guarded: bool) -> socket.socket:
    host, port = settings.host, settings.port
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        if not (guarded or is_loopback(str(address[0]))):
            raise SettingsError(
                f"web.host: other machines can reach {host}, so it needs a token; "
                "set LISM_WEB__TOKEN, or listen on 127.0.0.1"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise SettingsError(
                f"port {port} on {host} is taken; choose another with --port or LISM_WEB__PORT"
            ) from None
        raise SettingsError(f"web.host: cannot listen on {host}:{port}: {error}") from None
    # asyncio skips this for such a socket, and each answer's body would wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _page_address(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
