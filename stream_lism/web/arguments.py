"""What requests may hold, and the scope that every query shares."""

import re
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from datetime import date
from functools import partial
from typing import Annotated, TypeVar

from anyio import from_thread
from fastapi import Depends, HTTPException, Query, Request
from msgspec import Struct
from msgspec.structs import asdict, replace
from pydantic import BaseModel, ConfigDict, StrictInt, StringConstraints

from stream_lism.model.errors import InputError
from stream_lism.model.items import MAX_ITEM_LENGTH
from stream_lism.model.results import Itemset
from stream_lism.model.scope import Scope
from stream_lism.query.answers import Answers
from stream_lism.query.client import Client
from stream_lism.web.listing import Listing
from stream_lism.web.replies import Reply
from stream_lism.web.snapshot_cache import CachedSnapshot, SnapshotCache
from stream_lism.web.work_queue import WorkQueue

Value = TypeVar("Value")

MOST_ROWS = 1000
MOST_CART_ITEMS = 500
MOST_CONDITIONS = 100

Text = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ITEM_LENGTH)]
# In a JSON body, as in a basket, the number 7 is the item "7".
ItemIds = list[Text | StrictInt]
Item = Annotated[Text, Query(description="An item's id.")]
ItemsetId = Annotated[str, Query(description="An itemset's id.")]
Search = Annotated[
    str, Query(max_length=MAX_ITEM_LENGTH, description="Words that must all be in names or ids.")
]
Offset = Annotated[int, Query(ge=0, description="How many rows to skip.")]
Limit = Annotated[int, Query(ge=1, le=MOST_ROWS, description="The most rows to give.")]

_MAX_STALE = re.compile(r"max-stale=(\d{1,9})")


class StrictBody(BaseModel):
    """A JSON body that refuses unknown fields."""

    model_config = ConfigDict(extra="forbid")


async def refuse_unknown_arguments(request: Request) -> None:
    """A mistyped argument that was ignored would give a wrong answer that looks right."""
    path = request.scope["path"]
    operation = request.app.openapi()["paths"][path][request.method.lower()]
    known = {each["name"]: each["schema"] for each in operation.get("parameters", ())}
    for name in request.query_params:
        if name not in known:
            takes = f"its query takes {', '.join(known)}" if known else "it takes no query"
            raise InputError(f"{name[:100]}: this route has no such argument; {takes}")
        if known[name].get("type") != "array" and len(request.query_params.getlist(name)) > 1:
            raise InputError(f"{name}: give it only once")


class ScopedRequest:
    """One request's way to the answers of the scope that it names. Use it off the event loop."""

    def __init__(self, request: Request, view: str | None, scope: Scope) -> None:
        self._request, self._view, self._scope = request, view, scope
        self._cache: SnapshotCache = request.app.state.cache
        self._cached: CachedSnapshot | None = None

    @property
    def cached(self) -> CachedSnapshot:
        if self._cached is None:
            allowed = _MAX_STALE.search(self._request.headers.get("cache-control", ""))
            stale = int(allowed[1]) if allowed else 0
            self._cached = self._cache.current(self._view, self._scope, self.turn, stale)
        return self._cached

    @property
    def publisher(self) -> Client:
        """The scope's own published snapshot, or else the one that it narrows."""
        return self._cache.sources(self._view, self._scope)[1]

    @property
    def answers(self) -> Answers:
        return self.cached.answers

    @property
    def listing(self) -> Listing:
        return self.cached.listing()

    def undated(self) -> tuple["ScopedRequest", date | None, date | None]:
        """The same request on all dates, and the first and last day that this one names."""
        whole = replace(self._scope, first_day=None, last_day=None)
        days = self._scope.first_day, self._scope.last_day
        return ScopedRequest(self._request, self._view, whole), *days

    def itemset(self, id: str) -> Itemset:
        if (place := self.listing.places.get(id)) is None:
            raise HTTPException(404, "the snapshot has no such itemset; it may have been retired")
        return self.listing.itemsets[place]

    def turn(self) -> AbstractContextManager[None]:
        """Wait in the queue of costly work."""
        queue: WorkQueue = self._request.app.state.queue
        return queue.turn(partial(from_thread.run, self._request.is_disconnected))

    def costly(self, key: Hashable, work: Callable[[Answers], Value]) -> Value:
        """The result of work that reads every basket: queued, and kept until the next snapshot."""
        return self.cached.result(key, partial(work, self.answers), self.turn)

    def reply(self, answer: Struct) -> Reply:
        """The answer, with the scope and the exclusions that it is about."""
        return Reply(asdict(answer) | asdict(self.cached.stated))


async def _scoped_request(
    request: Request,
    level: Annotated[
        Text | None, Query(description="Catalogue columns, joined by commas, or `item`.")
    ] = None,
    where: Annotated[
        list[Text],
        Query(max_length=MOST_CONDITIONS, description="Only the baskets with this NAME=VALUE."),
    ] = [],  # noqa: B006
    first_day: Annotated[date | None, Query(alias="from", description="The first day.")] = None,
    last_day: Annotated[date | None, Query(alias="to", description="The last day.")] = None,
    view: Annotated[Text | None, Query(description="A view that the worker keeps.")] = None,
) -> ScopedRequest:
    scope = Scope.of(level=level, where=where, first_day=first_day, last_day=last_day)
    return ScopedRequest(request, view, scope)


InScope = Annotated[ScopedRequest, Depends(_scoped_request)]
