"""Commands that send and inspect baskets."""

import typer

commands = typer.Typer()
