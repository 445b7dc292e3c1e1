"""The commands that show itemsets and the graph behind them."""

from pathlib import Path
from typing import Annotated

import typer

from stream_lism.cli.option_groups import grouped
from stream_lism.cli.options import (
    ConfigOption,
    ExcludeOption,
    FileOptions,
    FilesArgument,
    MiningOptions,
    ScopeOptions,
    TopOption,
)
from stream_lism.cli.output import ROWS_FOR_A_PERSON, Cells, Items, Output, count_cell, note
from stream_lism.cli.query_options import QueryOptions, offer_spellings
from stream_lism.model.errors import InputError
from stream_lism.model.results import Itemset
from stream_lism.model.tables import Found

commands = typer.Typer()
PANEL = "Itemsets"


@commands.command(rich_help_panel=PANEL)
@grouped
def mine(
    files: FilesArgument,
    mining: MiningOptions,
    output: Output,
    scope: ScopeOptions,
    reading: FileOptions,
    top: TopOption = None,
    exclude: ExcludeOption = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Also write a page to explore, as HTML."),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Find a file's itemsets, best first, with no server."""
    _check_folder(report)
    source = QueryOptions(exclude=exclude, config=config, scope=scope, reading=reading)
    with output.waiting("Mining"):
        answers = source.from_file(files, mining)
        found = answers.itemsets(top=top)
        if report:
            from stream_lism.web.report import write_report

            names = ", ".join(Path(file).name for file in files[:3] if file != "-")
            write_report(answers, report, names + ", …" * (len(files) > 3) or None, top)
    show_itemsets(output, found, top or ROWS_FOR_A_PERSON)
    if report:
        note(f"Wrote {report}.")


@commands.command(rich_help_panel=PANEL)
@grouped
def itemsets(
    source: QueryOptions,
    mining: MiningOptions,
    output: Output,
    item: Annotated[
        str | None, typer.Argument(metavar="ITEM", help="Only those with this id or name.")
    ] = None,
    top: TopOption = None,
) -> None:
    """Show the current itemsets, or those of one item."""
    with output.waiting("Reading"):
        answers = source.answers(mining)
        found = answers.itemsets(item, top=top)
    show_itemsets(output, found, top or ROWS_FOR_A_PERSON)
    if item and not found and output.for_a_person:
        offer_spellings(answers, item)


@commands.command(rich_help_panel=PANEL)
@grouped
def graph(
    destination: Annotated[
        Path, typer.Argument(metavar="GRAPHML", dir_okay=False, help="The file to write.")
    ],
    source: QueryOptions,
    mining: MiningOptions,
) -> None:
    """Write the consistency graph as GraphML."""
    if destination.suffix.lower() not in (".graphml", ".xml"):
        raise InputError(
            f"the graph's file must end in .graphml; to read baskets, use --file {destination}"
        )
    _check_folder(destination)
    with Output().waiting("Mining"):
        source.answers(mining).write_graphml(destination)
    note(f"Wrote {destination}.")


def show_itemsets(
    output: Output, found: Found[Itemset], limit: int, title: str | None = None
) -> None:
    shown = found[:limit]
    has_kinds = any(row.kind for row in shown)
    has_shoppers = any(row.shoppers != row.reach for row in shown)
    has_revenue = any(row.revenue is not None for row in shown)

    def cells(row: Itemset) -> Cells:
        """Only the columns that these baskets can fill. The id is what other commands take."""
        kind = " ".join(filter(None, ["seasonal" * row.seasonal, row.kind]))
        # A name that is only its first members gives way to all of them.
        rest = len(row.items) - 3
        of_members = row.name.endswith(f" + {rest} more") if rest > 0 else " + " in row.name
        of_members = of_members and row.name.startswith(row.names)
        return {
            "Id": row.id,
            **({"Kind": kind} if has_kinds else {}),
            "Reach": count_cell(row.reach, row.estimated),
            **({"Shoppers": row.shoppers} if has_shoppers else {}),
            **({"Revenue": row.revenue and round(row.revenue)} if has_revenue else {}),
            "Items": Items(row.items, row.names) if of_members else row.name,
        }

    output.show(found, cells, title=title, limit=limit)


def _check_folder(path: Path | None) -> None:
    if path and not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
