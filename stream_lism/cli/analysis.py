"""The commands that tell where, when and in which baskets itemsets are bought."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stream_lism.cli.option_groups import grouped
from stream_lism.cli.options import (
    FileOptions,
    FilesArgument,
    MiningOptions,
    TopOption,
    settings_from,
)
from stream_lism.cli.output import ITEM_GAP, ROWS_FOR_A_PERSON, Cells, Items, Output, note
from stream_lism.cli.query_options import QueryOptions
from stream_lism.model.analysis import Bundle, Comparison, Series, Tags, Trend
from stream_lism.model.errors import NoSnapshotError, OutageError
from stream_lism.model.tables import Found
from stream_lism.settings.loading import Settings

if TYPE_CHECKING:
    from stream_lism.query.answers import Answers

commands = typer.Typer()
PANEL = "Change and comparison"
_BARS = "▁▂▃▄▅▆▇█"
_WEEKS_DRAWN = 53
_TRENDS_FOR_A_PERSON = 30

ItemsetsArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="[ITEMSET]...", help="Only these, by id or name.", show_default=False),
]


@commands.command(rich_help_panel=PANEL)
@grouped
def trend(
    source: QueryOptions, mining: MiningOptions, output: Output, top: TopOption = None
) -> None:
    """List what is rising and falling, from --from to --to or in the newest 28 days."""
    # The dates choose the period. The itemsets are those of all days, so that periods compare.
    dates = source.scope.scope()
    undated = replace(source, scope=replace(source.scope, first_day=None, last_day=None))
    top = top or (_TRENDS_FOR_A_PERSON if output.for_a_person else None)
    with output.waiting("Comparing"):
        found = undated.answers(mining).trend(dates.first_day, dates.last_day, top=top)
    has_year = any(row.year_change is not None for row in found)

    def cells(row: Trend) -> Cells:
        year = {"On last year": _moved(row.year_direction, row.year_change)} if has_year else {}
        change = {"Change": _moved(row.direction, row.change)} | year
        return {"Itemset": row.name, **change, "Reach": row.reach, "Before": row.reach_before}

    output.show(found, cells, limit=None)


@commands.command(rich_help_panel=PANEL)
@grouped
def compare(
    by: Annotated[
        str,
        typer.Option(metavar="NAME", help="An attribute such as store, or week, month, weekday."),
    ],
    source: QueryOptions,
    mining: MiningOptions,
    output: Output,
    itemsets: ItemsetsArgument = None,
    top: TopOption = None,
) -> None:
    """Compare how often groups of baskets show each itemset."""
    with output.waiting("Comparing"):
        found = source.answers(mining).compare(by, itemsets or None, top=top)
    if output.for_a_person and not itemsets and (clear := [row for row in found if row.verdict]):
        told = (
            f"{len(clear):,} of {len(found):,} rows differ clearly; by chance, up to 1 in 20 would."
            " Name an itemset to see all its groups."
        )
        found = Found(clear, [*found.notes, told])

    def cells(row: Comparison) -> Cells:
        high = "" if row.high is None else f"{row.high:.2f}"
        return {
            "Itemset": row.name,
            by.capitalize(): row.group,
            "Reach": row.reach,
            "Baskets": row.baskets,
            "Share": f"{row.share:.1%}",
            "Index": "" if row.index is None else f"{row.index:.2f}",
            "95% interval": f"{row.low:.2f} to {high}" if high else f"{row.low:.2f} or more",
            "Differs": row.verdict,
        }

    output.show(found, cells, limit=None if itemsets else ROWS_FOR_A_PERSON)


@commands.command(rich_help_panel=PANEL)
@grouped
def weekly(
    source: QueryOptions,
    mining: MiningOptions,
    output: Output,
    itemsets: ItemsetsArgument = None,
    top: TopOption = None,
) -> None:
    """Show each itemset's reach week by week, and whether it is seasonal."""
    with output.waiting("Counting"):
        found = source.answers(mining).weekly(itemsets or None, top=top)

    def cells(row: Series) -> Cells:
        shares = [
            reach / max(total, 1) for reach, total in zip(row.reach, row.baskets, strict=True)
        ]
        weeks = row.weeks[-_WEEKS_DRAWN:]
        heading = f"Weeks from {weeks[0]}" if weeks else "Weeks"
        drawn = sparkline(shares[-_WEEKS_DRAWN:])
        return {"Itemset": row.name, heading: drawn, "Season peaks": row.peak}

    output.show(found, cells)


@commands.command(rich_help_panel=PANEL)
@grouped
def bundle(
    itemset: Annotated[str, typer.Argument(metavar="ITEMSET", help="An itemset's id or name.")],
    source: QueryOptions,
    mining: MiningOptions,
    output: Output,
    size: Annotated[
        int | None, typer.Option(metavar="N", help="The items in a bundle; 3 by default.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Give the best N.")] = 5,
) -> None:
    """List an itemset's best few members to sell together."""
    with output.waiting("Counting"):
        found = source.answers(mining).bundle(itemset, size, top=top)
    priced = any(row.revenue is not None for row in found)

    def cells(row: Bundle) -> Cells:
        revenue = {"Revenue": round(row.revenue or 0)} if priced else {}
        items = Items(row.items, row.names)
        return {"Baskets": row.support, "Shoppers": row.shoppers, **revenue, "Items": items}

    output.show(found, cells)


@commands.command(rich_help_panel=PANEL)
@grouped
def tag(files: FilesArgument, source: QueryOptions, mining: MiningOptions, output: Output) -> None:
    """Give each basket of a file the itemsets that it shows: the service's, or those of --file."""
    with output.waiting("Tagging"):
        rows = _tags(files, source, mining)

    def cells(row: Tags) -> Cells:
        held = (f"{name} ({len(own)} held)" for name, own in zip(row.names, row.held, strict=True))
        return {"Basket": row.id, "Itemsets": ITEM_GAP.join(held)}

    output.show(rows, cells, row_type=Tags)


def _tags(files: list[str], source: QueryOptions, mining: MiningOptions) -> Iterator[Tags]:
    from stream_lism.ingest.files.reading import read_file

    settings = settings_from(source.config, source.reading)
    answers = source.answers(mining) if source.file else _live(source, mining, settings)
    if answers is None:
        note("These are the file's own itemsets. For others, give --file or run the service.")
        answers = source.from_file(files, mining)
        if not all(path.is_file() or path.is_dir() for path in map(Path, files)):
            # A pipe can be read only once.
            return answers.tags()
        return answers.tags(read_file(files, settings.files, settings.feed))
    reading = read_file(files, settings.files, settings.feed)
    note(*reading.notes)
    return answers.tags(reading)


def _live(source: QueryOptions, mining: MiningOptions, settings: Settings) -> "Answers | None":
    """The service's answers, unless the options are for a file or no service was ever set up."""
    if mining.given or source.exclude or "catalogue" in source.reading.given:
        return None
    try:
        live = replace(source, reading=FileOptions()).answers()
        live.snapshot()
    except (OutageError, NoSnapshotError):
        if settings.redis.model_fields_set or source.view:
            raise
        return None
    return live


def sparkline(values: Sequence[float]) -> str:
    """A bar for each value, from zero to the highest.

    >>> sparkline([0, 1, 4])
    '▁▃█'
    """
    highest = max(values, default=0) or 1
    return "".join(_BARS[round(value / highest * (len(_BARS) - 1))] for value in values)


def _moved(direction: str | None, change: float | None) -> str:
    return "new" if direction == "new" else f"{change:+.0%} {direction or ''}".rstrip()
