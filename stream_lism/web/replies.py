"""The shapes of the API's answers, and how they reach the wire and the OpenAPI description."""

from collections.abc import Sequence
from typing import Any, Self

import msgspec
from fastapi.responses import JSONResponse
from msgspec import Struct

from stream_lism.model.analysis import Bundle, Comparison, Series, Tags, Trend
from stream_lism.model.changes import Change
from stream_lism.model.frequent import Rule
from stream_lism.model.recommending import Related, Substitute, Unavailable
from stream_lism.model.results import (
    Explanation,
    Itemset,
    Link,
    Suggestion,
)
from stream_lism.model.scope import Scope
from stream_lism.query.answers import Answers

SCHEMA_REFERENCE = "#/components/schemas/{name}"

# The structs that routes have said that they give.
_shapes: dict[str, type[Struct]] = {}


class Problem(Struct):
    """Why there is no answer: `error` for a program and `message` for a person."""

    error: str
    message: str


class Health(Struct):
    """A probe's answer."""

    ok: bool


class Stated(Struct):
    """What every answer to a query says of itself: which baskets and items it is about."""

    scope: Scope
    exclusions: Sequence[str]

    @classmethod
    def of(cls, answers: Answers) -> Self:
        return cls(answers.scope(), sorted(answers.exclusions().entries))


class NamedItem(Struct):
    """An item's id and display name."""

    item: str
    name: str


class ItemMatch(NamedItem):
    """An item, and how many baskets hold it."""

    baskets: int


class ItemMatches(Struct):
    """The first of the `total` items that match a search."""

    items: Sequence[ItemMatch]
    total: int


class BasketCount(Struct):
    """How many baskets hold all of the items."""

    items: Sequence[str]
    count: float


class Pairs(Struct):
    """An itemset's most consistent pairs, best first."""

    pairs: Sequence[Explanation]


class ItemsetPage(Struct):
    """Some of the `total` matching itemsets, with the rank of each in the whole snapshot."""

    version: int
    total: int
    offset: int
    itemsets: Sequence[Itemset]
    ranks: Sequence[int]
    notes: Sequence[str]


class ItemsetDetail(Struct):
    """An itemset and the links among its members."""

    version: int
    itemset: Itemset
    rank: int
    links: Sequence[Link]


class NamedItems(Struct):
    """Items with their display names."""

    items: Sequence[NamedItem]


class RelatedItems(Struct):
    """The items that are bought with one, best first, and the version of the snapshot."""

    neighbours: Sequence[Related]
    notes: Sequence[str]
    version: int | None


class SubstituteList(Struct):
    """The items that can stand in for one, best first, and the version of the snapshot."""

    neighbours: Sequence[Substitute]
    notes: Sequence[str]
    version: int | None


class Suggestions(Struct):
    """A cart's suggestions, best first, and the version of the model that gave them."""

    suggestions: Sequence[Suggestion]
    notes: Sequence[str]
    version: int | None


class UnavailableItems(Struct):
    """The items that are not recommended for now, in the whole chain or in one store."""

    items: Sequence[Unavailable]


class RulePage(Struct):
    """Some of the `total` association rules."""

    total: int
    offset: int
    rules: Sequence[Rule]
    notes: Sequence[str]


class WeeklySeries(Struct):
    """Each itemset's reach, week by week."""

    series: Sequence[Series]
    notes: Sequence[str]


class Trends(Struct):
    """The first of the `total` itemsets that are rising, falling or new, and those itemsets."""

    total: int
    trends: Sequence[Trend]
    itemsets: Sequence[Itemset]
    notes: Sequence[str]


class Comparisons(Struct):
    """Each itemset's reach in each group of baskets."""

    comparisons: Sequence[Comparison]
    notes: Sequence[str]


class Bundles(Struct):
    """An itemset's best few members to sell together, best first."""

    bundles: Sequence[Bundle]
    notes: Sequence[str]


class TaggedBaskets(Struct):
    """The itemsets that each basket shows, in the order given."""

    baskets: Sequence[Tags]


class RecentChanges(Struct):
    """The changes that the store still holds, newest first, and the current version."""

    version: int
    changes: Sequence[Change]


class Reply(JSONResponse):
    """JSON straight from a struct."""

    def render(self, content: object) -> bytes:
        return msgspec.json.encode(content)


def described(shape: type[Struct], status: int = 200, text: str = "") -> dict[int | str, Any]:
    """One entry of a route's `responses`."""
    return _response(status, text or _summary(shape), _reference(shape))


def stated(shape: type[Struct]) -> dict[int | str, Any]:
    """The entry of a route's `responses` for an answer that also has the fields of `Stated`."""
    return _response(200, _summary(shape), {"allOf": [_reference(shape), _reference(Stated)]})


def _response(status: int, text: str, schema: object) -> dict[int | str, Any]:
    return {status: {"description": text, "content": {Reply.media_type: {"schema": schema}}}}


def _summary(shape: type[Struct]) -> str:
    return (shape.__doc__ or "").partition("\n")[0]


def _reference(shape: type[Struct]) -> dict[str, str]:
    _shapes[shape.__name__] = shape
    return {"$ref": SCHEMA_REFERENCE.format(name=shape.__name__)}


def schemas() -> dict[str, Any]:
    """The components that `described` refers to. FastAPI cannot derive them from structs."""
    _, components = msgspec.json.schema_components(
        list(_shapes.values()), ref_template=SCHEMA_REFERENCE
    )
    for component in components.values():
        for field in component["properties"].values():
            # Our pairs hold one type, and many OpenAPI tools stumble over `prefixItems`.
            if "prefixItems" in field:
                field["items"] = field.pop("prefixItems")[0]
    return components
