"""The commands for recommenders: suggest, related, substitutes and unavailable."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from msgspec import Struct
from msgspec.structs import asdict

from stream_lism.cli.option_groups import grouped
from stream_lism.cli.options import ConfigOption, MiningOptions, TopOption, settings_from
from stream_lism.cli.output import ITEM_GAP, Cells, Items, Output, note
from stream_lism.cli.queries import PANEL
from stream_lism.cli.query_options import QueryOptions, offer_spellings
from stream_lism.model.errors import InputError
from stream_lism.model.recommending import Related, Restrictions, Substitute, Unavailable
from stream_lism.model.results import Suggestion
from stream_lism.model.tables import Found

if TYPE_CHECKING:
    from stream_lism.query.answers import Answers

commands = typer.Typer()
unavailable = typer.Typer(no_args_is_help=True, help="Stop recommending items for now.")
commands.add_typer(unavailable, name="unavailable", rich_help_panel="A running service")

Row = TypeVar("Row", Related, Substitute, Suggestion)
ItemArgument = Annotated[str, typer.Argument(metavar="ITEM", help="An item's id or name.")]
ItemsArgument = Annotated[
    list[str] | None, typer.Argument(metavar="ITEM...", help="Ids or names.", show_default=False)
]
ListOption = Annotated[
    str | None,
    typer.Option("--file", metavar="FILE", help="Items, one a line or in a table's item column."),
]
StoreOption = Annotated[str | None, typer.Option(metavar="ID", help="One store, not the chain.")]


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Restrictions")


@dataclass(frozen=True, kw_only=True)
class RestrictionOptions:
    """The options that narrow one answer."""

    only: Annotated[
        list[str] | None, _option("--only", "ITEM", "Give no item but these; repeat it.")
    ] = None
    category: Annotated[str | None, _option("--category", "NAME", "Give only its items.")] = None
    store: Annotated[
        str | None, _option("--store", "ID", "Leave out what is unavailable there too.")
    ] = None
    include_stopped: Annotated[
        bool, _option("--include-stopped", "", "Give items that have stopped selling too.")
    ] = False

    def ask(self, source: QueryOptions, mining: MiningOptions) -> "tuple[Answers, Restrictions]":
        """A file is mined without what is excluded. The service leaves it out of this answer."""
        restrictions = Restrictions(
            only=self.only or None,
            category=self.category,
            store=self.store,
            include_stopped=self.include_stopped,
        )
        if source.file is not None and self.store is not None:
            raise InputError(
                "--store needs the service, which keeps what is unavailable;"
                " --where store=ID picks a file's baskets"
            )
        if source.file is None and source.exclude:
            restrictions["exclude"], source = source.exclude, replace(source, exclude=None)
        return source.answers(mining), restrictions


class CompletedCart(Struct):
    """One row of `suggest`'s output."""

    cart: list[str]
    suggestions: list[Suggestion]
    version: int | None


@commands.command(rich_help_panel=PANEL)
@grouped
def related(
    item: ItemArgument,
    source: QueryOptions,
    narrowing: RestrictionOptions,
    mining: MiningOptions,
    output: Output,
    top: TopOption = None,
) -> None:
    """List the items most consistently bought with this one."""
    with output.waiting("Reading"):
        answers, restrictions = narrowing.ask(source, mining)
        found = answers.related(item, top, **restrictions)
    _show_items(output, found, _related_cells)
    if not found and output.for_a_person:
        offer_spellings(answers, item)


@commands.command(rich_help_panel=PANEL)
@grouped
def substitutes(
    item: ItemArgument,
    source: QueryOptions,
    narrowing: RestrictionOptions,
    mining: MiningOptions,
    output: Output,
    top: TopOption = None,
) -> None:
    """List the items that are bought in this one's place."""
    with output.waiting("Reading"):
        answers, restrictions = narrowing.ask(source, mining)
        found = answers.substitutes(item, top, **restrictions)
    counted = any(row.shoppers is not None for row in found)
    _show_items(output, found, _substitute_cells if counted else lambda row: {"Score": row.score})
    if not found and output.for_a_person:
        offer_spellings(answers, item)


@commands.command(rich_help_panel=PANEL)
@grouped
def suggest(
    source: QueryOptions,
    narrowing: RestrictionOptions,
    mining: MiningOptions,
    output: Output,
    items: Annotated[
        list[str] | None, typer.Argument(metavar="ITEM...", help="The cart's ids or names.")
    ] = None,
    carts: Annotated[
        str | None, typer.Option(metavar="FILE", help="Complete each cart of a file, in order.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Suggest this many.")] = 10,
    other_categories: Annotated[
        bool, _option("--other-categories", "", "Give nothing of a category that the cart has.")
    ] = False,
) -> None:
    """Complete a cart."""
    if carts is not None and (items or (carts == "-" and "-" in (source.file or ()))):
        raise InputError("give the carts one way: as items, or in a file of their own with --carts")
    from stream_lism.query.cart_files import read_carts

    listed = [items or []] if carts is None else read_carts(carts)
    completed, found = Found[CompletedCart](), Found[Suggestion]()
    with output.progress("Completing carts", len(listed)) as advance:
        answers, restrictions = narrowing.ask(source, mining)
        for cart in listed:
            found = answers.suggest(cart, top, other_categories=other_categories, **restrictions)
            completed.append(CompletedCart(cart, found, found.version))
            advance(1)
    if carts is None and output.for_a_person:
        _show_items(output, found, lambda row: {"Score": row.score, "Why": row.reason})
        return
    completed.scope, completed.excluded = found.scope, found.excluded
    if carts is None:
        completed.notes = found.notes
    elif plain := sum(not row.suggestions or row.suggestions[0].fallback for row in completed):
        completed.notes.append(f"Nothing is known to go with {plain:,} of {len(listed):,} carts.")
    output.show(completed, _cart_cells, row_type=CompletedCart)


@unavailable.command()
def add(
    items: ItemsArgument = None,
    file: ListOption = None,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Stop recommending items, at once. They stay in the itemsets, and keep their substitutes."""
    given = _given(items, file)
    added = _service(config).add_unavailable(given, store)
    note(f"Newly unavailable {_where(store)}: {len(added):,} of {len(given):,}.", *added.notes)


@unavailable.command()
def remove(
    items: ItemsArgument = None,
    file: ListOption = None,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Recommend items again."""
    given = _given(items, file)
    removed = _service(config).remove_unavailable(given, store)
    note(f"No longer unavailable {_where(store)}: {len(removed):,} of {len(given):,}.")
    if len(removed) < len(given):
        note("The others were not on that list; `unavailable list` shows every store's.")


@unavailable.command("list")
@grouped
def list_unavailable(
    output: Output, store: StoreOption = None, config: ConfigOption = None
) -> None:
    """Show what is unavailable: everywhere, or in one store with the chain's entries."""
    output.show(_service(config).unavailable(store), _unavailable_cells, limit=None)


def _service(config: Path | None) -> "Answers":
    from stream_lism.query.client import Client
    from stream_lism.storage.redis.connection import open_store

    return Client.from_store(open_store(settings_from(config).redis))


def _given(items: list[str] | None, file: str | None) -> list[str]:
    from stream_lism.query.cart_files import read_items

    if not items and file is None:
        raise InputError("name some items, or a file of them with --file")
    return list(dict.fromkeys([*(items or ()), *(() if file is None else read_items(file))]))


def _where(store: str | None) -> str:
    return "in the chain" if store is None else f"in store {store}"


def _related_cells(row: Related) -> Cells:
    attach = "" if row.attach is None else f"{row.attach:.1%}"
    return {
        "Consistency": row.score,
        "Attach": attach,
        "Lift": f"{row.lift or 0:,.1f}" * bool(attach),
    }


def _substitute_cells(row: Substitute) -> Cells:
    shared = "" if row.share is None else f"{row.shoppers:,} ({row.share:.0%})"
    return {"Score": row.score, "Its shoppers who buy this": shared}


def _cart_cells(row: CompletedCart) -> Cells:
    suggested = Items([s.item for s in row.suggestions], [s.name for s in row.suggestions])
    return {"Cart": ITEM_GAP.join(row.cart), "Suggestions": suggested}


def _unavailable_cells(row: Unavailable) -> Cells:
    return {"Item": row.name, "Id": row.item, "Store": row.store or "all"}


def _show_items(output: Output, found: Found[Row], cells: Callable[[Row], Cells]) -> None:
    """A table of items, with their ids where those differ from their names."""
    if not output.for_a_person:
        rows = Found(asdict(row) | {"version": found.version} for row in found)
        vars(rows).update(vars(found))
        output.write(rows)
        note(*found.notes)
        return
    named = any(row.name != row.item for row in found)
    output.show(
        found,
        lambda row: {"Item": row.name, **({"Id": row.item} if named else {}), **cells(row)},
        limit=None,
    )
