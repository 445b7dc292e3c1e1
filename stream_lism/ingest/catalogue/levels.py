"""An optional table of items, which names them and can roll them up to a product or category."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import filterfalse

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.packing import rolled_up
from stream_lism.settings.feed import CatalogueSettings


@dataclass(frozen=True)
class Catalogue:
    """Display names of the items as they are counted, and each item's parent at `level`."""

    names: Mapping[str, str] = field(default_factory=dict)
    parents: Mapping[str, str] = field(default_factory=dict)
    level: str | None = None

    def apply(self, baskets: Baskets) -> Baskets:
        """Roll items up and name them. The catalogue's names win over the feed's."""
        if not self.names and not self.parents:
            return baskets
        ours, theirs = self.names.get, baskets.names.get
        if self.parents:
            unlisted = filterfalse(self.parents.__contains__, baskets.items)
            # A parent must not inherit the name of an item that happens to have its id.
            theirs = {item: theirs(item, "") for item in unlisted}.get
            baskets = rolled_up(baskets, self.parents)
        names = {item: name for item in baskets.items if (name := ours(item) or theirs(item))}
        return replace(baskets, names=names)

    def counting_identity(self) -> dict[str, str]:
        """The level alone, since a catalogue gains rows all the time."""
        return {"catalogue.level": self.level} if self.level else {}


def load_catalogue(settings: CatalogueSettings) -> Catalogue:
    """Raises InputError if the file cannot be read, or its columns or rows are ambiguous."""
    if settings.path is None:
        return Catalogue()
    # Loaded here, so that a service with no catalogue pays for no table reader.
    from stream_lism.ingest.catalogue.reading import read_catalogue

    return Catalogue(*read_catalogue(settings.path, settings))
