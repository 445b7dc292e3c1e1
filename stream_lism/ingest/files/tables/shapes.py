"""What the values in a sample say about a table, whatever its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

from stream_lism.ingest.files.tables.cells import (
    FLAGS,
    MISSING,
    Kind,
    flag_bought,
    is_bracketed,
    kind_of,
    list_separator,
    quoted,
    split_list,
    text_of,
    usual_kind,
)
from stream_lism.ingest.files.tables.profiles import TELLING_ROWS
from stream_lism.ingest.files.tables.roles import ColumnRole, has_role, plain, roles_of
from stream_lism.ingest.files.tables.sample import TableSample

_SUMMARIES = {"total", "sum", "count", "index", "unnamed0"}
_STRING = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_QUOTED_LIST = re.compile(rf"[\[({{](?:{_STRING},? ?)*[\])}}]")
_MARKUP = re.compile(r"""["']\s*(:|=>)|</?\w+[ />]|^[aisO]:\d+(:|$)|^\[.*,.*\]$|^\(['"].""")
_FIELD = re.compile(r"([^:=]{2,30})[:=]")
_KEY_ROLES = {ColumnRole.ID, ColumnRole.CUSTOMER, ColumnRole.STORE, ColumnRole.TILL}
_LINE_ROLES = {ColumnRole.ITEM, ColumnRole.QUANTITY, ColumnRole.PRICE, ColumnRole.AMOUNT}


def one_hot_columns(sample: TableSample, *, certain: bool) -> list[int]:
    """The columns of flags or quantities, if they are most of the table."""
    flags, amounts, empty, unknown = [], [], [], []
    for at, column in enumerate(sample.columns):
        name = sample.name(at)
        if sample.names and (not name or plain(name) in _SUMMARIES):
            continue
        cells = Counter(map(str.lower, filter(None, column)))
        flagged = sum(seen for cell, seen in cells.items() if cell in FLAGS)
        if not cells:
            empty.append(at)
        elif flagged >= cells.total() * 0.9 and not (
            at == 0 and roles_of(name).keys() & _KEY_ROLES
        ):
            flags.append(at)
        elif has_role(name):
            continue
        elif all(map(_is_amount, cells)) and (certain or any(map(_is_absent, column))):
            amounts.append(at)
        elif not is_unique(column):
            unknown.append(at)
    if not certain and len(flags) < len(amounts) * 4 and not _is_sparse(sample, flags + amounts):
        return []
    if amounts[:1] == [0] and len(sample.rows) > 2 and _counts_up(sample.columns[0]):
        del amounts[0]
    found = sorted(flags + amounts + empty)
    marked = any(cell.lower() not in MISSING for at in found for cell in sample.columns[at] if cell)
    most = len(flags + amounts) >= max(2, len(unknown) * 4, (sample.width - len(empty)) / 2)
    return found if certain or (marked and most and (sample.names or not amounts)) else []


def _is_amount(cell: str) -> bool:
    return cell in FLAGS or kind_of(cell) is Kind.NUMBER


def _is_absent(cell: str) -> bool:
    return cell in ("", "0") or (cell[0] == "0" and flag_bought(cell) is False)


def _is_sparse(sample: TableSample, columns: list[int]) -> bool:
    """Whether many cells are zero or gaps. Blanks at the end of a row are only padding."""
    cells = zeros = 0
    for row in zip(*(sample.columns[at] for at in sorted(columns)), strict=True):
        filled = max((at + 1 for at, cell in enumerate(row) if cell), default=0)
        cells += filled
        zeros += sum(_is_absent(cell) for cell in row[:filled])
    return zeros > cells * 0.25


def spills_over(sample: TableSample, item: int) -> bool:
    """Whether the items of the last named column run on into the cells after it."""
    beyond = sum(any(row[item + 1 :]) for row in sample.rows)
    last = bool(sample.names) and not any(sample.names[item + 1 :])
    return last and beyond > len(sample.rows) * (0.3 if item else 0)


def looks_like_records(sample: TableSample) -> bool:
    """Whether each column holds a different kind of thing, unlike the cells of a basket."""
    full = [column for column in sample.columns if sum(map(bool, column)) > len(column) * 0.9]
    sizes = Counter(max(at for at, cell in enumerate(row) if cell) for row in sample.rows)
    regular = sizes.most_common(1)[0][1] > len(sample.rows) * 0.9
    if sample.names:
        named = {at for at, name in enumerate(sample.names) if name} - label_columns(sample)
        return len(named) > 1 or (regular and len(full) > 1)
    if len(full) < 2 or not regular:
        return False
    kinds = [usual_kind(column) for column in full]
    if len(set(kinds) - {None}) > 1:
        return len(sample.rows) > 2
    return _gathers(full[0], full[1], words=kinds[0] is Kind.TEXT)


def _gathers(keys: Sequence[str], values: Sequence[str], *, words: bool) -> bool:
    """Whether the first column behaves as the basket id of the items in the second."""
    distinct = set(keys)
    partnered = len(set(zip(keys, values, strict=True))) >= len(distinct) * 1.3
    in_runs = sum(1 for _ in groupby(keys)) == len(distinct)
    apart = distinct.isdisjoint(values)
    # Words are more often items than ids, so they need every sign.
    signs = in_runs and apart and len(distinct) > 2 if words else in_runs or apart
    return len(keys) >= TELLING_ROWS and partnered and signs


def label_columns(sample: TableSample) -> set[int]:
    """The leading columns of a basket-a-row table that hold an id, a date or a size."""
    labels: set[int] = set()
    for at, column in enumerate(sample.columns[: min(6, sample.width - 1)]):
        kind = usual_kind(column)
        rest = range(at + 1, sample.width)
        items = usual_kind(cell for row in sample.rows[:200] for cell in row[at + 1 :])
        filled = sum(map(bool, column)) > len(column) * 0.9
        unlike = kind not in (Kind.TEXT, None) and items is Kind.TEXT and len(set(column)) > 2
        counts = len(column) >= TELLING_ROWS and (
            _counts_up(column) or holds_sizes(sample, at, rest)
        )
        if not (has_role(sample.name(at)) or (filled and (kind is Kind.DATE or unlike or counts))):
            break
        labels.add(at)
    return labels


def _counts_up(column: Sequence[str]) -> bool:
    """Whether the cells go 1, 2, 3 or T1, T2, T3."""
    stems = [cell.rstrip("0123456789") for cell in column]
    digits = [cell[len(stems[0]) :] for cell in column]
    if len(set(stems)) > 1 or not all(0 < len(number) < 19 for number in digits):
        return False
    return all(after == before + 1 for before, after in pairwise(map(int, digits)))


def holds_sizes(sample: TableSample, at: int, items: Sequence[int]) -> bool:
    """Whether a column gives the number of items in its row."""
    sizes = (sum(map(bool, row[items[0] : items[-1] + 1])) for row in sample.rows)
    stated = (cell.removesuffix(".0") for cell in sample.columns[at])
    equal = sum(cell == str(size) for cell, size in zip(stated, sizes, strict=True))
    return equal > len(sample.rows) * 0.9


def list_columns(sample: TableSample) -> list[int]:
    """The columns of lists. Under a header, text with commas could as well be an address."""

    def holds_lists(column: Sequence[str]) -> bool:
        cells = list(filter(None, column))
        if len(cells) < len(column) / 2:
            return False
        if all(map(is_bracketed, cells)):
            return True
        return is_listlike(cells) and (not sample.names or _parts_move(cells))

    return [at for at, column in enumerate(sample.columns) if holds_lists(column)]


def _parts_move(cells: Sequence[str]) -> bool:
    """Whether parts that open a cell also come later in others, unlike a street or a colour."""
    separator = list_separator(cells) or ","
    lists = [list(map(str.strip, cell.split(separator))) for cell in cells]
    later = {part for parts in lists for part in parts[1:]}
    alone = {parts[0] for parts in lists if len(parts) == 1}
    return sum(parts[0] in later for parts in lists) > len(lists) * 0.2 or bool(alone & later)


def parts_of(cells: Sequence[str], separator: str) -> list[str]:
    """What the cells are cut into, but for lists that are quoted in full and so cut safely."""
    return [
        text_of(part)
        for cell in cells[:200]
        if not _QUOTED_LIST.fullmatch(cell)
        for part in split_list(cell, separator)
    ]


def fragment_among(items: Sequence[str]) -> str | None:
    """An example, if many of the items are pieces of JSON, XML or the like."""
    filled = list(filter(None, items))[:2000]

    def is_fragment(item: str) -> bool:
        field = _FIELD.match(item)
        named = field and roles_of(field[1]).keys() & _LINE_ROLES
        unbalanced = any(item.count(one) != item.count(other) for one, other in ("{}", "[]"))
        return bool(named or unbalanced or _MARKUP.search(item))

    fragments = list(filter(is_fragment, filled))
    return quoted(fragments[0]) if len(fragments) > len(filled) * 0.25 else None


def is_listlike(cells: Sequence[str], separator: str | None = None) -> bool:
    """Whether many cells have several parts, and not always as many, unlike "Shirt, blue"."""
    separator = separator or list_separator(cells)
    parts = Counter(cell.count(separator) for cell in cells) if separator else Counter([0])
    return len(parts) > 2 and parts[0] < len(cells) * 0.7


def is_unique(column: Sequence[str]) -> bool:
    return len(set(column)) > len(column) * 0.95


def padding_word(sample: TableSample) -> str | None:
    """A word such as NA that fills rows to their end."""
    ends = (row[-1] for row in sample.rows if len(row) > 2 and row[-1] == row[-2])
    return next((word for word in ends if word.lower() in MISSING), None)
