"""The routes about items, pairs and carts."""

from contextlib import nullcontext
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from pydantic import Field

from stream_lism.model.items import clean_item
from stream_lism.model.results import Explanation
from stream_lism.query.client import Client
from stream_lism.web import replies
from stream_lism.web.arguments import (
    MOST_CART_ITEMS,
    InScope,
    Item,
    ItemIds,
    Limit,
    Search,
    StrictBody,
    Text,
)
from stream_lism.web.problems import possible
from stream_lism.web.replies import Reply, described, stated

MOST_SUGGESTIONS = 100
MOST_COUNTED_ITEMS = 50
MOST_LISTED_ITEMS = 10_000

Store = Annotated[Text | None, Query(description="A store, for the items unavailable in it.")]

router = APIRouter()


class NamesRequest(StrictBody):
    """Item ids."""

    items: ItemIds = Field(max_length=MOST_CART_ITEMS)


class SuggestRequest(StrictBody):
    """A cart, and the recommender's own rules."""

    cart: ItemIds = Field(max_length=MOST_CART_ITEMS)
    top: int = Field(10, ge=1, le=MOST_SUGGESTIONS)
    exclude: ItemIds = Field(
        [], max_length=MOST_LISTED_ITEMS, description="Items or patterns to leave out."
    )
    only: ItemIds | None = Field(
        None, max_length=MOST_LISTED_ITEMS, description="The only items that may be given."
    )
    category: Text | None = Field(None, description="Only items of this category.")
    store: Text | None = Field(None, description="Leave out what is unavailable in this store.")
    include_stopped: bool = Field(False, description="Allow items that have stopped selling.")
    other_categories: bool = Field(False, description="No more of a category that the cart has.")


async def _neighbour_arguments(
    item: Item,
    top: Limit = 10,
    exclude: Annotated[list[Text], Query(description="An item or pattern to leave out.")] = [],  # noqa: B006
    only: Annotated[list[Text], Query(description="An item that may be given.")] = [],  # noqa: B006
    category: Annotated[Text | None, Query(description="Only items of this category.")] = None,
    store: Store = None,
    include_stopped: bool = False,
) -> dict[str, Any]:
    rules = {"exclude": exclude, "only": only or None, "category": category, "store": store}
    return {"item": item, "top": top, "include_stopped": include_stopped, **rules}


NeighbourArguments = Annotated[dict[str, Any], Depends(_neighbour_arguments)]


@router.get("/items", responses=stated(replies.ItemMatches))
def items(asked: InScope, search: Search = "", limit: Limit = 10) -> Reply:
    """Items by a part of their name or id, best-selling first."""
    return asked.reply(asked.cached.directory(asked.turn).find(search, limit))


@router.post("/names", responses=stated(replies.NamedItems) | possible(413))
def names(asked: InScope, body: NamesRequest) -> Reply:
    """The display names of these ids. An unknown id stands for itself."""
    known = asked.cached.item_names()
    rows = [replies.NamedItem(id, known.get(clean_item(id), id)) for id in map(str, body.items)]
    return asked.reply(replies.NamedItems(rows))


@router.get("/related", responses=stated(replies.RelatedItems))
def related(asked: InScope, arguments: NeighbourArguments) -> Reply:
    """The items most consistently bought with this one."""
    found = asked.answers.related(**arguments)
    return asked.reply(replies.RelatedItems(found, found.notes, found.version))


@router.get("/substitutes", responses=stated(replies.SubstituteList))
def substitutes(asked: InScope, arguments: NeighbourArguments) -> Reply:
    """The items that can stand in for this one."""
    found = asked.answers.substitutes(**arguments)
    return asked.reply(replies.SubstituteList(found, found.notes, found.version))


@router.get("/explain", responses=stated(Explanation))
def explain(asked: InScope, a: Item, b: Item) -> Reply:
    """Why two items are linked, or the stage that dropped them. The counts are current."""
    answers = asked.answers
    with asked.turn():
        return asked.reply(answers.explain(a, b))


@router.get("/count", responses=stated(replies.BasketCount))
def count(
    asked: InScope,
    item: Annotated[
        list[Text],
        Query(min_length=1, max_length=MOST_COUNTED_ITEMS, description="Repeat it for each item."),
    ],
) -> Reply:
    """How many baskets hold all of these items."""
    answers = asked.answers
    with asked.turn():
        return asked.reply(replies.BasketCount(item, answers.count(*item)))


@router.post("/suggest", responses=stated(replies.Suggestions) | possible(413))
def suggest(asked: InScope, body: SuggestRequest) -> Reply:
    """What would complete a cart, and why. Nothing is stored."""
    answers = asked.answers
    # A scope that the worker does not keep has its model fitted here, on first use.
    with nullcontext() if isinstance(answers, Client) else asked.turn():
        found = answers.suggest(**dict(body))
    return asked.reply(replies.Suggestions(found, found.notes, found.version))


@router.get("/unavailable", responses=described(replies.UnavailableItems))
def unavailable(request: Request, store: Store = None) -> Reply:
    """The items that are not recommended for now."""
    client: Client = request.app.state.client
    return Reply(replies.UnavailableItems(client.unavailable(store)))
