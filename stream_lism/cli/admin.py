"""Commands that look after stored state."""

import typer

commands = typer.Typer()
