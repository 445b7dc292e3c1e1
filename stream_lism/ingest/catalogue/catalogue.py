"""An optional table of items, which gives them names and categories."""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import Struct

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.categories import Column, column_key
from stream_lism.settings.feed import CatalogueSettings


class Catalogue(Struct, frozen=True):
    """What is known of each item, by its id.

    `categories` has the columns of the hierarchy, from coarse to fine. `properties` has the other
    columns that items can be grouped by, such as brand, size or the product of a variant.
    `descriptions` are made from both, and stand in for names that nothing else gives.
    """

    names: dict[str, str] = {}
    categories: dict[str, dict[str, str]] = {}
    properties: dict[str, dict[str, str]] = {}
    descriptions: dict[str, str] = {}

    def apply(self, baskets: Baskets) -> Baskets:
        """The same baskets with names and categories. The catalogue wins over the baskets' own."""
        if not (self.names or self.categories or self.properties):
            return baskets
        theirs = {**baskets.categories, **baskets.properties}
        categories = _filled(self.categories, theirs) or baskets.categories
        properties = theirs | _filled(self.properties, theirs)
        # Only one of two hierarchies can be followed, so the other's columns become properties.
        ranked = set(map(column_key, categories))
        distinct = {column_key(name): name for name in properties}
        return replace(
            baskets,
            names={**self.descriptions, **baskets.names, **self.names},
            categories=categories,
            properties={
                name: properties[name] for key, name in distinct.items() if key not in ranked
            },
        )


def _filled(ours: Mapping[str, Column], theirs: Mapping[str, Column]) -> dict[str, Column]:
    """Our columns, each with its gaps filled from their column of the same name."""
    by_key = {column_key(name): column for name, column in theirs.items()}
    return {
        name: {**other, **column} if (other := by_key.get(column_key(name))) else column
        for name, column in ours.items()
    }


def load_catalogue(settings: CatalogueSettings) -> Catalogue:
    """Raises InputError if the file cannot be read, or its columns or rows are ambiguous."""
    if settings.path is None:
        return Catalogue()
    # Loaded here, so that a service with no catalogue pays for no table reader.
    from stream_lism.ingest.catalogue.reading import read_catalogue

    return read_catalogue(settings.path, settings)
