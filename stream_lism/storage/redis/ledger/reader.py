"""A point-in-time view of the counts, kept up to date by adding only what is new."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.ragged import Integers
from stream_lism.counts.ledger import ThinnedDay
from stream_lism.counts.pairs import NO_BASKETS, NO_COUNTS, Counts, sum_counts
from stream_lism.counts.window import WindowCounts
from stream_lism.settings.window import WindowSettings
from stream_lism.storage.blocks.codec import decode_counts, decode_items, decode_sample
from stream_lism.storage.blocks.format import Section
from stream_lism.storage.blocks.sampling import KeptBaskets, joined
from stream_lism.storage.redis.connection import Store, redis_errors
from stream_lism.storage.redis.ledger.manifests import naming_damage
from stream_lism.storage.redis.ledger.mirror import Day, Mirror, MirroredBlock
from stream_lism.storage.redis.ledger.names import read_names

# Blocks are unpacked this many packed bytes at a time, which bounds the memory beyond the sums.
_BYTES_UNPACKED_AT_ONCE = 48 << 20


@dataclass
class _Sums:
    """Counts by kind of basket, and the kept baskets with the mark of the block that gave each."""

    newest_day: int = 0
    thinning: int = 0
    counts: dict[bool, Counts] = field(default_factory=lambda: {False: NO_COUNTS, True: NO_COUNTS})
    sample: KeptBaskets = field(default_factory=lambda: joined([]))
    marks: Integers = field(default_factory=lambda: np.empty(0, np.int32))
    marks_given: int = 0


class LedgerReader:
    """Sums the window's blocks, and from then on only the writes that it has not seen.

    When writes leave the window or Redis loses some, it sums again from its packed copies.
    """

    def __init__(self, store: Store, window: WindowSettings, *, counts: bool = True) -> None:
        self._store, self._window, self._with_counts = store, window, counts
        self._start_over()

    def read(self) -> WindowCounts:
        with redis_errors():
            names = read_names(self._store)
        departed = self._mirror.refresh()
        try:
            sums = self._advance(departed)
        except BaseException:
            self._start_over()
            raise
        baskets = replace(sums.sample.baskets, names=names)
        if sums.thinning:
            # Some items are now in no kept basket.
            baskets = baskets.select(np.arange(len(baskets)))
        days = (
            ThinnedDay(sums.newest_day, False, sums.counts[False], baskets, 0.5**sums.thinning),
            ThinnedDay(sums.newest_day, True, sums.counts[True], NO_BASKETS, 1),
        )
        return WindowCounts(NO_BASKETS, None, days, names)

    def _start_over(self) -> None:
        counted: tuple[Section, ...] = ("totals", "pairs") if self._with_counts else ()
        self._mirror = Mirror(self._store, self._window, ("baskets", "members", *counted))
        self._sums = _Sums()

    def _advance(self, departed: list[MirroredBlock]) -> _Sums:
        copies, newest = list(self._mirror.copies.values()), self._mirror.newest_day
        thinning = max((copy.info.thinning for copy in copies), default=0)
        new = [copy for copy in copies if not copy.marks]
        aged = self._window.half_life_days is not None and newest != self._sums.newest_day
        if aged or thinning < self._sums.thinning or not _absorbed(departed, new):
            self._sums, departed, new = _Sums(), [], copies
            for copy in copies:
                copy.marks = []
        sums = self._sums
        sums.newest_day, sums.thinning = newest, thinning

        renamed = np.full(sums.marks_given, -1, np.int32)
        for mark, copy in enumerate(copies):
            for old in copy.marks:
                renamed[old] = mark
            copy.marks = [mark]
        marks, sums.marks_given = renamed[sums.marks], len(copies)
        stays = (marks >= 0) & (sums.sample.ranks >= thinning)
        sums.sample, sums.marks = sums.sample.keep(stays), marks[stays]

        for portion in _portions([(copy, 1) for copy in new] + [(copy, -1) for copy in departed]):
            self._add(portion)
        return sums

    def _add(self, signed: Sequence[tuple[MirroredBlock, int]]) -> None:
        sums = self._sums
        changes: defaultdict[tuple[bool, float], list[Counts]] = defaultdict(list)
        samples, marks = [], [sums.marks]
        for copy, sign in signed:
            weight = self._window.weight(sums.newest_day - copy.day.day)
            for piece in copy.pieces:
                with naming_damage(self._store, copy.day.partition, [piece.info]):
                    items = decode_items(piece)
                    if self._with_counts:
                        counts = decode_counts(piece, items).scaled(sign)
                        changes[copy.day.bulk, weight].append(counts)
                    if sign > 0:
                        samples.append(decode_sample(piece, items).thinned(sums.thinning))
                        marks.append(np.full(len(samples[-1].ranks), copy.marks[0], np.int32))
        sums.sample, sums.marks = joined([sums.sample, *samples]), np.concatenate(marks)
        for bulk in (False, True):
            # Whole numbers cancel exactly, so weights come after the subtraction.
            own = [key for key in changes if key[0] == bulk]
            change = sum_counts([sum_counts(changes.pop(key)).scaled(key[1]) for key in own])
            sums.counts[bulk] += change


def read_window(store: Store, window: WindowSettings) -> WindowCounts:
    return LedgerReader(store, window).read()


def read_baskets(store: Store, window: WindowSettings) -> tuple[Baskets, float]:
    """The window's kept baskets, and what share of its baskets they are."""
    view = LedgerReader(store, window, counts=False).read()
    return view.baskets, view.sample


def _absorbed(departed: list[MirroredBlock], new: list[MirroredBlock]) -> bool:
    """Whether each day that lost blocks has gained at least as many baskets in new ones."""
    gain: Counter[Day] = Counter()
    for copy in new:
        gain[copy.day] += copy.info.baskets
    for copy in departed:
        gain[copy.day] -= copy.info.baskets
    return all(baskets >= 0 for baskets in gain.values())


def _portions(signed: list[tuple[MirroredBlock, int]]) -> list[list[tuple[MirroredBlock, int]]]:
    """About `_BYTES_UNPACKED_AT_ONCE` at a time, each removal beside its day's last addition."""
    portions: list[list[tuple[MirroredBlock, int]]] = []
    size = _BYTES_UNPACKED_AT_ONCE
    for copy, sign in sorted(signed, key=lambda entry: entry[0].day):
        if size >= _BYTES_UNPACKED_AT_ONCE and sign > 0:
            portions.append([])
            size = 0
        portions[-1].append((copy, sign))
        size += copy.info.size
    return portions
