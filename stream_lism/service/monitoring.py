"""/metrics, /livez and /readyz for the roles of one process."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler

from stream_lism.model.errors import SettingsError
from stream_lism.service.role import Role
from stream_lism.settings.roles import MonitoringSettings

# An outage or a long recompute is no reason to restart a process; a step that never ends is.
STUCK_SECONDS = 1_800


@contextmanager
def monitoring(roles: Sequence[Role], settings: MonitoringSettings) -> Iterator[None]:
    if settings.port is None:
        yield
        return
    checks = {
        "/livez": lambda: all(time.monotonic() - role.last_step < STUCK_SECONDS for role in roles),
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

    try:
        server = ThreadingHTTPServer((settings.host, settings.port), Handler)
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
