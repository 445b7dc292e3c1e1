"""The commands that answer a question about some items."""

from collections.abc import Callable
from typing import Annotated, TypeVar

import typer
from msgspec import Struct

from stream_lism.cli.option_groups import grouped
from stream_lism.cli.options import MiningOptions, TopOption
from stream_lism.cli.output import ITEM_GAP, Cells, Items, Output, cell_text, note
from stream_lism.cli.query_options import QueryOptions, offer_spellings
from stream_lism.model.errors import InputError
from stream_lism.model.results import Found, Neighbour, Suggestion, told_apart

commands = typer.Typer()
PANEL = "Questions about items"

Row = TypeVar("Row", Neighbour, Suggestion)
ItemArgument = Annotated[str, typer.Argument(metavar="ITEM", help="An item's id or name.")]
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
        output.write([{"items": items, "count": baskets}])


@commands.command(rich_help_panel=PANEL)
@grouped
def related(
    item: ItemArgument,
    source: QueryOptions,
    mining: MiningOptions,
    output: Output,
    top: TopOption = None,
) -> None:
    """List the items most consistently bought with this one."""
    with output.waiting("Reading"):
        answers = source.answers(mining)
        found = answers.related(item, top)
    _show_items(output, found, lambda row: {"Consistency": row.score})
    if not found and output.for_a_person:
        offer_spellings(answers, item)


@commands.command(rich_help_panel=PANEL)
@grouped
def substitutes(
    item: ItemArgument,
    source: QueryOptions,
    mining: MiningOptions,
    output: Output,
    top: TopOption = None,
) -> None:
    """List the items that are bought in this one's place."""
    with output.waiting("Reading"):
        answers = source.answers(mining)
        found = answers.substitutes(item, top)
    _show_items(output, found, lambda row: {"Score": row.score})
    if not found and output.for_a_person:
        offer_spellings(answers, item)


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
    first, second = told_apart(told.items, told.names)
    cells = {
        "Baskets": told.baskets,
        f"  with {first}": told.occurrences[0],
        f"  with {second} ": told.occurrences[1],
        "  with both": told.count,
        "  with both by chance": told.expected,
        "Times chance": told.lift,
        f"Consistency ({told.measure})": told.consistency_before,
        "  after denoising": told.consistency_after,
        "Verdict": told.verdict,
    }
    output.show_one(told, cells)
    if told.stage == "unknown" and output.for_a_person:
        offer_spellings(answers, a, b)


@commands.command(rich_help_panel=PANEL)
@grouped
def suggest(
    source: QueryOptions,
    mining: MiningOptions,
    output: Output,
    items: Annotated[
        list[str] | None, typer.Argument(metavar="ITEM...", help="The cart's ids or names.")
    ] = None,
    carts: Annotated[
        str | None, typer.Option(metavar="FILE", help="Complete each cart of a file, in order.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Suggest this many.")] = 10,
) -> None:
    """Complete a cart."""
    if carts is None:
        with output.waiting("Reading"):
            found = source.answers(mining).suggest(items or [], top)
        if output.for_a_person:
            _show_items(output, found, lambda row: {"Score": row.score, "Why": row.reason})
        else:
            output.write([CompletedCart(items or [], found)])
            note(*found.notes)
        return
    if items or carts == source.file == "-":
        raise InputError("give the carts one way: as items, or in a file of their own with --carts")
    from stream_lism.query.cart_files import read_carts

    listed = read_carts(carts)
    with output.progress("Completing carts", len(listed)) as advance:
        answers, completions = source.answers(mining), Found[CompletedCart]()
        for cart in listed:
            completions.append(CompletedCart(cart, answers.suggest(cart, top)))
            advance(1)
    if plain := sum(not row.suggestions or row.suggestions[0].fallback for row in completions):
        completions.notes.append(f"Nothing is known to go with {plain:,} of {len(listed):,} carts.")
    output.show(completions, _completion_cells)


class CompletedCart(Struct):
    cart: list[str]
    suggestions: list[Suggestion]


def _completion_cells(row: CompletedCart) -> Cells:
    suggested = Items([s.item for s in row.suggestions], [s.name for s in row.suggestions])
    return {"Cart": ITEM_GAP.join(row.cart), "Suggestions": suggested}


def _show_items(output: Output, found: Found[Row], cells: Callable[[Row], Cells]) -> None:
    """A table of items, with their ids where those differ from their names."""
    named = any(row.name != row.item for row in found)
    output.show(
        found,
        lambda row: {"Item": row.name, **({"Id": row.item} if named else {}), **cells(row)},
        limit=None,
    )
