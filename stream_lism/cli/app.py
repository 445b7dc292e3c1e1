"""The `stream-lism` command: every module's commands under one name."""

import atexit
import gc
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from stream_lism.cli import admin, analysis, feeds, mine, queries, services, state, web
from stream_lism.cli.output import note
from stream_lism.errors import LismError

# Tracebacks stay plain: locals may hold passwords and customers' orders.
app = typer.Typer(
    name="stream-lism",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for module in (services, web, feeds, mine, queries, analysis, state, admin):
    app.add_typer(module.commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"stream-lism {version('stream-lism')}")
        raise typer.Exit


@app.callback()
def _stream_lism(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            metavar="",
            callback=_print_version,
            is_eager=True,
            help="Show the version.",
        ),
    ] = False,
) -> None:
    """Find the shopping intents behind baskets, in a file or in a live feed."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit. An error that a user can act on is one line, not a traceback."""
    # Spares the interpreter a last search for cycles through every library that was loaded.
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="stream-lism")
    except LismError as error:
        note(f"Error: {error}")
        sys.exit(1)
