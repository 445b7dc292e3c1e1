"""Where a query's answers come from: the service's Redis, or a file."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from stream_lism.cli.options import (
    ConfigOption,
    ExcludeOption,
    FileOptions,
    MiningOptions,
    WindowOptions,
    read_baskets,
    settings_from,
)
from stream_lism.cli.output import note
from stream_lism.model.errors import InputError, NoSnapshotError
from stream_lism.model.items import clean_item

if TYPE_CHECKING:
    from stream_lism.query.answers import Answers
    from stream_lism.query.local_client import LocalClient

_NO_FLAGS = MiningOptions()


@dataclass(frozen=True, kw_only=True)
class QueryOptions:
    """The options of every query: `--file`, `--exclude`, `--config`, and how to read and count."""

    file: Annotated[
        str | None,
        typer.Option("--file", metavar="FILE", help="Answer from this file, with no server."),
    ] = None
    exclude: ExcludeOption = None
    config: ConfigOption = None
    window: WindowOptions
    reading: FileOptions

    def answers(self, mining: MiningOptions = _NO_FLAGS) -> "Answers":
        """For queries that count. Live, the window is the snapshot's unless a flag gives one."""
        if self.file is not None:
            return self.from_file(self.file, mining)
        from stream_lism.query.client import Client
        from stream_lism.storage.redis.connection import open_store

        _refuse(self.reading.given | mining.given | {"exclude": self.exclude})
        settings = settings_from(self.config, self.window)
        window = settings.window if self.window.given else None
        return Client.from_store(open_store(settings.redis), window=window)

    def mined(self, mining: MiningOptions) -> "Answers":
        """For queries that read what was mined. Live, the worker has already chosen the window."""
        if self.file is None:
            _refuse(self.window.given)
        return self.answers(mining)

    def from_file(self, file: str, mining: MiningOptions) -> "LocalClient":
        from stream_lism.query.local_client import LocalClient

        settings = settings_from(self.config, self.reading, self.window, mining)
        baskets = read_baskets(file, settings)
        if self.exclude:
            from stream_lism.cli.exclusion_matches import note_matches_in

            note_matches_in(self.exclude, baskets)
        return LocalClient.from_settings(baskets, settings, self.exclude or ())


def _refuse(flags: dict[str, object]) -> None:
    for name, value in flags.items():
        if value is not None:
            raise InputError(
                f"--{name.replace('_', '-')} needs --file: a running service has its own settings"
            )


def offer_spellings(answers: "Answers", *items: str | None) -> None:
    """After an empty answer, tell a person of items like any that the snapshot does not know."""
    from stream_lism.query.spelling import likely_meant

    with suppress(NoSnapshotError):
        names = answers.item_names()
        for item in filter(None, items):
            if guesses := likely_meant(clean_item(item), names):
                note(f"For {item}, did you mean {' or '.join(guesses)}?")
