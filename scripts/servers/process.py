"""What all servers share: a folder, a port, and a process known by its recorded pid."""

import os
import random
import shutil
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

HOST = "127.0.0.1"
STATE = Path(__file__).resolve().parents[2] / ".services"

# Below the ephemeral range, so that no client takes a server's port while it restarts.
_PRIVATE_PORTS = range(20_000, 32_000)
# The latest few hundred, so that a long run does not use up its files.
_reservations: deque[socket.socket] = deque(maxlen=300)


class ServerError(Exception):
    """A server could not be installed, started or stopped."""


class MissingProgram(ServerError):
    """A program is not installed. A test that lets this escape is skipped."""


def program(name: str, advice: str) -> str:
    """The path of a program on PATH."""
    path = shutil.which(name)
    if path is None:
        raise MissingProgram(f"{name} is not installed: {advice}")
    return path


def run(command: Sequence[str | Path]) -> str:
    """The output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise ServerError(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((HOST, port)) == 0


def is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


def free_port() -> int:
    """A port that nothing holds, and that no running process has lately been handed.

    Holding the UDP port of the same number reserves it against other test processes.
    """
    while True:
        port = random.SystemRandom().choice(_PRIVATE_PORTS)
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        with suppress(OSError):
            reservation.bind((HOST, port))
            if is_free(port):
                if len(_reservations) == _reservations.maxlen:
                    _reservations.popleft().close()
                _reservations.append(reservation)
                return port
        reservation.close()


def wait_until(condition: Callable[[], object], what: str, seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise ServerError(f"Gave up after {seconds:g} s of waiting for {what}")
        time.sleep(0.05)


class Server(ABC):
    """One server. As a context manager it is started on entry and killed on exit."""

    def __init__(self, name: str, folder: Path, port: int | None) -> None:
        self.name = name
        self.folder = folder.resolve()
        self.port = port or free_port()
        self.config_file = self.folder / "server.conf"
        self.log_file = self.folder / "server.log"
        self._pid_file = self.folder / "server.pid"
        self._child: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def prepare(self) -> list[str]:
        """Fill the folder, and give the command that runs the server from `config_file`."""

    @abstractmethod
    def is_ready(self) -> bool: ...

    @property
    def ports(self) -> list[int]:
        return [self.port]

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def pid(self) -> int | None:
        """The recorded pid while it is still this server's: pids are reused."""
        if self._child is not None:
            return self._child.pid if self._child.poll() is None else None
        if not self._pid_file.exists():
            return None
        pid = self._pid_file.read_text()
        ps = [program("ps", "install procps"), "-ww", "-o", "args=", "-p", pid]
        command = subprocess.run(ps, capture_output=True, text=True).stdout
        return int(pid) if str(self.config_file) in command else None

    def start(self, *, detached: bool = False) -> Self:
        """Start on whatever the folder holds, and return once the server answers."""
        if self.pid is not None:
            return self
        for port in self.ports:
            if not is_free(port):
                raise ServerError(
                    f"Cannot start {self.name}: another program holds port {port} on {HOST}"
                )
        self.folder.mkdir(parents=True, exist_ok=True)
        command = self.prepare()
        with self.log_file.open("wb") as log:
            self._child = subprocess.Popen(
                command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=detached,
            )
        self._pid_file.write_text(str(self._child.pid))
        try:
            wait_until(self._has_come_up, f"{self.name} to start; see {self.log_file}")
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self) -> None:
        """Shut down cleanly."""
        self._end(signal.SIGTERM)

    def kill(self) -> None:
        """Crash, as `kill -9` does."""
        self._end(signal.SIGKILL)

    def restart(self, *, crash: bool = False) -> None:
        """Come back on the same port and data."""
        self._end(signal.SIGKILL if crash else signal.SIGTERM)
        self.start()

    def pause(self) -> None:
        """Freeze the process: connections stay open and get no answer."""
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()

    def _has_come_up(self) -> bool:
        if self.pid is None:
            log = self.log_file.read_text(errors="replace")
            raise ServerError(f"{self.name} exited while starting:\n{log[-2000:]}")
        return self.is_ready()

    def _signal(self, number: signal.Signals) -> None:
        if (pid := self.pid) is not None:
            os.kill(pid, number)

    def _end(self, number: signal.Signals) -> None:
        self.resume()
        self._signal(number)
        wait_until(lambda: self.pid is None, f"{self.name} to stop")
        self._pid_file.unlink(missing_ok=True)
