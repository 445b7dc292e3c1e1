"""Results as tables: lists that carry their notes, and become data frames or HTML."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic, Self, SupportsIndex, TypeVar, overload

import msgspec

from stream_lism.model.errors import InputError, SettingsError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.scope import Scope

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

Row = TypeVar("Row")
Cells = dict[str, Any]

# Between the values of a list in one cell. Names often hold commas and semicolons.
LIST_SEPARATOR = " | "
# Rows with one of these fields come best first, so they have a rank.
_RANKED_BY = {"score", "support", "change"}
# The fields that have a value for each member, and their headings in a member's own row.
_PER_MEMBER = {"items": "item", "names": "item_name", "attach": "attach", "leading": "leading"}
_ROWS_IN_REPR, _ROWS_IN_HTML, _CHARACTERS_IN_REPR = 5, 20, 150


class ResultTable:
    """Structs or dicts as `columns` and rows of plain values, which can be read once.

    `row_type` gives an empty table its columns. With `per_member`, an itemset has a row for
    each of its members.
    """

    def __init__(
        self, rows: Iterable[object], row_type: type | None = None, *, per_member: bool = False
    ) -> None:
        plain: Iterator[Cells] = map(_cells, rows)
        first = next(plain, None)
        row_type = row_type or getattr(rows, "row_type", None)
        self.columns = list(first) if first else list(_blank(row_type))
        self.rows = chain([first], plain) if first else plain
        if _RANKED_BY & set(self.columns) and "rank" not in self.columns:
            self.columns.insert(0, "rank")
            ranked = enumerate(self.rows, getattr(rows, "first_rank", 1))
            self.rows = ({"rank": rank} | row for rank, row in ranked)
        if per_member:
            if "items" not in self.columns:
                raise InputError("only itemsets can have a row for each member")
            self.columns = [_PER_MEMBER.get(name, name) for name in self.columns]
            self.rows = chain.from_iterable(map(_member_rows, self.rows))

    def by_column(self) -> dict[str, list[Any]]:
        rows = msgspec.json.decode(msgspec.json.encode(list(self.rows)))
        return {name: [row.get(name) for row in rows] for name in self.columns}

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(self.by_column(), strict=False, infer_schema_length=None)

    def to_pandas(self) -> "pd.DataFrame":
        try:
            import pandas as pd
        except ImportError:
            raise SettingsError("to_pandas needs pandas: pip install pandas") from None
        return pd.DataFrame(self.by_column())

    def to_html(self, notes: Iterable[str] = ()) -> str:
        def line(tag: str, values: Iterable[object]) -> str:
            cells = (f"<{tag}>{escape(plain_text(value))}</{tag}>" for value in values)
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", map(row.get, self.columns)) for row in self.rows)
        table = f"<table><thead>{line('th', self.columns)}</thead><tbody>{body}</tbody></table>"
        return table + "".join(f"<p>{escape(note)}</p>" for note in notes)


class ScopedResult:
    """Rows with `notes` and, if a query gave them, its `scope` and the entries `excluded`."""

    notes: list[str]
    row_type: type | None = None
    scope: Scope | None = None
    excluded: Sequence[str] = ()

    def about(self, scope: Scope, exclusions: Exclusions) -> Self:
        """Record what the rows rest on, and return them."""
        self.scope, self.excluded = scope, sorted(exclusions.entries)
        return self

    def all_notes(self) -> list[str]:
        """The statement of the scope, if there is one, and then the notes."""
        return [statement_of(self.scope, self.excluded), *self.notes] if self.scope else self.notes


class Found(list[Row], ScopedResult, Generic[Row]):
    """A list of results. Its `notes` say why it is empty, truncated or estimated.

    `row_type` gives an empty one its columns. A recommendation has the `version` of the snapshot
    whose baskets it was learnt from.
    """

    version: int | None = None
    first_rank = 1

    def __init__(
        self, rows: Iterable[Row] = (), notes: Iterable[str] = (), row_type: type | None = None
    ) -> None:
        super().__init__(rows)
        self.notes, self.row_type = list(notes), row_type

    @overload
    def __getitem__(self, index: SupportsIndex) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Row | Self:
        if not isinstance(index, slice):
            return super().__getitem__(index)
        part = type(self)(super().__getitem__(index))
        vars(part).update(vars(self), notes=list(self.notes))
        part.first_rank += index.indices(len(self))[0]
        return part

    def __repr__(self) -> str:
        return short_repr(self)

    def _repr_html_(self) -> str:
        return html_of(self, self.all_notes())

    def to_pandas(self, *, per_member: bool = False) -> "pd.DataFrame":
        """A row for each result, or for each member of each itemset."""
        return ResultTable(self, per_member=per_member).to_pandas()

    def to_polars(self, *, per_member: bool = False) -> "pl.DataFrame":
        """The same columns as `to_pandas`."""
        return ResultTable(self, per_member=per_member).to_polars()


class OneRow:
    """A mixin for a struct that is a whole answer, and so a table of one row."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return ResultTable(
            {"field": name, "value": own} for name, own in _cells(self).items()
        ).to_html()

    def to_pandas(self) -> "pd.DataFrame":
        return ResultTable([self]).to_pandas()

    def to_polars(self) -> "pl.DataFrame":
        return ResultTable([self]).to_polars()


def check_range(top: int | None, offset: int = 0) -> None:
    """Refuse a request for no rows, or for rows before the first."""
    if top is not None and top < 1:
        raise InputError(f"top must be at least 1, not {top}")
    if offset < 0:
        raise InputError(f"offset must be at least 0, not {offset}")


def statement_of(scope: Scope, excluded: Sequence[str]) -> str:
    """A sentence that says what an answer is about.

    >>> statement_of(Scope.of(where="store=3"), ["*bag*"])
    'Scope: store 3. Excluded: *bag*.'
    """
    shown = [*excluded[:10], *([f"{len(excluded) - 10:,} more"] if len(excluded) > 10 else [])]
    return f"Scope: {scope}." + (f" Excluded: {', '.join(shown)}." if shown else "")


def short_repr(rows: Sequence[object]) -> str:
    shown = [repr(row) for row in rows[:_ROWS_IN_REPR]]
    shown = [
        text[:_CHARACTERS_IN_REPR] + "...)" * (len(text) > _CHARACTERS_IN_REPR) for text in shown
    ]
    if len(rows) > _ROWS_IN_REPR:
        shown.append(f"... {len(rows) - _ROWS_IN_REPR:,} more")
    return "[" + (",\n " if sum(map(len, shown)) > 80 else ", ").join(shown) + "]"


def html_of(rows: Sequence[object], notes: Iterable[str]) -> str:
    """The first rows as a table for a notebook."""
    more = [f"{len(rows) - _ROWS_IN_HTML:,} more rows."] if len(rows) > _ROWS_IN_HTML else []
    return ResultTable(rows[:_ROWS_IN_HTML]).to_html([*more, *notes])


def plain_text(value: object) -> str:
    """A value for one cell that a person reads. A record that has a name is given by it.

    >>> plain_text([{"item": "7", "name": '12" pizza'}, "tea"])
    '12" pizza | tea'
    """
    if isinstance(value, Mapping):
        if "name" in value:
            return plain_text(value["name"])
        return "; ".join(f"{key}: {plain_text(own)}" for key, own in value.items())
    if isinstance(value, list | tuple):
        return LIST_SEPARATOR.join(
            ", ".join(map(plain_text, own)) if isinstance(own, list | tuple) else plain_text(own)
            for own in value
        )
    return "" if value is None else str(value)


def _cells(row: object) -> Cells:
    """Every field, even one that the row's JSON leaves out for having its default."""
    cells: Cells = msgspec.to_builtins(row)
    if isinstance(row, msgspec.Struct) and row.__struct_config__.omit_defaults:
        fields = zip(row.__struct_encode_fields__, msgspec.structs.astuple(row), strict=True)
        return {name: msgspec.to_builtins(value) for name, value in fields}
    return cells


def _blank(row_type: type | None) -> Sequence[str]:
    return getattr(row_type, "__struct_encode_fields__", ())


def _member_rows(row: Cells) -> Iterator[Cells]:
    def cell(name: str, at: int) -> object:
        if name not in _PER_MEMBER:
            return row[name]
        return row[name][at] if row[name] else None

    for at in range(len(row["items"])):
        yield {_PER_MEMBER.get(name, name): cell(name, at) for name in row}
