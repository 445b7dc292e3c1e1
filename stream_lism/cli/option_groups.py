"""Lets a command take a whole group of options as one object."""

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Union, get_args, get_origin

import typer

from stream_lism.model.errors import InputError
from stream_lism.settings.loading import Settings

# The parameters, of any command, that name a file to read or a file to write.
_READ = ("file", "files", "carts", "catalogue", "config")
_WRITTEN = ("output_path", "report", "destination")


_METAVARS = {int: "N", float: "X", bool: "", Path: "FILE"}


class SettingFlags:
    """A group of flags that override settings, and take their types and help from them.

    `flags` lists each flag's name, and the section and key of its setting.
    """

    panel: ClassVar[str]
    flags: ClassVar[tuple[tuple[str, str, str], ...]]

    def __init_subclass__(cls) -> None:
        cls.__signature__ = inspect.Signature([cls._parameter(*flag) for flag in cls.flags])  # type: ignore[attr-defined]

    def __init__(self, **values: object) -> None:
        self.given = {name: value for name, value in values.items() if value is not None}

    def over(self, settings: Settings) -> Settings:
        changes: dict[str, dict[str, object]] = {}
        for name, section, key in self.flags:
            changes.setdefault(section, {})[key] = self.given.get(name)
        updated = {name: getattr(settings, name).updated(**own) for name, own in changes.items()}
        return settings.model_copy(update=updated)

    @classmethod
    def _parameter(cls, name: str, section: str, key: str) -> inspect.Parameter:
        model: Any = Settings.model_fields[section].annotation
        kind, text = model.model_fields[key].annotation, model.model_fields[key].description
        if get_origin(kind) in (Union, UnionType):
            kind = next(own for own in get_args(kind) if own is not NoneType)
        if get_origin(kind) in (tuple, dict):
            kind = list[str]
        if get_origin(kind) is Literal:
            text += f" One of {', '.join(get_args(kind))}."
        metavar = _METAVARS.get(kind, "NAME")
        option = typer.Option(metavar=metavar, help=text, rich_help_panel=cls.panel)
        annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
        keyword = inspect.Parameter.KEYWORD_ONLY
        return inspect.Parameter(name, keyword, default=None, annotation=annotation)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the options of each parameter that is a group, and hand the command the group.

    A group is a dataclass or `SettingFlags`, and may hold groups. Options need distinct names.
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
    """Refuse to write over a file that is read: by any path or link, from a folder or a pipe."""
    given = [own if isinstance(own, list) else [own] for own in map(options.get, _READ) if own]
    for written in map(Path, filter(None, map(options.get, _WRITTEN))):
        for read in chain.from_iterable(given):
            with suppress(OSError):
                source = os.fstat(0) if read == "-" else Path(read).stat()
                inside = Path(read).resolve() in written.resolve().parents
                if os.path.samestat(source, written.stat()) or inside:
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
    kind = parameter.annotation
    return isinstance(kind, type) and (
        dataclasses.is_dataclass(kind) or issubclass(kind, SettingFlags)
    )
