"""The commands that save, replace, recount, add to or erase from the stored state."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from stream_lism.cli.option_groups import grouped
from stream_lism.cli.options import (
    ConfigOption,
    FilteredFileOptions,
    read_raw_baskets,
    settings_from,
)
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
def rebuild(
    drop_history: Annotated[
        bool, typer.Option("--drop-history", help="Also delete what the topic no longer holds.")
    ] = False,
    drop_imports: Annotated[
        bool, typer.Option("--drop-imports", help="Also delete what `import` has added.")
    ] = False,
    yes: YesOption = False,
    config: ConfigOption = None,
) -> None:
    """Have all that the topic holds counted again, while the snapshot serves."""
    from stream_lism.ingest.files.outcome import counted
    from stream_lism.service.rebuilding import plan_rebuild
    from stream_lism.storage.redis.ledger.rebuild import start_afresh

    settings = settings_from(config)
    with servers(settings) as (broker, store):
        make_plan = partial(
            plan_rebuild,
            settings,
            broker,
            store,
            drop_history=drop_history,
            drop_imports=drop_imports,
        )
        plan = make_plan()
        effects = ["Imported baskets will be deleted."] if drop_imports else []
        if plan.beyond_replay:
            fate = "stay" if plan.definition.keeps_history else "be deleted"
            gone = counted(plan.beyond_replay, "basket")
            effects.append(f"{gone} that the topic no longer holds will {fate}.")
        warning = (
            f"This replaces the counts under the prefix {store.keys.prefix} with those of the "
            f"{plan.messages:,} messages that the topic holds."
        )
        _confirm(" ".join([warning, *effects]), yes)
        # More may have expired while the question waited.
        start_afresh(store, (plan if yes else make_plan()).definition)
    note(
        *(effects if yes else []),
        "Consumers now count from the start; if none is running, start one. The current snapshot "
        "serves until they have caught up.",
    )


@commands.command("import", rich_help_panel=PANEL)
@grouped
def import_files(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files of past baskets.")],
    reading: FilteredFileOptions,
    config: ConfigOption = None,
) -> None:
    """Add history straight to the store. What is there already, or in a feed, counts once."""
    from stream_lism.ingest.files.outcome import counted
    from stream_lism.storage.redis.connection import refuse_eviction
    from stream_lism.storage.redis.ledger.history import Import

    if "catalogue" in reading.given:
        raise InputError("import stores items as they are: give the worker a [catalogue]")
    settings = settings_from(config, reading)
    with servers(settings) as (_, store):
        refuse_eviction(store)
        baskets = read_raw_baskets(files, settings, with_ended=True)
        with Output().progress("Importing", len(baskets)) as advance:
            result = Import(store, settings, baskets).run(advance)
        reasons = {
            "imported before": result.repeats,
            "counted from the feed already": result.in_feed,
            "older than retention.days": result.expired,
            "of forgotten shoppers": result.forgotten,
        }
        source = files[0] if len(files) == 1 else counted(len(files), "file")
        note(
            f"Imported {counted(result.added, 'basket')} from {source}.",
            *(f"Left out {counted(n, 'basket')} {why}." for why, n in reasons.items() if n),
            *(f"Warning: {text}." for text in sorted(result.warnings)),
        )


@commands.command(rich_help_panel=PANEL)
def forget(
    shoppers: Annotated[
        list[str], typer.Argument(metavar="SHOPPER...", help="Ids, as the feed or file gives them.")
    ],
    yes: YesOption = False,
    config: ConfigOption = None,
) -> None:
    """Erase a shopper's baskets and counts, and keep them out from now on."""
    from stream_lism.ingest.files.outcome import counted
    from stream_lism.ingest.rules.shoppers import shopper_of
    from stream_lism.storage.redis.ledger import erasure
    from stream_lism.storage.redis.ledger.shopper_digests import shopper_key

    ids = list(filter(None, map(shopper_of, shoppers)))
    if len(ids) < len(shoppers):
        raise InputError("a stand-in such as Guest or 0 is no shopper, and is never stored")
    settings = settings_from(config)
    with servers(settings) as (_, store):
        key = shopper_key(store, settings.shoppers)
        _confirm(f"This erases every basket of {counted(len(shoppers), 'shopper')} for good.", yes)
        with Output().waiting("Erasing"):
            baskets = erasure.forget(store, key.digests(ids))
    note(
        f"Erased {counted(baskets, 'basket')}. Any that arrive later are left out too.",
        "Kafka's topics and earlier backups still hold theirs.",
    )


def _confirm(warning: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError(f"{warning} Add --yes to go ahead.")
    note(warning)
    typer.confirm("Go ahead?", abort=True, err=True)
