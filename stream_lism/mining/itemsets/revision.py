"""Carrying published itemsets forward, so that they change only on clear evidence."""

from collections.abc import Mapping

from stream_lism.mining.itemsets.ground import Clique, Ground
from stream_lism.mining.itemsets.growth import grow
from stream_lism.mining.itemsets.ties import EVEN

# An itemset is regrown when that adds this much value, times the root of its size...
CLEAR_GAIN = 0.4
# ...or when a member's mean tie has fallen this low.
LOST_TIE = 0.25


def revised(ground: Ground, previous: Mapping[str, list[int]]) -> list[Clique]:
    """Each previous itemset that still has support, as it was or clearly bettered.

    Small changes wait until they add up, and are then made all at once. The ground is left as
    it was found.
    """
    kept = []
    for id, members in previous.items():
        if successor := _successor(ground, ground.clique(members, id)):
            ground.cover(successor)
            kept.append(successor)
    for clique in kept:
        ground.cover(clique, -1)
    return kept


def _successor(ground: Ground, old: Clique) -> Clique | None:
    members = sorted(grow(ground, old.members).members)
    new = old if members == old.members else ground.clique(members, old.id)
    gain = new.value(ground.worth) - old.value(ground.worth)
    if gain <= CLEAR_GAIN * len(old.members) ** 0.5 and ground.loosest(old) >= LOST_TIE:
        return old
    related = len(set(members).intersection(old.members)) >= 2
    return new if related and ground.loosest(new) > EVEN else None
