"""How results leave the command line: a table, JSON Lines or a file. Notes go to standard error."""

import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import msgspec
import typer

from stream_lism.model.errors import InputError
from stream_lism.model.results import told_apart
from stream_lism.model.tables import ScopedResult

if TYPE_CHECKING:
    from rich.progress import Progress
    from rich.table import Table

Row = TypeVar("Row")
Cells = Mapping[str, object]

ROWS_FOR_A_PERSON = 50
# Between items in one cell, since their names often hold commas.
ITEM_GAP = " · "
_LEAST_TEXT_WIDTH, _MOST_PADDED_WIDTH = 14, 48
_ROWS_PER_WRITE = 1_000
_PANEL = "Output"
_BAR: "ContextVar[Progress | None]" = ContextVar("bar", default=None)
# Characters that would move the cursor, recolour the terminal or reverse the text after them.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# JSON allows these inside a string, but some readers end a line at them.
_LINE_BREAKS = {c.encode(): f"\\u{ord(c):04x}".encode() for c in "\x85\u2028\u2029"}


class Items(msgspec.Struct, frozen=True):
    """A table's cell of items. It shows their names, with the ids of those that share one."""

    ids: Sequence[str]
    names: Sequence[str]


@dataclass(frozen=True)
class Output:
    """The options `--json` and `--output`, and the printing that they choose."""

    json: Annotated[
        bool, typer.Option("--json", metavar="", help="Print JSON Lines.", rich_help_panel=_PANEL)
    ] = False
    output_path: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            dir_okay=False,
            help="Write a .jsonl, .csv, .xlsx or .parquet file.",
            rich_help_panel=_PANEL,
        ),
    ] = None

    per_member: Annotated[
        bool,
        typer.Option(
            "--per-member",
            metavar="",
            help="With --output, a row for each member of each itemset.",
            rich_help_panel=_PANEL,
        ),
    ] = False

    def __post_init__(self) -> None:
        if self.per_member and self.output_path is None:
            raise InputError("--per-member needs --output FILE")
        if self.output_path is not None:
            from stream_lism.query.export import check_output

            check_output(self.output_path)

    @property
    def for_a_person(self) -> bool:
        return not self.json and self.output_path is None

    def show(
        self,
        rows: Iterable[Row],
        cells: Callable[[Row], Cells],
        *,
        title: str | None = None,
        limit: int | None = ROWS_FOR_A_PERSON,
        total: int | None = None,
        row_type: type | None = None,
    ) -> None:
        """Give out structs or dicts, then their `notes` if they have any.

        Programs get every row whole. A person gets a table of the first `limit`, whose headings
        and values `cells` gives. Knowing the `total` spares making the other rows to count them.
        """
        if self.for_a_person:
            remaining = iter(rows)
            shown = list(map(cells, islice(remaining, limit)))
            print_table(shown, title=title)
            if hidden := sum(1 for _ in remaining) if total is None else total - len(shown):
                note(f"{hidden:,} more not shown: --json and --output give them all.")
        else:
            self.write(rows, row_type)
        note(*getattr(rows, "notes", ()))

    def show_one(self, row: object, cells: Cells, *, title: str | None = None) -> None:
        """Give out one record. A person gets `cells` as a list of labels and values."""
        if self.for_a_person:
            print_fields(cells, title=title)
        else:
            self.write([row])

    def write(self, rows: Iterable[object], row_type: type | None = None) -> None:
        """Give rows to a program: to the file, to standard output, or to both."""
        if self.output_path is not None:
            from stream_lism.query.export import write_rows

            rows = list(rows) if self.json and isinstance(rows, Iterator) else rows
            write_rows(
                rows,
                self.output_path,
                row_type=row_type,
                per_member=self.per_member,
                notes=rows.all_notes() if isinstance(rows, ScopedResult) else (),
            )
            note(f"Wrote {self.output_path}.")
        if self.json:
            print_json_lines(rows)

    @contextmanager
    def progress(self, doing: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """A bar on a terminal's standard error. Yields a function that adds to the work done."""
        if self.json or not sys.stderr.isatty():
            yield lambda done: None
            return
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(printable(doing)), total=total)
            shown = _BAR.set(bar)
            try:
                yield lambda done: bar.advance(task, done)
            finally:
                _BAR.reset(shown)

    @contextmanager
    def waiting(self, doing: str) -> Iterator[None]:
        """A bar for work whose length is not known."""
        with self.progress(doing):
            yield


@contextmanager
def step(doing: str) -> Iterator[Callable[[float], None]]:
    """A second bar under the one on show, if any. Yields a function that sets the share done."""
    if (bar := _BAR.get()) is None:
        yield lambda share: None
        return
    task = bar.add_task(doing, total=1)
    try:
        yield lambda share: bar.update(task, completed=share)
    finally:
        bar.remove_task(task)


def note(*lines: str) -> None:
    """Tell the person something, apart from the results."""
    for line in lines:
        print(printable(line), file=sys.stderr)


def print_json_lines(rows: Iterable[object]) -> None:
    encoder, remaining = msgspec.json.Encoder(), iter(rows)
    while lines := encoder.encode_lines(list(islice(remaining, _ROWS_PER_WRITE))):
        if not lines.isascii():
            for raw, escaped in _LINE_BREAKS.items():
                lines = lines.replace(raw, escaped)
        sys.stdout.buffer.write(lines)
    # Typer ends quietly on a closed pipe, but only if it is found before the command returns.
    sys.stdout.buffer.flush()


def print_table(rows: Iterable[Cells], *, title: str | None = None) -> None:
    """One column for each key. Numbers go to the right; no rows print nothing.

    In a terminal, text wraps; where that leaves it no room, each row is a list of its own. In a
    pipe a row stays on one line, and a long cell does not widen its column.
    """
    from rich import box
    from rich.cells import cell_len
    from rich.table import Table
    from rich.text import Text

    if not (listed := _with_items_named(list(rows))):
        return
    columns = {key: [printable(key), *(cell_text(row[key]) for row in listed)] for key in listed[0]}
    numeric = {key for key in columns if any(isinstance(row[key], int | float) for row in listed)}
    widths = {key: max(map(cell_len, texts)) for key, texts in columns.items()}
    if not sys.stdout.isatty():
        if title:
            print(printable(title), end="\n\n")
        lines = zip(*(_padded(own, key in numeric) for key, own in columns.items()), strict=True)
        print(*("   ".join(line).rstrip() for line in lines), sep="\n", flush=True)
        return
    least = {k: w if k in numeric else min(w, _LEAST_TEXT_WIDTH) for k, w in widths.items()}
    if sum(least.values()) + 2 * len(least) > shutil.get_terminal_size().columns:
        for at, row in enumerate(listed):
            print_fields(row, title=None if at else title)
            print()
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    for key, (heading, *_) in columns.items():
        justify: Literal["right", "left"] = "right" if key in numeric else "left"
        narrow = least[key] == widths[key]
        table.add_column(Text(heading), justify=justify, no_wrap=narrow, overflow="fold")
    for line in islice(zip(*columns.values(), strict=True), 1, None):
        table.add_row(*map(Text, line))
    _print(table, title)


def _padded(texts: list[str], to_the_right: bool) -> list[str]:
    """A column for a pipe: its heading, a rule, and its cells."""
    from rich.cells import cell_len

    width = min(max(map(cell_len, texts)), _MOST_PADDED_WIDTH)
    gaps = [(text, " " * (width - cell_len(text))) for text in [texts[0], "-" * width, *texts[1:]]]
    return [gap + text if to_the_right else text + gap for text, gap in gaps]


def _with_items_named(rows: list[Cells]) -> list[Cells]:
    cells = [cell for row in rows for cell in row.values() if isinstance(cell, Items)]
    ids = [item for cell in cells for item in cell.ids]
    labels = dict(zip(ids, told_apart(ids, [n for cell in cells for n in cell.names]), strict=True))
    return [
        {
            key: ITEM_GAP.join(labels[i] for i in cell.ids) if isinstance(cell, Items) else cell
            for key, cell in row.items()
        }
        for row in rows
    ]


def print_fields(cells: Cells, *, title: str | None = None) -> None:
    """Labels down the left, with their values beside them. A value of None is left out."""
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold")
    table.add_column(overflow="fold")
    for label, value in cells.items():
        if value is not None:
            table.add_row(Text(printable(label)), Text(cell_text(value)))
    _print(table, title)


def cell_text(value: object) -> str:
    """A value as a person reads it.

    >>> [cell_text(value) for value in (1200, 0.51234, 1200.5, ("tea", "jam"), None)]
    ['1,200', '0.512', '1,200.5', 'tea, jam', '']
    """
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.3f}" if abs(value) < 100 else f"{value:,.1f}"
        case list() | tuple():
            return ", ".join(map(cell_text, value))
    return printable(str(value))


def count_cell(count: int, estimated: bool) -> object:
    """A count, marked if it comes from a sample."""
    return f"~{count:,}" if estimated else count


def printable(text: str) -> str:
    """Text that a terminal shows and does not obey: control characters become their escapes."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def _print(table: "Table", title: str | None) -> None:
    from rich.console import Console
    from rich.text import Text

    # In a pipe, a row stays on one line for grep.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        if title:
            console.print(Text(printable(title), "bold"), end="\n\n")
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n", flush=True)
