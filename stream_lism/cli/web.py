"""The command that serves the page."""

import signal
import threading
from typing import Annotated

import typer

from stream_lism.cli.options import ConfigOption, settings_from
from stream_lism.cli.output import note

commands = typer.Typer()

HostOption = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Where to listen. Any address but loopback needs LISM_WEB__TOKEN."
    ),
]
PortOption = Annotated[
    int | None, typer.Option(metavar="N", help="The page's port (8080); 0 picks a free one.")
]


@commands.command(rich_help_panel="Run")
def serve(config: ConfigOption = None, host: HostOption = None, port: PortOption = None) -> None:
    """Serve the live page and the HTTP API from the snapshot in Redis."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    from stream_lism.answers.client import Client
    from stream_lism.store.connection import open_store
    from stream_lism.web.server import running

    settings = settings_from(config)
    client = Client.from_store(open_store(settings.redis))
    with running(client, settings.web.updated(host=host, port=port)) as address:
        note(f"The page is at {address}")
        stop.wait()
