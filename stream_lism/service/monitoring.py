"""How a process is watched: its logs on standard error, and /metrics, /livez and /readyz."""

import logging
import socket
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import TYPE_CHECKING

import msgspec
from prometheus_client import MetricsHandler

from stream_lism.model.errors import SettingsError
from stream_lism.settings.roles import MonitoringSettings

if TYPE_CHECKING:
    from stream_lism.service.role import Role


@contextmanager
def monitoring(roles: "Sequence[Role]", settings: MonitoringSettings) -> Iterator[None]:
    if settings.port is None:
        yield
        return
    checks = {
        "/livez": lambda: not any(role.stuck for role in roles),
        "/readyz": lambda: all(role.ready for role in roles),
    }

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
                return
            status = HTTPStatus.NOT_FOUND
            if check := checks.get(path):
                status = HTTPStatus.OK if check() else HTTPStatus.SERVICE_UNAVAILABLE
            self.send_response(status)
            self.end_headers()
            self.wfile.write(f"{status.phrase}\n".encode())

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET

    try:
        server = Server((settings.host.strip("[]"), settings.port), Handler)
    except OSError as error:
        raise SettingsError(
            f"cannot listen on monitoring.host {settings.host}, monitoring.port {settings.port}: "
            f"{error.strerror}"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        } | getattr(record, "fields", {})
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return msgspec.json.encode(entry).decode()


def configure_logs(settings: MonitoringSettings) -> None:
    as_text = {"text": True, "json": False, "auto": sys.stderr.isatty()}[settings.log_format]
    text = logging.Formatter("%(asctime)s %(levelname)-7s %(message)s", "%H:%M:%S")
    handler = logging.StreamHandler()
    handler.setFormatter(text if as_text else _JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("stream_lism").setLevel(settings.log_level.upper())
    # The client logs every retry, and at its finest level payloads too. We log the outage once.
    logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)
