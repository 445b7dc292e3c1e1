"""The top of a table, parted into a title, a header and the first rows of data."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from stream_lism.ingest.files.input_file import MAX_COLUMNS
from stream_lism.ingest.files.tables.cells import FLAGS, Kind, kind_of, quoted, text_of, usual_kind
from stream_lism.ingest.files.tables.profiles import ColumnProfile
from stream_lism.ingest.files.tables.roles import ColumnRole, has_role, plain, roles_of
from stream_lism.ingest.files.tables.table import Body, Row, Table
from stream_lism.model.errors import InputError
from stream_lism.settings.files import FileSettings

SAMPLE_ROWS = 1_000
SAMPLE_CELLS = 100_000
# How far down a header is looked for.
TITLE_ROWS = 20

Texts = list[str]
TextRow = tuple[int, Texts]

_NUMBERED = re.compile(r"(\D*)(\d{1,6})")
_SLOT_STEMS = {"", "item", "product", "article", "sku", "v", "x", "col", "column", "unnamed"}
_TELLING_ROLES = {ColumnRole[name] for name in ("ID", "ITEM", "NAME", "LIST", "CUSTOMER", "DATE")}
_REMARK = re.compile(r"# .*|sep=.?|```\w*|.*:")


@dataclass(frozen=True)
class TableSample:
    """The first rows of a table, as text.

    `names` are the header's, or none. `rows` are not blank; they have these `numbers`, and the data
    starts at row number `start`. `line_keys` is as in `Table`.
    """

    names: Texts
    rows: list[Texts]
    start: int
    numbers: Sequence[int] = ()
    line_keys: Mapping[int, str] = field(default_factory=dict)

    @cached_property
    def width(self) -> int:
        return max(len(self.names), *map(len, self.rows))

    @cached_property
    def columns(self) -> list[Sequence[str]]:
        padded = (row + [""] * (self.width - len(row)) for row in self.rows)
        return list(zip(*padded, strict=True))

    @cached_property
    def profiles(self) -> list[ColumnProfile]:
        return [
            ColumnProfile(at, self.line_keys.get(at) or self.name(at), cells)
            for at, cells in enumerate(self.columns)
        ]

    @property
    def body(self) -> Body:
        """Short rows are sound only in a file that has the habit of leaving out trailing blanks."""
        lengths = sorted(map(len, self.rows))
        most = len(self.names) or Counter(lengths).most_common(1)[0][0]
        habit = lengths[max(len(lengths) // 10, min(2, len(lengths) - 1))]
        return Body(self.start, lengths[0] if habit < most else most, most)

    def name(self, at: int) -> str:
        return self.names[at] if at < len(self.names) else ""

    def label(self, at: int) -> str:
        return quoted(self.name(at)) if self.name(at) else f"column {at + 1}"

    def find(self, name: str) -> int:
        """The position of the column that the user named."""
        if (at := self.find_or_none(name)) is not None:
            return at
        raise self.unclear(f"no single column is called {quoted(name)}", "Give its name or number")

    def find_or_none(self, name: str) -> int | None:
        for spelling in (str.strip, plain):
            found = [at for at, own in enumerate(self.names) if spelling(own) == spelling(name)]
            if len(found) == 1:
                return found[0]
        return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= self.width else None

    def unclear(self, problem: str, fix: str) -> InputError:
        shown = [
            f"{at + 1} {quoted(self.name(at))}"
            if self.name(at)
            else f"{at + 1} (such as {quoted(re.sub('.*@', '…@', self.columns[at][0]))})"
            for at in range(min(self.width, 40))
        ]
        more = f" and {self.width - len(shown):,} more" if self.width > len(shown) else ""
        return InputError(f"{problem}. The columns are {', '.join(shown)}{more}. {fix}.")


def top_rows(every: Iterable[Row]) -> list[TextRow]:
    """The first rows that are not blank, as text."""
    rows: list[TextRow] = []
    cells = 0
    for number, row in every:
        if len(row) > MAX_COLUMNS:
            raise InputError(f"a row has {len(row):,} cells; the limit is {MAX_COLUMNS:,}")
        if any(texts := list(map(text_of, row))):
            rows.append((number, texts))
            cells += len(texts)
        if len(rows) >= SAMPLE_ROWS or (cells > SAMPLE_CELLS and len(rows) > 2 * TITLE_ROWS):
            break
    return rows


def sample_of(table: Table, top: list[TextRow], settings: FileSettings) -> TableSample:
    if not top:
        raise InputError("it holds no baskets")
    numbers, rows = [number for number, _ in top], [texts for _, texts in top]
    if table.header is not None:
        return TableSample(list(table.header), rows, numbers[0], numbers, table.line_keys)
    header = None if settings.header is False else _header_position(rows, settings)
    first = _title_length(top) if header is None else header + 1
    if first == len(rows):
        raise InputError("it has a header but no rows of data")
    if title := first if header is None else header:
        where = f"{table.report.unit} {top[title][0]}"
        table.report.note(f"Skipped the title above {where}, from {quoted(_filled(rows[0])[0])}.")
    names = [] if header is None else rows[header]
    return TableSample(names, rows[first:], numbers[first], numbers[first:])


def text_rows(table: Table, settings: FileSettings) -> tuple[Texts, list[Texts]]:
    """The header of a table that must have one, and all the rows under it."""
    sample = sample_of(table, top_rows(table.rows()), settings.updated(header=True))
    wanted = range(len(sample.names))
    rows: list[Texts] = []
    for block in table.blocks(wanted, sample.body):
        columns = [block.columns[at].map(text_of, object) for at in wanted]
        rows.extend(filter(any, map(list, zip(*columns, strict=True))))
    return sample.names, rows


def slot_columns(names: Texts) -> list[int]:
    """The longest run of names such as Item 1, Item 2, Item 3."""
    runs: dict[str, list[tuple[int, int]]] = {}
    for at, name in enumerate(names):
        if match := _NUMBERED.fullmatch(plain(name)):
            runs.setdefault(match[1], []).append((at, int(match[2])))
    counting = [
        [at for at, _ in run]
        for stem, run in runs.items()
        if len(run) >= (2 if stem in _SLOT_STEMS else 4)
        and (numbers := sorted(number for _, number in run))[0] <= 2
        and numbers == list(range(numbers[0], numbers[0] + len(run)))
    ]
    return max(counting, key=len, default=[])


def _header_position(rows: list[Texts], settings: FileSettings) -> int | None:
    given = [*settings.id_column, settings.item_column or ""]
    named = {plain(name) for name in given if name and not name.isdecimal()}
    top = range(min(TITLE_ROWS, len(rows)))
    if named and (found := [at for at in top if named <= set(map(plain, rows[at]))]):
        return found[0]

    # Only the first full row can be a header, or one of the few rows that follow a group of names.
    widest = sorted(len(_trimmed(row)) for row in rows)[len(rows) * 3 // 4]
    full = [at for at in top if _is_full(rows[at], widest)]
    known = {at: sum(map(has_role, rows[at])) for at in top if at <= min(full, default=0) + 1}
    best = max(known, key=lambda at: (known[at], at in full))
    names = _filled(rows[best])
    if (known[best] >= 2 or known[best] == len(names)) and _is_new(names, rows[best + 1 :]):
        ragged = _is_ragged(rows[best + 1 :])
        # Above ragged rows, words such as "family" and "country" may as well be a basket.
        telling = any(roles_of(name).keys() & _TELLING_ROLES for name in names)
        if not ragged or (telling and (best == 0 or best in full or known[best] == len(names) > 1)):
            return best
    for at in full[:2]:
        if _heads_slots(rows[at], rows[at + 1 :]):
            return at
    if full and _heads_other_kinds(rows[full[0]], rows[full[0] + 1 :]):
        return full[0]
    if not (settings.header or named):
        return None
    under = rows[full[0] + 1 :] if full else []
    return full[0] if under and all(len(row) == len(rows[full[0]]) for row in under[:5]) else 0


def _is_ragged(rows: list[Texts]) -> bool:
    return len({len(_trimmed(row)) for row in rows}) > 1


def _is_full(row: Texts, width: int) -> bool:
    """Whether the row could name this many columns. An index column often has no name."""
    names = _filled(row)
    flags = sum(name.lower() in FLAGS for name in names)
    enough = max(width - (not row[0]), 1) * 0.9
    return len(set(names)) >= enough and (flags < len(names) or not all(map(str.isdigit, names)))


def _is_new(names: Texts, below: list[Texts]) -> bool:
    """Items recur; a column's name does not, but for a repeated header."""
    known = set(filter(has_role, names))
    return not any(known.intersection(row) for row in below if _filled(row) != names)


def _heads_slots(names: Texts, below: list[Texts]) -> bool:
    slots = slot_columns(names)
    if not slots or not below or len(_trimmed(names)) < max(len(_trimmed(row)) for row in below):
        return False
    stem = plain(names[slots[0]]).rstrip("0123456789")
    cells = {plain(cell) for row in below for cell in row[slots[0] : slots[-1] + 1] if cell}
    alike = [cell for cell in cells if cell.rstrip("0123456789") == stem and cell not in FLAGS]
    return len(alike) <= len(cells) // 10


def _heads_other_kinds(names: Texts, below: list[Texts]) -> bool:
    """Whether words stand over a column of numbers, dates or codes, or any names over flags."""
    cells = [cell.lower() for row in below for cell in row if cell]
    if len(names) > 1 and sum(cell in FLAGS for cell in cells) > len(cells) * 0.4:
        return not all(name.lower() in FLAGS for name in _filled(names))
    recurring = set(_filled(names)).intersection(cell for row in below for cell in row)
    if len(recurring) > len(_filled(names)) // 2:
        return False
    return len(below) > 1 and any(
        kind_of(name) is Kind.TEXT
        and usual_kind(column := [row[at] for row in below if at < len(row)])
        not in (Kind.TEXT, None)
        and sum(map(bool, column)) > len(below) * 0.8
        and not any(name in row for row in below)
        for at, name in enumerate(names[:50])
        if name
    )


def _title_length(top: list[TextRow]) -> int:
    """With no header to go by, a title is remarks, or what a blank row sets apart at the top."""
    remarks = 0
    while remarks < len(top) - 1 and _REMARK.fullmatch(_filled(top[remarks][1])[0]):
        remarks += 1
    gaps = [at for at in range(1, len(top)) if top[at][0] > top[at - 1][0] + 1]
    if gaps and gaps[0] <= 5 and len(gaps) < len(top) // 10 and len(_filled(top[0][1])) == 1:
        title = {cell for _, row in top[: gaps[0]] for cell in _filled(row)}
        if not any(title.intersection(row) for _, row in top[gaps[0] :]):
            return max(gaps[0], remarks)
    return remarks


def _filled(row: Iterable[str]) -> Texts:
    return list(filter(None, row))


def _trimmed(row: Texts) -> Texts:
    end = len(row)
    while not row[end - 1]:
        end -= 1
    return row[:end]
