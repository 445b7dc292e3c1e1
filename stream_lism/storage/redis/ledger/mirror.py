"""A reader's packed copy of the blocks in its window, which fetches only what is new."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from stream_lism.settings.window import WindowSettings
from stream_lism.storage.blocks.codec import Block
from stream_lism.storage.blocks.format import HEAD, BlockInfo, Section
from stream_lism.storage.blocks.making import lineage_of
from stream_lism.storage.redis.connection import Store
from stream_lism.storage.redis.ledger.manifests import (
    newest_day,
    read_fields,
    read_manifests,
    until_undisturbed,
)


class Day(NamedTuple):
    """The blocks that may be merged with each other."""

    epoch: int
    partition: int
    day: int
    bulk: bool


@dataclass
class MirroredBlock:
    """A listed block, held as `pieces` that sum to it: itself, or what it was merged from.

    `marks` is for the reader to say that it has summed the block. A merged block inherits them.
    """

    day: Day
    info: BlockInfo
    pieces: list[Block] = field(default_factory=list)
    marks: list[int] = field(default_factory=list)

    @property
    def worth_fetching(self) -> bool:
        """Pieces are traded for the merged block once they take far more memory than it would."""
        held = sum(piece.info.size + 1_024 for piece in self.pieces)
        return not self.pieces or held > 16 * self.info.size + 65_536


class Mirror:
    def __init__(self, store: Store, window: WindowSettings, sections: tuple[Section, ...]) -> None:
        self.newest_day = 0
        self.copies: dict[str, MirroredBlock] = {}
        self._store, self._window, self._sections = store, window, sections
        self._departed: list[MirroredBlock] = []

    def refresh(self) -> list[MirroredBlock]:
        """Catch up with one set of manifests. Returns the summed blocks that have since left.

        Those were merged with writes that are new, or have left the window, or Redis lost them.
        """
        until_undisturbed(self._follow)
        departed, self._departed = self._departed, []
        return departed

    def _follow(self) -> None:
        manifests = read_manifests(self._store)
        self.newest_day = newest_day(manifests)
        copies, arrived = {}, []
        for manifest in manifests:
            for info in manifest.blocks.values():
                if not self._window.weight(self.newest_day - info.day):
                    continue
                day = Day(manifest.progress.epoch, manifest.partition, info.day, info.bulk)
                if (copy := self.copies.pop(info.id, None)) is None:
                    arrived.append(copy := MirroredBlock(day, info))
                copies[info.id] = copy

        left: defaultdict[Day, list[MirroredBlock]] = defaultdict(list)
        for copy in self.copies.values():
            if copy.marks:
                left[copy.day].append(copy)
        for copy in arrived:
            if copy.day in left:
                left[copy.day] = _inherit(copy, left[copy.day])
        self._departed += (copy for own in left.values() for copy in own)
        self.copies = copies
        self._fetch()

    def _fetch(self) -> None:
        wanted: defaultdict[int, list[MirroredBlock]] = defaultdict(list)
        for copy in self.copies.values():
            if copy.worth_fetching:
                wanted[copy.day.partition].append(copy)
        for partition, copies in wanted.items():
            # The newest blocks are the first to be merged away.
            copies.sort(key=lambda copy: copy.info.offsets, reverse=True)
            names = [(copy.info, [HEAD, *copy.info.fields(*self._sections)]) for copy in copies]
            for copy, fields in zip(
                copies, read_fields(self._store, partition, names), strict=True
            ):
                copy.pieces = [Block(copy.info, fields)]


def _inherit(merged: MirroredBlock, left: list[MirroredBlock]) -> list[MirroredBlock]:
    """Hand `merged` its parts, if all of them are among `left`. Returns what is then left."""
    first, last = merged.info.offsets
    parts: list[MirroredBlock] = []
    others: list[MirroredBlock] = []
    for copy in left:
        inside = first <= copy.info.offsets[0] and copy.info.offsets[1] <= last
        (parts if inside else others).append(copy)
    if not parts or lineage_of([part.info for part in parts]) != merged.info.lineage:
        return left
    merged.pieces = [piece for part in parts for piece in part.pieces]
    merged.marks = [mark for part in parts for mark in part.marks]
    return others
