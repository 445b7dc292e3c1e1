"""The `stream-lism` command: every module's commands under one name."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from stream_lism.cli import (
    admin,
    analysis,
    baskets,
    frequent,
    mine,
    names,
    queries,
    recommending,
    services,
    state,
    web,
)
from stream_lism.cli.output import note
from stream_lism.model.errors import LismError

_MODULES = (
    services,
    web,
    baskets,
    mine,
    analysis,
    queries,
    recommending,
    frequent,
    state,
    names,
    admin,
)
# Imports and batches of records make many objects that stay alive, and at Python's usual pace the
# search for cycles would walk them again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"stream-lism {version('stream-lism')}")
        raise typer.Exit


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


def make_app(command: str | None = None) -> typer.Typer:
    """Every command, or just the one named: Typer is slow to prepare those that will not run."""
    app = typer.Typer(
        name="stream-lism",
        callback=_stream_lism,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # Locals may hold passwords and customers' orders.
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.registered_commands = [
        own
        for module in _MODULES
        for own in module.commands.registered_commands
        if own.callback and own.callback.__name__ == command
    ]
    if not app.registered_commands:
        for module in _MODULES:
            app.add_typer(module.commands)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit. An error that a user can act on is one line, not a traceback."""
    words, usual = sys.argv[1:] if arguments is None else arguments, gc.get_threshold()
    # With AVX-512, numpy sorts three to six times slower on AMD's Zen 4, and counting is sorting.
    os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Spares the interpreter a last search for cycles through every library that was loaded.
    atexit.register(gc.freeze)
    try:
        make_app(words[0] if words else None)(arguments, prog_name="stream-lism")
    except LismError as error:
        note(f"Error: {error}")
        sys.exit(1)
    finally:
        gc.set_threshold(*usual)
