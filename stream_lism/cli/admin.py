"""The commands that save, replace or recount the stored state."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from stream_lism.cli.options import ConfigOption, settings_from
from stream_lism.cli.output import Output, note
from stream_lism.cli.services import servers
from stream_lism.model.errors import InputError

commands = typer.Typer()
PANEL = "A running service"

BackupFile = Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, help="The backup.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]


@commands.command(rich_help_panel=PANEL)
def backup(file: BackupFile, yes: YesOption = False, config: ConfigOption = None) -> None:
    """Save all state to a file. The service may keep running."""
    from stream_lism.storage.redis.backup import back_up

    if file.exists():
        _confirm(f"This overwrites {file}.", yes)
    with servers(settings_from(config)) as (_, store), Output().waiting("Saving"):
        index = back_up(store, file)
    note(f"Saved the counts of {index.baskets:,} baskets to {file}.")


@commands.command(rich_help_panel=PANEL)
def restore(file: BackupFile, yes: YesOption = False, config: ConfigOption = None) -> None:
    """Replace all state with a backup. Consumers then go on from its offsets."""
    from stream_lism.storage.redis import backup
    from stream_lism.storage.redis.connection import refuse_eviction
    from stream_lism.storage.redis.ledger.definition import read_feed

    index = backup.read_index(file)
    with servers(settings_from(config)) as (_, store):
        refuse_eviction(store)
        if read_feed(store).partitions:
            _confirm(f"This replaces all counts under the prefix {store.keys.prefix}.", yes)
        with Output().waiting("Restoring"):
            backup.restore(store, file, index)
    note(f"Restored the counts of {index.baskets:,} baskets.")


@commands.command(rich_help_panel=PANEL)
def rebuild(yes: YesOption = False, config: ConfigOption = None) -> None:
    """Delete the counts and have them made again from the topic, while the snapshot serves."""
    from stream_lism.service.consumer import counting_identity
    from stream_lism.storage.redis.ledger.rebuild import start_afresh

    settings = settings_from(config)
    topic = settings.kafka.input_topic
    identity = counting_identity(settings)
    with servers(settings) as (broker, store):
        found, spans = broker.describe(topic), broker.spans(topic)
        if not found or not spans:
            raise InputError(f"the topic {topic} does not exist, so there is nothing to count from")
        warning = (
            f"This deletes all counts under the prefix {store.keys.prefix}, to count again the "
            f"{sum(end - start for start, end in spans.values()):,} messages that {topic} holds."
        )
        if expired := sum(span.start for span in spans.values()):
            warning += f" {expired:,} older ones have expired, and their counts will be gone."
        _confirm(warning, yes)
        start_afresh(store, identity, found.id, {at: span.end for at, span in spans.items()})
    note(
        "Consumers now count from the start; if none is running, start one. The current snapshot "
        "serves until they have caught up."
    )


def _confirm(warning: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError(f"{warning} Add --yes to go ahead.")
    note(warning)
    typer.confirm("Go ahead?", abort=True, err=True)
