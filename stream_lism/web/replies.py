"""The shapes of the API's answers, and how they reach the wire and the OpenAPI description."""

from collections.abc import Sequence
from typing import Any

import msgspec
from fastapi.responses import JSONResponse
from msgspec import Struct

from stream_lism.model.changes import Change
from stream_lism.model.frequent import Rule
from stream_lism.model.results import (
    Explanation,
    Itemset,
    Link,
    Neighbour,
    SnapshotInfo,
    Status,
    Suggestion,
)

SCHEMA_REFERENCE = "#/components/schemas/{name}"


class Problem(Struct):
    """Why there is no answer: `error` for a program and `message` for a person."""

    error: str
    message: str


class Health(Struct):
    """A probe's answer."""

    ok: bool


class NamedItem(Struct):
    """An item's id and display name."""

    item: str
    name: str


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


class Neighbours(Struct):
    """An item's related items or its substitutes, best first."""

    neighbours: Sequence[Neighbour]
    notes: Sequence[str]


class Suggestions(Struct):
    """A cart's suggestions, best first."""

    suggestions: Sequence[Suggestion]
    notes: Sequence[str]


class RulePage(Struct):
    """Some of the `total` association rules."""

    total: int
    offset: int
    rules: Sequence[Rule]
    notes: Sequence[str]


class RecentChanges(Struct):
    """The changes that the store still holds, newest first, and the current version."""

    version: int
    changes: Sequence[Change]


SHAPES = (
    *(Problem, Health, ItemsetPage, ItemsetDetail, NamedItems, Neighbours, Suggestions),
    *(RulePage, RecentChanges, Explanation, Status, SnapshotInfo),
)


class Reply(JSONResponse):
    """JSON straight from a struct."""

    def render(self, content: object) -> bytes:
        return msgspec.json.encode(content)


def described(shape: type[Struct], status: int = 200, text: str = "") -> dict[int | str, Any]:
    """One entry of a route's `responses`."""
    schema = {"$ref": SCHEMA_REFERENCE.format(name=shape.__name__)}
    text = text or (shape.__doc__ or "").partition("\n")[0]
    return {status: {"description": text, "content": {Reply.media_type: {"schema": schema}}}}


def schemas() -> dict[str, Any]:
    """The components that `described` refers to. FastAPI cannot derive them from structs."""
    _, components = msgspec.json.schema_components(SHAPES, ref_template=SCHEMA_REFERENCE)
    for component in components.values():
        for field in component["properties"].values():
            # Our pairs hold one type, and many OpenAPI tools stumble over `prefixItems`.
            if "prefixItems" in field:
                field["items"] = field.pop("prefixItems")[0]
    return components
