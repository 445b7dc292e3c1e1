"""The options that commands share, each declared once."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stream_lism.cli.option_groups import SettingFlags
from stream_lism.cli.output import note, step
from stream_lism.model.errors import InputError
from stream_lism.model.scope import Scope
from stream_lism.settings.files import FileSettings
from stream_lism.settings.loading import Settings, load_settings

if TYPE_CHECKING:
    from stream_lism.baskets.batch import Baskets
    from stream_lism.ingest.files.reading import Sources

ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="A TOML file of settings.")
]
FileArgument = Annotated[
    str, typer.Argument(metavar="FILE", help="A file of baskets, or - for standard input.")
]
FilesArgument = Annotated[
    list[str],
    typer.Argument(metavar="FILE...", help="Files, folders or zip archives; - is standard input."),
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
        *((key, "files", key) for key in FileSettings.model_fields if key != "where"),
        ("catalogue", "catalogue", "path"),
    )


class FilteredFileOptions(FileOptions):
    """With --where, for the commands that have no scope to give it."""

    flags = (*FileOptions.flags, ("where", "files", "where"))


class WindowOptions(SettingFlags):
    panel = "Scope"
    flags = (
        ("window_days", "window", "days"),
        ("half_life_days", "window", "half_life_days"),
        ("time_zone", "window", "time_zone"),
    )


def _scope_option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Scope")


@dataclass(frozen=True)
class LevelOption:
    level: Annotated[
        str | None,
        _scope_option(
            "--level", "COLUMN", "Count items by these catalogue columns; 'item' for as sold."
        ),
    ] = None

    def over(self, settings: Settings) -> Settings:
        level = {"level": self.level} if self.level else {}
        catalogue = settings.catalogue.model_copy(update=level)
        return settings.model_copy(update={"catalogue": catalogue})


@dataclass(frozen=True)
class ScopeOptions:
    """Which baskets to answer about, and at which level."""

    level: LevelOption
    window: WindowOptions
    where: Annotated[
        list[str] | None,
        _scope_option("--where", "NAME=VALUE", "Only such baskets, as in store=367. Repeatable."),
    ] = None
    first_day: Annotated[str | None, _scope_option("--from", "DATE", "The first day.")] = None
    last_day: Annotated[str | None, _scope_option("--to", "DATE", "The last day.")] = None

    def scope(self) -> Scope:
        """What the flags ask for, with nothing from the settings."""
        return self.window.over(Settings.model_construct()).window.scope(
            level=self.level.level,
            where=self.where,
            first_day=self.first_day,
            last_day=self.last_day,
        )


class MiningOptions(SettingFlags):
    panel = "Mining"
    flags = tuple(
        (key, "mining", key)
        for key in ("method", "measure", "min_count", "min_consistency", "min_size", "max_size")
    )


def settings_from(config: Path | None, *groups: SettingFlags | LevelOption) -> Settings:
    """Flags, then the environment, then the file, then the defaults."""
    settings = load_settings(config)
    for group in groups:
        settings = group.over(settings)
    return settings


def read_baskets(file: "Sources", settings: Settings, scope: Scope | None = None) -> "Baskets":
    """A file's baskets with the catalogue applied. Says how the file was understood."""
    from stream_lism.ingest.catalogue.catalogue import load_catalogue

    return load_catalogue(settings.catalogue).apply(read_raw_baskets(file, settings, scope))


def read_raw_baskets(
    file: "Sources", settings: Settings, scope: Scope | None = None, *, with_ended: bool = False
) -> "Baskets":
    """Like `read_baskets`, with no catalogue. `with_ended` adds cancelled orders as empty rows."""
    from stream_lism.baskets.batch import concatenate
    from stream_lism.ingest.files.reading import read_file

    files = settings.files.within(scope) if scope else settings.files
    with step("Reading the file") as progress:
        reading = read_file(file, files, settings.feed, progress)
    note(*reading.notes)
    if reading.why_no_times and (scope or settings.scope()).needs_times:
        raise InputError(reading.why_no_times)
    if with_ended and reading.ended:
        return concatenate([reading.baskets, reading.ended])
    return reading.baskets
