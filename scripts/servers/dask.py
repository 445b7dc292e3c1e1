"""A Dask scheduler and its workers, each a process of its own on loopback."""

import sys
from pathlib import Path

from scripts.servers.process import HOST, Server, is_listening

_DASK = sys.executable, "-m", "dask"


class DaskScheduler(Server):
    def __init__(self, folder: Path) -> None:
        super().__init__("The Dask scheduler", folder, None)

    @property
    def url(self) -> str:
        return f"tcp://{self.address}"

    def prepare(self) -> list[str]:
        place = "--host", HOST, "--port", str(self.port)
        return [*_DASK, "scheduler", *place, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]

    def is_ready(self) -> bool:
        return is_listening(self.port)


class DaskWorker(Server):
    """One thread, with no supervisor to start it again if it is killed."""

    def __init__(self, folder: Path, scheduler: DaskScheduler) -> None:
        super().__init__("A Dask worker", folder, None)
        self._scheduler = scheduler

    def prepare(self) -> list[str]:
        return [
            *(*_DASK, "worker", self._scheduler.url, "--nthreads", "1", "--memory-limit", "0"),
            *("--host", HOST, "--worker-port", str(self.port), "--no-nanny", "--no-dashboard"),
            *("--dashboard-address", f"{HOST}:0", "--local-directory", str(self.folder)),
        ]

    def is_ready(self) -> bool:
        return "Registered to" in self.log_file.read_text(errors="replace")
