"""Baskets from whatever a Python caller has."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.packing import from_rows, pack_lines
from stream_lism.ingest.files.outcome import Reading, Report
from stream_lism.model.errors import InputError
from stream_lism.settings.files import FileSettings


def to_reading(data: Any, settings: FileSettings | None = None) -> Reading:
    """Read paths, a pandas or polars frame, a one-hot matrix, or an iterable of iterables.

    >>> list(to_reading([["tea", "tea", " jam "], []]).baskets)
    [['jam', 'tea']]
    """
    if isinstance(data, Baskets):
        return Reading(data)
    if paths := _paths_in(data):
        from stream_lism.ingest.files.reading import read_file

        return read_file(paths, settings or FileSettings())
    # Going by class names spares importing libraries that the caller may not have.
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(data).__mro__}
    if kinds & {("pandas", "DataFrame"), ("polars", "DataFrame"), ("polars", "LazyFrame")}:
        return _read_frame(data, ("pandas", "DataFrame") in kinds, settings or FileSettings())
    if hasattr(data, "tocoo") or _is_one_hot_array(data):
        return _read_matrix(data)
    if isinstance(data, Iterator):
        first: Any = next(data, [])
        if isinstance(first, os.PathLike):
            return to_reading(sorted([first, *data]), settings)
        data = chain([first], data)
    if ("polars", "Series") in kinds:
        data = data.to_list()
    if isinstance(data, bytes | Mapping) or not isinstance(data, Iterable):
        raise InputError(
            f"baskets must be a path, frame, matrix or lists of items, not {type(data).__name__}"
        )
    return Reading(from_rows(data))


def _paths_in(data: object) -> list[str]:
    """A list of texts is one of files only if the first exists; else it is a mistaken basket."""
    if isinstance(data, str | os.PathLike):
        return [os.fspath(data)]
    if not (
        isinstance(data, list | tuple)
        and data
        and all(isinstance(own, str | os.PathLike) for own in data)
    ):
        return []
    return (
        list(map(os.fspath, data))
        if not isinstance(data[0], str) or os.path.lexists(data[0])
        else []
    )


def _read_frame(frame: Any, is_pandas: bool, settings: FileSettings) -> Reading:
    from stream_lism.ingest.files.parts import Part, read_parts

    try:
        if is_pandas:
            from stream_lism.ingest.files.formats.pandas_tables import PandasTable as FrameTable
        else:
            from stream_lism.ingest.files.formats.polars_tables import (  # type: ignore[assignment]
                PolarsTable as FrameTable,
            )
        table = FrameTable(frame, Report())
        return read_parts([Part(table.report, table)], settings, Report())
    except InputError as error:
        raise InputError(f"cannot read the frame: {error}") from None


def _is_one_hot_array(data: object) -> bool:
    """Other arrays hold a basket of items in each row."""
    if not isinstance(data, np.ndarray) or data.ndim != 2 or data.dtype.kind not in "biuf":
        return False
    return bool(((data == 0) | (data == 1)).all() or np.count_nonzero(data) < data.size / 2)


def _read_matrix(matrix: Any) -> Reading:
    if matrix.ndim != 2:
        raise InputError("a matrix of baskets must have two dimensions")
    owners, columns = (matrix > 0).nonzero()
    used, codes = np.unique(columns, return_inverse=True)
    packed = pack_lines(used.tolist(), codes, owners, matrix.shape[0])
    report = Report(notes=["Each row is a basket, and each item is its column's number, from 0."])
    for row, reason in packed.rejected.items():
        report.reject(row + 1, reason)
    return report.reading(packed.baskets)
