"""The web application: the API, the page and the probes behind one guard."""

import mimetypes
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from importlib.metadata import version

from fastapi import Depends, FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, Counter, Histogram, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stream_lism.model.errors import NoSnapshotError
from stream_lism.query.client import Client
from stream_lism.web.arguments import refuse_unknown_arguments
from stream_lism.web.events import SnapshotEvents
from stream_lism.web.guard import Guard
from stream_lism.web.problems import answer_problems, possible
from stream_lism.web.replies import Health, Reply, described, schemas
from stream_lism.web.report import PAGE
from stream_lism.web.routes import analysis, items, itemsets, service
from stream_lism.web.snapshot_cache import SnapshotCache
from stream_lism.web.work_queue import WorkQueue

REQUESTS = Counter("lism_web_requests", "HTTP requests answered.", ["route", "status"])
SECONDS = Histogram("lism_web_request_seconds", "Time until an answer begins.", ["route"])

# Windows' registry may call scripts plain text, which browsers refuse to run as modules.
mimetypes.add_type("text/javascript", ".js")


def make_app(
    client: Client, token: str, local_names: Collection[str] | None, stopping: threading.Event
) -> ASGIApp:
    """Setting `stopping` ends the streams of events, which would hold up a shutdown."""
    app = FastAPI(
        title="stream-lism",
        summary="The shopping intents of a live retail feed. Every route only reads.",
        version=version("stream-lism"),
        default_response_class=Reply,
        generate_unique_id_function=lambda route: route.name,
        docs_url=None,  # Both of FastAPI's viewers load their scripts from the network.
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.client, app.state.events = client, SnapshotEvents(client, stopping)
    app.state.cache, app.state.queue = SnapshotCache(client), WorkQueue()
    for subject in (itemsets, items, analysis, service):
        app.include_router(
            subject.router,
            prefix="/api",
            dependencies=[Depends(refuse_unknown_arguments)],
            responses=possible(400, 401, 414, 422, 429, 503),
        )
    _add_probes(app, client)
    _add_page(app)
    answer_problems(app)
    _complete_description(app, needs_token=bool(token))
    return RequestMetrics(Guard(app, token, local_names))


class RequestMetrics:
    """Middleware that counts and times requests by route, so the number of series is bounded."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def send_measured(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", "other")
                REQUESTS.labels(route, message["status"]).inc()
                SECONDS.labels(route).observe(time.perf_counter() - start)
            await send(message)

        await self._app(scope, receive, send_measured)


def _add_probes(app: FastAPI, client: Client) -> None:
    @app.get("/livez", responses=described(Health))
    async def livez() -> Reply:
        """The process answers."""
        return Reply(Health(ok=True))

    @app.get("/readyz", responses=described(Health) | possible(503))
    def readyz() -> Reply:
        """The store answers, with or without a snapshot."""
        with suppress(NoSnapshotError):
            client.snapshot()
        return Reply(Health(ok=True))

    @app.get("/metrics", include_in_schema=False)
    def metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


def _add_page(app: FastAPI) -> None:
    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html")

    app.mount("/page", StaticFiles(directory=PAGE), name="page")


def _complete_description(app: FastAPI, needs_token: bool) -> None:
    description = app.openapi()
    components = description["components"]
    components["schemas"] |= schemas()
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in description["paths"].items():
        if needs_token and path.startswith("/api/"):
            for operation in operations.values():
                operation["security"] = [{"token": []}]
