"""The values that queries return. Their JSON is the same in Redis, on the topic and over HTTP.

`item` and `items` hold item ids. `name` and `names` hold display names, which fall back to the ids.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from stream_lism.model.tables import OneRow


class Link(Struct, frozen=True):
    """Two items and their consistency after denoising, which is 0 if they are not linked."""

    items: tuple[str, str]
    consistency: float


class Share(Struct, frozen=True, omit_defaults=True):
    """An item, with the share of an itemset's baskets that hold it, and how many times usual."""

    item: str
    name: str
    share: float
    lift: float | None = None


class Itemset(Struct, frozen=True):
    """A logical itemset. Its members run from most to least central.

    `support` counts the baskets that hold all of it, and `reach` those that show it: that hold
    two members, or three if it has more than five. `shoppers`, each member's `attach` rate and
    the members' `revenue` are of the baskets that show it. So are each member's `leading` products,
    above the level of items, and the other items that they `also` hold unusually often.
    """

    id: str
    name: str
    items: tuple[str, ...]
    names: tuple[str, ...]
    score: float
    support: int
    weakest_pair: Link
    estimated: bool = False
    reach: int = 0
    shoppers: int = 0
    attach: tuple[float, ...] = ()
    revenue: float | None = None
    kind: Literal["mission", "range"] | None = None
    leading: tuple[tuple[Share, ...], ...] = ()
    also: tuple[Share, ...] = ()
    seasonal: bool = False


class Neighbour(Struct, frozen=True):
    """An item that is related to another, or can stand in for it."""

    item: str
    name: str
    score: float


class Suggestion(Struct, frozen=True):
    """An item for a cart, with the itemset it completes or the held items that call for it."""

    item: str
    name: str
    score: float
    reason: str
    itemset: str | None = None
    because: tuple[str, ...] = ()
    fallback: bool = False


class PairCounts(Struct, frozen=True):
    """All that the counts know of two items. Values are fractional under a half-life.

    `shoppers` are those of the baskets that hold both, if they were counted.
    """

    together: float = 0
    occurrences: tuple[float, float] = (0, 0)
    marginals: tuple[float, float] = (0, 0)
    baskets: float = 0
    total: float = 0
    shoppers: float | None = None


class SnapshotInfo(Struct, OneRow, frozen=True):
    """One published version of the itemsets. `created` is in seconds since the epoch."""

    version: int
    created: float
    method: str
    baskets: int
    itemsets: int
    digest: str
    truncated: bool = False
    notes: tuple[str, ...] = ()


class Presence(Struct, frozen=True):
    """Whether the consumers, the workers or Kafka are there.

    `since` is when that state began, in seconds since the epoch. "paused" is a role that runs but
    is held up by `problem`, and "finished" one whose last run was meant to end.
    """

    state: Literal["up", "paused", "away", "finished", "unknown"] = "unknown"
    since: float | None = None
    problem: str = ""
    processes: int = 0


class Status(Struct, OneRow, frozen=True):
    """The feed's totals and health. `pairs` is the paper's total count.

    `state` is "live" while baskets arrive and "quiet" while all is well but none do. When it is
    "down", `warnings` say why. `redis_bytes` is all the memory that Redis uses, on a cluster that
    of the fullest node.
    """

    baskets: int = 0
    pairs: int = 0
    rejected: int = 0
    repeats: int = 0
    tombstones: int = 0
    ignored: int = 0
    lost: int = 0
    lag: int = 0
    baskets_per_second: float = 0.0
    store_bytes: int = 0
    snapshot: SnapshotInfo | None = None
    snapshot_age_seconds: float | None = None
    warnings: tuple[str, ...] = ()
    state: Literal["live", "quiet", "down", "finished", "unknown"] = "unknown"
    consumer: Presence = Presence()
    worker: Presence = Presence()
    kafka: Presence = Presence()
    uncounted_partitions: tuple[int, ...] = ()
    redis_bytes: int | None = None
    redis_max_bytes: int | None = None


def digest_of(itemsets: Iterable[Itemset]) -> str:
    """SHA-256 of the compact JSON `[[id, [member, ...]], ...]`, with ids and members sorted."""
    listed = sorted((itemset.id, sorted(itemset.items)) for itemset in itemsets)
    return hashlib.sha256(msgspec.json.encode(listed)).hexdigest()


def told_apart(items: Sequence[str], names: Sequence[str]) -> list[str]:
    """The items' names, each followed by the id if a different item here has that name too.

    >>> told_apart(["1", "2", "3", "3"], ["Cola", "Cola", "Tea", "Tea"])
    ['Cola (1)', 'Cola (2)', 'Tea', 'Tea']
    """
    named, first = list(zip(items, names, strict=True)), dict[str, str]()
    shared = {name for item, name in named if first.setdefault(name, item) != item}
    return [f"{name} ({item})" if name in shared and name != item else name for item, name in named]


class Intent(Struct, frozen=True):
    """An itemset that a cart touches. `held` and `missing` run from most to least central.

    `scores` has one for each missing member: its attach rate, scaled down while the cart holds
    too few members to show the itemset. It is empty if the worker gave no attach rates.
    """

    itemset: Itemset
    held: tuple[str, ...]
    missing: tuple[str, ...]
    scores: tuple[float, ...] = ()


Stage = Literal[
    "unknown", "excluded", "count", "lift", "evidence", "consistency", "denoising", "pending"
]


class Explanation(Struct, OneRow, frozen=True):
    """A pair's way through the stages. `stage` is the one that dropped it, or the last one.

    `count` is all of the scope's baskets that hold both, and `count_ever` also those outside it.
    `left_out` of the count are in restocking orders, which are not evidence. The rest have
    `shoppers`, if any are known, and are `lift` times the `expected` baskets.
    """

    items: tuple[str, str]
    names: tuple[str, str]
    count: float
    occurrences: tuple[float, float]
    baskets: float
    expected: float
    lift: float
    measure: str
    consistency_before: float
    consistency_after: float
    kept: bool
    stage: Stage
    verdict: str
    shoppers: float | None = None
    left_out: float = 0
    count_ever: float = 0
