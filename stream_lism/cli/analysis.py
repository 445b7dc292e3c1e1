"""Commands for frequent itemsets, rules and evaluation."""

import typer

commands = typer.Typer()
