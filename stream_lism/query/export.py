"""Results as JSON Lines, CSV or Parquet."""

import csv
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import TextIO

import msgspec

from stream_lism.model.errors import InputError

Rows = Iterable[Mapping[str, object]]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_rows(rows: Rows, path: Path) -> None:
    """Write rows that share their keys, in the format that the path's suffix names."""
    check_output(path)
    try:
        _WRITERS[path.suffix.lower()](rows, path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def check_output(path: Path) -> None:
    """Refuse a path that `write_rows` would refuse, before any long work is done."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"cannot write {path}: the name must end in {', '.join(_WRITERS)}")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")


def write_csv(rows: Rows, stream: TextIO) -> None:
    """A list goes in its cell as JSON. Text that a spreadsheet would run gets a leading '."""
    rows = iter(rows)
    first = next(rows, None)
    if first is not None:
        writer = csv.writer(stream)
        writer.writerow(map(_cell, first))
        writer.writerows([_cell(row.get(key)) for key in first] for row in chain([first], rows))


def _cell(value: object) -> object:
    if isinstance(value, str):
        runs = value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)
        return f"'{value}" if runs else value
    if isinstance(value, list | tuple | Mapping | msgspec.Struct):
        return msgspec.json.encode(value).decode()
    return value


def _write_csv_file(rows: Rows, path: Path) -> None:
    # Excel reads UTF-8 only after a byte-order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        write_csv(rows, stream)


def _write_json_lines(rows: Rows, path: Path) -> None:
    encode = msgspec.json.Encoder().encode
    with path.open("wb") as stream:
        stream.writelines(encode(row) + b"\n" for row in rows)


def _write_parquet(rows: Rows, path: Path) -> None:
    import polars as pl

    plain = msgspec.json.decode(msgspec.json.encode(list(rows)))
    with path.open("wb") as stream:
        pl.DataFrame(plain, infer_schema_length=None).write_parquet(stream)


_WRITERS: dict[str, Callable[[Rows, Path], None]] = {
    ".jsonl": _write_json_lines,
    ".csv": _write_csv_file,
    ".parquet": _write_parquet,
}
