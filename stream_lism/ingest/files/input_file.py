"""The bytes of a file or of standard input, unpacked and within the limits."""

import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from stream_lism.model.errors import InputError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# Called with the share of the file that has been read, from 0 to 1.
Progress = Callable[[float], None]

MAX_LINE_BYTES = 16 << 20
MAX_JSON_DOCUMENT_BYTES = 1 << 30
MAX_COLUMNS = 200_000
MAX_SHEET_CELLS = 100_000_000

# Exports unpack to 3 to 20 times their size and sparse one-hot files to a few hundred times.
MAX_EXPANSION = 500
# Up to this many bytes, any expansion is harmless.
ALWAYS_UNPACKED_BYTES = 32 << 20


class InputFile:
    """A file that can be read from its start any number of times, one reader at a time."""

    def __init__(self, file: BinaryIO, name: str, progress: Progress | None = None) -> None:
        self.suffix = Path(name.lower().removesuffix(".gz")).suffix
        self.size = file.seek(0, os.SEEK_END)
        self._file = file
        self._progress = progress
        file.seek(0)
        self.packed = file.read(2) == b"\x1f\x8b"
        self.head = self.open().read(4096)

    def open(self) -> BinaryIO:
        self._file.seek(0)
        return io.BufferedReader(_Unpacked(self._file, self.packed))

    def seekable(self) -> BinaryIO:
        """For formats that are read out of order."""
        self._file.seek(0)
        return io.BytesIO(self.open().read()) if self.packed else self._file

    def blocks(self, encoding: str | None, size: int) -> Iterator[bytes]:
        """Whole lines as UTF-8, about `size` at a time. With no encoding, bytes as they are."""
        rest = b""
        for chunk in self._chunks(encoding, size):
            end = chunk.rfind(b"\n") + 1
            if end:
                yield b"".join((rest, memoryview(chunk)[:end]))
                rest = b""
            rest += chunk[end:]
            if len(rest) > MAX_LINE_BYTES:
                raise InputError(f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
        if rest:
            yield rest

    def _chunks(self, encoding: str | None, size: int) -> Iterator[bytes]:
        stream = self.open()
        text = io.TextIOWrapper(stream, encoding) if encoding else None
        while chunk := text.read(size).encode() if text else stream.read(size):
            yield chunk
            if self._progress:
                self._progress(self._file.tell() / self.size)


class _Unpacked(io.RawIOBase):
    """Reads a file, through gzip if it is packed, and leaves it open afterwards."""

    def __init__(self, file: BinaryIO, packed: bool) -> None:
        self._file = file
        self._stream = gzip.GzipFile(fileobj=file, mode="rb") if packed else file
        self._given = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        try:
            count: int = self._stream.readinto(buffer)  # type: ignore[union-attr]
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"the gzip data is damaged or cut short ({error})") from None
        self._given += count
        check_expansion(self._file.tell(), self._given)
        return count


def check_expansion(packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(ALWAYS_UNPACKED_BYTES, packed_bytes * MAX_EXPANSION):
        raise InputError(
            f"it unpacks to more than {MAX_EXPANSION} times its size, which is the limit"
        )


@contextmanager
def open_source(path: str | Path, progress: Progress | None = None) -> Iterator[InputFile]:
    """Open a path, or standard input for "-". A pipe is copied to a temporary file first."""
    with ExitStack() as stack:
        piped = str(path) == "-"
        file = sys.stdin.buffer if piped else stack.enter_context(Path(path).open("rb"))
        if piped or not file.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        yield InputFile(file, str(path), progress)
