"""Frames, matrices and plain Python values."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from stream_lism.ingest.files.values import to_reading
from stream_lism.model.errors import InputError
from stream_lism.settings.files import FileSettings

BASKETS = [["jam", "tea"], ["rice"]]
LINES = {
    "order": [1, 2, 1, 2],
    "item": ["tea", "rice", "jam", "egg"],
    "qty": [1.0, 2.5, None, -1.0],
}
TABLES = {
    "lines": LINES,
    "lists": {"who": ["ann", "bob"], "bought": BASKETS},
    "flags": {"tea": [True, False], "jam": [True, None], "rice": [False, True]},
    "counts": {"tea": [3, 0], "jam": [2, 0], "rice": [0, 5]},
}


def to_baskets(*arguments):
    return to_reading(*arguments).baskets


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame])
@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_frames(frame, table):
    assert list(to_baskets(frame(table))) == BASKETS


def test_what_pandas_users_have_to_hand():
    lines = pd.DataFrame(LINES).fillna(1)
    pivot = lines.pivot_table(index="order", columns="item", values="qty")
    for data in (
        pivot,
        (pivot > 0).astype(pd.SparseDtype(bool, False)),
        lines.astype({"item": "category"}).convert_dtypes(),
        pd.DataFrame([["jam", "tea"], ["rice", None]]),
        pd.Series(BASKETS),
    ):
        assert list(to_baskets(data)) == BASKETS
    assert to_baskets(pivot).ids.tolist() == ["1", "2"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_times_and_named_columns(frame):
    noon = datetime(2024, 1, 31, 12, tzinfo=UTC)
    data = frame({"Zettel": [1, 1], "Ding": [7.0, 8.0], "Wann": [noon, None]})
    with pytest.raises(InputError, match="'Zettel', 2 'Ding'"):
        to_baskets(data)
    baskets = to_baskets(
        data, FileSettings(id_column="Zettel", item_column="Ding", time_column="Wann")
    )
    assert (list(baskets), baskets.times.tolist()) == ([["7", "8"]], [noon.timestamp()])


@pytest.mark.parametrize("matrix", [sparse.csr_array, sparse.coo_matrix, np.array])
def test_a_matrix_has_its_column_numbers_for_items(matrix):
    flags = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]])
    assert list(to_baskets(matrix(flags))) == [["0", "2"], ["1"]]


def test_a_rejected_row_is_never_silent():
    frame = pl.DataFrame({"order": [1, None, 1], "item": ["a", "b", "c"]})
    assert to_reading(frame).rejected == [("row 2", "it has no basket id")]


@pytest.mark.parametrize("data", [5, None, {"a": ["b"]}, ["tea", "jam"]])
def test_what_is_not_baskets(data):
    with pytest.raises(InputError):
        to_baskets(data)
