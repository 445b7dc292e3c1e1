"""Commands that mine."""

import typer

commands = typer.Typer()
