"""Serving the application from a thread."""

import errno
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from stream_lism.model.errors import LismError, SettingsError
from stream_lism.query.client import Client
from stream_lism.settings.web import WebSettings
from stream_lism.web.app import make_app
from stream_lism.web.guard import is_loopback

GRACE_SECONDS = 3


@contextmanager
def running(client: Client, settings: WebSettings) -> Iterator[str]:
    """Serve the page and the API until the block ends. Gives the page's address."""
    token = settings.token.get_secret_value() if settings.token else ""
    with _listen(settings, guarded=bool(token)) as listener:
        address, port = listener.getsockname()[:2]
        local_names = {"localhost", settings.host.lower()} if is_loopback(address) else None
        stopping = threading.Event()
        server = uvicorn.Server(
            uvicorn.Config(
                make_app(client, token, local_names, stopping),
                http="h11",  # Unlike httptools, it limits the size of the headers.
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
