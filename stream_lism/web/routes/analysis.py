"""The routes that make a pass over the baskets: series, trends, comparisons, tags and rules."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import Field

from stream_lism.model.results import Itemset
from stream_lism.web import replies
from stream_lism.web.arguments import (
    MOST_CART_ITEMS,
    MOST_ROWS,
    InScope,
    ItemIds,
    ItemsetId,
    Limit,
    Offset,
    StrictBody,
    Text,
)
from stream_lism.web.problems import possible
from stream_lism.web.replies import Reply, stated

MOST_RULE_ITEMS = 5
MOST_RULES = 100_000
MOST_ITEMSETS = 200

Ids = Annotated[
    list[str],
    Query(
        max_length=MOST_ITEMSETS,
        description="An itemset's id; repeat it for several. With none, the best `top` are taken.",
    ),
]
Top = Annotated[int, Query(ge=1, le=MOST_ITEMSETS, description="How many itemsets, best first.")]

router = APIRouter()


class TagRequest(StrictBody):
    """Baskets, each a list of item ids."""

    baskets: list[Annotated[ItemIds, Field(max_length=MOST_CART_ITEMS)]] = Field(
        min_length=1, max_length=MOST_ROWS
    )


def _chosen(asked: InScope, id: Ids = [], top: Top = 10) -> tuple[Itemset, ...]:  # noqa: B006
    return tuple(map(asked.itemset, id) if id else asked.listing.itemsets[:top])


Chosen = Annotated[tuple[Itemset, ...], Depends(_chosen)]


@router.get("/weekly", responses=stated(replies.WeeklySeries) | possible(404))
def weekly(asked: InScope, itemsets: Chosen) -> Reply:
    """Each itemset's reach week by week, and whether it is seasonal."""
    found = asked.costly(("weekly", itemsets), lambda answers: answers.weekly(itemsets))
    return asked.reply(replies.WeeklySeries(found, found.notes))


@router.get("/compare", responses=stated(replies.Comparisons) | possible(404))
def compare(
    asked: InScope,
    by: Annotated[Text, Query(description="An attribute, `week`, `month` or `weekday`.")],
    itemsets: Chosen,
) -> Reply:
    """Each group's share, its index against the rest, and an interval."""
    found = asked.costly(("compare", by, itemsets), lambda answers: answers.compare(by, itemsets))
    return asked.reply(replies.Comparisons(found, found.notes))


@router.get("/trend", responses=stated(replies.Trends))
def trend(asked: InScope, limit: Limit = 50) -> Reply:
    """What is rising, falling and new. Here `from` and `to` give the period that is judged."""
    whole, first_day, last_day = asked.undated()
    found = whole.costly(
        ("trend", first_day, last_day), lambda answers: answers.trend(first_day, last_day)
    )
    places, itemsets = whole.listing.places, whole.listing.itemsets
    rows = [row for row in found if row.id in places][:limit]
    own = [itemsets[places[row.id]] for row in rows]
    return whole.reply(replies.Trends(len(found), rows, own, found.notes))


@router.get("/bundle", responses=stated(replies.Bundles) | possible(404))
def bundle(
    asked: InScope,
    id: ItemsetId,
    size: Annotated[int | None, Query(ge=2, le=10, description="Members in a bundle.")] = None,
    top: Annotated[int, Query(ge=1, le=100)] = 5,
) -> Reply:
    """An itemset's best few members to sell together."""
    itemset = asked.itemset(id)
    found = asked.costly(
        ("bundle", id, size, top), lambda answers: answers.bundle(itemset, size, top=top)
    )
    return asked.reply(replies.Bundles(found, found.notes))


@router.post("/tag", responses=stated(replies.TaggedBaskets) | possible(413))
def tag(asked: InScope, body: TagRequest) -> Reply:
    """The itemsets that each basket shows, with the members held and missing."""
    answers = asked.answers
    with asked.turn():
        return asked.reply(replies.TaggedBaskets(answers.tag(body.baskets)))


@router.get("/rules", responses=stated(replies.RulePage))
def rules(
    asked: InScope,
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
    """Association rules, worked out once for each snapshot."""
    found = asked.costly(
        ("rules", min_support, min_confidence, max_size),
        lambda answers: answers.rules(
            min_support, min_confidence, max_size=max_size, limit=MOST_RULES
        ),
    )
    page = list(found[offset : offset + limit])
    return asked.reply(replies.RulePage(len(found), offset, page, found.notes))
