"""The command that serves the page."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from stream_lism.cli.options import ConfigOption, settings_from
from stream_lism.cli.output import note
from stream_lism.model.errors import SettingsError

if TYPE_CHECKING:
    from stream_lism.settings.web import WebSettings
    from stream_lism.storage.redis.connection import Store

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
    from stream_lism.service.runner import as_a_service

    with as_a_service() as stopping:
        from stream_lism.service.monitoring import configure_logs
        from stream_lism.service.status_metrics import export_status
        from stream_lism.storage.redis.connection import open_store

        settings = settings_from(config)
        configure_logs(settings.monitoring)
        store = open_store(settings.redis)
        with export_status(store), serving(store, settings.web.updated(host=host, port=port)):
            stopping.wait()


@contextmanager
def serving(store: "Store", web: "WebSettings", *, any_port: bool = False) -> Iterator[str]:
    """Gives the page's address. With `any_port`, a default port that is taken gives way."""
    from stream_lism.query.client import Client
    from stream_lism.web.server import running

    client = Client.from_store(store)
    with ExitStack() as started:
        try:
            address = started.enter_context(running(client, web))
        except SettingsError:
            if not any_port or "port" in web.model_fields_set:
                raise
            address = started.enter_context(running(client, web.updated(port=0)))
        note(f"The page is at {address}")
        yield address
