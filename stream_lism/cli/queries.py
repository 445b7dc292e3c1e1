"""The commands that answer a question about some items."""

from typing import Annotated

import typer

from stream_lism.cli.option_groups import grouped
from stream_lism.cli.options import MiningOptions
from stream_lism.cli.output import Output, cell_text, print_fields
from stream_lism.cli.query_options import QueryOptions, offer_spellings
from stream_lism.model.errors import InputError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.results import told_apart
from stream_lism.model.tables import Found

commands = typer.Typer()
PANEL = "Questions about items"

FirstItem = Annotated[str, typer.Argument(metavar="A", help="An item's id or name.")]


@commands.command(rich_help_panel=PANEL)
@grouped
def count(
    items: Annotated[list[str], typer.Argument(metavar="ITEM...", help="Ids or names.")],
    source: QueryOptions,
    output: Output,
) -> None:
    """Count the baskets that hold all these items."""
    if source.exclude:
        raise InputError("--exclude does not change counts")
    with output.waiting("Counting"):
        answers = source.answers(counting=True)
        baskets = answers.count(*items)
    if output.for_a_person:
        print(cell_text(baskets), flush=True)
        if not baskets:
            offer_spellings(answers, *items)
    else:
        row = {"items": items, "count": baskets}
        output.write(Found([row]).about(answers.scope(), Exclusions()))


@commands.command(rich_help_panel=PANEL)
@grouped
def explain(
    a: FirstItem,
    b: Annotated[str, typer.Argument(metavar="B", help="Another item.")],
    source: QueryOptions,
    mining: MiningOptions,
    output: Output,
) -> None:
    """Tell why a pair of items is linked, or is not."""
    with output.waiting("Reading"):
        answers = source.answers(mining)
        told = answers.explain(a, b)
    if not output.for_a_person:
        output.write(Found([told]).about(answers.scope(), answers.exclusions()))
        return
    first, second = told_apart(told.items, told.names)
    cells = {
        "Baskets": told.baskets,
        f"  with {first}": told.occurrences[0],
        f"  with {second} ": told.occurrences[1],
        "  with both": told.count,
        "    in restocking orders, left out": told.left_out or None,
        "    their shoppers": told.shoppers,
        "  with both by chance": told.expected,
        "Times chance": told.lift,
        f"Consistency ({told.measure})": told.consistency_before,
        "  after denoising": told.consistency_after,
        "Verdict": told.verdict,
    }
    print_fields(cells)
    if told.stage == "unknown":
        offer_spellings(answers, a, b)
