"""The commands that show a running service's health and change its exclusions."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import Struct

from stream_lism.cli.option_groups import grouped
from stream_lism.cli.options import ConfigOption, settings_from
from stream_lism.cli.output import Cells, Output, note
from stream_lism.model.errors import NoSnapshotError
from stream_lism.model.items import cart_items
from stream_lism.model.results import Presence, Status
from stream_lism.model.tables import Found

if TYPE_CHECKING:
    from stream_lism.storage.redis.connection import Store

commands = typer.Typer()
exclude = typer.Typer(no_args_is_help=True, help="Leave items out of the service's results.")
PANEL = "A running service"
commands.add_typer(exclude, name="exclude", rich_help_panel=PANEL)

Entries = Annotated[
    list[str], typer.Argument(metavar="ITEM...", help="Ids, names or patterns such as '*bag*'.")
]


class ExcludedEntry(Struct):
    """One row of `exclude list`."""

    item: str


@commands.command(rich_help_panel=PANEL)
@grouped
def status(output: Output, config: ConfigOption = None) -> None:
    """Show totals, lag, the snapshot's age and which roles are running."""
    from stream_lism.service.heartbeat import survey_servers
    from stream_lism.storage.kafka.cluster import KafkaBroker
    from stream_lism.storage.redis.connection import open_store
    from stream_lism.storage.redis.status import read_status

    settings = settings_from(config)
    with closing(KafkaBroker(settings.kafka)) as broker:
        store = open_store(settings.redis)
        health = read_status(store, survey_servers(settings, broker, store))
    output.show_one(health, _status_cells(health))
    note(*(f"Warning: {warning}" for warning in health.warnings))


@exclude.command()
def add(entries: Entries, config: ConfigOption = None) -> None:
    """Exclude items, from the next snapshot on."""
    from stream_lism.cli.exclusion_matches import note_matches
    from stream_lism.storage.redis.snapshot.exclusions import add_exclusions
    from stream_lism.storage.redis.snapshot.tables import read_names

    store = _store(config)
    if added := add_exclusions(store, entries):
        note(f"Listed for exclusion from the next snapshot on: {', '.join(added)}")
    else:
        note("Already listed.")
    try:
        note_matches(entries, read_names(store))
    except NoSnapshotError:
        note("There is no snapshot yet, so what matches is not known.")


@exclude.command()
def remove(entries: Entries, config: ConfigOption = None) -> None:
    """Bring items back, with all their history."""
    from stream_lism.storage.redis.snapshot.exclusions import remove_exclusions

    removed = remove_exclusions(_store(config), entries)
    if removed:
        note(f"Back from the next snapshot on: {', '.join(removed)}")
    if missing := [entry for entry in cart_items(entries) if entry not in removed]:
        note(f"Not in `exclude list`: {', '.join(missing)}")


@exclude.command("list")
@grouped
def list_entries(output: Output, config: ConfigOption = None) -> None:
    """Show what is excluded."""
    from stream_lism.storage.redis.snapshot.exclusions import read_exclusions

    entries = sorted(read_exclusions(_store(config)).entries)
    rows = Found(map(ExcludedEntry, entries), [] if entries else ["Nothing is excluded."])
    output.show(rows, lambda row: {"Excluded": row.item}, limit=None, row_type=ExcludedEntry)


def _store(config: Path | None) -> "Store":
    from stream_lism.storage.redis.connection import open_store

    return open_store(settings_from(config).redis)


def _status_cells(health: Status) -> Cells:
    snapshot = "none yet"
    if info := health.snapshot:
        age = timedelta(seconds=round(max(health.snapshot_age_seconds or 0, 0)))
        cut = ", truncated" if info.truncated else ""
        snapshot = (
            f"version {info.version}, {age} old: "
            f"{info.itemsets:,} itemsets from {info.baskets:,} baskets{cut}"
        )
    redis = None
    if health.redis_bytes:
        limit = f" of {health.redis_max_bytes / 1e6:,.0f}" if health.redis_max_bytes else ""
        redis = f"{health.redis_bytes / 1e6:,.1f}{limit} MB in use"
    return {
        "State": health.state,
        "Consumers": _presence(health.consumer),
        "Workers": _presence(health.worker),
        "Kafka": _presence(health.kafka),
        "Baskets": health.baskets,
        "Pairs": health.pairs,
        "Rejected": health.rejected,
        "Repeats": health.repeats or None,
        "Tombstones": health.tombstones or None,
        "Ignored": health.ignored or None,
        "Lost": health.lost or None,
        "Lag": f"{health.lag:,} messages",
        "Rate": f"{health.baskets_per_second:,.0f} baskets a second",
        "Stored": f"{health.store_bytes / 1e6:,.1f} MB",
        "Redis": redis,
        "Snapshot": snapshot,
    }


def _presence(own: Presence) -> str:
    running = f", {own.processes} running" if own.processes else ""
    if own.state == "up" or not own.since:
        return own.state + running
    return (
        f"{own.state} since {datetime.fromtimestamp(own.since, UTC):%Y-%m-%d %H:%M:%S} UTC{running}"
    )
