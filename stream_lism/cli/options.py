"""The options that commands share, each declared once."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stream_lism.cli.option_groups import SettingFlags
from stream_lism.cli.output import note, step
from stream_lism.model.errors import InputError
from stream_lism.settings.files import FileSettings
from stream_lism.settings.loading import Settings, load_settings

if TYPE_CHECKING:
    from stream_lism.baskets.batch import Baskets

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


class FileOptions(SettingFlags):
    panel = "Reading a file"
    flags = (
        *((key, "files", key) for key in FileSettings.model_fields),
        ("catalogue", "catalogue", "path"),
        ("level", "catalogue", "level"),
    )


class WindowOptions(SettingFlags):
    panel = "Time"
    flags = (("window_days", "window", "days"), ("half_life_days", "window", "half_life_days"))


class MiningOptions(SettingFlags):
    panel = "Mining"
    flags = tuple(
        (key, "mining", key)
        for key in ("method", "measure", "min_count", "min_consistency", "min_size")
    )


def settings_from(config: Path | None, *groups: SettingFlags) -> Settings:
    """Flags, then the environment, then the file, then the defaults."""
    settings = load_settings(config)
    for group in groups:
        settings = group.over(settings)
    return settings


def read_baskets(file: str | Path, settings: Settings) -> "Baskets":
    """A file's baskets with the catalogue applied. Says how the file was understood."""
    from stream_lism.ingest.catalogue.levels import load_catalogue

    return load_catalogue(settings.catalogue).apply(read_raw_baskets(file, settings))


def read_raw_baskets(file: str | Path, settings: Settings) -> "Baskets":
    """Like `read_baskets`, for baskets on their way to a consumer, which applies the catalogue."""
    from stream_lism.ingest.files.reading import read_file

    with step("Reading the file") as progress:
        reading = read_file(file, settings.files, settings.feed, progress)
    note(*reading.notes)
    if reading.why_no_times and not settings.window.everything:
        raise InputError(reading.why_no_times)
    return reading.baskets
