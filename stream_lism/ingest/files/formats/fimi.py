"""FIMI and SPMF text: a basket a line, as item numbers between spaces."""

import re
from collections.abc import Iterator
from dataclasses import replace

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.packing import pack_batches
from stream_lism.ingest.files.formats.text import Text
from stream_lism.ingest.files.outcome import Report

# SPMF puts utilities after a colon and a time after a bar.
_BASKET = re.compile(r"([\d\s]*)(?::[\d.\s]+:[-\d.\s]+|\|\s*\d+\s*)?", re.ASCII)
_ITEM_NAME = re.compile(r"@ITEM=(\d+)=(.*)")
_REMARKS = ("@", "#", "%")


def looks_like_fimi(lines: list[str]) -> bool:
    data = [line for line in map(str.strip, lines) if line and not line.startswith(_REMARKS)]
    numbers = [line for line in data if _BASKET.fullmatch(line) or line.endswith("-1 -2")]
    spaced = any(" " in line for line in numbers) and len(numbers) > len(data) * 0.8
    return spaced or any(map(_ITEM_NAME.match, lines))


def read_fimi(text: Text, report: Report) -> Baskets:
    report.note("Each line is a basket of item numbers (FIMI or SPMF text).")
    names: dict[str, str] = {}

    def batches() -> Iterator[list[list[str]]]:
        first = 1
        for block in text.blocks():
            lines = block.decode().removesuffix("\n").split("\n")
            if block.translate(None, b"0123456789 \t\n"):
                lines = [_items(line, at, names, report) for at, line in enumerate(lines, first)]
            yield list(map(str.split, lines))
            first += len(lines)

    packed = pack_batches(batches())
    for row, reason in packed.rejected.items():
        report.reject(row + 1, reason)
    return replace(packed.baskets, names=names)


def _items(line: str, number: int, names: dict[str, str], report: Report) -> str:
    """The part of a line that lists items. A line that names an item adds to `names`."""
    if basket := _BASKET.fullmatch(line):
        return basket[1]
    if named := _ITEM_NAME.match(line.strip()):
        names[named[1]] = named[2].strip()
    elif line.rstrip().endswith("-2"):
        report.reject(number, "it is a sequence of baskets, not a basket")
    elif not line.lstrip().startswith(_REMARKS):
        report.reject(number, "it holds something other than item numbers")
    return ""
