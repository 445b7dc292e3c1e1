"""The commands that give itemsets a person's names."""

from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import Struct

from stream_lism.cli.option_groups import grouped
from stream_lism.cli.options import ConfigOption, settings_from
from stream_lism.cli.output import Output, note
from stream_lism.model.tables import Found

if TYPE_CHECKING:
    from stream_lism.query.client import Client

commands = typer.Typer()
name = typer.Typer(no_args_is_help=True, help="Call itemsets by names of your own.")
commands.add_typer(name, name="name", rich_help_panel="A running service")

ItemsetArgument = Annotated[
    str, typer.Argument(metavar="ITEMSET", help="An itemset's id or its present name, in any view.")
]


class GivenName(Struct):
    id: str
    name: str


@name.command("set")
def set_name(
    itemset: ItemsetArgument,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Its new name.")],
    config: ConfigOption = None,
) -> None:
    """Name an itemset in every output, from the next snapshot on."""
    found = _client(config).set_name(itemset, text)
    note(f"From the next snapshot on, {found.name} ({found.id}) is called {text.strip()}.")


@name.command()
def remove(itemset: ItemsetArgument, config: ConfigOption = None) -> None:
    """Give an itemset its own name back."""
    removed = _client(config).remove_name(itemset)
    note("It has its own name from the next snapshot on." if removed else "Not in `name list`.")


@name.command("list")
@grouped
def list_names(output: Output, config: ConfigOption = None) -> None:
    """Show the names that were given."""
    given = _client(config).given_names()
    rows = Found(map(GivenName, given, given.values()), [] if given else ["No name is set."])
    output.show(rows, lambda row: {"Id": row.id, "Name": row.name}, limit=None, row_type=GivenName)


def _client(config: ConfigOption) -> "Client":
    from stream_lism.query.client import Client
    from stream_lism.storage.redis.connection import open_store

    return Client.from_store(open_store(settings_from(config).redis))
