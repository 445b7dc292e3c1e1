"""CSV and its kin. The csv module defines the reading; polars speeds up large, regular blocks."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, repeat

import numpy as np

from stream_lism.baskets.ragged import Integers, ranges
from stream_lism.ingest.files.formats.text import Text
from stream_lism.ingest.files.outcome import Report
from stream_lism.ingest.files.tables.cells import SEPARATORS, is_bracketed
from stream_lism.ingest.files.tables.table import Body, Row, RowBatch, Table

# Below this, loading polars takes longer than it saves.
SMALLEST_FAST_BLOCK = 2 << 20
BLOCK_BYTES = 8 << 20

_QUOTE, _NEWLINE = b'"\n'


class Delimited(Table):
    def __init__(self, text: Text, separator: str | None, report: Report) -> None:
        super().__init__(report)
        self._text = text
        self._separator = separator or _separator_of(text.top(), report)
        self._next_line = 1

    def rows(self) -> Iterator[Row]:
        self._next_line = 1
        blocks = self._text.blocks()
        for block in blocks:
            yield from self._parse(block, blocks)

    def blocks(self, wanted: Sequence[int], body: Body) -> Iterator[RowBatch]:
        self._next_line = 1
        blocks = self._from_line(body.start)
        fast = None
        for block in blocks:
            worthwhile = fast is not None or len(block) >= SMALLEST_FAST_BLOCK
            ends = _regular_row_ends(block, self._separator, body.most) if worthwhile else None
            if ends is None:
                if fast is not None:
                    yield from fast.flush()
                yield from self.blocks_from(self._parse(block, blocks), wanted, body)
                continue
            from stream_lism.ingest.files.formats.polars_tables import FastCsv

            fast = fast or FastCsv(self._separator, body.most, wanted)
            fast.add(block, self._next_line + np.append(0, ends[:-1]))
            self._next_line += int(ends[-1])
            if fast.cells > body.cells_per_block:
                yield from fast.flush()
        if fast is not None:
            yield from fast.flush()

    def _from_line(self, start: int) -> Iterator[bytes]:
        for block in self._text.blocks(BLOCK_BYTES):
            *skipped, rest = block.split(b"\n", max(start - self._next_line, 0))
            self._next_line += len(skipped)
            if rest:
                yield rest

    def _parse(self, block: bytes, more: Iterator[bytes]) -> Iterator[Row]:
        if b'"' not in block and self._separator != " ":
            plain = block.decode().removesuffix("\n").split("\n")
            first_line, self._next_line = self._next_line, self._next_line + len(plain)
            return enumerate(map(str.split, plain, repeat(self._separator)), first_line)
        return self._parse_quoted(_lines_of(block), more)

    def _parse_quoted(self, lines: list[str], more: Iterator[bytes]) -> Iterator[Row]:
        """Takes in further blocks while a quoted cell stays open."""

        def lines_from(first: int) -> Iterator[str]:
            for at in count(first):
                if at == len(lines):
                    lines.extend(_lines_of(next(more, b"")))
                if at == len(lines):
                    return
                yield lines[at]

        done, first_line = 0, self._next_line
        while (start := done) < len(lines):
            reader = csv.reader(
                lines_from(start), delimiter=self._separator, skipinitialspace=True, strict=True
            )
            try:
                for cells in reader:
                    yield first_line + done, cells
                    done = start + reader.line_num
                    if done == len(lines):
                        break
            except csv.Error as error:
                self.report.reject(first_line + done, f"its quotes are not CSV ({error})")
                done += 1
        self._next_line += len(lines)


def _lines_of(block: bytes) -> list[str]:
    return list(map(bytes.decode, block.splitlines(keepends=True)))


def _separator_of(lines: list[str], report: Report) -> str:
    """The one that cuts nearly all rows to one width, or failing that the one in most rows."""
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0]):
        return declared[1]
    unquoted = [line for line in re.sub(r'"[^"]*"', "q", "\n".join(lines)).split("\n") if line]

    def fit(separator: str) -> tuple[bool, int]:
        widths = Counter(line.count(separator) for line in unquoted)
        parted = widths.total() - widths.pop(0, 0)
        regular = max(widths.values(), default=0) > len(unquoted) * 0.9
        return regular, parted if parted > len(unquoted) // 20 or separator == "," else 0

    if all(map(is_bracketed, unquoted)):
        return "\t"  # Each line is one list, which a comma would cut apart.
    best = max(SEPARATORS, key=fit)
    if best == "," or not fit(best)[1]:
        return ","
    report.note(f"Cells are separated by {best!r}.")
    return best


def _regular_row_ends(block: bytes, separator: str, width: int) -> Integers | None:
    """How many lines are done after each row, if all rows are plain CSV of this width."""
    if not separator.isascii() or separator == " " or width < 2:
        return None
    data = np.frombuffer(block if block.endswith(b"\n") else block + b"\n", np.uint8)
    newlines = np.flatnonzero(data == _NEWLINE)
    cuts = np.flatnonzero(data == ord(separator))
    ends = np.arange(len(newlines))
    if b'"' in block:
        quotes = np.flatnonzero(data == _QUOTE)
        beside = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
        if len(quotes) % 2 or not np.isin(beside, [ord(separator), _QUOTE, _NEWLINE]).all():
            return None
        ends = ends[np.searchsorted(quotes, newlines) % 2 == 0]
        opened, closed = np.searchsorted(cuts, quotes).reshape(-1, 2).T
        cuts = np.delete(cuts, ranges(opened, closed - opened))
    if len(cuts) != len(ends) * (width - 1):
        return None
    inside = (cuts[width - 2 :: width - 1] < newlines[ends]).all()
    return (
        ends + 1 if inside and (cuts[width - 1 :: width - 1] > newlines[ends[:-1]]).all() else None
    )
