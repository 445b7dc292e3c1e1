"""The routes about the service itself: its health, its news and the scopes that it offers."""

from collections.abc import AsyncIterator

from anyio import move_on_after, to_thread
from fastapi import APIRouter, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from stream_lism.model.errors import OutageError
from stream_lism.model.results import Status
from stream_lism.model.scope import ScopeChoices
from stream_lism.query.client import Client
from stream_lism.web.replies import Reply, described

STATUS_SECONDS = 5

router = APIRouter()


@router.get("/status", responses=described(Status))
async def status(request: Request) -> Reply:
    """The feed's totals, rate and lag, the snapshot's age, and which roles are away."""
    # A Redis that hangs must be reported before the reader gives up on this server.
    with move_on_after(STATUS_SECONDS):
        client: Client = request.app.state.client
        return Reply(await to_thread.run_sync(client.status, abandon_on_cancel=True))
    raise OutageError(f"Redis (redis.url) has not answered in {STATUS_SECONDS} seconds")


@router.get("/choices", responses=described(ScopeChoices))
def choices(request: Request) -> Reply:
    """The levels, views, attributes and days that a scope can choose from."""
    client: Client = request.app.state.client
    client.snapshot()  # Until there is one, the choices are unknown rather than empty.
    return Reply(client.choices())


@router.get("/events", response_class=EventSourceResponse)
async def events(request: Request) -> AsyncIterator[ServerSentEvent]:
    """An endless stream: `snapshot` events hold a SnapshotInfo, `problem` events a Problem.

    The present state comes first. `/api/changes?since=VERSION` tells what a snapshot changed.
    """
    async for event in request.app.state.events.stream():
        yield event
