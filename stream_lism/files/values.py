"""Baskets from whatever a Python caller has."""

import os
from typing import Any

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.rules import from_rows
from stream_lism.settings.files import FileSettings


def to_baskets(data: Any, settings: FileSettings | None = None) -> Baskets:
    """The baskets of a path, of Baskets, or of an iterable of iterables."""
    if isinstance(data, Baskets):
        return data
    if isinstance(data, str | os.PathLike):
        from stream_lism.files.reading import read_file

        return read_file(os.fspath(data), settings or FileSettings()).baskets
    return from_rows(data)
