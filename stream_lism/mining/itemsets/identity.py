"""Ids that come from an itemset's first members and outlast a change in them."""

from collections.abc import Iterator, Sequence

from xxhash import xxh3_64_hexdigest

from stream_lism.model.results import Itemset

Members = tuple[str, ...]  # sorted


def identify(
    itemsets: Sequence[Members], carried: Sequence[str | None], previous: Sequence[Itemset]
) -> list[str]:
    """A distinct id for each itemset.

    One that carries no id takes that of a previous itemset with the same members, or else of one
    that differs by a member and has no other heir, or else a hash of its members.
    """
    ids, taken = list(carried), set(carried)
    free = {tuple(sorted(old.items)): old.id for old in previous if old.id not in taken}
    if free:
        ids = [own or free.pop(members, None) for own, members in zip(ids, itemsets, strict=True)]
    if free:
        _inherit(itemsets, ids, free)
    used = {old.id for old in previous}
    return [own or _fresh(members, used) for own, members in zip(ids, itemsets, strict=True)]


def _inherit(itemsets: Sequence[Members], ids: list[str | None], free: dict[Members, str]) -> None:
    near: dict[Members, list[str]] = {}
    for members, old in free.items():
        for core in _cores(members):
            near.setdefault(core, []).append(old)
    unclaimed = set(free.values())
    for at, members in enumerate(itemsets):
        if ids[at] is None:
            options = (old for core in _cores(members) for old in near.get(core, ()))
            ids[at] = next((old for old in options if old in unclaimed), None)
            unclaimed.discard(ids[at] or "")


def _cores(members: Members) -> Iterator[Members]:
    """The members, and what is left of them without each one, if that is still a pair."""
    yield members
    if len(members) > 2:
        yield from (members[:at] + members[at + 1 :] for at in range(len(members)))


def _fresh(members: Members, used: set[str]) -> str:
    text, salt = "\0".join(members).encode(errors="surrogatepass"), 0
    while (digest := xxh3_64_hexdigest(text, salt)[:12]) in used:
        salt += 1
    used.add(digest)
    return digest
