"""The command that serves the page."""

import typer

commands = typer.Typer()
