"""The one way in which the package compiles its inner loops."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def compiled(function: Function, /) -> Function: ...
@overload
def compiled(*, fastmath: bool) -> Callable[[Function], Function]: ...
def compiled(function: Any = None, /, *, fastmath: bool = False) -> Any:
    """Compile a function with numba at its first call, to run without the interpreter's lock.

    Loading numba takes about half a second, so a caller with little to do may call the plain
    function instead.
    """
    return _jit(function, fastmath) if function else partial(_jit, fastmath=fastmath)


@cache
def _jit(function: Callable[..., Any], fastmath: bool) -> Any:
    from numba import njit

    try:
        return njit(function, nogil=True, fastmath=fastmath, cache=True)
    except RuntimeError:
        # No folder is writable, so the machine code is kept only as long as the process.
        return njit(function, nogil=True, fastmath=fastmath)
