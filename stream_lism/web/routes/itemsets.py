"""The routes that list itemsets and show one."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from msgspec.structs import asdict

from stream_lism.model.results import SnapshotInfo
from stream_lism.web import replies
from stream_lism.web.arguments import InScope, ItemsetId, Limit, Offset, Search, Text
from stream_lism.web.listing import Order, strongest_pairs
from stream_lism.web.problems import possible
from stream_lism.web.replies import Reply, Stated, stated

router = APIRouter()


def _selection(
    asked: InScope,
    search: Search = "",
    item: Annotated[Text | None, Query(description="Only those that hold this item.")] = None,
    kind: Literal["mission", "range"] | None = None,
    sort: Order = "rank",
) -> tuple[list[int], list[str]]:
    """The places of the matching itemsets, in order, and the notes on them."""
    among = None if item is None else asked.answers.itemsets(item)
    notes = asked.listing.itemsets.notes if among is None else among.notes
    return asked.listing.select(search, sort, among, kind), notes


Selection = Annotated[tuple[list[int], list[str]], Depends(_selection)]


@router.get("/snapshot", responses=stated(SnapshotInfo))
def snapshot(asked: InScope) -> Reply:
    """Which version answers for a scope, and how many baskets and itemsets it has."""
    return asked.reply(asked.listing.info)


@router.get("/itemsets", responses=stated(replies.ItemsetPage))
def itemsets(asked: InScope, selection: Selection, offset: Offset = 0, limit: Limit = 50) -> Reply:
    """The snapshot's itemsets, or one item's: searched, sorted and paged."""
    listing, (places, notes) = asked.listing, selection
    page = places[offset : offset + limit]
    rows, ranks = [listing.itemsets[place] for place in page], [place + 1 for place in page]
    version = listing.info.version
    return asked.reply(replies.ItemsetPage(version, len(places), offset, rows, ranks, notes))


@router.get(
    "/itemsets.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}}
)
def itemsets_csv(asked: InScope, selection: Selection) -> Response:
    """Every matching itemset, for a spreadsheet."""
    text = "".join(asked.listing.csv_lines(selection[0], asked.cached.stated))
    headers = {"Content-Disposition": 'attachment; filename="itemsets.csv"'}
    return Response(text.encode("utf-8-sig"), 200, headers, "text/csv")


@router.get("/itemset", responses=stated(replies.ItemsetDetail) | possible(404))
def itemset(asked: InScope, id: ItemsetId) -> Reply:
    """One itemset, with the consistency of each linked pair in it."""
    found, listing = asked.itemset(id), asked.listing
    links, rank = asked.answers.links(found.items), listing.places[id] + 1
    return asked.reply(replies.ItemsetDetail(listing.info.version, found, rank, links))


@router.get("/pairs", responses=stated(replies.Pairs) | possible(404))
def pairs(asked: InScope, id: ItemsetId) -> Reply:
    """An itemset's most consistent pairs, with their counts."""
    found = asked.itemset(id)
    rows = asked.costly(("pairs", id), lambda answers: strongest_pairs(answers, found))
    return asked.reply(replies.Pairs(rows))


@router.get("/changes", responses=stated(replies.RecentChanges))
def changes(
    asked: InScope,
    since: Annotated[int, Query(ge=0, description="Only versions after this one.")] = 0,
    kind: Literal["added", "changed", "retired"] | None = None,
) -> Reply:
    """The itemsets that were lately added, changed or retired.

    Only a scope that the worker keeps has changes. Any other gets those of the one it narrows.
    """
    publisher = asked.publisher
    version = publisher.snapshot().version
    found = [c for c in publisher.changes() if c.version > since and kind in (None, c.kind)]
    return Reply(asdict(replies.RecentChanges(version, found)) | asdict(Stated.of(publisher)))
