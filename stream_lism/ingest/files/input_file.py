"""The bytes of a file, unpacked and within the limits."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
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
    """A file that can be read from its start any number of times."""

    def __init__(self, path: Path, name: str, progress: Progress | None = None) -> None:
        self.path = path
        self.suffix = Path(name.lower().removesuffix(".gz")).suffix
        self.size = path.stat().st_size
        self._progress = progress
        with path.open("rb") as file:
            self.packed = file.read(2) == b"\x1f\x8b"
        with self.open() as stream:
            self.head = stream.read(4096)

    def open(self) -> BinaryIO:
        return io.BufferedReader(_Unpacked(self.path, self.packed))

    def seekable(self) -> Path | BinaryIO:
        """For formats that are read out of order."""
        return io.BytesIO(self.open().read()) if self.packed else self.path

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
        raw = _Unpacked(self.path, self.packed)
        with io.BufferedReader(raw) as stream:
            text = io.TextIOWrapper(stream, encoding) if encoding else None
            while chunk := text.read(size).encode() if text else stream.read(size):
                yield chunk
                if self._progress:
                    self._progress(raw.file.tell() / self.size)


class _Unpacked(io.RawIOBase):
    """A file's bytes, through gzip if it is packed."""

    def __init__(self, path: Path, packed: bool) -> None:
        self.file = path.open("rb")
        self._stream = gzip.GzipFile(fileobj=self.file, mode="rb") if packed else self.file
        self._given = 0

    def close(self) -> None:
        self.file.close()
        super().close()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        try:
            count: int = self._stream.readinto(buffer)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"the gzip data is damaged or cut short ({error})") from None
        self._given += count
        check_expansion(self.file.tell(), self._given)
        return count


def check_expansion(packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(ALWAYS_UNPACKED_BYTES, packed_bytes * MAX_EXPANSION):
        raise InputError(
            f"it unpacks to more than {MAX_EXPANSION} times its size, which is the limit"
        )
