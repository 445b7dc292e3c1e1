"""The options that commands share, each declared once. Use the groups with `groups.grouped`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol

import typer

from stream_lism.cli.output import note, step
from stream_lism.model.errors import InputError

if TYPE_CHECKING:
    from stream_lism.baskets.batch import Baskets
    from stream_lism.settings.loading import Settings

ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="A TOML file of settings.")
]
FileArgument = Annotated[
    str, typer.Argument(metavar="FILE", help="A file of baskets, or - for standard input.")
]
TopOption = Annotated[int | None, typer.Option(min=1, metavar="N", help="Give only the best N.")]
ExcludeOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ITEM",
        help="Leave out an item, a name or a pattern such as '*bag*'. Repeat it for more.",
    ),
]


def _file(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Reading a file")


def _window(text: str) -> Any:
    return typer.Option(metavar="DAYS", help=text, rich_help_panel="Time")


def _mining(metavar: str | None, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Mining")


class Flags(Protocol):
    """A group of options that overrides settings. An option that was not given is None."""

    def over(self, settings: "Settings") -> "Settings": ...


@dataclass(frozen=True)
class FileOptions:
    format: Annotated[str | None, _file("NAME", "csv, fimi, json, jsonl, parquet or xlsx.")] = None
    layout: Annotated[str | None, _file("NAME", "baskets, lines, one-hot or list.")] = None
    id_column: Annotated[list[str] | None, _file("NAME", "Basket ids; repeat for parts.")] = None
    item_column: Annotated[str | None, _file("NAME", "Item ids, or lists of them.")] = None
    name_column: Annotated[str | None, _file("NAME", "Display names.")] = None
    time_column: Annotated[list[str] | None, _file("NAME", "Times; repeat for parts.")] = None
    quantity_column: Annotated[str | None, _file("NAME", "Quantities.")] = None
    header: Annotated[bool | None, _file("", "Whether column names come first.")] = None
    separator: Annotated[str | None, _file("TEXT", "What stands between cells.")] = None
    item_separator: Annotated[str | None, _file("TEXT", "What parts items in a cell.")] = None
    encoding: Annotated[str | None, _file("NAME", "The text encoding, such as cp1250.")] = None
    sheet: Annotated[str | None, _file("NAME", "The sheet of a workbook.")] = None
    day_order: Annotated[str | None, _file("ORDER", "day-first or month-first.")] = None
    catalogue: Annotated[Path | None, _file("FILE", "A table of names and categories.")] = None
    level: Annotated[str | None, _file("NAME", "Count items by this catalogue column.")] = None

    def over(self, settings: "Settings") -> "Settings":
        flags = asdict(self)
        path, level = flags.pop("catalogue"), flags.pop("level")
        catalogue = settings.catalogue.updated(path=path, level=level)
        files = settings.files.updated(**flags)
        return settings.model_copy(update={"files": files, "catalogue": catalogue})


@dataclass(frozen=True)
class WindowOptions:
    window_days: Annotated[int | None, _window("Count only the newest days.")] = None
    half_life_days: Annotated[float | None, _window("Halve a basket's weight at this age.")] = None

    def over(self, settings: "Settings") -> "Settings":
        window = settings.window.updated(days=self.window_days, half_life_days=self.half_life_days)
        return settings.model_copy(update={"window": window})


@dataclass(frozen=True)
class MiningOptions:
    method: Annotated[
        Literal["auto", "paper"] | None,
        _mining(None, "auto (the default) finds its own thresholds; paper uses fixed ones."),
    ] = None
    measure: Annotated[
        Literal["npmi", "pmi", "cosine", "jaccard"] | None,
        _mining(None, "How a pair's consistency is measured; npmi by default."),
    ] = None
    min_count: Annotated[int | None, _mining("N", "Drop pairs seen less often than this.")] = None
    min_consistency: Annotated[float | None, _mining("X", "Keep pairs above this.")] = None
    min_size: Annotated[int | None, _mining("N", "The smallest itemset; 2 by default.")] = None

    def over(self, settings: "Settings") -> "Settings":
        return settings.model_copy(update={"mining": settings.mining.updated(**asdict(self))})


def settings_from(config: Path | None, *groups: Flags) -> "Settings":
    """Flags, then the environment, then the file, then the defaults."""
    from stream_lism.settings.loading import load_settings

    settings = load_settings(config)
    for group in groups:
        settings = group.over(settings)
    return settings


def read_baskets(file: str | Path, settings: "Settings") -> "Baskets":
    """A file's baskets with the catalogue applied. Says how the file was understood."""
    from stream_lism.ingest.catalogue.levels import load_catalogue

    return load_catalogue(settings.catalogue).apply(read_raw_baskets(file, settings))


def read_raw_baskets(file: str | Path, settings: "Settings") -> "Baskets":
    """Like `read_baskets`, for baskets on their way to a consumer, which applies the catalogue."""
    from stream_lism.ingest.files.reading import read_file

    with step("Reading the file") as progress:
        reading = read_file(file, settings.files, settings.feed, progress)
    note(*reading.notes)
    if reading.why_no_times and not settings.window.everything:
        raise InputError(reading.why_no_times)
    return reading.baskets
