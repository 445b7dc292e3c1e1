"""Guessing which item a person meant."""

from collections.abc import Mapping
from difflib import get_close_matches

MOST_GUESSES = 3


def likely_meant(text: str, names: Mapping[str, str]) -> list[str]:
    """The display names that hold the text, in any letter case, or else that resemble it.

    >>> likely_meant("tortilas", {"1": "TORTILLAS", "2": "TEA"})
    ['TORTILLAS']
    """
    if text in names or text in names.values():
        return []
    wanted, spelled = text.casefold(), {name.casefold(): name for name in names.values()}
    holding = sorted((name for name in spelled if wanted in name), key=len)[:MOST_GUESSES]
    close = holding or get_close_matches(wanted, spelled, MOST_GUESSES, cutoff=0.75)
    return [spelled[name] for name in close]
