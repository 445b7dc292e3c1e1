"""The limits on a message, and how one message is rejected without its batch."""

from collections.abc import Callable, Iterable
from typing import TypeVar

MAX_MESSAGE_BYTES = 8 << 20

# Always read. The parser gives up at the interpreter's recursion limit, which is well above this.
SAFE_NESTING = 200

Value = TypeVar("Value")
Result = TypeVar("Result")

# The reason for each position that is rejected.
Faults = dict[int, str]


def map_past_errors(
    function: Callable[[Value], Result],
    values: Iterable[Value],
    errors: tuple[type[Exception], ...],
    placeholder: Result,
) -> tuple[list[Result], dict[int, Exception]]:
    """Each value's result, or the placeholder where it raised; and those errors by position."""
    results: list[Result] = []
    failures: dict[int, Exception] = {}
    pending = map(function, values)
    while True:
        try:
            results.extend(pending)
        except errors as error:
            # `extend` keeps what came before the error, and `map` goes on after it.
            failures[len(results)] = error.with_traceback(None)
            results.append(placeholder)
        else:
            return results, failures


def size_fault(payload: bytes) -> str | None:
    if len(payload) <= MAX_MESSAGE_BYTES:
        return None
    return f"the message has {len(payload):,} bytes; the limit is {MAX_MESSAGE_BYTES:,}"


def lacking(path: str, values: list[object], excused: Iterable[int] = ()) -> Faults:
    """A fault for each place where a path that is needed gave None."""
    if all(values):
        return {}
    places = {at for at, value in enumerate(values) if value is None}.difference(excused)
    return dict.fromkeys(places, f"the message has no `{path.removesuffix('[]')}`")
