"""Where independent pieces of a pass over the baskets run."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

# Each thread holds a dense row and a task's results, and the walk is soon bound by memory.
MOST_THREADS = 8


class Executor(Protocol):
    """Runs a pure, importable function on each of some tasks."""

    def map(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[Result]:
        """`function(shared, task)` for each task, in order. `shared` is large and never changed."""
        ...

    def derive(self, function: Callable[[Shared], NDArray[Any]], shared: Shared) -> NDArray[Any]:
        """A large array that only tasks will read. Where they run elsewhere, a stand-in for it."""
        ...


@dataclass(frozen=True)
class Threads:
    """An executor in this process. It runs only a little ahead of whoever reads the results."""

    count: int

    def map(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[Result]:
        if min(self.count, len(tasks)) <= 1:
            yield from (function(shared, task) for task in tasks)
            return
        with ThreadPoolExecutor(self.count, "counting") as pool:
            running: deque[Future[Result]] = deque()
            for task in tasks:
                running.append(pool.submit(function, shared, task))
                if len(running) > 2 * self.count:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    def derive(self, function: Callable[[Shared], NDArray[Any]], shared: Shared) -> NDArray[Any]:
        return function(shared)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


THREADS = Threads(min(_cores(), MOST_THREADS))
