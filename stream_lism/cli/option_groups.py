"""Lets a command take a whole group of options as one dataclass."""

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from stream_lism.model.errors import InputError

# The parameters, of any command, that name a file to read or a file to write.
_READ = ("file", "carts", "catalogue", "config")
_WRITTEN = ("output_path", "report", "destination")


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and hand the command the dataclass.

    Groups may hold groups. Every option of one command needs a name of its own.
    """

    @functools.wraps(command)
    def run(**options: Any) -> None:
        _protect_inputs(options)
        _call(command, options)

    parameters = list(_flattened(command))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _protect_inputs(options: dict[str, Any]) -> None:
    """Refuse to write over a file that is read, by any path or link, or as standard input."""
    for written in filter(None, map(options.get, _WRITTEN)):
        for read in filter(None, map(options.get, _READ)):
            with suppress(OSError):
                source = os.fstat(0) if read == "-" else Path(read).stat()
                if os.path.samestat(source, Path(written).stat()):
                    raise InputError(f"cannot write {written}: this command reads that file")


def _flattened(function: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        if _is_group(parameter):
            yield from _flattened(parameter.annotation)
        else:
            yield parameter.replace(kind=parameter.KEYWORD_ONLY)


def _call(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    arguments = {
        name: _call(parameter.annotation, options) if _is_group(parameter) else options[name]
        for name, parameter in inspect.signature(function).parameters.items()
    }
    return function(**arguments)


def _is_group(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.annotation, type) and dataclasses.is_dataclass(parameter.annotation)
