"""Weka's ARFF: a list of attributes, and then rows, which may be sparse."""

import re
from collections.abc import Iterator
from itertools import chain

from stream_lism.ingest.files.formats.text import Text
from stream_lism.ingest.files.outcome import Report
from stream_lism.ingest.files.tables.cells import FLAGS
from stream_lism.ingest.files.tables.roles import has_role
from stream_lism.ingest.files.tables.table import Row, Table
from stream_lism.model.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"""((?:{_QUOTED}|[^,])*),""")


def looks_like_arff(lines: list[str]) -> bool:
    first = next((line for line in map(str.strip, lines) if line[:1] not in ("", "%")), "")
    return first.lower().startswith(("@relation", "@attribute"))


class Arff(Table):
    """The table in an ARFF file. It is one-hot if most attributes are declared as flags."""

    def __init__(self, text: Text, report: Report) -> None:
        super().__init__(report)
        self._text, self._names, flags, numeric = text, list[str](), 0, set[str]()
        for number, line in self._lines():
            if line.lower().startswith("@data"):
                self._start = number + 1
                break
            if attribute := _ATTRIBUTE.match(line):
                self._names.append(_unquoted(attribute[1]))
                kind = attribute[2].strip().lower()
                flags += kind[:1] == "{" and set(_values(kind.strip("{}"))) <= FLAGS | {""}
                if kind in ("numeric", "real", "integer") and not has_role(self._names[-1]):
                    numeric.add(self._names[-1])
        else:
            raise InputError("it has no @data line, as ARFF must")
        self.layout = "one-hot" if flags >= max(2, len(self._names) / 2) else None
        # Beside flags, a number is a measurement and no item; a column with no name is not read.
        self.header = ["" if self.layout and name in numeric else name for name in self._names]

    def rows(self) -> Iterator[Row]:
        for number, line in self._lines():
            if number < self._start:
                continue
            if not line.startswith("{"):
                yield number, _values(line)
                continue
            cells = [""] * len(self._names)
            try:
                for entry in filter(None, _values(line[1:].rpartition("}")[0])):
                    at, value = entry.split(maxsplit=1)
                    cells[int(at)] = _unquoted(value)
            except (ValueError, IndexError):
                self.report.reject(number, "it is not a sparse row of ARFF")
            else:
                yield number, cells

    def _lines(self) -> Iterator[tuple[int, str]]:
        blocks = (block.decode().removesuffix("\n").split("\n") for block in self._text.blocks())
        lines = enumerate(map(str.strip, chain.from_iterable(blocks)), 1)
        return ((number, line) for number, line in lines if line[:1] not in ("", "%"))


def _values(line: str) -> list[str]:
    plain = "'" not in line and '"' not in line
    return list(map(_unquoted, line.split(",") if plain else _VALUE.findall(f"{line},")))


def _unquoted(value: str) -> str:
    """A question mark is a missing value."""
    value = value.strip()
    if value[:1] in ("'", '"') and len(value) > 1 and value[-1] == value[0]:
        return re.sub(r"\\(.)", r"\1", value[1:-1])
    return "" if value == "?" else value
