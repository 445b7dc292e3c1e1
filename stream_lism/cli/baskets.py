"""The commands that put baskets in, and show what becomes of them."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from stream_lism.cli.option_groups import grouped
from stream_lism.cli.options import (
    ConfigOption,
    FilesArgument,
    FilteredFileOptions,
    LevelOption,
    read_raw_baskets,
    settings_from,
)
from stream_lism.cli.output import ITEM_GAP, Cells, Output, note, step
from stream_lism.cli.services import servers
from stream_lism.model.errors import InputError, SettingsError

if TYPE_CHECKING:
    from stream_lism.baskets.batch import Baskets
    from stream_lism.service.dead_letters import DeadLetter
    from stream_lism.service.producer import PlainBasket

commands = typer.Typer()
dead_letters = typer.Typer(no_args_is_help=True, help="List rejected messages, or send them again.")
PANEL = "Baskets"
commands.add_typer(dead_letters, name="dead-letters", rich_help_panel=PANEL)
_ROWS_SHOWN = 10

SourceOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Use the topic and mapping of this source.")
]


@commands.command(rich_help_panel=PANEL)
@grouped
def produce(
    files: FilesArgument,
    reading: FilteredFileOptions,
    source: SourceOption = None,
    config: ConfigOption = None,
) -> None:
    """Send a file's baskets to the input topic."""
    from stream_lism.ingest.files.outcome import counted
    from stream_lism.service import producer

    if "catalogue" in reading.given:
        raise InputError("produce sends items as they are: give the worker a [catalogue]")
    settings = settings_from(config, reading)
    target = settings.input_of(source) if source else settings.inputs[0]
    if target.source and not source and len(settings.sources) > 1:
        raise InputError(f"choose a topic with --source: {', '.join(settings.sources)}")
    kafka = settings.kafka.model_copy(update={"input_topic": target.topic})
    if not producer.reads_plain_baskets(target.feed):
        raise SettingsError(
            "produce sends plain basket messages, which consumers with this [feed] mapping would "
            "not read. Use `mine` or `run FILE` on an export, or leave the mapping out."
        )
    with Output().waiting("Reading"):
        baskets = read_raw_baskets(files, settings)
    with servers(settings) as (broker, _), Output().progress("Sending", len(baskets)) as advance:
        producer.produce(kafka, broker, baskets, advance)
    note(f"Sent {counted(len(baskets), 'basket')} to {target.topic}.")


@commands.command(rich_help_panel=PANEL)
@grouped
def inspect(
    output: Output,
    reading: FilteredFileOptions,
    level: LevelOption,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="Files; with none, the input topic."),
    ] = None,
    newest: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many messages to read from each partition.")
    ] = 10_000,
    source: SourceOption = None,
    config: ConfigOption = None,
) -> None:
    """Show the baskets as they are understood, and what would be rejected. Changes nothing."""
    from stream_lism.analysis.levels import at_level
    from stream_lism.ingest.catalogue.catalogue import load_catalogue
    from stream_lism.ingest.files.outcome import counted
    from stream_lism.ingest.files.reading import read_file
    from stream_lism.service.producer import PlainBasket, plain_baskets, with_numbered_shoppers

    settings = settings_from(config, reading, level)
    chosen = settings.input_of(source) if source else None
    if not files:
        from stream_lism.service.inspection import inspect_topics

        with servers(settings) as (broker, _):
            found = inspect_topics([chosen] if chosen else settings.inputs, broker, newest)
    else:
        with output.waiting("Inspecting"), step("Reading the file") as progress:
            found = read_file(files, settings.files, (chosen or settings).feed, progress)
    baskets = load_catalogue(settings.catalogue).apply(found.baskets)
    baskets = at_level(baskets, settings.scope().level)
    note(*found.notes)
    shown_baskets = plain_baskets(with_numbered_shoppers(baskets))
    cells = partial(_basket_cells, baskets)
    output.show(shown_baskets, cells, limit=_ROWS_SHOWN, total=len(baskets), row_type=PlainBasket)
    shown = found.rejected[:_ROWS_SHOWN] if output.for_a_person else found.rejected
    note(*(f"Rejected {place}: {reason}" for place, reason in shown))
    if hidden := len(found.rejected) - len(shown):
        note(f"{hidden:,} more rejected: with --json or --output, each is named.")
    note(
        f"{counted(len(baskets), 'basket')} with {counted(len(baskets.members), 'item')} in all, "
        f"{len(baskets.items):,} of them distinct; {len(found.rejected):,} rejected."
    )


@dead_letters.command("list")
@grouped
def list_letters(output: Output, config: ConfigOption = None) -> None:
    """Show the rejected messages that have not been counted since."""
    from stream_lism.service.dead_letters import DeadLetter, waiting_letters
    from stream_lism.storage.redis.status import read_status

    settings = settings_from(config)
    with servers(settings) as (broker, store):
        letters = waiting_letters(settings, broker, store)
        missing = read_status(store).rejected - len(letters)
    output.show(letters, _letter_cells, row_type=DeadLetter)
    if missing > 0:
        note(f"{missing:,} rejected messages are too old to be listed; `rebuild` reads them again.")
    elif not letters:
        note("No rejected message is waiting.")


@dead_letters.command()
def resend(config: ConfigOption = None) -> None:
    """Send them to the input topic again, once the mapping is fixed. Each counts at most once."""
    from stream_lism.ingest.files.outcome import counted
    from stream_lism.service.dead_letters import send_again, waiting_letters

    settings = settings_from(config)
    with servers(settings) as (broker, store):
        letters = waiting_letters(settings, broker, store)
        sent = send_again(settings.kafka, broker, letters)
    topics = sorted({own.topic for own in letters} or {own.topic for own in settings.inputs})
    note(f"Sent {counted(sent, 'message')} to {' and '.join(topics)} again.")
    if too_large := len(letters) - sent:
        note(f"{too_large:,} have no payload to send; `rebuild` reads them from the input topic.")


def _basket_cells(among: "Baskets", basket: "PlainBasket") -> Cells:
    names = basket.names or {}
    items = (f"{item} ({names[item]})" if item in names else item for item in basket.items)
    time = f"{basket.ts:%Y-%m-%d %H:%M:%S}" if basket.ts else None
    attributes = (f"{name}={value}" for name, value in (basket.attributes or {}).items())
    cells: dict[str, str | None] = {"Id": basket.id, "Time (UTC)": time}
    if among.shoppers is not None:
        cells["Shopper"] = basket.shopper
    if among.attributes:
        cells["Attributes"] = ", ".join(attributes)
    if among.amounts is not None:
        cells["Amount"] = f"{sum(basket.amounts.values()):,.2f}" if basket.amounts else None
    return {**cells, "Items": ITEM_GAP.join(items)}


def _letter_cells(letter: "DeadLetter") -> Cells:
    place = {"Topic": letter.topic, "Partition": letter.partition, "Offset": letter.offset}
    return {**place, "Reason": letter.reason}
