"""Telling a person what their exclusions match, since a mistyped one does nothing."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from stream_lism.cli.output import note
from stream_lism.model.exclusions import Exclusions, is_pattern
from stream_lism.model.items import clean_item
from stream_lism.query.spelling import likely_meant

if TYPE_CHECKING:
    from stream_lism.baskets.batch import Baskets

# A guess compares the entry with every name, which is too slow for a long list of misses.
MOST_GUESSED = 5


def note_matches(entries: Iterable[str], names: Mapping[str, str]) -> None:
    """Say how many of the items, given as ids with display names, each entry covers."""
    exact = Counter(text for item, name in names.items() for text in {item, name})
    misses = 0
    for entry in filter(None, dict.fromkeys(map(clean_item, entries))):
        if is_pattern(entry):
            matches = sum(map(Exclusions([entry]).covers, names, names.values()))
        else:
            matches = exact[entry]
        if matches:
            note(f"{entry} matches {matches:,} item{'' if matches == 1 else 's'}.")
            continue
        misses += 1
        text = entry.strip("*?")
        guesses = likely_meant(text, names) if text and misses <= MOST_GUESSED else []
        hint = f" Did you mean {' or '.join(guesses)}?" if guesses else ""
        note(f"{entry} matches no known item.{hint}")


def note_matches_in(entries: Iterable[str], baskets: "Baskets") -> None:
    note_matches(entries, {item: baskets.names.get(item) or item for item in baskets.items})
