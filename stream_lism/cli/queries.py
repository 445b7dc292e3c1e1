"""Commands that answer questions."""

import typer

commands = typer.Typer()
