"""Where a query's answers come from: the service's Redis, or a file."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from stream_lism.cli.options import (
    ConfigOption,
    ExcludeOption,
    FileOptions,
    MiningOptions,
    ScopeOptions,
    read_baskets,
    settings_from,
)
from stream_lism.cli.output import note
from stream_lism.model.errors import InputError, NoSnapshotError
from stream_lism.model.exclusions import Exclusions
from stream_lism.model.items import clean_item
from stream_lism.model.scope import Scope
from stream_lism.model.tables import statement_of

if TYPE_CHECKING:
    from stream_lism.query.answers import Answers
    from stream_lism.query.local_client import LocalClient

_NO_FLAGS = MiningOptions()
Stated = TypeVar("Stated", bound="Answers")


@dataclass(frozen=True, kw_only=True)
class QueryOptions:
    """The options of every query: where the baskets are, which of them, and how to read them."""

    file: Annotated[
        list[str] | None,
        typer.Option(
            "--file", metavar="FILE", help="Answer from this, with no server. Repeatable."
        ),
    ] = None
    view: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A named scope of the settings.", rich_help_panel="Scope"
        ),
    ] = None
    exclude: ExcludeOption = None
    config: ConfigOption = None
    scope: ScopeOptions
    reading: FileOptions

    def answers(self, mining: MiningOptions = _NO_FLAGS, *, counting: bool = False) -> "Answers":
        """The answers for the scope, which is stated unless it is everything.

        A query that is only `counting` can change the service's window without mining again.
        """
        if self.file is not None:
            return self.from_file(self.file, mining)
        from stream_lism.query.client import Client
        from stream_lism.storage.redis.connection import open_store

        for name in self.reading.given | mining.given | ({"exclude": 1} if self.exclude else {}):
            raise InputError(
                f"--{name.replace('_', '-')} needs --file: a running service has its own settings"
            )
        settings, scope = settings_from(self.config, self.scope.window), self.scope.scope()
        window = settings.window if counting and not settings.window.everything else None
        window = window if self.scope.window.given else None
        client = Client.from_store(
            open_store(settings.redis), window=window, catalogue=settings.catalogue
        )
        return _stated((client.view(self.view) if self.view else client).scoped(scope))

    def from_file(self, file: str | list[str], mining: MiningOptions) -> "LocalClient":
        from stream_lism.query.local_client import LocalClient, analysis_of

        settings = settings_from(self.config, self.reading, self.scope.level, mining)
        if self.view and self.view not in settings.views:
            raise InputError(f"with a file, --view needs [views.{self.view}] in the settings")
        view = settings.views[self.view].scope() if self.view else Scope()
        scope = settings.scope().narrowed(view).narrowed(self.scope.scope())
        baskets = read_baskets(file, settings, scope)
        analysis = analysis_of(baskets, scope, settings.mining, self.exclude or ())
        if self.exclude:
            from stream_lism.cli.exclusion_matches import note_matches_in

            note_matches_in(self.exclude, analysis.ledger.baskets)
        return _stated(LocalClient.of(scope, lambda: analysis))


def _stated(answers: Stated) -> Stated:
    state_scope(answers.scope(), answers.exclusions())
    return answers


def state_scope(scope: Scope, exclusions: Exclusions) -> None:
    """Tell the person what an answer is about, unless that is everything."""
    if exclusions.entries or scope != Scope(time_zone=scope.time_zone):
        note(statement_of(scope, sorted(exclusions.entries)))


def offer_spellings(answers: "Answers", *items: str | None) -> None:
    """After an empty answer, tell a person of items like any that the snapshot does not know."""
    from stream_lism.query.spelling import likely_meant

    with suppress(NoSnapshotError):
        names = answers.item_names()
        for item in filter(None, items):
            if guesses := likely_meant(clean_item(item), names):
                note(f"For {item}, did you mean {' or '.join(guesses)}?")
