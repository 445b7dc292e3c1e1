"""Running the passes over the baskets on a Dask cluster.

Dask schedules the tasks, and runs a lost one again. Each large array that they share is a worker
plugin, so that every Dask worker has it once, even one that joins later. The largest are never
sent: a Dask worker reads the ledger's lines from Redis, and builds the index of them itself.
"""

import io
import pickle
import secrets
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker
from numpy.typing import NDArray

from stream_lism.baskets.batch import Baskets
from stream_lism.counts.executor import Result, Shared, Task
from stream_lism.model.errors import LismError, OutageError
from stream_lism.settings.servers import RedisSettings
from stream_lism.storage.redis.connection import Store, open_store
from stream_lism.storage.redis.ledger.manifests import Superseded
from stream_lism.storage.redis.ledger.reader import StoredRows
from stream_lism.storage.redis.ledger.rereading import reread, rows_to_supply

# A smaller array travels with each task.
_LARGE_BYTES = 1 << 16
# Sending makes several copies, so an array goes in pieces of about this size.
_PIECE_BYTES = 1 << 25
_TASKS_AHEAD_PER_THREAD = 4
_ATTEMPTS = 5
_CONNECT_SECONDS, _WAIT_SECONDS = 5, 30
_LEDGER_COLUMNS = "members", "amounts"

# A plugin's name, and the key of the array in its value if that holds several.
_Reference = tuple[str, str | None]


class _SharedValue(WorkerPlugin):
    """A value on every Dask worker, which the first task that needs it makes."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make: Callable[[], Any] | None = make

    def setup(self, worker: object) -> None:
        self._lock = threading.Lock()

    def value(self) -> Any:
        with self._lock:
            if self._make:
                self._value, self._make = self._make(), None
            return self._value

    def release(self) -> Any:
        """The value, for a caller that is the only one to need it."""
        value, self._value = self.value(), None
        return value


class DaskExecutor:
    """An `Executor` on the cluster whose scheduler is at `address`."""

    def __init__(self, address: str, redis: RedisSettings, store: Store) -> None:
        self._address, self._redis, self._store = address, redis, store
        self._prefix = f"stream-lism:{redis.address}:{redis.prefix}:"
        self._references: dict[int, _Reference] = {}
        self._unused: list[str] = []
        self._lock = threading.RLock()
        self._resupply: Callable[[], None] = lambda: None
        with self._dask_errors():
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
            # What a worker of ours left behind when it crashed.
            plugins = self._client.run_on_scheduler(_plugin_names)  # type: ignore[no-untyped-call]
        self._registered = {name for name in plugins if name.startswith(self._prefix)}
        self._unused += self._registered

    def use_ledger(self, baskets: Baskets, sources: Sequence[StoredRows]) -> None:
        """Have Dask workers read these baskets' lines from the blocks that they came from."""
        read = partial(_read_columns, self._redis, sources, len(baskets.members))
        if id(baskets.members) not in self._references:
            self._register(name := self._new_name(), partial(read, {}))
            for column in _LEDGER_COLUMNS:
                if (array := getattr(baskets, column)) is not None:
                    self._refer(array, (name, column))
        name, _ = self._references[id(baskets.members)]
        bare = Baskets(baskets.items, baskets.starts, baskets.members, baskets.times, baskets.ids)
        bare = replace(bare, amounts=baskets.amounts)
        self._resupply = lambda: self._register(
            name, partial(read, rows_to_supply(self._store, sources, bare))
        )

    def forget_ledger(self) -> None:
        """Let go of the baskets, before newer ones are read."""
        self._resupply = lambda: None

    def derive(self, function: Callable[[Shared], NDArray[Any]], shared: Shared) -> NDArray[Any]:
        name, stand_in = self._new_name(), np.empty(0)
        self._register(name, partial(_run, function, self._packed(shared)))
        self._refer(stand_in, (name, None))
        return stand_in

    def map(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[Result]:
        packed, done = self._packed(shared), 0
        for _ in range(_ATTEMPTS):
            try:
                for result in self._results(function, packed, tasks[done:]):
                    done += 1
                    yield result
            except Superseded:
                self._resupply()
            else:
                return
        raise LismError("the ledger keeps changing faster than the Dask workers can read it")

    def close(self) -> None:
        with suppress(OutageError):
            self._unregister([self._prefix])
        self._client.close(timeout=2)

    def _results(
        self, function: Callable[..., Result], packed: bytes, tasks: Sequence[object]
    ) -> Iterator[Result]:
        with self._dask_errors():
            self._client.wait_for_workers(1, _WAIT_SECONDS)
            ahead = _TASKS_AHEAD_PER_THREAD * sum(self._client.nthreads().values())
            running: deque[Future[Result]] = deque()
            for task in tasks:
                # As bytes, since Dask would search a task's arguments for futures of its own.
                call = partial(_run, function, packed, pickle.dumps(task))
                running.append(self._client.submit(call, key=f"lism-{secrets.token_hex(8)}"))
                if len(running) > ahead:
                    yield self._result_of(running.popleft())
            while running:
                yield self._result_of(running.popleft())

    def _result_of(self, future: "Future[Result]") -> Result:
        """Waits as long as the cluster has a worker."""
        while True:
            with suppress(TimeoutError):
                result: Result = future.result(_WAIT_SECONDS)
                return result
            self._client.wait_for_workers(1, _WAIT_SECONDS)

    def _packed(self, shared: object) -> bytes:
        """A pickle in which each large array is a reference to a plugin."""
        executor = self

        class Pickler(pickle.Pickler):
            def persistent_id(self, value: object) -> _Reference | None:
                if not isinstance(value, np.ndarray):
                    return None
                if id(value) not in executor._references and value.nbytes >= _LARGE_BYTES:
                    executor._send(value)
                return executor._references.get(id(value))

        with self._lock:
            Pickler(data := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(shared)
        return data.getvalue()

    def _send(self, array: NDArray[Any]) -> None:
        name, pieces = self._new_name(), np.array_split(array, array.nbytes // _PIECE_BYTES + 1)
        names = [f"{name}:{number}" for number in range(len(pieces))]
        for own, piece in zip(names, pieces, strict=True):
            self._register(own, partial(np.asarray, piece))
        self._register(name, partial(_joined, names, array.shape, array.dtype))
        self._refer(array, (name, None))

    def _new_name(self) -> str:
        return self._prefix + secrets.token_hex(8)

    def _refer(self, array: NDArray[Any], reference: _Reference) -> None:
        """Until the array is collected here; its plugin then goes with the next registration."""
        key, references, unused = id(array), self._references, self._unused
        references[key] = reference
        weakref.finalize(array, lambda: unused.append(references.pop(key)[0]))

    def _register(self, name: str, make: Callable[[], Any]) -> None:
        with self._lock, self._dask_errors():
            self._unregister([self._unused.pop() for _ in range(len(self._unused))])
            self._registered.add(name)
            self._client.register_plugin(_SharedValue(make), name)

    def _unregister(self, names: Sequence[str]) -> None:
        """These plugins, and their pieces."""
        with self._lock, self._dask_errors():
            for name in [own for own in self._registered if own.startswith(tuple(names))]:
                self._registered.remove(name)
                with suppress(ValueError):  # The scheduler never had it, or has been restarted.
                    self._client.unregister_worker_plugin(name)

    @contextmanager
    def _dask_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError, KilledWorker) as error:
            raise OutageError(
                f"Dask at {self._address} (worker.scheduler) is not available: {error}"
            ) from None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, reference: _Reference) -> Any:
        name, column = reference
        plugin: Any = get_worker().plugins[name]
        return plugin.value() if column is None else plugin.value()[column]


def _run(function: Callable[..., Result], *packed: bytes) -> Result:
    return function(*(_Unpickler(io.BytesIO(own)).load() for own in packed))


def _joined(pieces: Sequence[str], shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    array, end = np.empty(shape, dtype), 0
    for name in pieces:
        plugin: Any = get_worker().plugins[name]
        piece = plugin.release()
        array[end : (end := end + len(piece))] = piece
    return array


def _read_columns(
    redis: RedisSettings, sources: Sequence[StoredRows], lines: int, supplied: Mapping[str, Baskets]
) -> dict[str, Any]:
    with closing(open_store(redis)) as store:
        baskets = reread(store, sources, lines, supplied)
    return {column: getattr(baskets, column) for column in _LEDGER_COLUMNS}


def _plugin_names(dask_scheduler: Any) -> list[str]:
    return list(dask_scheduler.worker_plugins)
