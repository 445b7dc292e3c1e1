"""The API's routes. Items travel in the query or the body, as a path could not hold a `/`."""

import io
from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Body, HTTPException, Query, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import StrictInt, StringConstraints

from stream_lism.model.items import MAX_ITEM_LENGTH, clean_item
from stream_lism.model.results import Explanation, Status
from stream_lism.query.export import write_csv
from stream_lism.web import replies
from stream_lism.web.events import SnapshotEvents
from stream_lism.web.listing import Order
from stream_lism.web.problems import possible
from stream_lism.web.replies import Reply, described
from stream_lism.web.snapshot_cache import MOST_RULE_ITEMS, CachedSnapshot, RuleCache, SnapshotCache

MOST_ROWS = 1000
MOST_SUGGESTIONS = 100
MOST_CART_ITEMS = 500

ItemId = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ITEM_LENGTH)]
# In a JSON body, as in a basket, the number 7 is the item "7".
ItemIds = list[ItemId | StrictInt]
Item = Annotated[ItemId, Query(description="An item's id.")]
Holding = Annotated[ItemId | None, Query(description="Only the itemsets that hold this item.")]
Search = Annotated[
    str, Query(max_length=MAX_ITEM_LENGTH, description="Words that must all be in names or ids.")
]
Offset = Annotated[int, Query(ge=0, description="How many rows to skip.")]
Limit = Annotated[int, Query(ge=1, le=MOST_ROWS, description="The most rows to give.")]


def itemset_routes(api: APIRouter, cache: SnapshotCache) -> None:
    def select(
        search: str, sort: Order, item: str | None
    ) -> tuple[CachedSnapshot, list[int], list[str]]:
        listing = cache.current()
        among = None if item is None else cache.client.itemsets(item)
        notes = listing.notes if among is None else among.notes
        return listing, listing.select(search, sort, among), notes

    @api.get("/itemsets", responses=described(replies.ItemsetPage))
    def itemsets(
        search: Search = "",
        item: Holding = None,
        sort: Order = "rank",
        offset: Offset = 0,
        limit: Limit = 50,
    ) -> Reply:
        """The snapshot's itemsets, or one item's: searched, sorted and paged."""
        listing, places, notes = select(search, sort, item)
        page = places[offset : offset + limit]
        rows, ranks = [listing.itemsets[place] for place in page], [place + 1 for place in page]
        version = listing.info.version
        return Reply(replies.ItemsetPage(version, len(places), offset, rows, ranks, notes))

    @api.get(
        "/itemsets.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}}
    )
    def itemsets_csv(search: Search = "", item: Holding = None, sort: Order = "rank") -> Response:
        """Every matching itemset, for a spreadsheet."""
        listing, places, _ = select(search, sort, item)
        text = io.StringIO()
        write_csv(map(listing.row, places), text)
        headers = {"Content-Disposition": 'attachment; filename="itemsets.csv"'}
        return Response(text.getvalue().encode("utf-8-sig"), 200, headers, "text/csv")

    @api.get("/itemset", responses=described(replies.ItemsetDetail) | possible(404))
    def itemset(id: Annotated[str, Query(description="An itemset's id.")]) -> Reply:
        """One itemset, with the consistency of each linked pair in it."""
        listing = cache.current()
        if (place := listing.places.get(id)) is None:
            raise HTTPException(404, "the snapshot has no such itemset; it may have been retired")
        found = listing.itemsets[place]
        links = cache.client.links(found.items)
        return Reply(replies.ItemsetDetail(listing.info.version, found, place + 1, links))

    @api.get("/changes", responses=described(replies.RecentChanges))
    def changes(
        since: Annotated[int, Query(ge=0, description="Only versions after this one.")] = 0,
        kind: Literal["added", "changed", "retired"] | None = None,
    ) -> Reply:
        """The itemsets that were lately added, changed or retired."""
        listing = cache.current()
        found = [c for c in listing.changes if c.version > since and kind in (None, c.kind)]
        return Reply(replies.RecentChanges(listing.info.version, found))


def item_routes(api: APIRouter, cache: SnapshotCache) -> None:
    client = cache.client

    def named(items: list[str]) -> Reply:
        known = cache.current().directory.names
        rows = [replies.NamedItem(item, known.get(clean_item(item), item)) for item in items]
        return Reply(replies.NamedItems(rows))

    @api.get("/items", responses=described(replies.NamedItems))
    def items(search: Search = "", limit: Limit = 10) -> Reply:
        """Items by a part of their name or id, best first."""
        return named(cache.current().directory.find(search, limit))

    @api.post("/names", responses=described(replies.NamedItems) | possible(413))
    def names(
        items: Annotated[ItemIds, Body(embed=True, max_length=MOST_CART_ITEMS)],
    ) -> Reply:
        """The display names of these ids. An unknown id stands for itself."""
        return named(list(map(str, items)))

    @api.get("/related", responses=described(replies.Neighbours))
    def related(item: Item, top: Limit = 10) -> Reply:
        """The items most consistently bought with this one."""
        found = client.related(item, top)
        return Reply(replies.Neighbours(found, found.notes))

    @api.get("/substitutes", responses=described(replies.Neighbours))
    def substitutes(item: Item, top: Limit = 10) -> Reply:
        """The items that can stand in for this one."""
        found = client.substitutes(item, top)
        return Reply(replies.Neighbours(found, found.notes))

    @api.get("/explain", responses=described(Explanation))
    def explain(a: Item, b: Item) -> Reply:
        """Why two items are linked, or the stage that dropped them."""
        return Reply(client.explain(a, b))

    @api.post("/suggest", responses=described(replies.Suggestions) | possible(413))
    def suggest(
        cart: Annotated[ItemIds, Body(max_length=MOST_CART_ITEMS)],
        top: Annotated[int, Body(ge=1, le=MOST_SUGGESTIONS)] = 10,
    ) -> Reply:
        """What would complete a cart, and why. Nothing is stored."""
        found = client.suggest(cart, top)
        return Reply(replies.Suggestions(found, found.notes))


def feed_routes(api: APIRouter, cache: SnapshotCache, snapshots: SnapshotEvents) -> None:
    rule_cache = RuleCache(cache.client)

    @api.get("/rules", responses=described(replies.RulePage) | possible(429))
    def rules(
        min_support: Annotated[
            float, Query(gt=0, le=1e15, description="A count of baskets, or a share below 1.")
        ] = 0.01,
        min_confidence: Annotated[float, Query(ge=0, le=1)] = 0.5,
        max_size: Annotated[
            int, Query(ge=2, le=MOST_RULE_ITEMS, description="The most items in a rule.")
        ] = 3,
        offset: Offset = 0,
        limit: Limit = 50,
    ) -> Reply:
        """Association rules of the live window, worked out once for each snapshot."""
        found = rule_cache.rules(min_support, min_confidence, max_size)
        page = list(found[offset : offset + limit])
        return Reply(replies.RulePage(len(found), offset, page, found.notes))

    @api.get("/status", responses=described(Status))
    def status() -> Reply:
        """The feed's totals, rate and lag, and the snapshot's age."""
        return Reply(cache.client.status())

    @api.get("/events", response_class=EventSourceResponse)
    async def events() -> AsyncIterator[ServerSentEvent]:
        """An endless stream: `snapshot` events hold a SnapshotInfo, `problem` events a Problem.

        The present state comes first. `/api/changes?since=VERSION` tells what a snapshot changed.
        """
        async for event in snapshots.stream():
            yield event
