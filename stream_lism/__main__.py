"""Where the `stream-lism` process starts: what must hold before any library has loaded."""

import errno
import io
import os
import signal
import sys

_SERVICES = ("consume", "worker", "serve", "run", "demo")
# How libraries report a lack of memory, when it is not as a MemoryError.
_SIGNS_OF_NO_MEMORY = ("failed to map segment", "can't start new thread", "Cannot allocate memory")


def main() -> None:
    if sys.argv[1:] and sys.argv[1] in _SERVICES:
        # Until a service has its own handler, it holds nothing that stopping could lose.
        signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    _write_any_text()
    try:
        from stream_lism.cli import app

        app.main()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if not _is_lack_of_memory(error):
            raise
        sys.exit(
            "Error: out of memory. Give the process more, or count less: fewer days with "
            "--window-days, or a coarser --level."
        )


def _write_any_text() -> None:
    """Windows gives a redirected stream a legacy code page, which lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            chosen = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=None if chosen else "utf-8", errors="backslashreplace")


def _is_lack_of_memory(error: BaseException | None) -> bool:
    while error:
        if isinstance(error, MemoryError) or getattr(error, "errno", 0) == errno.ENOMEM:
            return True
        if any(sign in str(error) for sign in _SIGNS_OF_NO_MEMORY):
            return True
        error = error.__cause__ or error.__context__
    return False


if __name__ == "__main__":
    main()
