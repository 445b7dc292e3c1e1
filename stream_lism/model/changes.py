"""Which itemsets appeared, gained or lost members, or were retired between two versions."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from stream_lism.model.results import Itemset, SnapshotInfo

# Each kind has its own room, or routine changes would soon push out the new and the retired.
CHANGES_KEPT = {"added": 500, "changed": 200, "retired": 500}


class Change(Struct, frozen=True):
    """One itemset's news in the snapshot `version`. A retired itemset is given as it last stood.

    `gained` and `lost` map the members that came and went to their display names.
    """

    kind: Literal["added", "changed", "retired"]
    version: int
    time: float
    itemset: Itemset
    gained: dict[str, str] = {}
    lost: dict[str, str] = {}


def changes_between(
    before: Sequence[Itemset], after: Sequence[Itemset], info: SnapshotInfo
) -> Iterator[Change]:
    """The added and changed, best first, then the retired. A new score alone is not news."""
    earlier = {itemset.id: itemset for itemset in before}
    for new in after:
        old = earlier.pop(new.id, None)
        if old is None:
            yield Change("added", info.version, info.created, new)
        elif set(old.items) != set(new.items):
            gained, lost = _only_in(new, old), _only_in(old, new)
            yield Change("changed", info.version, info.created, new, gained, lost)
    for old in earlier.values():
        yield Change("retired", info.version, info.created, old)


def latest_of_each_kind(newest_first: Iterable[Change]) -> Iterator[Change]:
    """The changes that are worth keeping, in the order given."""
    seen = Counter[str]()
    for change in newest_first:
        seen[change.kind] += 1
        if seen[change.kind] <= CHANGES_KEPT[change.kind]:
            yield change


def _only_in(itemset: Itemset, other: Itemset) -> dict[str, str]:
    shared = set(other.items)
    members = zip(itemset.items, itemset.names, strict=True)
    return {item: name for item, name in members if item not in shared}
