"""The files behind what a user names: a file, a pattern, a folder, a zip archive or a pipe."""

import glob
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import unquote

from stream_lism.ingest.files.input_file import check_expansion
from stream_lism.model.errors import InputError

# zipfile raises RuntimeError for a password or a feature that it lacks.
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError)
MAX_FILES = 100_000

# What tools and people leave beside data: hidden files, _SUCCESS, Office's locks and read-mes.
_NO_DATA = re.compile(r"[._].*|~\$.*|(readme|licen[cs]e)\b.*|.*\.(md|crc)", re.IGNORECASE)


class FoundFile(NamedTuple):
    """A file on disk, and its name as the user knows it."""

    path: Path
    name: str

    @property
    def partition(self) -> dict[str, str]:
        """The columns that folders such as store=7/ stand for."""
        folders = (folder.partition("=") for folder in PurePath(self.name).parts[:-1])
        return {name: unquote(value) for name, equals, value in folders if equals and name}


def files_in(source: str | Path, cleanup: ExitStack) -> list[FoundFile]:
    """Copies of pipes and of archives' members last as long as `cleanup`."""
    path = Path(source)
    if path.is_dir() and str(source) != "-":
        names = (own.relative_to(path) for own in path.rglob("*") if own.is_file())
        found = [FoundFile(path / name, str(name)) for name in names if _may_be_data(name)]
    elif not path.exists() and (matches := glob.glob(str(source), recursive=True)):  # noqa: PTH207
        found = [FoundFile(Path(name), name) for name in matches if Path(name).is_file()]
    else:
        found = [FoundFile(on_disk(source, cleanup), path.name)]
    found = [member for own in found for member in _members(own, cleanup, named=len(found) > 1)]
    if not found:
        raise InputError("it holds no files")
    if len(found) > MAX_FILES:
        raise InputError(f"it holds {len(found):,} files; the limit is {MAX_FILES:,}")
    return sorted(found, key=lambda own: re.sub(r"\d+", lambda run: run[0].zfill(20), own.name))


def on_disk(source: str | Path, cleanup: ExitStack) -> Path:
    """The path of a file that can be read many times. A pipe, or "-", is copied to one."""
    if str(source) != "-" and Path(source).is_file():
        return Path(source)
    path = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "input"
    piped = nullcontext(sys.stdin.buffer) if str(source) == "-" else Path(source).open("rb")  # noqa: SIM115
    with piped as stream, path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


def _may_be_data(name: PurePath) -> bool:
    return not any(map(_NO_DATA.fullmatch, name.parts))


def _members(file: FoundFile, cleanup: ExitStack, *, named: bool) -> Iterator[FoundFile]:
    """The files in a zip archive, or the file itself. A workbook is an archive too, but stays."""
    with file.path.open("rb") as stream:
        zipped = stream.read(4) == b"PK\x03\x04" and zipfile.is_zipfile(stream)
    if not zipped:
        yield file
        return
    try:
        with zipfile.ZipFile(file.path) as archive:
            if any(
                own.lower().startswith(("xl/", "xl\\", "content.xml")) for own in archive.namelist()
            ):
                yield file
                return
            members = [own for own in archive.infolist() if not own.is_dir()]
            if len(members) > MAX_FILES:
                raise InputError(f"it holds {len(members):,} files; the limit is {MAX_FILES:,}")
            check_expansion(file.path.stat().st_size, sum(own.file_size for own in members))
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            for number, member in enumerate(members):
                if _may_be_data(PurePath(member.filename)):
                    # A member's own name could lead out of the folder.
                    with archive.open(member) as packed, (folder / str(number)).open("wb") as copy:
                        shutil.copyfileobj(packed, copy)
                    name = f"{file.name}/{member.filename}" if named else member.filename
                    yield FoundFile(folder / str(number), name)
    except ZIP_DAMAGE as error:
        raise InputError(f"the zip archive cannot be unpacked ({error})") from None
