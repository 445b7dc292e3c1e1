"""Which items to leave out of results."""

import fnmatch
import re
from collections.abc import Iterable


def is_pattern(entry: str) -> bool:
    return "*" in entry or "?" in entry


class Exclusions:
    """Item ids, display names and patterns such as `*carrier bag*`.

    An entry matches its own text exactly. One with `*` or `?` is also a pattern, in any case.
    No other character is special.
    """

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self.entries = frozenset(entries)
        patterns = [fnmatch.translate(e.replace("[", "[[]")) for e in self.entries if is_pattern(e)]
        self._pattern = re.compile("|".join(patterns), re.IGNORECASE) if patterns else None

    def __bool__(self) -> bool:
        return bool(self.entries)

    def covers(self, item: str, name: str | None = None) -> bool:
        """Whether the item is left out, by its id or by its display name."""
        return self._matches(item) or (name is not None and self._matches(name))

    def _matches(self, text: str) -> bool:
        return text in self.entries or bool(self._pattern and self._pattern.match(text))
